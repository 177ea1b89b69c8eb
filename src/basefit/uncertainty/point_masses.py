"""Values that many targets share, such as 0 among claims, and when an interval must reach one.

Errors alone cannot place such a value. They tie, so an end that falls a hair short loses all of those rows,
and the mean of the fold models does not tie as each of them did.
"""

from dataclasses import dataclass

import numpy as np

MIN_SHARE, MIN_ROWS = 0.1, 10
MAX_BINS, MIN_BIN_ROWS = 30, 20


@dataclass(frozen=True)
class PointMasses:
    """The shared values, and how likely a target is to lie at or beyond each, given its prediction."""

    values: np.ndarray  # rising
    knots: np.ndarray  # predictions, rising
    at_or_below: np.ndarray  # by value and knot
    at_or_above: np.ndarray

    def ends(self, predictions: np.ndarray, level: float) -> tuple[np.ndarray, np.ndarray]:
        """The lowest and the highest value that each interval must reach; infinite where there is none."""
        values = self.values[:, None]
        below, above = (
            self._levels(side, predictions) < level for side in (self.at_or_below, self.at_or_above)
        )
        return np.where(below, values, np.inf).min(axis=0), np.where(above, values, -np.inf).max(axis=0)

    def level_that_reaches(self, predictions: np.ndarray, y: np.ndarray) -> np.ndarray:
        """For each row, the level above which `ends` stretch from its prediction to its target."""
        values = self.values[:, None]
        below = np.where(values <= y, self._levels(self.at_or_below, predictions), 1)
        above = np.where(values >= y, self._levels(self.at_or_above, predictions), 1)
        return np.asarray(np.where(y < predictions, below, above).min(axis=0))

    def _levels(self, chances: np.ndarray, predictions: np.ndarray) -> np.ndarray:
        """By value and row: the level at which a tail leaves out less than that chance."""
        return 1 - 2 * np.array([np.interp(predictions, self.knots, chance) for chance in chances])


def find_point_masses(y: np.ndarray, predictions: np.ndarray, weight: np.ndarray) -> PointMasses | None:
    """The point masses of the target, with their chances fitted on held-out predictions; or None."""
    distinct, codes, rows = np.unique(y, return_inverse=True, return_counts=True)
    values = distinct[(rows >= MIN_ROWS) & (np.bincount(codes, weight) >= MIN_SHARE * weight.sum())]
    if not len(values):
        return None
    from sklearn.isotonic import isotonic_regression

    # Equal predictions share a rank, and so a bin.
    ranks = np.searchsorted(np.sort(predictions), predictions) / len(y)
    bins = np.unique(ranks * np.clip(len(y) // MIN_BIN_ROWS, 1, MAX_BINS) // 1, return_inverse=True)[1]
    totals = np.bincount(bins, weight)

    def by_bin(column: np.ndarray) -> np.ndarray:
        return np.asarray(np.bincount(bins, weight * column) / totals)

    below, above = (
        np.array(
            [
                isotonic_regression(by_bin(beyond(y, value)), sample_weight=totals, increasing=rises)
                for value in values
            ]
        )
        for beyond, rises in ((np.less_equal, False), (np.greater_equal, True))
    )
    return PointMasses(values, by_bin(predictions), below, above)
