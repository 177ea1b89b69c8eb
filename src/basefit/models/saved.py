"""An estimator that no dotted path can name, such as a pipeline: `model.estimator` holds its file."""

import copy
import hashlib
import inspect
import pickle
from collections.abc import Callable
from pathlib import Path
from typing import Any

from basefit.config.user_code import working_directory_importable
from basefit.errors import BasefitError
from basefit.files import whole_file

FOLDER, SUFFIX = "estimators", ".pkl"
# By their content's hash. Unpickling a class of this process would replace its methods with copies.
_loaded: dict[bytes, Any] = {}


def is_saved(path: str) -> bool:
    """Whether `model.estimator` names a file, and not a class."""
    return path.endswith(SUFFIX)


def shown_name(path: str) -> str:
    """What messages call an estimator: its dotted path, or the class in its file."""
    return (Path(path).stem.rpartition("-")[0] or path) if is_saved(path) else path


def pickled(value: Any) -> bytes:
    """The value as bytes. Classes and functions of a notebook or a script are stored with their code."""
    import cloudpickle

    content: bytes = cloudpickle.dumps(value, protocol=4)
    _loaded[hashlib.sha256(content).digest()] = value
    return content


def unpickled(content: bytes) -> Any:
    """The object that `pickled` stored, loaded once in a process."""
    if (key := hashlib.sha256(content).digest()) not in _loaded:
        with working_directory_importable():
            _loaded[key] = pickle.loads(content)
    return _loaded[key]


def save_estimator(estimator: Any, outputs: Path) -> Path:
    """Pickles it into the outputs folder, under a name that its content gives."""
    name = type(estimator).__name__
    try:
        content = pickled(estimator)
    except (pickle.PicklingError, TypeError, AttributeError) as error:
        raise BasefitError(
            f"The estimator {name} cannot be stored ({error}). Open files, locks and connections in its fit."
        ) from None
    path = (outputs / FOLDER / f"{name}-{hashlib.sha256(content).hexdigest()[:12]}{SUFFIX}").absolute()
    with whole_file(path) as draft:
        draft.write_bytes(content)
    return path


def saved_factory(path: str) -> Callable[..., Any]:
    """Stands in for a class: it takes the estimator's parameters, and gives a new, unfitted copy."""
    estimator = _load(path)

    def build(**params: Any) -> Any:
        return with_params(unfitted_copy(estimator), params)

    # A generator of the user's own is no seed to move on.
    params_set = estimator.get_params(deep=False) if hasattr(estimator, "get_params") else {}
    named = {n: v for n, v in params_set.items() if n != "random_state" or v is None or isinstance(v, int)}
    entries = [inspect.Parameter(n, inspect.Parameter.KEYWORD_ONLY, default=v) for n, v in named.items()]
    build.__signature__ = inspect.Signature(entries)  # type: ignore[attr-defined]
    return build


def unfitted_copy(estimator: Any) -> Any:
    """A clone that shares nothing with the estimator."""
    from sklearn.base import clone

    # Some estimators are their own clone.
    return copy.deepcopy(clone(estimator, safe=False))


def with_params(estimator: Any, params: dict[str, Any]) -> Any:
    """The estimator with these parameters set. A config's list that replaces a tuple becomes a tuple."""
    if params:
        tuples = {name for name, value in estimator.get_params().items() if isinstance(value, tuple)}
        estimator.set_params(
            **{n: tuple(v) if n in tuples and isinstance(v, list) else v for n, v in params.items()}
        )
    return estimator


def _load(path: str) -> Any:
    try:
        return unpickled(Path(path).read_bytes())
    except Exception as error:
        raise BasefitError(
            f"model.estimator={path} cannot be loaded ({type(error).__name__}: {error}). "
            "Restore the file and the modules that it uses, or pass the estimator to basefit.run again."
        ) from None
