"""How each feature relates to the target by itself."""

from typing import Any

import numpy as np
import pandas as pd

from basefit.audit.columns import Feature, numbers_of
from basefit.audit.context import AuditContext
from basefit.audit.sample import Sample
from basefit.audit.strength import strength_of
from basefit.evaluation.correlation import correlation

MAX_REFINED = 10


def associations(context: AuditContext) -> list[dict[str, Any]]:
    """One entry for each of the user's columns: the strongest over all outputs and all built features."""
    entries = [entry for sample in context.samples for entry in entries_of(sample)]
    entries.sort(key=lambda entry: (-entry["skill"], -abs(entry["r"] or 0)))
    strongest: dict[str, dict[str, Any]] = {}
    for entry in entries:
        strongest.setdefault(entry["feature"], entry)
    return list(strongest.values())


def entries_of(sample: Sample) -> list[dict[str, Any]]:
    """The skill and the correlation of each feature, for one output."""
    rows, outcome = sample.head.samples, sample.outcome
    y = (rows.y == outcome.positive if outcome.is_binary else rows.y).astype(float)
    entries = []
    for place, (column, skill) in enumerate(sample.skills.items()):
        # Bins blur a sharp threshold between classes.
        if sample.classes and place < MAX_REFINED:
            skill = max(skill, 1 - strength_of(sample, column).unexplained)
        r = None if outcome.is_multiclass else pearson(column, rows.X[column.raw.name], y)
        entries.append({"feature": column.name, "r": r, "skill": skill})
    return entries


def pearson(column: Feature, series: pd.Series, y: np.ndarray) -> float | None:
    """Pearson's r with the target on all rows outside the test set, for a numeric or two-valued column.

    A built feature, such as a lag, is not its column, and has none.
    """
    two_valued = column.kind == "categorical" and column.levels <= 2 and series.nunique() == 2
    if series.name != column.name or not (column.kind == "numeric" or two_valued):
        return None
    r = correlation(numbers_of(series), y)
    return None if np.isnan(r) else r
