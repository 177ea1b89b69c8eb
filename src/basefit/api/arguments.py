"""From the arguments of a Python call to its jobs."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from basefit.api.series_target import is_series, with_target
from basefit.api.spelling import leaves, override_of
from basefit.config.compose import Plan, Request, plan
from basefit.config.options import GROUPS, option_files
from basefit.config.overrides import check_size, key_of, parse_override
from basefit.config.passwords import without_passwords
from basefit.config.typed_paths import overrides_from_project
from basefit.data.frames import TableLike, frame_or_path
from basefit.errors import BasefitError
from basefit.models.saved import save_estimator
from basefit.runs.session import Session

# Where a setting was given, and its override.
Given = tuple[str, str]
IN_A_STRING = "an override"


class Call:
    """The arguments of `basefit.run` or `basefit.sweep`.

    Each becomes an override, which is what a run stores and what its advice builds on.
    """

    def __init__(
        self,
        overrides: Sequence[str],
        data: TableLike | None,
        target: Any,
        config: Mapping[str, Any] | None,
        name: str | None,
        grid: Mapping[str, Iterable[Any]] | None = None,
    ) -> None:
        if not all(isinstance(override, str) for override in overrides):
            raise BasefitError(
                'Overrides are strings, such as "target.column=price". Pass a table as data=, '
                "and a mapping as config=."
            )
        table = None if data is None else frame_or_path(data, "data=")
        if is_series(target):
            table, target = with_target(table, target, isinstance(data, pd.DataFrame))
        self.session = Session(None if isinstance(table, str) else table)
        self.given: list[Given] = [(IN_A_STRING, text) for text in overrides]
        path = table if isinstance(table, str) else None
        named = {
            "data=": ("dataset.path", path),
            "target=": ("target.column", target),
            "name=": ("name", name),
        }
        self.given += [
            (source, override_of(key, [argument]))
            for source, (key, argument) in named.items()
            if argument is not None
        ]
        for key, value in _leaves_of("config=", config):
            if key == "dataset.path" and value is not None and self.session.data is not None:
                raise BasefitError(
                    f"The table is given twice: as data=, and as dataset.path={value}. Keep one."
                )
            self.given.append(("config=", override_of(key, [value])))
        for key, values in _leaves_of("grid=", grid):
            if isinstance(values, str) or not isinstance(values, Iterable) or not (tried := list(values)):
                raise BasefitError(f"grid= gives {key} {values!r}. Give a list of the values to try.")
            self.given.append(("grid=", override_of(key, tried)))

    def plan(self, models: Sequence[Any], multirun: bool) -> Plan:
        """The call's jobs, for each of these models in turn."""
        if not models:
            raise BasefitError("model= is an empty list. Name at least one model, or leave it out.")
        choices = [self._with_model(model, multirun) for model in models]
        if all(isinstance(model, str) for model in models[1:]) and isinstance(models[0], str):
            # As one sweep of Hydra's, which numbers the jobs.
            choices = [_once([*self.given, ("model=", override_of("model", models))])]
        plans = [self._planned(overrides, multirun) for overrides in choices]
        jobs = tuple(job for part in plans for job in part.jobs)
        check_size(len(jobs), "This call")
        return Plan(jobs, plans[0].sweep)

    def _planned(self, overrides: Sequence[str], multirun: bool) -> Plan:
        return plan(
            Request(tuple(overrides_from_project(overrides, multirun)), multirun), self.session.columns
        )

    def _with_model(self, model: Any, multirun: bool) -> tuple[str, ...]:
        if model is None:
            return _once(self.given)
        if isinstance(model, str):
            return _once([*self.given, ("model=", override_of("model", [model]))])
        from basefit.api.instance import describe

        described = describe(model)
        if chosen := [text for _, text in self.given if key_of(text) == "model" and text != "model=custom"]:
            raise BasefitError(
                f"The model is given twice: as {described.name}, and as {chosen[0]}. Keep one."
            )
        given, path = [*self.given, ("model=", "model=custom")], described.path
        if path is None:
            outputs = self._planned(_once(given), multirun).jobs[0].config.outputs
            path = str(save_estimator(described.estimator, Path(outputs)))
        settings = {"model": {"estimator": path, "params": described.params}}
        given += [
            ("model=", override_of(k, [v])) for k, v in leaves(settings) if (k, v) != ("model.params", {})
        ]
        taken = {key_of(text) for _, text in given}
        defaults = [
            override_of(key, [value]) for key, value in described.defaults.items() if key not in taken
        ]
        return (*defaults, *_once(given))


def _leaves_of(argument: str, values: Mapping[str, Any] | None) -> Iterator[tuple[str, Any]]:
    if not isinstance(values, Mapping | None):
        raise BasefitError(f"{argument} must be a mapping of config keys, not {type(values).__name__}.")
    return leaves(values or {})


def _once(given: Sequence[Given]) -> tuple[str, ...]:
    """The overrides, refused if they give a key two values. Among strings alone the last one wins."""
    kept: list[Given] = []
    for source, text in given:
        for earlier_source, earlier in kept if source != IN_A_STRING else ():
            if earlier != text and _overlap(key_of(earlier), key_of(text)) and _differ(earlier, text):
                raise BasefitError(
                    f"{key_of(text)} is given twice: {without_passwords(earlier)} by {earlier_source}, "
                    f"and {without_passwords(text)} by {source}. "
                    "Keep one."
                )
        if source == IN_A_STRING or all(text != earlier for _, earlier in kept):
            kept.append((source, text))
    return tuple(text for _, text in kept)


def _overlap(first: str, second: str) -> bool:
    outer, inner = sorted((first, second), key=len)
    return outer == inner or (inner.startswith(f"{outer}.") and outer not in GROUPS)


def _differ(first: str, second: str) -> bool:
    one, other = _values(first), _values(second)
    within = [(a, b) for a in one for b in other if a[: len(b)] == b[: len(a)]]
    return any(a != b or one[a] != other[b] for a, b in within)


def _values(text: str) -> dict[tuple[str, ...], list[Any]]:
    """What an override sets, down to single values. A name is the same alone and in a list."""
    found: dict[tuple[str, ...], list[Any]] = {}

    def add(path: tuple[str, ...], value: Any) -> None:
        if isinstance(value, dict):
            for name, item in value.items():
                add((*path, str(name)), item)
        else:
            found.setdefault(path, []).append(value if isinstance(value, list) else [value])

    if "=glob(" in text:
        return {tuple(key_of(text).split(".")): [text]}
    for setting in parse_override(text, True, lambda group: list(option_files(group)), list):
        add(setting.path or (key_of(text),), setting.value if setting.path else setting.text.lstrip("+"))
    return found
