"""A permutation test of whether the features are related to the target at all.

It fits nothing, so it sees a weak signal on far fewer rows than a model needs to beat the dummy.
"""

import numpy as np
import pandas as pd

from basefit.data.samples import Head, kind_of
from basefit.evaluation.intervals import resampling_units
from basefit.evaluation.setup import Setup

PERMUTATIONS = 399
MAX_ROWS, MAX_LEVELS = 3_000, 10
# Rows times encoded columns times classes, which the time of one permutation goes by.
MAX_CELLS = 2_000_000


def association_confidence(setup: Setup) -> float:
    """How sure it is that some feature is related to some output."""
    heads = setup.task.heads
    return max(0.0, 1 - len(heads) * min(map(_p_value, heads)))


def _p_value(head: Head) -> float:
    """By the strongest rank correlation, for one telling column, and by their sum, for many slight ones."""
    samples, random = head.samples, np.random.default_rng(0)
    rows = random.permutation(len(samples))
    if samples.weight is not None:
        rows = rows[samples.weight[rows] > 0]
    # Only independent rows can be shuffled, so a group or a block of time gives one.
    if (units := resampling_units(samples)) is not None:
        rows = rows[~pd.Series(units[rows]).duplicated().to_numpy()]
    samples = samples.take(rows[:MAX_ROWS])
    target = pd.Series(samples.y, dtype="category" if head.outcome.has_classes else float)
    y = _encoded(target)[:, : 1 if head.outcome.is_binary else None]
    X = np.hstack([y[:, :0], *(_encoded(column) for _, column in samples.X.items())])
    if not (X.size and y.size):
        return 1.0
    kept = min(len(y), max(100, MAX_CELLS // (X.shape[1] * y.shape[1])))
    X, y = _standardized(X[:kept]), _standardized(y[:kept])
    orders = np.stack([np.arange(kept), *(random.permutation(kept) for _ in range(PERMUTATIONS))])
    squares = np.hstack([(column[orders] @ X) ** 2 for column in y.T])
    shares = (np.mean(found >= found[0] * (1 - 1e-9)) for found in (squares.max(axis=1), squares.sum(axis=1)))
    return 2 * float(min(shares))


def _encoded(column: pd.Series) -> np.ndarray:
    """The ranks of numbers and dates, or an indicator for each common level. Text gives no column."""
    match kind_of(column):
        case "text":
            return np.zeros((len(column), 0))
        case "categorical":
            codes = column.cat.codes.to_numpy() + 1
            counts = np.bincount(codes)
            common = np.argsort(-counts, kind="stable")[: min(MAX_LEVELS, np.count_nonzero(counts))]
            return (codes[:, None] == common).astype(float)
    return column.rank(na_option="top").to_numpy(float)[:, None]


def _standardized(values: np.ndarray) -> np.ndarray:
    spread = values.std(axis=0)
    return (values - values.mean(axis=0)) / np.where(spread > 0, spread, np.inf)
