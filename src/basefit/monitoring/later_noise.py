"""The noise of a score on later rows, from the val rows, where dealing both out afresh would hide a loss.

A deal cannot set a file of one date apart from a few other dates, and it hands a wild row to either side.
"""

from collections.abc import Sequence
from dataclasses import replace
from math import comb

import numpy as np
import pandas as pd
from scipy import special

from basefit.data.samples import Head, Samples
from basefit.diagnosis.gap_noise import MIN_DEALS, WORSE, ByFold, MeasuredGap
from basefit.evaluation.intervals import NAN, bootstrap_scores, fold_interval, resampling_units, spread
from basefit.evaluation.metric import Metric
from basefit.evaluation.predictions import Predictions, pooled
from basefit.evaluation.setup import Setup

# How often chance may pass each limit here. It is rare, since both rest on a curve fitted to val.
RARE = 0.005
# Deals are coarse with fewer groups or stretches of time than the first. A spread takes the second.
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
    wild = worst.index[worst > 1].to_numpy()
    return wild if all(np.isin(p.row, wild).mean() <= 0.5 for p in later) else wild[:0]


def _largest_error(errors: np.ndarray, rows: int) -> float:
    """What so many rows seldom pass, if the largest errors go on as a power law (Hill's estimate)."""
    tail = np.sort(errors[errors > 0])[-int(np.sqrt(len(errors))) - 1 :]
    if len(tail) < MIN_UNITS:
        return np.inf
    power = np.log(tail[1:] / tail[0]).mean()
    return float(max(2 * tail[-1], tail[0] * (len(tail) * rows / len(errors) / RARE) ** power))


def with_few_units(
    measured: MeasuredGap, setup: Setup, val: ByFold, heads: Sequence[Head], later: Sequence[Predictions]
) -> MeasuredGap:
    """With the noise that val's own groups or dates give, where either side has few. NaN if none can tell."""
    old, new = setup.task.heads[0].samples, heads[0].samples
    if old.group is None and old.time is None:
        return measured
    known = [pooled(folds) for folds in zip(*val, strict=True)]
    dealt = resampling_units(old, new)
    assert dealt is not None
    sides = len(np.unique(dealt[old.positions(known[0].row)])), len(np.unique(dealt[len(old) :]))
    if min(sides) >= MANY_UNITS:
        return measured
    known, sizes = _in_units(setup, known, new)
    noise = _noise(setup.metric, known, sizes, later, np.sign(measured.gap))
    if setup.time_ordered:
        low, high = fold_interval([setup.metric.over(own) for own in val], setup.val_over_train, setup.metric)
        noise = noise if np.isnan(noise) else float(np.fmax(noise, (high - low) / 2))
    # Among so few deals, the true one is never rare.
    is_blind = comb(sum(sides), sides[1]) * WORSE < 1
    return replace(measured, noise=noise if is_blind else float(np.fmin(noise, measured.noise)))


def _in_units(setup: Setup, known: list[Predictions], new: Samples) -> tuple[list[Predictions], np.ndarray]:
    """Val by its groups, or by stretches no longer than the file; and the sizes of the file's own."""

    def codes(samples: Samples) -> np.ndarray:
        return np.asarray(samples.time if samples.group is None else samples.group)

    by_head = [
        pd.Series(codes(head.samples), head.samples.row).loc[p.row].to_numpy()
        for head, p in zip(setup.task.heads, known, strict=True)
    ]
    distinct, (own, ranks) = np.unique(np.concatenate(by_head)), np.unique(codes(new), return_inverse=True)
    longest = min(round(len(distinct) ** (1 / 3)), len(own), len(distinct) // MANY_UNITS)
    length = max(1, longest) if new.group is None else 1
    units = (np.searchsorted(distinct, own) // length for own in by_head)
    return [replace(p, unit=own) for p, own in zip(known, units, strict=True)], np.bincount(ranks // length)


def _noise(
    metric: Metric, known: list[Predictions], sizes: np.ndarray, later: Sequence[Predictions], side: float
) -> float:
    """How far as many of val's units stray as the file has, allowing for the number of its rows."""
    units, rows = len(np.unique(np.asarray(known[0].unit))), len(known[0].y)
    if units < MIN_UNITS:
        return NAN
    drawn = max(1, int(sizes.sum() ** 2 / (sizes**2).sum()))
    scores = _scores_of_units(metric, known, drawn)
    if np.isfinite(scores).mean() < 0.5:
        return NAN
    of_units, of_one_row = spread(scores) ** 2 * units / (units - 1), _row_variance(metric, known) * rows
    # What the units differ by beyond their rows' luck is not known more closely than this share.
    doubt = np.sqrt(2 / (units - 1)) if rows >= 2 * units else 1
    between = max(of_units - of_one_row * units / rows / drawn, doubt * of_units)
    within = of_one_row / sizes.sum()
    if known[0].outcome.has_classes:  # the file may hold few rows of a class
        within = np.fmax(within, _row_variance(metric, later))
    error = np.sqrt(between + within + max(of_units * drawn / units, of_one_row / rows))
    # A score such as R² is lower within one group than over many.
    lean = side * metric.sign * (metric.over(known) - np.nanmean(scores))
    return float(max(0, lean) + special.stdtrit(units - 1, 1 - RARE) * error)


def _scores_of_units(metric: Metric, known: list[Predictions], drawn: int) -> np.ndarray:
    members = [pd.Series(p.row).groupby(np.asarray(p.unit)).indices for p in known]
    nothing, random = np.array([], int), np.random.default_rng(0)

    def score(picks: np.ndarray) -> float:
        taken = (np.concatenate([own.get(unit, nothing) for unit in picks]) for own in members)
        return metric.over([p.take(own) for p, own in zip(known, taken, strict=True)])

    return np.array([score(picks) for picks in random.choice(list(members[0]), (MIN_DEALS, drawn))])


def _row_variance(metric: Metric, heads: Sequence[Predictions]) -> float:
    return spread(bootstrap_scores(metric, [replace(p, unit=None) for p in heads], draws=MIN_DEALS)[0]) ** 2
