"""The noise of a score on later rows, in the two cases where a permutation test would hide a loss.

Permuting cannot set a file of one date apart from a few other dates, and it hands an outlier to either side.
"""

from collections.abc import Sequence
from dataclasses import replace
from math import comb

import numpy as np
import pandas as pd
from scipy import special

from basefit.data.samples import Head, Samples
from basefit.evaluation.gap_noise import ALPHA_WORSE, MIN_PERMUTATIONS, ByFold, MeasuredGap
from basefit.evaluation.intervals import NAN, bootstrap_scores, fold_interval, resampling_units, spread
from basefit.evaluation.metric import Metric
from basefit.evaluation.predictions import Predictions, pooled
from basefit.evaluation.setup import Setup

# How often chance may pass each limit here. It is rare, since both rest on a curve fitted to val.
FALSE_ALARM_RATE = 0.005
# Groups or stretches of time: permutations are coarse below the first, and a spread needs the second.
MANY_UNITS, MIN_UNITS = 10, 3


def outlier_rows(val: ByFold, later: Sequence[Predictions]) -> np.ndarray:
    """The rows with an error far beyond the tail of val's, the largest first. None if they are most rows."""
    if later[0].outcome.has_classes:
        return np.array([], int)
    times = []
    for folds, p in zip(zip(*val, strict=True), later, strict=True):
        known, errors = pooled(folds), pd.Series(abs(p.values - p.y), p.row)
        counted = errors if p.weight is None else errors[p.weight > 0]
        times.append(counted / _largest_error(abs(known.values - known.y), len(errors)))
    worst = pd.concat(times).groupby(level=0).max().sort_values(ascending=False, kind="stable")
    outliers = worst.index[worst > 1].to_numpy()
    return outliers if all(np.isin(p.row, outliers).mean() <= 0.5 for p in later) else outliers[:0]


def _largest_error(errors: np.ndarray, rows: int) -> float:
    """The error that so many rows seldom exceed, if the tail follows a power law (Hill's estimate)."""
    tail = np.sort(errors[errors > 0])[-int(np.sqrt(len(errors))) - 1 :]
    if len(tail) < MIN_UNITS:
        return np.inf
    power = np.log(tail[1:] / tail[0]).mean()
    return float(max(2 * tail[-1], tail[0] * (len(tail) * rows / len(errors) / FALSE_ALARM_RATE) ** power))


def with_few_units(
    measured: MeasuredGap, setup: Setup, val: ByFold, heads: Sequence[Head], later: Sequence[Predictions]
) -> MeasuredGap:
    """The gap, with its noise taken from val's groups or dates where either side has few of them.

    The noise is NaN if val has under MIN_UNITS, and the file too few for permutations.
    """
    old, new = setup.task.heads[0].samples, heads[0].samples
    if old.group is None and old.time is None:
        return measured
    known = [pooled(folds) for folds in zip(*val, strict=True)]
    units = resampling_units(old, new)
    assert units is not None
    sides = len(np.unique(units[old.positions(known[0].row)])), len(np.unique(units[len(old) :]))
    if min(sides) >= MANY_UNITS:
        return measured
    known, sizes = _in_units(setup, known, new)
    noise = _noise(setup.metric, known, sizes, later, np.sign(measured.gap))
    if setup.time_ordered:
        low, high = fold_interval(
            [setup.metric.over(fold) for fold in val], setup.val_over_train, setup.metric
        )
        noise = noise if np.isnan(noise) else float(np.fmax(noise, (high - low) / 2))
    # Among so few permutations, the true one is never rare.
    too_few_permutations = comb(sum(sides), sides[1]) * ALPHA_WORSE < 1
    return replace(measured, noise=noise if too_few_permutations else float(np.fmin(noise, measured.noise)))


def _in_units(setup: Setup, known: list[Predictions], new: Samples) -> tuple[list[Predictions], np.ndarray]:
    """Val with groups, or stretches no longer than the file, as units; and the sizes of the new units."""

    def codes(samples: Samples) -> np.ndarray:
        return np.asarray(samples.time if samples.group is None else samples.group)

    by_head = [
        pd.Series(codes(head.samples), head.samples.row).loc[p.row].to_numpy()
        for head, p in zip(setup.task.heads, known, strict=True)
    ]
    distinct, (new_codes, ranks) = (
        np.unique(np.concatenate(by_head)),
        np.unique(codes(new), return_inverse=True),
    )
    longest = min(round(len(distinct) ** (1 / 3)), len(new_codes), len(distinct) // MANY_UNITS)
    length = max(1, longest) if new.group is None else 1
    units = (np.searchsorted(distinct, of_head) // length for of_head in by_head)
    return [replace(p, unit=unit) for p, unit in zip(known, units, strict=True)], np.bincount(ranks // length)


def _noise(
    metric: Metric, known: list[Predictions], sizes: np.ndarray, later: Sequence[Predictions], side: float
) -> float:
    """How far a score strays over as many of val's units as the file has, allowing for its rows."""
    units, rows = len(np.unique(np.asarray(known[0].unit))), len(known[0].y)
    if units < MIN_UNITS:
        return NAN
    drawn = max(1, int(sizes.sum() ** 2 / (sizes**2).sum()))
    scores = _scores_of_units(metric, known, drawn)
    if np.isfinite(scores).mean() < 0.5:
        return NAN
    of_units, of_one_row = spread(scores) ** 2 * units / (units - 1), _row_variance(metric, known) * rows
    # What the units differ by beyond their rows' luck is not known more closely than this share.
    relative_error = np.sqrt(2 / (units - 1)) if rows >= 2 * units else 1
    between = max(of_units - of_one_row * units / rows / drawn, relative_error * of_units)
    within = of_one_row / sizes.sum()
    if known[0].outcome.has_classes:  # the file may hold few rows of a class
        within = np.fmax(within, _row_variance(metric, later))
    error = np.sqrt(between + within + max(of_units * drawn / units, of_one_row / rows))
    # A score such as R² is lower within one group than over many.
    bias = side * metric.sign * (metric.over(known) - np.nanmean(scores))
    return float(max(0, bias) + special.stdtrit(units - 1, 1 - FALSE_ALARM_RATE) * error)


def _scores_of_units(metric: Metric, known: list[Predictions], drawn: int) -> np.ndarray:
    members = [pd.Series(p.row).groupby(np.asarray(p.unit)).indices for p in known]
    nothing, random = np.array([], int), np.random.default_rng(0)

    def score(picks: np.ndarray) -> float:
        taken = (np.concatenate([rows.get(unit, nothing) for unit in picks]) for rows in members)
        return metric.over([p.take(rows) for p, rows in zip(known, taken, strict=True)])

    return np.array([score(picks) for picks in random.choice(list(members[0]), (MIN_PERMUTATIONS, drawn))])


def _row_variance(metric: Metric, heads: Sequence[Predictions]) -> float:
    return (
        spread(bootstrap_scores(metric, [replace(p, unit=None) for p in heads], draws=MIN_PERMUTATIONS)[0])
        ** 2
    )
