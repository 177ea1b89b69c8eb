"""Whether out-of-fold probabilities are far from how often their class occurs."""

from collections.abc import Sequence

import numpy as np
from scipy import special

from basefit.decisions.result import Miscalibration
from basefit.evaluation.predictions import Predictions, pooled

MISCALIBRATED = "miscalibrated"
# Rows are binned by their probability, more finely near the ends, where a rare class lives.
BIN_EDGES = np.array([0.003, 0.02, 0.1, 0.3, 0.5, 0.7, 0.9, 0.98, 0.997])
# The probability that is misplaced beyond chance, as a share of the class's rows, from which it matters.
# So 3% for a class that occurs in 2% of the rows is far off, and 42% for one that occurs in 40% is not.
MIN_MISPLACED = 0.25
ALPHA = 0.05


def miscalibration(folds: Sequence[Sequence[Predictions]]) -> Miscalibration | None:
    """The class whose val probabilities, by fold and head, are furthest off, if any is far off.

    Rows are binned by probability, and the gaps between expected and observed counts are added up, less what
    chance gives. A row counts once, however often it was predicted.
    """
    heads = [pooled(by_fold) for by_fold in zip(*folds, strict=True) if by_fold[0].outcome.has_classes]
    tests = [
        (p, label)
        for p in heads
        for label in (range(len(p.outcome.classes)) if p.outcome.positive is None else [p.outcome.positive])
    ]
    by_class = (_of_class(p, label, ALPHA / len(tests), len(folds[0]) > 1) for p, label in tests)
    return max(filter(None, by_class), key=lambda result: result.misplaced, default=None)


def _of_class(p: Predictions, label: int, alpha: float, several: bool) -> Miscalibration | None:
    weight = p.weights
    predicted, occurs = p.values[:, label], p.y == label
    # A common class is measured against the rest, as 0.9 for 0.99 is as wrong as 0.1 for 0.01.
    rarer = min(weight[occurs].sum(), weight[~occurs].sum())
    if not rarer > 0:
        return None
    bins = np.searchsorted(BIN_EDGES, predicted)
    size, expected, observed, squares = (
        np.bincount(bins, weight * values) for values in (1, predicted, occurs, weight)
    )
    size = np.where(size > 0, size, 1)
    gaps = expected - observed
    # Midway between the two rates, since either alone gives a small bin no variance at 0 or 1.
    rate = np.clip((expected + observed) / (2 * size), 0, 1)
    variances = squares * rate * (1 - rate)
    beyond_chance = np.abs(gaps).sum() - np.sqrt(2 / np.pi * variances).sum()
    if beyond_chance < MIN_MISPLACED * rarer:
        return None
    variance, units = variances.sum(), len(p.y)
    if p.unit is not None:
        # The rows of a group or of a block of time err together.
        residuals = np.sign(gaps)[bins] * weight * (predicted - occurs - (gaps / size)[bins])
        by_unit = np.bincount(np.unique(p.unit, return_inverse=True)[1], residuals)
        units = len(by_unit)
        variance = max(variance, (by_unit**2).sum() * units / max(units - 1, 1))
    if units < 2 or beyond_chance < special.stdtrit(units - 1, 1 - alpha) * np.sqrt(variance):
        return None
    side = max(
        (gaps > 0)[bins], (gaps < 0)[bins], key=lambda rows: _misplaced(predicted, occurs, weight * rows)
    )
    return Miscalibration(
        output=p.outcome.column if several else None,
        label=p.outcome.names[label],
        misplaced=float(beyond_chance / rarer),
        rows=int(side.sum()),
        of_rows=len(side),
        predicted=float(np.average(predicted[side], weights=weight[side])),
        observed=float(np.average(occurs[side], weights=weight[side])),
    )


def _misplaced(predicted: np.ndarray, occurs: np.ndarray, weight: np.ndarray) -> float:
    return float(abs((weight * (predicted - occurs)).sum()))
