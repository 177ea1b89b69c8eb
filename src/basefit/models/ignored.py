"""Settings that a model accepts, but that change nothing on this task."""

from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from basefit.config.options import option_files
from basefit.config.schema import Model
from basefit.data.outcome import Outcome
from basefit.models.featureless import has_no_estimator, model_noun
from basefit.models.ignored_params import why_ignored
from basefit.models.spec import (
    FORECASTS,
    LIMITS,
    ROW_LIMITS,
    booster_of,
    booster_parameters,
    estimator_path,
    import_estimator,
    members_of,
    parameters,
    task_defaults,
)

# A key under `model`, its value, and why it does nothing.
Ignored = tuple[str, Any, str]
OF_ONE_ESTIMATOR = ("classifier", "regressor", "preprocessing", "pick_penalty", "tree_rows")
BY_TASK = ("classifier_params", "regressor_params")


def ignored_settings(spec: Model, outcome: Outcome) -> list[Ignored]:
    """A model's own file serves every task and every mode, so what it sets is never among them."""
    found = list(_of_model(spec, outcome))
    for name, member in members_of(spec).items() if spec.members else ():
        found += [(f"members.{name}.{key}", value, why) for key, value, why in _of_model(member, outcome)]
    if spec.name not in option_files("model"):
        # Its file is elsewhere, and may well provide for the other task too.
        other = "regressor" if outcome.has_classes else "classifier"
        found = [entry for entry in found if other not in entry[0]]
    return [entry for entry in found if not _in_its_file(spec, *entry[:2])]


def settings_of_absent(spec: Model, fitted: Model, forecast: bool) -> list[Ignored]:
    """What the user set for the members that sit out on this task."""
    found = []
    for name in [name for name in members_of(spec) if name not in members_of(fitted)]:
        keys = spec.members[name]
        other_kind = keys.get(FORECASTS) is (not forecast)
        barring = [FORECASTS] if other_kind else [key for key in ROW_LIMITS if keys.get(key)]
        limits = " and ".join(f"model.members.{name}.{key}=null" for key in barring)
        where = "this kind of task" if other_kind else "a table of this size"
        reason = f"{name} sits out on {where}, unless you set {limits}"
        settings = _leaves(f"members.{name}", {k: v for k, v in keys.items() if k not in LIMITS})
        found += [(key, value, reason) for key, value in settings if not _in_its_file(spec, key, value)]
    return found


def _leaves(key: str, value: Any) -> Iterator[tuple[str, Any]]:
    if isinstance(value, dict):
        for name, inner in value.items():
            yield from _leaves(f"{key}.{name}", inner)
    else:
        yield key, value


def _of_model(spec: Model, outcome: Outcome) -> Iterator[Ignored]:
    if not spec.members:
        yield from _set_keys(spec, ("least_weight",), "only a blend has weights")
    if spec.members or has_no_estimator(spec):
        reason = (
            "a blend's members have their own" if spec.members else f"{model_noun(spec)} has no estimator"
        )
        yield from _set_keys(spec, (*OF_ONE_ESTIMATOR, *BY_TASK), reason)
        return
    own, other = ("classifier", "regressor") if outcome.has_classes else ("regressor", "classifier")
    yield from _set_keys(spec, (other, f"{other}_params"), f"{outcome.column!r} is a {outcome.kind} target")
    if spec.estimator:
        yield from _set_keys(spec, (own,), "model.estimator replaces it")
    booster = booster_of(spec, outcome)
    canonical = booster.canonical if booster else str
    winners = {canonical(name): name for name in spec.params}
    for name, value in task_defaults(spec, outcome).items():
        if (winner := winners.get(canonical(name))) and spec.params[winner] != value:
            yield f"{own}_params.{name}", value, f"params.{winner} replaces it"
    for name, why in _booster_params(booster, spec, outcome) if booster else _params(spec, outcome):
        value = parameters(spec, outcome)[name]
        if why and value is not None:
            yield f"{'params' if name in spec.params else own + '_params'}.{name}", value, why


def _set_keys(spec: Model, keys: tuple[str, ...], reason: str) -> Iterator[Ignored]:
    for key in keys:
        value = getattr(spec, key)
        if isinstance(value, dict):
            yield from ((f"{key}.{name}", item, reason) for name, item in value.items())
        elif value != getattr(Model(), key):
            yield key, value, reason


def _booster_params(library: Any, spec: Model, outcome: Outcome) -> Iterator[tuple[str, str | None]]:
    params = booster_parameters(library, spec, outcome)
    goss = "goss" in (params.get("boosting"), params.get("data_sample_strategy"))
    settings = {
        "objective": outcome.kind,
        "early stopping": spec.early_stopping and library.can_stop(params),
        "sampling": "goss" if goss else "bagging",
        "the target": outcome.kind,
    } | params
    for name in parameters(spec, outcome):
        yield name, why_ignored(library.__name__.split(".")[-1], library.canonical(name), settings)


def _params(spec: Model, outcome: Outcome) -> Iterator[tuple[str, str | None]]:
    from basefit.models.estimators import with_classes

    params, factory = parameters(spec, outcome), import_estimator(estimator_path(spec, outcome) or "")
    estimator = with_classes(factory, params, outcome, np.arange(len(outcome.classes))).estimator
    for name in params if hasattr(estimator, "get_params") else ():
        path, _, last = name.rpartition("__")
        owner = estimator.get_params().get(path, estimator)
        if type(owner).__module__.startswith(("sklearn.", "basefit.")):
            yield name, why_ignored(type(owner).__name__, last, owner.get_params())


def _in_its_file(spec: Model, key: str, value: Any) -> bool:
    files = option_files("model")
    # A model of another name may take its defaults from any of them.
    for path in [files[spec.name]] if spec.name in files else files.values():
        written = _read(path, path.stat().st_mtime_ns)
        for part in key.split("."):
            written = written.get(part) if isinstance(written, dict) else None
        if written == value:
            return True
    return False


@cache
def _read(path: Path, changed: int) -> Any:
    return yaml.safe_load(path.read_bytes())
