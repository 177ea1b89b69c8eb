"""The effects of a run's model: those that the user asks for, and the few that its report draws."""

import re
import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any

import numpy as np
import pandas as pd
from msgspec import structs

from basefit.audit import ASSOCIATIONS
from basefit.data.column_type import apply_type
from basefit.data.names import resolve
from basefit.data.samples import Head, Inputs
from basefit.data.table import Table
from basefit.data.task import Task
from basefit.data.values.labels import as_text
from basefit.errors import BasefitError, count, listing
from basefit.explain.effects.accumulated import LocalEffects, Predict
from basefit.explain.effects.coefficients import linear_coefficients
from basefit.explain.result import COEFFICIENTS, EFFECT_CURVES, Effect, EffectCurve
from basefit.models.fitted import Average, Fitted
from basefit.models.interrupt import OutOfTime, Stopped, raise_if_stopped
from basefit.runs.part import ResultField
from basefit.runs.predictor import Predictor
from basefit.runs.result import RunResult
from basefit.runs.stored import StoredRun

# How many columns are taken if none is named, and about how many rows are moved for each.
MAX_COLUMNS, BUDGET = 10, 5_000
REPORT_COLUMNS, REPORT_BUDGET, REPORT_FITS, REPORT_CLASSES = 4, 600, 5, 5
Spelling = Callable[[str, Any], Any]  # from a column and one of its values


@dataclass(frozen=True)
class RunEffects:
    """The curves of some columns, and what to know when reading them."""

    curves: tuple[EffectCurve, ...]
    notes: tuple[str, ...]

    @property
    def records(self) -> list[dict[str, Any]]:
        """A record for each point. It names its output and its class only where there are several."""
        outputs = {curve.output for curve in self.curves}
        has_classes = len({(curve.output, curve.label) for curve in self.curves}) > len(outputs)
        return [
            structs.asdict(point)
            | ({"output": curve.output} if len(outputs) > 1 else {})
            | ({"class": curve.label} if has_classes else {})
            for curve in self.curves
            for point in curve.points
        ]


def run_effects(stored: StoredRun, predictor: Predictor, columns: Sequence[str]) -> RunEffects:
    """The effects of these columns, or of the most important ones. No test row is read."""
    with predictor.code_in_place():
        result, task, notes = stored.folder.finished, stored.setup.task, []
        columns = list(dict.fromkeys(_checked(name, stored) for name in columns))
        if not columns:
            ranked = _ranked(result) or [
                name for name, kind in result.features.used.items() if kind != "text"
            ]
            if not (columns := ranked[:MAX_COLUMNS]):
                raise BasefitError(f"{result.run} has no feature that is a number, a category or a date.")
            if rest := len(ranked) - len(columns):
                notes.append(f"{count(rest, 'more column')} can be asked for by name.")
        heads = 1 if result.kind.needs_history else len(task.heads)
        if heads < len(task.heads):
            notes.append("These are the effects on the first step.")
        curves = [
            curve
            for head in range(heads)
            for curve in _curves(
                predictor, task, head, columns, partial(_whole, predictor.models[head]), BUDGET
            )
        ]
    notes += dict.fromkeys(note for curve in curves for note in curve.notes)
    return RunEffects(_respelt(curves, _spelling(stored.table, task)), tuple(notes))


def effects_frame(effects: RunEffects) -> pd.DataFrame:
    """A row for each point. `attrs` holds the notes."""
    frame = pd.DataFrame(effects.records)
    frame.attrs = {"notes": list(effects.notes)}
    return frame


def report_effects(
    result: RunResult, table: Table, task: Task, predictor: Predictor
) -> Mapping[ResultField[Any], object]:
    """The first output's coefficients, and the curves of its main columns, at a bounded cost."""
    ranked, spelt = _ranked(result), _spelling(table, task)
    fields: dict[ResultField[Any], object] = {}
    try:
        fields[EFFECT_CURVES] = _respelt(_main_curves(predictor, task, ranked[:REPORT_COLUMNS]), spelt)
        columns = list(dict.fromkeys([*ranked, *result.features.used]))
        if coefficients := linear_coefficients(predictor, task.heads[0].samples, columns):
            for term in coefficients.terms:
                term.value, term.against = spelt(term.column, term.value), spelt(term.column, term.against)
            fields[COEFFICIENTS] = coefficients
    except (OutOfTime, Stopped):
        raise
    except Exception as error:  # the user's own code may refuse a moved row, and that spoils no run
        warnings.warn(f"The report lacks effects: {type(error).__name__}: {error}", stacklevel=1)
    return fields


def _main_curves(predictor: Predictor, task: Task, columns: Sequence[str]) -> list[EffectCurve]:
    """Those that are not flat; of many classes, those of the commonest."""
    head, predict = task.heads[0], partial(_one_fit_a_row, predictor.models[0])
    curves = _curves(predictor, task, 0, columns, predict, REPORT_BUDGET)
    if head.outcome.is_multiclass:
        common = [head.outcome.names[at] for at in np.argsort(-np.bincount(head.samples.y))[:REPORT_CLASSES]]
        curves = [curve for curve in curves if curve.label in common]
    varied = {curve.column for curve in curves if np.ptp([point.prediction for point in curve.points])}
    return [curve for curve in curves if curve.column in varied]


def _spelling(table: Table, task: Task) -> Spelling:
    """A model sees a label without its case. This gives its commonest spelling outside the test set."""

    @cache
    def spellings(column: str) -> dict[str, str]:
        if task.schema.types[column].kind != "categorical":
            return {}
        written = table.frame[column].iloc[task.rows].value_counts().index.to_series()[::-1]
        written = written.reset_index(drop=True)
        labels = apply_type(task.schema.types[column], written)[0]
        return dict(zip(labels, as_text(written), strict=True))

    return lambda column, value: value and spellings(column).get(value, value)


def _respelt(curves: Sequence[EffectCurve], spelt: Spelling) -> tuple[EffectCurve, ...]:
    def points(curve: EffectCurve) -> tuple[Effect, ...]:
        return tuple(structs.replace(point, value=spelt(point.column, point.value)) for point in curve.points)

    return tuple(structs.replace(curve, points=points(curve)) for curve in curves)


def _curves(
    predictor: Predictor, task: Task, at: int, columns: Sequence[str], predict: Predict, budget: int
) -> list[EffectCurve]:
    schema, dataset = predictor.schema, predictor.config.dataset
    # A final model may know more classes than the folds did.
    head: Head = replace(task.heads[at], outcome=schema.outcomes[at])
    local, curves = LocalEffects(head, predict, budget, dataset.segment), list[EffectCurve]()
    seen_as = {schema.sources.get(name, name): name for name in head.samples.X}
    for column in columns:
        raise_if_stopped()
        notes = [f"A forecast sees {column!r} as {seen_as[column]!r}."] * (seen_as[column] != column)
        word = rf"(?<!\w){re.escape(column)}(?!\w)"
        made = [new for new, text in dataset.derive.items() if new != column and re.search(word, text)]
        if made := [name for name in made if name in seen_as]:
            notes.append(
                f"The effect of {column!r} leaves out its part through {listing(map(repr, made), 3)}."
            )
        curves += [
            structs.replace(c, notes=(*c.notes, *notes)) for c in local.curves(column, seen_as[column])
        ]
    return curves


def _whole(model: Fitted, inputs: Inputs, rows: np.ndarray) -> np.ndarray:
    return model.predict(inputs)


def _one_fit_a_row(model: Fitted, inputs: Inputs, rows: np.ndarray) -> np.ndarray:
    """The rows are dealt out among the fits of the folds, whose mean that estimates at the cost of one."""
    fits = model.members[:REPORT_FITS] if isinstance(model, Average) and model.alike else (model,)
    dealt = [np.flatnonzero(rows % len(fits) == at) for at in range(len(fits))]
    parts = [fit.predict(inputs.take(hand)) for fit, hand in zip(fits, dealt, strict=True) if len(hand)]
    return np.concatenate(parts)[np.argsort(np.concatenate(dealt))]


def _ranked(result: RunResult) -> list[str]:
    """The features that have effects, the most important first."""
    used, dataset = result.features.used, result.config.dataset
    names = [entry.feature for entry in result.importance or result[ASSOCIATIONS] or ()]
    # A series' name and time say which past it has, and that past does not move with them.
    skipped = (dataset.time, *dataset.series) if result.kind.needs_history else ()
    ranked = dict.fromkeys([*names, *used])
    return [name for name in ranked if used.get(name, "text") != "text" and name not in skipped]


def _checked(name: str, stored: StoredRun) -> str:
    features = stored.folder.finished.features
    name = resolve(name, stored.table.frame.columns, "effects")
    if name not in features.used:
        why = (
            f"it was left out ({features.excluded[name]})"
            if name in features.excluded
            else "it is the target"
        )
        raise BasefitError(f"{name!r} is no feature: {why}. Choose from: {listing(features.used, 25)}.")
    if features.used[name] == "text":
        raise BasefitError(
            f"{name!r} is free text, which has no values to move along. "
            "`basefit predict --reasons` gives its effect in each row."
        )
    return name
