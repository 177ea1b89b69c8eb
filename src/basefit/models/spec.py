"""Reading a model's config: its estimator, its parameters and its members."""

import importlib
import sys
from collections.abc import Collection
from dataclasses import fields, replace
from typing import Any, cast

from basefit.config.compose import model_option
from basefit.config.model_traits import TRAITS
from basefit.config.schema import MODEL_METHODS, Model
from basefit.config.user_code import import_object
from basefit.config.validate import build, with_method
from basefit.data.outcome import Outcome
from basefit.data.task import Task
from basefit.errors import BasefitError, suggest
from basefit.models.boosters.library import BoosterLibrary
from basefit.models.saved import is_saved, saved_factory

BOOSTERS = {
    f"{library}.{prefix}{kind}": library
    for library, prefix in (("lightgbm", "LGBM"), ("xgboost", "XGB"), ("catboost", "CatBoost"))
    for kind in ("Classifier", "Regressor")
}
# Keys of a blend's member alone: the sizes of table that it joins.
ROW_LIMITS = ("min_rows", "max_rows")
# Likewise. true: it joins only the tasks that need a history. false: it joins all the others.
FORECASTS = "forecasts"
LIMITS = (*ROW_LIMITS, FORECASTS)
TIME_KEYS = ("time_limit", "sized_for")


def estimator_path(spec: Model, outcome: Outcome) -> str | None:
    """The dotted path or the file of the estimator for this outcome, if the model has one."""
    return spec.estimator or (spec.classifier if outcome.has_classes else spec.regressor)


def booster_of(spec: Model, outcome: Outcome) -> BoosterLibrary | None:
    """The module of `boosters` that fits this model, if it is a booster."""
    library = BOOSTERS.get(estimator_path(spec, outcome) or "")
    if library is None:
        return None
    import_booster(library)
    return cast(BoosterLibrary, importlib.import_module(f"basefit.models.boosters.{library}"))


def import_booster(library: str) -> Any:
    """The library itself, or an error that says how to get it."""
    try:
        return importlib.import_module(library)
    except ModuleNotFoundError as error:
        wanted = "lightgbm" if library == "lightgbm" else f"'basefit[{library}]'"
        raise BasefitError(f"{library} is not installed. Install it with: pip install {wanted}") from error
    except (OSError, ImportError, ValueError) as error:  # XGBoost's own error is a ValueError
        cause = " ".join(str(error).split())[:200]
        raise BasefitError(
            f"{library} is installed but cannot be loaded ({cause}). It needs the OpenMP library: "
            "libomp on macOS (brew install libomp), or libgomp on Linux (apt install libgomp1)."
        ) from error


def task_defaults(spec: Model, outcome: Outcome) -> dict[str, Any]:
    """`classifier_params` or `regressor_params`, whichever suits the outcome."""
    return spec.classifier_params if outcome.has_classes else spec.regressor_params


def parameters(spec: Model, outcome: Outcome) -> dict[str, Any]:
    """The estimator's parameters: `params` over the defaults for this outcome."""
    return {**task_defaults(spec, outcome), **spec.params}


def booster_parameters(library: BoosterLibrary, spec: Model, outcome: Outcome) -> dict[str, Any]:
    """`parameters` under the library's main names, so a later alias replaces an earlier; `null` unsets."""
    layers = task_defaults(spec, outcome), spec.params
    merged = {library.canonical(name): value for layer in layers for name, value in layer.items()}
    return {name: value for name, value in merged.items() if value is not None}


def loss_name(params: dict[str, Any]) -> str:
    """The loss that the parameters name, in lower case and without CatBoost's arguments after a colon."""
    names = (params.get(key) for key in ("objective", "loss_function", "criterion", "loss"))
    name = str(next(filter(None, names), "rmse")).lower()
    return name.rpartition(":")[0] if "=" in name else name


def import_estimator(path: str) -> Any:
    """The class at a dotted path, among the installed packages or in the working directory."""
    if is_saved(path):
        return saved_factory(path)
    module_name, _, name = path.rpartition(".")
    if not module_name or module_name.startswith("."):
        raise BasefitError(f"model.estimator={path!r} is no dotted path. Write it as package.module.Class.")
    if module_name in sys.modules:
        module = importlib.import_module(module_name)  # waits, if another thread has only begun it
    else:
        module = import_object(module_name, "The module of model.estimator")
    if not callable(getattr(module, name, None)):
        classes = [entry for entry in dir(module) if entry[:1].isupper()]
        raise BasefitError(f"model.estimator: {module_name} has no class {name!r}. {suggest(name, classes)}")
    return getattr(module, name)


def members_of(spec: Model) -> dict[str, Model]:
    """A blend's members, or the model itself. `null` takes a member out."""
    if not spec.members:
        return {spec.name: spec} | {
            f"{name}, averaged in": _partner(spec, name) for name in spec.average_with
        }
    members = {name: _member(spec, name, keys) for name, keys in spec.members.items() if keys is not None}
    if not members:
        raise BasefitError("model.members holds no model. Keep at least one member.")
    return members


def with_members(blend: Model, names: Collection[str]) -> Model:
    """The blend with only these of its members."""
    return replace(blend, members={name: keys for name, keys in blend.members.items() if name in names})


def for_kind(spec: Model, needs_history: bool) -> Model:
    """Without the members that this kind of task is not for, unless that leaves none."""
    members_of(spec)  # refuses keys that make no sense
    given = {name: keys for name, keys in spec.members.items() if keys is not None}
    suited = [name for name, keys in given.items() if keys.get(FORECASTS) in (None, needs_history)]
    return with_members(spec, suited) if suited else spec


def for_task(spec: Model, task: Task) -> Model:
    """The model without the members that sit out on this kind of task, or on a table of this size."""
    return for_rows(
        for_kind(spec, task.schema.kind.needs_history), max(len(head.samples) for head in task.heads)
    )


def for_rows(spec: Model, rows: int) -> Model:
    """Without the members that a table of this size is not for, unless that leaves none."""
    suited = [
        name
        for name, keys in spec.members.items()
        if keys is not None and (keys.get("min_rows") or 0) <= rows <= (keys.get("max_rows") or rows)
    ]
    return with_members(spec, suited) if suited else spec


def stops_on_val(spec: Model) -> bool:
    """Whether a booster in it stops early on the rows that it is then scored on."""
    return any(member.early_stopping == "val" for member in members_of(spec).values())


def _partner(spec: Model, name: str) -> Model:
    """A model of `average_with`: as the config holds it, or else from its option file."""
    partner: Model = build(spec.partners[name], Model) if name in spec.partners else model_option(name)
    return partner


def _member(blend: Model, name: str, keys: Any) -> Model:
    of_the_whole = (
        "members",
        "average_with",
        "partners",
        "least_weight",
        "calibrate",
        "select_features",
        "space",
        *TIME_KEYS,
        *TRAITS,
    )
    known = [entry.name for entry in fields(Model) if entry.name not in of_the_whole]
    known += LIMITS
    if not isinstance(keys, dict):
        raise BasefitError(
            f"model.members.{name}={keys!r} is no model. Give a mapping of {', '.join(known)}."
        )
    for key in keys:
        if key not in known:
            raise BasefitError(f"model.members.{name}.{key} is not a key of a model. {suggest(key, known)}")
        if key in ROW_LIMITS and keys[key] is not None and (type(keys[key]) is not int or keys[key] < 1):
            raise BasefitError(
                f"model.members.{name}.{key}={keys[key]!r} is no number of rows. "
                "Give a whole number from 1 up, or null for no limit."
            )
    if not isinstance(keys.get(FORECASTS), bool | None):
        raise BasefitError(
            f"model.members.{name}.{FORECASTS}={keys[FORECASTS]!r} must be true, false or null."
        )
    if keys.get("generate_features") not in (None, "auto", True, False):
        raise BasefitError(f"model.members.{name}.generate_features must be true, false or auto.")
    if keys.get("method") not in (None, *MODEL_METHODS):
        raise BasefitError(
            f"model.members.{name}.method={keys['method']} is not an option. "
            f"{suggest(str(keys['method']), MODEL_METHODS)}"
        )
    keys = {key: value for key, value in keys.items() if key not in LIMITS}
    member = Model(
        **with_method({"name": name, "seeds": blend.seeds, "per_segment": blend.per_segment, **keys})
    )
    if blend.generate_features is not None:
        member = replace(member, generate_features=blend.generate_features)
    boosts = any(path in BOOSTERS for path in (member.estimator, member.classifier, member.regressor))
    if boosts and "early_stopping" not in keys:
        return replace(member, early_stopping=blend.early_stopping)
    return member
