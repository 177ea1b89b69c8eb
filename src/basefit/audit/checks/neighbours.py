"""Rows that are readings of a series, though no column gives their time.

A sorted table has alike neighbours too, but no more alike than rows a little further apart. In a series,
most measurements move by small steps, so the next row is far nearer than one some way off.
"""

import numpy as np

from basefit.audit.checks.time import MIN_ROWS, Order, findings_for
from basefit.audit.context import AuditContext
from basefit.audit.sample import Sample
from basefit.evaluation.correlation import ranks
from basefit.findings import Finding

MAX_ROWS = 20_000
MAX_COLUMNS = 40
SMOOTH, VERY_SMOOTH = 0.8, 0.95
# A column that changes less often is an attribute of a run of rows, and no measurement.
MIN_CHANGES = 0.3


def check(context: AuditContext, sample: Sample) -> list[Finding]:
    rows = sample.head.samples
    related = rows.time is not None or rows.group is not None
    if related or context.setup.method == "predefined" or len(sample.y) < MIN_ROWS:
        return []
    if not is_series(context, sample):
        return []
    why = "Neighbouring rows are nearly alike, and the folds put them on both sides."
    if sample.classes and np.count_nonzero(np.diff(rows.y)) < 2 * len(sample.outcome.classes):
        # Folds in this order would each lack some class.
        message = f"{why} If they repeat a measurement of one thing, name that thing in dataset.group."
        return [Finding("undeclared_group", "warning", (), message)]
    return findings_for(context, sample, Order((), rows.row.astype(float)), why)


def is_series(context: AuditContext, sample: Sample) -> bool:
    """Whether the features tell a model where in the file a row stands, and so who its neighbours are."""
    rows, dropped = sample.head.samples, context.dropped("error")
    numbers = [c for c in sample.skills if c.kind == "numeric" and c.levels > 10 and c.name not in dropped]
    scores, has_clock = [], False
    for column in numbers[:MAX_COLUMNS]:
        values = rows.X[column.raw.name].iloc[:MAX_ROWS].dropna().to_numpy(float)
        steps = np.diff(values)
        if len(values) < MIN_ROWS / 2:
            continue
        if (steps >= 0).all() or (steps <= 0).all():  # a clock, or what the file is sorted by
            has_clock |= bool((steps >= 0).all())
        else:
            scores.append(smoothness(values) if np.mean(steps != 0) > MIN_CHANGES else 0)
    smooth, very_smooth = (sum(score > limit for score in scores) for limit in (SMOOTH, VERY_SMOOTH))
    if smooth >= max(len(scores) / 2, 2) or very_smooth >= np.clip(len(scores) / 3, 2, 3):
        return True
    y = rows.y[:MAX_ROWS].astype(float)
    # A file that is sorted by its target, even part by part, nearly always steps the same way.
    rises, falls = (np.diff(y) > 0).sum(), (np.diff(y) < 0).sum()
    turns = min(rises, falls) > max(2, (rises + falls) / 4)
    return bool(has_clock and turns and smoothness(y) > SMOOTH)


def smoothness(values: np.ndarray) -> float:
    """1 less the squared step to the next row, as a share of that to a row some way off."""
    order = ranks(values)
    # Two distances, since one may be a whole number of seasons.
    lags = (1, max(len(values) // 31, 5), max(len(values) // 20, 7))
    near, *far = (np.mean((order[lag:] - order[:-lag]) ** 2) for lag in lags)
    return float(1 - near / max(far)) if max(far) else 0.0
