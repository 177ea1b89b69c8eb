"""Every threshold on a binary target's probabilities, and what each one would call positive."""

from dataclasses import dataclass

import numpy as np

from basefit.evaluation.predictions import Predictions


@dataclass(frozen=True)
class ThresholdCounts:
    """The confusion counts at each candidate threshold.

    Threshold i calls `probabilities[i:]` positive, so the first calls every row and the last calls none.
    """

    probabilities: np.ndarray  # the distinct probabilities, rising
    thresholds: np.ndarray  # midway between two of them
    # The weight of each outcome at each threshold.
    tp: np.ndarray
    fp: np.ndarray
    fn: np.ndarray
    tn: np.ndarray
    rows: np.ndarray  # how many each one calls positive, counting a row's repeats as one

    @property
    def counts(self) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        return self.tp, self.fp, self.fn, self.tn

    @property
    def share(self) -> np.ndarray:
        return np.asarray((self.tp + self.fp) / (self.tp[0] + self.fp[0]))

    @property
    def recall(self) -> np.ndarray:
        return np.asarray(self.tp / self.tp[0])

    @property
    def precision(self) -> np.ndarray:
        """0 where no row is called."""
        called = self.tp + self.fp
        return np.asarray(self.tp / np.where(called > 0, called, 1))

    @property
    def has_both_classes(self) -> bool:
        return bool(self.tp[0] > 0 and self.fp[0] > 0)


def threshold_counts(p: Predictions) -> ThresholdCounts:
    """The confusion counts at a threshold between each two distinct probabilities, and beyond each end."""
    probabilities, places = np.unique(p.values[:, p.outcome.positive], return_inverse=True)
    below, above = (
        np.append(0, probabilities),
        np.append(probabilities, max(1, np.nextafter(probabilities[-1], 2))),
    )
    middle = (below + above) / 2
    weight = np.ones(len(places)) if p.weight is None else p.weight
    actual, counted = p.y == p.outcome.positive, (weight > 0) * len(np.unique(p.row)) / len(p.row)
    fn, tn, left = (
        np.append(0, np.bincount(places, weights).cumsum())
        for weights in (weight * actual, weight * ~actual, counted)
    )
    thresholds = np.where(middle > below, middle, above)
    return ThresholdCounts(probabilities, thresholds, fn[-1] - fn, tn[-1] - tn, fn, tn, left[-1] - left)
