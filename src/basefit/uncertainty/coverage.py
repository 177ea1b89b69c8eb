"""A run's intervals around predictions, and their coverage."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy import special

from basefit.data.samples import Head, Samples
from basefit.evaluation.crossval import CrossValidation
from basefit.evaluation.predictions import Predictions, pooled
from basefit.evaluation.setup import Setup
from basefit.runs.oof import stored_predictions
from basefit.runs.stored import StoredRun
from basefit.splitting.inner import inner_folds
from basefit.uncertainty.conformal import (
    PredictionIntervals,
    fit_intervals,
    independent_rows,
    row_weights,
    with_common_levels,
)
from basefit.uncertainty.result import COVERAGE, Coverage

MAX_ROWS = 50_000
CHECKED_LEVELS, MAX_CHECKED_ROWS, MAX_CHECKED_HEADS, CHECK_FOLDS = (0.8, 0.9, 0.95), 4_000, 4, 3


def stored_intervals(stored: StoredRun) -> tuple[PredictionIntervals, ...]:
    """A stored run's prediction intervals, one for each head; none for classes."""
    result = stored.folder.finished
    if result.heads[0].outcome.has_classes:
        return ()
    return prediction_intervals(stored.setup, stored_predictions(stored.folder), result[COVERAGE] or ())


def prediction_intervals(
    setup: Setup, folds: Sequence[Sequence[Predictions]], coverage: Sequence[Coverage] = ()
) -> tuple[PredictionIntervals, ...]:
    """Fit each head's intervals on its val predictions, and record where `coverage` fell short."""
    intervals = []
    for index, head in enumerate(setup.task.heads):
        samples, values = _held_out(head, [fold[index] for fold in folds], MAX_ROWS, setup.config.seed)
        subject = f"step {head.name}" if setup.task.kind.needs_history else repr(head.outcome.column)
        checks = [check for check in coverage if check.head == head.name]
        shortfalls = {check.level: check.covered if check.falls_short else None for check in checks}
        fitted = fit_intervals(subject, head, samples, values, setup.config.seed)
        intervals.append(replace(fitted, shortfalls=shortfalls))
    return with_common_levels(intervals, steps=setup.task.kind.needs_history)


def measure_coverage(setup: Setup, cv: CrossValidation) -> tuple[Coverage, ...]:
    """How often the intervals hold the true value. Of many outputs or steps, a few are checked."""
    heads = setup.task.heads
    checked = np.unique(np.linspace(0, len(heads) - 1, MAX_CHECKED_HEADS).round().astype(int))
    return tuple(
        coverage
        for i in checked
        for coverage in _coverage(setup, heads[i], [fold.val[i] for fold in cv.folds])
    )


def _held_out(
    head: Head, folds: Sequence[Predictions], max_rows: int, seed: int
) -> tuple[Samples, np.ndarray]:
    """Val rows that have weight, each with one prediction: a repeat of a row is no new evidence."""
    first = pooled(folds)
    places = pd.Index(head.samples.row).get_indexer(pd.Index(first.row))
    weight = head.samples.weight
    kept = np.flatnonzero((places >= 0) & (weight is None or weight[places] > 0))
    if len(kept) > max_rows:
        kept = np.sort(np.random.default_rng(seed).choice(kept, max_rows, replace=False))
    return head.samples.take(places[kept]), first.values[kept].astype(float)


def _coverage(setup: Setup, head: Head, folds: Sequence[Predictions]) -> Iterator[Coverage]:
    """Cross-validated coverage: some val rows set the intervals, and other groups or later times try them."""
    seed, gap = setup.config.seed, setup.task.gap or setup.config.splitter.gap
    samples, values = _held_out(head, folds, MAX_CHECKED_ROWS, seed)
    ends = np.full((len(CHECKED_LEVELS), 2, len(samples)), np.nan)
    for fold in inner_folds(samples, CHECK_FOLDS, seed, classes=False, gap=gap):
        calibration, held_out = samples.positions(fold.train), samples.positions(fold.val)
        intervals = fit_intervals(head.name, head, samples.take(calibration), values[calibration], seed)
        inputs = samples.take(held_out)
        for bounds, level in zip(ends, CHECKED_LEVELS, strict=True):
            if intervals.reaches(level):
                bounds[:, held_out] = intervals.around(inputs, values[held_out], level)
    for bounds, level in zip(ends, CHECKED_LEVELS, strict=True):
        if len(tried := np.flatnonzero(~np.isnan(bounds[0]))):
            yield _coverage_of(head.name, level, samples.take(tried), bounds[0, tried], bounds[1, tried])


def _coverage_of(head: str, level: float, samples: Samples, lower: np.ndarray, upper: np.ndarray) -> Coverage:
    inside, weight = ((lower <= samples.y) & (samples.y <= upper)).astype(float), row_weights(samples)
    share, effective_rows = float(np.average(inside, weights=weight)), independent_rows(inside, samples)
    # Clopper and Pearson's interval, on the effective sample size.
    hits, misses = share * effective_rows, (1 - share) * effective_rows
    low = float(special.betaincinv(hits, misses + 1, 0.025)) if hits > 0 else 0.0
    high = float(special.betaincinv(hits + 1, misses, 0.975)) if misses > 0 else 1.0
    widths = np.quantile(upper - lower, [0.1, 0.5, 0.9], weights=weight, method="inverted_cdf").tolist()
    return Coverage(head, level, len(samples), share, (low, high), widths[1], (widths[0], widths[2]))
