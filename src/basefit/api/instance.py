"""An estimator instance as the keys of a model's config."""

import inspect
import math
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.compose import ColumnTransformer, make_column_selector
from sklearn.pipeline import Pipeline
from sklearn.utils import get_tags

from basefit.api.spelling import BARE, dotted_path
from basefit.config.model_traits import with_traits
from basefit.config.schema import Model
from basefit.errors import BasefitError
from basefit.models.saved import unfitted_copy
from basefit.models.spec import BOOSTERS

TREE_MODULES = ("sklearn.tree", "sklearn.ensemble", "lightgbm", "xgboost", "catboost")
# The libraries' own defaults, where basefit would pick others.
BOOSTER_DEFAULTS = {
    "lightgbm": {"n_estimators": 100, "num_leaves": 31, "min_child_samples": 20},
    "xgboost": {"n_estimators": 100},
    "catboost": {"iterations": 1000},
}
# They steer logs and the library's wrapper, whose work basefit does itself. None changes a prediction.
WRAPPER_PARAMS = ("verbose", "silent", "logging_level", "enable_categorical", "importance_type")


@dataclass(frozen=True)
class DescribedEstimator:
    """What a model's config needs in order to stand for an estimator instance."""

    name: str
    path: str | None  # of its class, if that and `params` make it again; otherwise `estimator` is saved
    estimator: Any  # a copy, with `params` back at their defaults
    params: dict[str, Any]
    defaults: dict[str, Any]  # by dotted key, the settings that the user's own may replace


def describe(model: Any) -> DescribedEstimator:
    """The instance as a class and parameters, or else as a copy to save beside the run."""
    estimator = _copy_of(model)
    name, changed = _name(estimator), dict(_changed_params(estimator))
    params = {key: value for key, value in changed.items() if _is_plain(key, value)}
    defaults = {"model.name": name, "model.preprocessing": _preprocessing(estimator)}
    path = dotted_path(type(estimator))
    if path in BOOSTERS and params.keys() == changed.keys():
        params = {key: value for key, value in params.items() if key not in WRAPPER_PARAMS}
        return DescribedEstimator(name, path, estimator, params, defaults | _booster_defaults(path, params))
    if path and not path.startswith("__main__.") and _rebuilds(estimator, changed, params):
        return DescribedEstimator(name, path, estimator, params, defaults)
    _reset(estimator, params)
    # The config will name a file, which says nothing of the class that predicts.
    last = estimator.steps[-1][1] if isinstance(estimator, Pipeline) else estimator
    if (complexity := with_traits(Model(estimator=dotted_path(type(last)))).complexity) is not None:
        return DescribedEstimator(name, None, estimator, params, defaults | {"model.complexity": complexity})
    return DescribedEstimator(name, None, estimator, params, defaults)


def _copy_of(model: Any) -> Any:
    if isinstance(model, type):
        raise BasefitError(f"model= is the class {model.__name__}. Pass an instance: {model.__name__}().")
    if not hasattr(model, "fit"):
        raise BasefitError(
            f'model= must be a name such as "linear" or a scikit-learn estimator, not {type(model).__name__}.'
        )
    try:
        return unfitted_copy(model)
    except Exception as error:
        raise BasefitError(
            f"The estimator {type(model).__name__} cannot be cloned ({error}). "
            "Its __init__ must only store each argument under the same name."
        ) from error


def _name(estimator: Any) -> str:
    if isinstance(estimator, Pipeline):
        return "+".join(_name(step) for _, step in estimator.steps if hasattr(step, "fit"))
    inner = _direct_params(estimator).get("estimator")
    return type(estimator).__name__ + (f"+{_name(inner)}" if hasattr(inner, "fit") else "")


def _parts(estimator: Any) -> dict[str, Any]:
    """The estimator and all those inside it, by the prefix of their parameters."""
    inside = estimator.get_params() if hasattr(estimator, "get_params") else {}
    parts = {f"{n}__": v for n, v in inside.items() if hasattr(v, "get_params") and not isinstance(v, type)}
    return {"": estimator} | parts


def _direct_params(estimator: Any) -> dict[str, Any]:
    return estimator.get_params(deep=False) if hasattr(estimator, "get_params") else {}


def _class_defaults(estimator: Any) -> dict[str, Any]:
    with suppress(Exception):  # XGBoost's signatures leave most of them out
        return _direct_params(type(estimator)())
    entries = inspect.signature(type(estimator)).parameters.values()
    return {entry.name: entry.default for entry in entries if entry.default is not entry.empty}


def _changed_params(estimator: Any) -> Iterator[tuple[str, Any]]:
    """Those that are not at their defaults, at any depth."""
    for prefix, part in _parts(estimator).items():
        defaults = _class_defaults(part)
        for name, value in _direct_params(part).items():
            if name not in defaults or repr(value) != repr(defaults[name]):
                yield prefix + name, value.item() if isinstance(value, np.generic) else value


def _is_plain(name: str, value: Any, outermost: bool = True) -> bool:
    """Whether a config can hold it, and JSON gives it back."""
    if type(value) is str:
        return value != "None"
    if type(value) is dict:
        of_classes = name.split("__")[-1] in ("class_weight", "class_weights")
        named = all(isinstance(n, str | int) if of_classes else BARE.fullmatch(str(n)) for n in value)
        return named and all(_is_plain("", item, False) for item in value.values())
    if type(value) is list or (type(value) is tuple and outermost):
        return all(_is_plain("", item, False) for item in value)
    return value is None or type(value) in (int, bool) or (isinstance(value, float) and math.isfinite(value))


def _rebuilds(estimator: Any, changed: dict[str, Any], params: dict[str, Any]) -> bool:
    if params.keys() != changed.keys() or any(isinstance(value, tuple) for value in params.values()):
        return False
    with suppress(Exception):
        # An attribute beside the parameters, such as that of `set_output`, would be lost.
        return (
            hasattr(estimator, "get_params")
            and vars(type(estimator)(**params)).keys() == vars(estimator).keys()
        )
    return False


def _reset(estimator: Any, params: dict[str, Any]) -> None:
    """So that estimators which differ only in `params` share a file, and `compare` shows these alone."""
    for prefix, part in _parts(estimator).items():
        for name, default in _class_defaults(part).items():
            # Where the default is no tuple, the tuple stays to tell what the config's list stands for.
            value = params.get(prefix + name, ...)
            if value is not ... and isinstance(value, tuple) <= isinstance(default, tuple):
                part.set_params(**{name: None if isinstance(value, list) else default})


def _booster_defaults(path: str, params: dict[str, Any]) -> dict[str, Any]:
    from importlib import import_module

    library = import_module(f"basefit.models.boosters.{BOOSTERS[path]}")
    given = {library.canonical(name) for name in params}
    library_defaults = BOOSTER_DEFAULTS[BOOSTERS[path]]
    defaults = {
        f"model.params.{n}": v for n, v in library_defaults.items() if library.canonical(n) not in given
    }
    stopping = {"model.early_stopping": "inner"} if library.PATIENCE in given else {}
    return {"model.preprocessing": "native", **defaults, **stopping}


def _preprocessing(estimator: Any) -> str:
    """The `model.preprocessing` that does what the estimator does not do itself, and no more."""
    parts = list(_parts(estimator).values())
    names = [type(part).__name__ for part in parts]
    modules = [type(part).__module__ for part in parts]
    selectors = [part for part in parts if isinstance(part, ColumnTransformer)]
    if selectors or any(name.endswith(("Encoder", "Vectorizer")) for name in names):
        for selector in selectors:
            _check_selects_alike(selector)
        return "raw"
    if "FunctionTransformer" in names or not all(
        module.startswith(("sklearn.", *TREE_MODULES)) for module in modules
    ):
        return "plain"  # the user's own code may look for columns by name
    if any(name.endswith("Imputer") for name in names):
        return "trees"  # which leaves the blanks
    if "Pipeline" in names:
        return "plain"
    tags = get_tags(estimator).input_tags if isinstance(estimator, BaseEstimator) else None
    innermost = [part for part in parts if len(_parts(part)) == 1]
    if all(type(part).__module__.startswith(TREE_MODULES) for part in innermost):
        return "trees" if tags is None or tags.allow_nan else "plain"
    return "plain" if tags and tags.positive_only else "scaled"


def _check_selects_alike(transformer: ColumnTransformer) -> None:
    """A pipeline gets all numbers as floats and all labels as objects, so a selector could drop columns."""
    kinds = pd.DataFrame(
        {kind: pd.Series([], dtype=kind) for kind in ("int64", "float64", "category", "str", "O")}
    )
    for name, _, columns in transformer.transformers:
        if isinstance(columns, make_column_selector):
            by_type = make_column_selector(
                dtype_include=columns.dtype_include, dtype_exclude=columns.dtype_exclude
            )
            chosen = set(by_type(kinds))
            if ("int64" in chosen and "float64" not in chosen) or (
                chosen & {"category", "str"} and "O" not in chosen
            ):
                raise BasefitError(
                    f"The step {name!r} would select no column, since numbers reach a pipeline as floats and "
                    'labels as objects. Select with dtype_include="number" or dtype_exclude="number".'
                )
