"""Classes that are thresholds on a sum of columns, or on the difference, product or ratio of two.

An easy honest table can look the same, so this is only a warning.
"""

from collections.abc import Iterator
from itertools import chain, combinations, islice, pairwise

import numpy as np

from basefit.audit.binning import is_threshold, parts_of
from basefit.audit.columns import Feature
from basefit.audit.context import AuditContext, quoted
from basefit.audit.sample import Sample
from basefit.findings import Finding

MAX_PAIRED = 12
MAX_SUMMED = 30
MAX_CLASSES = 10
MIN_CLASS_ROWS = 15
OPERATIONS = {"difference": np.subtract, "sum": np.add, "ratio": np.divide, "product": np.multiply}

Combination = tuple[str, list[Feature], np.ndarray]  # its operation, its columns and its values


def check(context: AuditContext, sample: Sample) -> list[Finding]:
    if not sample.classes or len(sample.outcome.classes) > MAX_CLASSES or not sample.is_significant(0, 5):
        return []
    weak = [column for column in context.candidates(sample) if column.ordered and sample.skills[column] < 0.9]
    for word, columns, values in chain(pairs(weak) if sample.outcome.is_binary else (), sums(weak)):
        parts = parts_of(values, sample.y)
        if np.isfinite(values).mean() <= 0.5 or sum(len(part) >= MIN_CLASS_ROWS for part in parts) < 2:
            continue
        if is_threshold(parts) or (word == "sum" and are_bands_of_points(parts)):
            names = [column.name for column in columns]
            message = f"A threshold on the {word} of {quoted(names)} settles {sample.outcome.column!r}."
            return context.leak(names, message, "warning")
    return []


def pairs(columns: list[Feature]) -> Iterator[Combination]:
    for a, b in combinations(islice((column for column in columns if not column.discrete), MAX_PAIRED), 2):
        for word, operation in OPERATIONS.items():
            with np.errstate(all="ignore"):
                values = operation(a.values, b.values)
            yield word, [a, b], values


def sums(columns: list[Feature]) -> Iterator[Combination]:
    """The sums of the strongest columns, as the items of a test add up to the score that is graded."""
    items = [column for column in columns if column.kind == "numeric"][:MAX_SUMMED]
    for size in range(2, len(items) + 1):
        with np.errstate(all="ignore"):
            values = np.sum([column.values for column in items[:size]], axis=0)
        yield "sum", items[:size], values


def are_bands_of_points(parts: list[np.ndarray]) -> bool:
    """Whether each class begins one point above the last, which is as dense as whole numbers can be."""
    return all(high.min() - low.max() == 1 for low, high in pairwise(parts))
