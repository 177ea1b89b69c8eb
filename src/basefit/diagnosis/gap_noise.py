"""The val-test gap that chance alone gives, by a permutation test.

After a random split, a fold's model has seen neither its val rows nor the test rows, so the two could have
changed places. Dealing them out afresh shows the gaps of luck, however skewed the errors or few the rows.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from basefit.data.samples import Head
from basefit.evaluation.final_models import refits
from basefit.evaluation.intervals import BUDGET_CELLS, NAN, fold_interval, resampling_units
from basefit.evaluation.predictions import Predictions, pooled
from basefit.evaluation.setup import Setup
from basefit.models.fitted import Average, Fitted
from basefit.runs.test_set.opening import predictions_of

ByFold = Sequence[Sequence[Predictions]]  # and then by head
# How often chance may raise each alarm. A worse test score is the one that must not be missed.
WORSE, BETTER = 0.035, 0.005
# To suspect contamination takes this many times the gap that raises the second.
FAR = 1.15
# A few huge errors can drown a change in all the others, which their ranks still show. It must pass so many
# standard errors, and move the mean test row by this share of all rows.
RANK_ERRORS, RANK_SHIFT = 3.5, 0.05
ROUNDING = 1e-12
MIN_DEALS, MAX_DEALS = 199, 499


@dataclass(frozen=True)
class MeasuredGap:
    gap: float  # of the fold models; positive when test is worse
    noise: float  # how far chance goes in that direction
    in_most_rows: bool = False  # the ranks of the rows' errors differ too, in that direction

    @property
    def in_score(self) -> bool:
        return abs(self.gap) > self.noise * (1 + ROUNDING) + ROUNDING

    @property
    def beyond_noise(self) -> bool:
        return self.in_score or self.in_most_rows

    @property
    def far_better(self) -> bool:
        return self.gap < 0 and (self.in_most_rows or (self.in_score and -self.gap > FAR * self.noise))


def measure_gap(setup: Setup, val: ByFold, test: ByFold, test_heads: Sequence[Head]) -> MeasuredGap:
    """`test` holds each fold model's predictions of the test rows."""
    random, metric = np.random.default_rng(0), setup.metric
    pool, is_test = _pool(setup, val, test, test_heads, random)

    def score(units: np.ndarray) -> float:
        return metric.sign * metric.over([p.take(np.flatnonzero(units[p.unit])) for p in pool])

    gap, on_test = score(~is_test) - score(is_test), bool(is_test.mean() <= 0.5)
    rows = sum(np.count_nonzero(is_test[p.unit] == on_test) for p in pool)
    deals = int(np.clip(BUDGET_CELLS // rows, MIN_DEALS, MAX_DEALS if metric.builtin else MIN_DEALS))
    strata, dealt = _strata(setup, pool[0], len(is_test)), is_test.copy()
    (ranks, sizes), (scores, mean_ranks) = _error_ranks(pool), np.empty((2, deals))
    kept = []
    for deal in range(deals):
        for units in strata:
            dealt[units] = random.permutation(is_test[units])
        scores[deal], mean_ranks[deal] = score(dealt == on_test), ranks[dealt].sum() / sizes[dealt].sum()
        kept.append(np.packbits(dealt))
    if np.isnan(gap) or not np.isfinite(scores).any():
        return MeasuredGap(NAN, NAN)
    side, level = (1, WORSE) if gap > 0 else (-1, BETTER)
    # What one side loses, the other gains, so the smaller side ranks the deals. Only the deal at the limit
    # is scored on both: a mix of two unlike sets may have an AUC or an R² that neither has.
    luck = side * (-scores if on_test else scores)
    limit = np.argmax(luck == np.quantile(luck[np.isfinite(luck)], 1 - level, method="higher"))
    dealt = np.unpackbits(kept[limit], count=len(dealt)).astype(bool)
    noise = float(np.maximum(0.0, side * (score(~dealt) - score(dealt))))
    if setup.time_ordered:
        # A later stretch is no random draw: it may stray as far as the folds' stretches do.
        low, high = fold_interval([metric.over(heads) for heads in val], setup.val_over_train, metric)
        return MeasuredGap(gap, float(np.fmax(noise, (high - low) / 2)))
    shift = np.sign(gap) * (ranks[is_test].sum() / sizes[is_test].sum() - mean_ranks.mean())
    least = max(RANK_ERRORS * mean_ranks.std(), RANK_SHIFT * (1 - is_test.mean()))
    return MeasuredGap(gap, noise, bool(shift > least))


def _error_ranks(pool: Sequence[Predictions]) -> tuple[np.ndarray, np.ndarray]:
    """For each unit, the sum of its predictions' ranks by error, from 0 to 1, and their number."""
    errors = (
        -p.values[np.arange(len(p.y)), p.y] if p.outcome.has_classes else abs(p.values - p.y) for p in pool
    )
    ranks = np.concatenate([pd.Series(own).rank(pct=True) for own in errors])
    units = np.concatenate([np.asarray(p.unit) for p in pool])
    return np.bincount(units, ranks), np.bincount(units)


def _pool(
    setup: Setup, val: ByFold, test: ByFold, test_heads: Sequence[Head], random: np.random.Generator
) -> tuple[list[Predictions], np.ndarray]:
    """Each head's val and test predictions as one set, and which of its units are the test's."""
    samples = [head.samples for head in (*setup.task.heads, *test_heads)]
    codes = resampling_units(*samples)
    codes = np.concatenate([own.row for own in samples]) if codes is None else codes
    by_samples = np.split(codes, np.cumsum([len(own) for own in samples])[:-1])

    def units(p: Predictions, index: int) -> np.ndarray:
        """Even for val rows and odd for test rows, as a group that the user split is one on each side."""
        order = np.argsort(samples[index].row)
        at = order[np.searchsorted(samples[index].row, p.row, sorter=order)]
        return np.asarray(2 * by_samples[index][at] + (index >= len(test_heads)))

    val_units = [[units(p, head) for head, p in enumerate(heads)] for heads in val]
    test_units = [units(p, head) for head, p in enumerate(test[0], len(test_heads))]
    known = np.unique(np.concatenate([own for heads in (*val_units, test_units) for own in heads]))
    is_test = known % 2 == 1
    # Each test unit is scored by the same folds as some val unit, so that nothing tells the two apart.
    twin = random.choice(known[~is_test], len(known))
    pool = []
    for head, own in enumerate(test_units):
        parts, twins = [], twin[np.searchsorted(known, own)]
        for fold, held in enumerate(val_units):
            kept = np.flatnonzero(np.isin(twins, np.concatenate(held)))
            parts += [
                replace(test[fold][head], unit=own).take(kept),
                replace(val[fold][head], unit=held[head]),
            ]
        whole = _joined(parts)
        pool.append(replace(whole, unit=np.searchsorted(known, np.asarray(whole.unit))))
    return pool, is_test


def _joined(parts: Sequence[Predictions]) -> Predictions:
    """All predictions of all parts, each with its own decision, and the classes of the first."""
    alike, start = [], 0
    if any(p.scale is None for p in parts):  # a forecast of an earlier release stored none with its val rows
        parts = [replace(p, scale=None) for p in parts]
    for p in parts:
        if p.outcome.has_classes:
            values = np.pad(p.values, ((0, 0), (0, parts[0].values.shape[1] - p.values.shape[1])))
            p = replace(p, values=values, decision=p.decided, threshold=None)
        alike.append(replace(p, row=np.arange(start, start := start + len(p.y))))
    return pooled(alike)


def _strata(setup: Setup, pool: Predictions, units: int) -> list[np.ndarray]:
    """The units that may change places: those of one class, if the test set was drawn that way."""
    config, stratum = setup.config, np.zeros(units, int)
    drawn = config.splitter.test.method in ("auto", "random") and setup.method != "predefined"
    drawn &= not (config.dataset.time or config.dataset.test_path)
    if drawn and config.splitter.stratify is True and pool.outcome.has_classes:
        stratum[pool.unit] = pool.y
    return [np.flatnonzero(stratum == label) for label in np.unique(stratum)]


def as_validated(setup: Setup, heads: Sequence[Head], models: Sequence[Fitted], val: ByFold) -> ByFold:
    """The test rows as each fold's model predicts them, at that fold's threshold.

    The mean of the fold models is better than any of them, so its test score would beat val by design.
    A refit has no fold models, and stands in for them all.
    """
    by_head = []
    for head, model, folds in zip(heads, models, zip(*val, strict=True), strict=True):
        thresholds = [
            None if p.threshold is None or not len(p.y) else float(np.max(p.threshold)) for p in folds
        ]
        if isinstance(model, Average) and len(model.members) == len(val) > 1 and not refits(setup):
            predicted = [predictions_of(head, member, None) for member in model.members]
        else:
            predicted = [predictions_of(head, model, None)] * len(val)
        by_head.append(
            [replace(p, threshold=threshold) for p, threshold in zip(predicted, thresholds, strict=True)]
        )
    return list(zip(*by_head, strict=True))
