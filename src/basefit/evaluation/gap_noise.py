"""The gap between the score on val rows and on held-out rows, with its noise by a permutation test.

After a random split, a fold's model has seen neither its val rows nor the test rows, so the two are
exchangeable. Permuting them shows the gaps that chance gives, however skewed the errors or few the rows.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from basefit.data.samples import Head
from basefit.evaluation.intervals import BUDGET_CELLS, NAN, fold_interval, resampling_units
from basefit.evaluation.predictions import Predictions, pooled
from basefit.evaluation.setup import Setup

ByFold = Sequence[Sequence[Predictions]]  # and then by head
# The false alarm rate in each direction. A worse test score is the one that must not be missed.
ALPHA_WORSE, ALPHA_BETTER = 0.035, 0.005
# A better test score suggests contamination from this many times the noise.
FAR_FACTOR = 1.15
# A few huge errors can drown a change in all the others, which their ranks still show. The change in
# mean rank must pass so many standard errors, and be this share of all rows.
MIN_RANK_Z, MIN_RANK_SHIFT = 3.5, 0.05
ROUNDING = 1e-12
MIN_PERMUTATIONS, MAX_PERMUTATIONS = 199, 499


@dataclass(frozen=True)
class MeasuredGap:
    """A val-test gap in the metric's units, and how much of one chance explains."""

    gap: float  # of the fold models; positive when test is worse
    noise: float  # the largest gap in that direction that chance explains
    in_most_rows: bool = False  # the ranks of the rows' errors differ too, in that direction

    @property
    def in_score(self) -> bool:
        """Whether the gap in the score is beyond the noise."""
        return abs(self.gap) > self.noise * (1 + ROUNDING) + ROUNDING

    @property
    def beyond_noise(self) -> bool:
        """Whether the scores differ, or the ranks of the rows' errors do."""
        return self.in_score or self.in_most_rows

    @property
    def far_better(self) -> bool:
        """Whether test is so much better than val that its rows may repeat or reveal train rows."""
        return self.gap < 0 and (self.in_most_rows or (self.in_score and -self.gap > FAR_FACTOR * self.noise))


def measure_gap(setup: Setup, val: ByFold, test: ByFold, test_heads: Sequence[Head]) -> MeasuredGap:
    """The gap and its noise, both NaN if undefined. `test` holds each fold model's test predictions."""
    random, metric = np.random.default_rng(0), setup.metric
    pool, is_test = _pool(setup, val, test, test_heads, random)

    def score(units: np.ndarray) -> float:
        return metric.sign * metric.over([p.take(np.flatnonzero(units[p.unit])) for p in pool])

    gap, on_test = score(~is_test) - score(is_test), bool(is_test.mean() <= 0.5)
    rows = sum(np.count_nonzero(is_test[p.unit] == on_test) for p in pool)
    permutations = int(
        np.clip(
            BUDGET_CELLS // rows, MIN_PERMUTATIONS, MAX_PERMUTATIONS if metric.builtin else MIN_PERMUTATIONS
        )
    )
    strata, permuted = _strata(setup, pool[0], len(is_test)), is_test.copy()
    (ranks, sizes), (scores, mean_ranks) = _error_ranks(pool), np.empty((2, permutations))
    packed = []
    for number in range(permutations):
        for units in strata:
            permuted[units] = random.permutation(is_test[units])
        scores[number], mean_ranks[number] = (
            score(permuted == on_test),
            ranks[permuted].sum() / sizes[permuted].sum(),
        )
        packed.append(np.packbits(permuted))
    if np.isnan(gap) or not np.isfinite(scores).any():
        return MeasuredGap(NAN, NAN)
    side, level = (1, ALPHA_WORSE) if gap > 0 else (-1, ALPHA_BETTER)
    # What one side loses, the other gains, so the smaller side ranks the permutations. Only the one at
    # the limit is scored on both: a mix of two unlike sets may have an AUC or an R² that neither has.
    chance_gaps = side * (-scores if on_test else scores)
    limit = np.argmax(
        chance_gaps == np.quantile(chance_gaps[np.isfinite(chance_gaps)], 1 - level, method="higher")
    )
    permuted = np.unpackbits(packed[limit], count=len(permuted)).astype(bool)
    noise = float(np.maximum(0.0, side * (score(~permuted) - score(permuted))))
    if setup.time_ordered:
        # A later stretch is no random draw: it may stray as far as the folds' stretches do.
        low, high = fold_interval([metric.over(heads) for heads in val], setup.val_over_train, metric)
        return MeasuredGap(gap, float(np.fmax(noise, (high - low) / 2)))
    shift = np.sign(gap) * (ranks[is_test].sum() / sizes[is_test].sum() - mean_ranks.mean())
    min_shift = max(MIN_RANK_Z * mean_ranks.std(), MIN_RANK_SHIFT * (1 - is_test.mean()))
    return MeasuredGap(gap, noise, bool(shift > min_shift))


def _error_ranks(pool: Sequence[Predictions]) -> tuple[np.ndarray, np.ndarray]:
    """For each unit, the sum of its predictions' ranks by error, from 0 to 1, and their number."""
    errors = (
        -p.values[np.arange(len(p.y)), p.y] if p.outcome.has_classes else abs(p.values - p.y) for p in pool
    )
    ranks = np.concatenate([pd.Series(error).rank(pct=True) for error in errors])
    units = np.concatenate([np.asarray(p.unit) for p in pool])
    return np.bincount(units, ranks), np.bincount(units)


def _pool(
    setup: Setup, val: ByFold, test: ByFold, test_heads: Sequence[Head], random: np.random.Generator
) -> tuple[list[Predictions], np.ndarray]:
    """Each head's val and test predictions as one set, and which of its units are the test's."""
    samples = [head.samples for head in (*setup.task.heads, *test_heads)]
    codes = resampling_units(*samples)
    codes = np.concatenate([part.row for part in samples]) if codes is None else codes
    by_samples = np.split(codes, np.cumsum([len(part) for part in samples])[:-1])

    def units(p: Predictions, index: int) -> np.ndarray:
        """Even for val rows and odd for test rows, as a group that the user split is one on each side."""
        order = np.argsort(samples[index].row)
        at = order[np.searchsorted(samples[index].row, p.row, sorter=order)]
        return np.asarray(2 * by_samples[index][at] + (index >= len(test_heads)))

    val_units = [[units(p, head) for head, p in enumerate(heads)] for heads in val]
    test_units = [units(p, head) for head, p in enumerate(test[0], len(test_heads))]
    known = np.unique(np.concatenate([part for heads in (*val_units, test_units) for part in heads]))
    is_test = known % 2 == 1
    # Each test unit is scored by the same folds as some val unit, so that nothing tells the two apart.
    twin = random.choice(known[~is_test], len(known))
    pool = []
    for head, head_units in enumerate(test_units):
        parts, twins = [], twin[np.searchsorted(known, head_units)]
        for fold, held in enumerate(val_units):
            kept = np.flatnonzero(np.isin(twins, np.concatenate(held)))
            parts += [
                replace(test[fold][head], unit=head_units).take(kept),
                replace(val[fold][head], unit=held[head]),
            ]
        whole = _joined(parts)
        pool.append(replace(whole, unit=np.searchsorted(known, np.asarray(whole.unit))))
    return pool, is_test


def _joined(parts: Sequence[Predictions]) -> Predictions:
    """All predictions of all parts, each with its own decision, and the classes of the first."""
    alike, start = [], 0
    if any(p.scale is None for p in parts):  # stored val predictions may have none
        parts = [replace(p, scale=None) for p in parts]
    for p in parts:
        if p.outcome.has_classes:
            values = np.pad(p.values, ((0, 0), (0, parts[0].values.shape[1] - p.values.shape[1])))
            p = replace(p, values=values, decision=p.decided, threshold=None)
        alike.append(replace(p, row=np.arange(start, start := start + len(p.y))))
    return pooled(alike)


def _strata(setup: Setup, pool: Predictions, units: int) -> list[np.ndarray]:
    """The sets of units that are permuted together: the classes, if the test set was stratified."""
    config, stratum = setup.config, np.zeros(units, int)
    drawn = config.splitter.test.method in ("auto", "random") and setup.method != "predefined"
    drawn &= not (config.dataset.in_time or config.dataset.test_path)
    if drawn and config.splitter.stratify is True and pool.outcome.has_classes:
        stratum[pool.unit] = pool.y
    return [np.flatnonzero(stratum == label) for label in np.unique(stratum)]
