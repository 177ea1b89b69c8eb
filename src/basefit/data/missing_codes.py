"""A number in the target, such as -200 or 9999, that stands for "not measured"."""

import re

import numpy as np
import pandas as pd

from basefit.config.schema import Dataset
from basefit.config.words import override
from basefit.data.samples import Head
from basefit.data.values.labels import spelled_as
from basefit.errors import count, listing
from basefit.findings import Finding

MOST_CODES = 3
FEWEST_ROWS, FEWEST_OTHER_VALUES = 3, 8
NINES = re.compile(r"-?9+[789](\.9+)?|-9")


def missing_code_findings(head: Head, frame: pd.DataFrame, dataset: Dataset) -> list[Finding]:
    name, y = head.outcome.column, head.samples.y
    if head.outcome.has_classes:
        if (labels := np.array(head.outcome.classes)).dtype.kind not in "if":
            return []
        y = labels[y].astype(float)
    values, rows = np.unique(y, return_counts=True)
    codes = [*_codes_at_start(values, rows), *_codes_at_start(values[::-1], rows[::-1])]
    if not codes:
        return []
    shown, real = [f"{code:.12g}" for code in codes], y[~np.isin(y, codes)]
    # dataset.na_values holds for every column, and in another one -1 or 99 may be a real value.
    others = (values for other, values in frame.items() if other != name)
    if min(map(abs, codes)) < 100 and any(spelled_as(values, shown).any() for values in others):
        kept = [
            *([f"({dataset.query})"] if dataset.query else []),
            *(f"`{name}` != {code}" for code in shown),
        ]
        fix = override("dataset.query", " and ".join(kept))
    else:
        fix = override("dataset.na_values", [*dataset.na_values, *shown])
    message = (
        f"{name!r} is {listing(shown)} in {count(len(y) - len(real), 'row')}, far from its other values "
        f"({real.min():.4g} to {real.max():.4g}). If that means missing, the score is misleading."
    )
    return [Finding("missing_code", "warning", (name,), message, (fix,))]


def _codes_at_start(values: np.ndarray, rows: np.ndarray) -> list[float]:
    """The first few of these sorted, distinct values, if each is repeated and stands apart from the rest."""
    for end in range(min(MOST_CODES, len(values) - 2), 0, -1):
        codes, rest = values[:end], values[end:]
        spike = bool(rows[:end].max() > 5 * rows[end : end + 5].max())
        if rows[:end].max() >= FEWEST_ROWS and all(_is_code(code, rest, spike) for code in codes):
            return [float(code) for code in codes]
    return []


def _is_code(value: float, rest: np.ndarray, spike: bool) -> bool:
    gap, spacing, span = abs(value - rest[0]), np.median(np.abs(np.diff(rest[:20]))), np.ptp(rest)
    few = len(rest) < FEWEST_OTHER_VALUES
    if NINES.fullmatch(f"{value:.12g}") and gap > span * (2 if few else 1 / 4):
        return True
    if few or value % 1 or not value:
        return False  # 0 is often a real amount, however far from the others
    # A long tail or a cap may reach far up, but a quantity that is never negative does not reach below 0.
    return bool(
        gap > (span if value < 0 else 10 * span) or (value < 0 <= rest.min() and (spike or gap > 3 * spacing))
    )
