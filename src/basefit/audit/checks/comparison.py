"""Two classes that a threshold on a sum, difference, product or ratio of two columns settles.

An easy honest table can look the same, so this only asks.
"""

from itertools import combinations, islice

import numpy as np

from basefit.audit.context import ASK_ALL, AuditContext, quoted
from basefit.audit.sample import Sample
from basefit.audit.skill import dense_at_cut
from basefit.findings import Finding

MOST_PAIRED = 12
OPERATIONS = {"difference": np.subtract, "sum": np.add, "ratio": np.divide, "product": np.multiply}


def check(context: AuditContext, sample: Sample) -> list[Finding]:
    if not sample.outcome.is_binary or not sample.is_significant(0, 5):
        return []
    weak = (column for column in context.candidates(sample) if sample.skills[column] < 0.9)
    numbers = (column for column in weak if column.ordered and not column.discrete)
    for a, b in combinations(islice(numbers, MOST_PAIRED), 2):
        for word, operation in OPERATIONS.items():
            with np.errstate(all="ignore"):
                values = operation(a.values, b.values)
            known = np.isfinite(values)
            if known.mean() > 0.5 and settles(values[known], sample.y[known] == 1):
                names = [a.name, b.name]
                message = f"A threshold on the {word} of {quoted(names)} settles {sample.outcome.column!r}."
                return context.leak("suspicious_feature", "warning", names, f"{message} {ASK_ALL}")
    return []


def settles(values: np.ndarray, positive: np.ndarray) -> bool:
    rarer = min(positive.sum(), (~positive).sum())
    if rarer < 15:
        return False
    below = positive if values[positive].mean() < values[~positive].mean() else ~positive
    cut = np.partition(values, below.sum())[below.sum()]
    return bool(np.sum((values < cut) != below) <= 0.005 * rarer) and dense_at_cut(values, below)
