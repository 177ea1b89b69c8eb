"""A rehearsal of prediction: what the rows of `dataset.predict_path` lack, and how they differ."""

import numpy as np
import pandas as pd

from basefit.audit.context import AuditContext, Skipped, quoted
from basefit.audit.shift import MIN_ROWS, Side, find_shift
from basefit.data.schema import inputs_for
from basefit.findings import Finding

ALPHA = 0.01  # that honest rows look this way in any column
MAX_ROWS = 20_000


def unavailable(context: AuditContext) -> list[Finding]:
    """Findings for features that are absent, or empty or constant beyond chance, in the rows to predict."""
    given, new = new_features(context)
    rows, sources = context.setup.task.heads[0].samples, context.setup.task.schema.sources
    faults: dict[str, list[str]] = {
        "absent from": [name for name in required_features(context) if name not in given]
    }
    for name, values in new.items():
        column = sources.get(name, name)
        if column not in given or column not in required_features(context):
            continue
        if values.isna().all():
            fault, chance = "empty in", repeat_chance(rows.X[name].isna(), len(new))
        elif values.nunique(dropna=False) == 1 and column not in context.dataset.trusted:
            fault, chance = "constant in", constant_chance(rows.X[name], values, rows.time)
        else:
            continue
        if chance * new.shape[1] < ALPHA:
            faults.setdefault(fault, []).append(column)
    return [
        unavailable_finding(context, fault, tuple(dict.fromkeys(names)))
        for fault, names in faults.items()
        if names
    ]


def shifted(context: AuditContext) -> list[Finding]:
    """A finding if the rows to predict differ from the train rows."""
    _, new = new_features(context)
    if context.forecast:
        raise Skipped("the rows of a forecast are built from history")
    if len(new) < MIN_ROWS:
        raise Skipped(f"dataset.predict_path has fewer than {MIN_ROWS} rows")
    reported = {
        name
        for earlier in context.findings
        if earlier.check == "unavailable_feature"
        for name in earlier.columns
    }
    train, unit = Side.of(context.setup.task.heads[0].samples), np.arange(len(new))
    if context.dataset.group in context.new_rows:  # type: ignore[operator]
        unit = context.new_rows.loc[new.index, context.dataset.group].factorize()[0]  # type: ignore[union-attr]
    sources, seed = context.setup.task.schema.sources, context.setup.config.seed
    return find_shift(train, Side(new, unit), "predict_path", sources, seed, reported | context.setup.clock)


def required_features(context: AuditContext) -> tuple[str, ...]:
    """The features that must be given with each row to predict."""
    used = context.setup.task.schema.used
    names = context.dataset.known_ahead if context.forecast else used
    return tuple(name for name in names if name in used)


def new_features(context: AuditContext) -> tuple[set[str], pd.DataFrame]:
    """The columns that are given, and the features as `predict` would read them."""
    if context.new_rows is None:
        raise Skipped("no dataset.predict_path")
    if context.new_rows.empty:
        raise Skipped("dataset.predict_path has no rows")
    schema, frame = context.setup.task.schema, context.new_rows
    frame = frame.iloc[:: 1 + len(frame) // MAX_ROWS]
    filled = frame.reindex(columns=list(dict.fromkeys([*frame.columns, *schema.needed])))
    return set(frame.columns), inputs_for(schema, filled)[0][0].X.set_axis(frame.index)


def repeat_chance(matches: pd.Series, rows: int) -> float:
    """The chance that so many rows all match, at the (smoothed) rate of the known rows."""
    return float(((matches.sum() + 1) / (len(matches) + 2)) ** rows)


def constant_chance(known: pd.Series, new: pd.Series, time: np.ndarray | None) -> float:
    """How often as many known rows agree: drawn at random, or in a stretch of time."""
    if known.dtype.kind == "M":
        return 1.0  # a batch to predict is often of one day
    codes = known.factorize(use_na_sentinel=False)[0]
    chance = float(np.sum((np.bincount(codes) / len(codes)) ** len(new)))
    if time is None:
        return chance
    changes = np.flatnonzero(np.diff(codes[np.argsort(time, kind="stable")]))
    runs = np.diff(np.r_[-1, changes, len(codes) - 1])
    return 1.0 if runs[runs >= len(new)].sum() > len(codes) / 4 else chance


def unavailable_finding(context: AuditContext, fault: str, names: tuple[str, ...]) -> Finding:
    verb, it = ("is", "it") if len(names) == 1 else ("are", "them")
    message = f"{quoted(names)} {verb} {fault} the rows to predict, so the score cannot count on {it}."
    return Finding("unavailable_feature", "error", names, message, context.leave_out(names))
