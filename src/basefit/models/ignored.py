"""Settings that a model accepts, but that change nothing on this task."""

from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

import yaml

from basefit.config.options import option_files
from basefit.config.schema import Model
from basefit.data.outcome import Outcome
from basefit.models.featureless import has_no_estimator, model_noun
from basefit.models.spec import (
    FORECASTS,
    LIMITS,
    ROW_LIMITS,
    booster_of,
    members_of,
    task_defaults,
)

# A key under `model`, its value, and why it does nothing.
IgnoredSetting = tuple[str, Any, str]
OF_ONE_ESTIMATOR = ("classifier", "regressor", "preprocessing", "pick_penalty", "tree_rows")
BY_TASK = ("classifier_params", "regressor_params")


def ignored_settings(spec: Model, outcome: Outcome, config_dir: str | None = None) -> list[IgnoredSetting]:
    """The settings that the user made and that do nothing for this outcome.

    A model's YAML serves every task, so what it sets is never among them.
    """
    found = list(_of_model(spec, outcome))
    for name, member in members_of(spec).items() if spec.members else ():
        found += [(f"members.{name}.{key}", value, why) for key, value, why in _of_model(member, outcome)]
    if spec.name not in option_files("model", config_dir):
        # Its file is elsewhere, and may well provide for the other task too.
        other = "regressor" if outcome.has_classes else "classifier"
        found = [entry for entry in found if other not in entry[0]]
    return [entry for entry in found if entry[1] not in values_in_files(spec, entry[0], config_dir)]


def settings_of_absent(
    spec: Model, fitted: Model, needs_history: bool, config_dir: str | None
) -> list[IgnoredSetting]:
    """What the user set for the members that sit out on this task."""
    found = []
    for name in [name for name in members_of(spec) if name not in members_of(fitted)]:
        keys = spec.members[name]
        other_kind = keys.get(FORECASTS) is (not needs_history)
        barring = [FORECASTS] if other_kind else [key for key in ROW_LIMITS if keys.get(key)]
        limits = " and ".join(f"model.members.{name}.{key}=null" for key in barring)
        where = "this kind of task" if other_kind else "a table of this size"
        reason = f"{name} sits out on {where}, unless you set {limits}"
        settings = _leaves(f"members.{name}", {k: v for k, v in keys.items() if k not in LIMITS})
        found += [
            (key, value, reason)
            for key, value in settings
            if value not in values_in_files(spec, key, config_dir)
        ]
    return found


def _leaves(key: str, value: Any) -> Iterator[tuple[str, Any]]:
    if isinstance(value, dict):
        for name, inner in value.items():
            yield from _leaves(f"{key}.{name}", inner)
    else:
        yield key, value


def _of_model(spec: Model, outcome: Outcome) -> Iterator[IgnoredSetting]:
    if not spec.members:
        yield from _set_keys(spec, ("least_weight",), "only a blend has weights")
    if spec.members or has_no_estimator(spec):
        reason = (
            "a blend's members have their own" if spec.members else f"{model_noun(spec)} has no estimator"
        )
        yield from _set_keys(spec, (*OF_ONE_ESTIMATOR, *BY_TASK), reason)
        yield from _set_keys(spec, () if spec.members else ("generate_features", "select_features"), reason)
        return
    used, other = ("classifier", "regressor") if outcome.has_classes else ("regressor", "classifier")
    yield from _set_keys(spec, (other, f"{other}_params"), f"{outcome.column!r} is a {outcome.kind} target")
    if spec.estimator:
        yield from _set_keys(spec, (used,), "model.estimator replaces it")
    booster = booster_of(spec, outcome)
    canonical = booster.canonical if booster else str
    winners = {canonical(name): name for name in spec.params}
    for name, value in task_defaults(spec, outcome).items():
        if (winner := winners.get(canonical(name))) and spec.params[winner] != value:
            yield f"{used}_params.{name}", value, f"params.{winner} replaces it"


def _set_keys(spec: Model, keys: tuple[str, ...], reason: str) -> Iterator[IgnoredSetting]:
    for key in keys:
        value = getattr(spec, key)
        if isinstance(value, dict):
            yield from ((f"{key}.{name}", item, reason) for name, item in value.items())
        elif value != getattr(Model(), key):
            yield key, value, reason


def values_in_files(spec: Model, key: str, config_dir: str | None) -> list[Any]:
    """What the model's file gives for a dotted key. A model of another name may come from any file."""
    files, values = option_files("model", config_dir), []
    for path in [files[spec.name]] if spec.name in files else files.values():
        written = _read(path, path.stat().st_mtime_ns)
        for part in key.split("."):
            written = written.get(part) if isinstance(written, dict) else None
        values.append(written)
    return values


@cache
def _read(path: Path, changed: int) -> Any:
    return yaml.safe_load(path.read_bytes())
