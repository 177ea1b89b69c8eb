"""The winner's score, allowing for its having been picked (Tsamardinos et al. 2018).

Rows are resampled; the winner on the rows drawn is scored on the rows left out. Nothing is refitted.
"""

from collections.abc import Sequence

import numpy as np

from basefit.evaluation.formulas import mean_of_defined
from basefit.evaluation.intervals import CHUNK_CELLS, spread
from basefit.evaluation.metric import Metric
from basefit.evaluation.predictions import Predictions

Folds = Sequence[Sequence[Predictions]]
# In standard deviations of the winner's score on the rows left out: the most that one resample may take off.
MAX_LUCK = 4
ROUNDING = 1e-9


class Resamples:
    """Fixed draws of whole rows, groups or blocks of time: a row left out is left out of every repeat."""

    def __init__(self, splits: Sequence[Folds], draws: int) -> None:
        self.unit_of, units = _units([p for folds in splits for heads in folds for p in heads])
        random = np.random.default_rng(0)
        self.counts = np.empty((draws, units), np.uint8)
        for counts in self.counts:
            counts[:] = np.bincount(random.integers(units, size=units), minlength=units)

    def scores(self, metric: Metric, folds: Folds) -> np.ndarray:
        """(2, draws): the mean over folds on the rows drawn, and on the rows left out."""
        by_fold = np.array([np.mean([self._head(metric, p) for p in heads], axis=0) for heads in folds])
        return mean_of_defined(by_fold, axis=0)

    def _head(self, metric: Metric, p: Predictions) -> np.ndarray:
        step, chunks = max(1, CHUNK_CELLS // max(1, 2 * len(p.row))), []
        for start in range(0, len(self.counts), step):
            drawn = self.counts[start : start + step][:, self.unit_of[p.row]]
            chunks.append(metric.resampled(p, np.concatenate([drawn, drawn == 0])).reshape(2, -1))
        return np.concatenate(chunks, axis=1)


def corrected_best(scores: Sequence[float], resampled: Sequence[np.ndarray], sign: int) -> float:
    """What the best of the candidates is worth. `resampled` holds `Resamples.scores` of each.

    Each candidate's resampled scores are centred on its own score first. A third of a fold is a small
    sample, on which RMSE and R² are biased; centred, a clear winner keeps its score exactly.
    """
    signed, drawn = sign * np.array(scores), sign * np.array(resampled)
    centred = drawn - mean_of_defined(drawn, axis=2)[..., None] + signed[:, None, None]
    inside, outside = np.nan_to_num(centred[:, 0], nan=-np.inf), centred[:, 1]
    # The luck of the pick is on the scale of the winner's own noise. A wild rival that wins a few resamples,
    # and then fails on the rows left out, says nothing of that.
    if (noise := spread(outside[np.argmax(signed)])) > ROUNDING * abs(signed.max()):
        outside = np.maximum(outside, signed.max() - MAX_LUCK * noise)
    winners = inside == inside.max(axis=0)
    picked = mean_of_defined(mean_of_defined(np.where(winners, outside, np.nan), axis=0), axis=0)
    return sign * float(np.minimum(picked, signed.max()))


def _units(parts: Sequence[Predictions]) -> tuple[np.ndarray, int]:
    """A code for each table row, and the number of codes."""
    leader = np.full(max(int(p.row.max(initial=0)) for p in parts) + 1, -1)
    for p in reversed(parts):
        if p.unit is None:
            leader[p.row] = p.row
        else:
            # Unit codes may start anew in each fold, so a unit goes by its first row.
            _, first, inverse = np.unique(p.unit, return_index=True, return_inverse=True)
            leader[p.row] = p.row[first][inverse]
    distinct = np.unique(leader[leader >= 0])
    return np.searchsorted(distinct, leader), len(distinct)
