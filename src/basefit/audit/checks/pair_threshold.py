"""A binary target that is a threshold on the sum, difference, product or ratio of two columns.

An easy honest table can look the same, so this is only a warning.
"""

from itertools import combinations, islice

import numpy as np

from basefit.audit.binning import is_threshold, parts_of
from basefit.audit.context import AuditContext, quoted
from basefit.audit.sample import Sample
from basefit.findings import Finding

MAX_PAIRED = 12
MIN_CLASS_ROWS = 15
OPERATIONS = {"difference": np.subtract, "sum": np.add, "ratio": np.divide, "product": np.multiply}


def check(context: AuditContext, sample: Sample) -> list[Finding]:
    if not sample.outcome.is_binary or not sample.is_significant(0, 5):
        return []
    weak = (column for column in context.candidates(sample) if sample.skills[column] < 0.9)
    numbers = (column for column in weak if column.ordered and not column.discrete)
    for a, b in combinations(islice(numbers, MAX_PAIRED), 2):
        for word, operation in OPERATIONS.items():
            with np.errstate(all="ignore"):
                values = operation(a.values, b.values)
            parts = parts_of(values, sample.y)
            if (
                np.isfinite(values).mean() > 0.5
                and min(map(len, parts)) >= MIN_CLASS_ROWS
                and is_threshold(parts)
            ):
                names = [a.name, b.name]
                message = f"A threshold on the {word} of {quoted(names)} settles {sample.outcome.column!r}."
                return context.leak(names, message, "warning")
    return []
