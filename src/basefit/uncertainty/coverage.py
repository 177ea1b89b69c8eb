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
    in_concert,
    independent_rows,
    row_weights,
)
from basefit.uncertainty.result import COVERAGE, Coverage

MAX_ROWS = 50_000
CHECKED_LEVELS, CHECKED_ROWS, CHECKED_HEADS, CHECK_FOLDS = (0.8, 0.9, 0.95), 4_000, 4, 3


def stored_intervals(stored: StoredRun) -> tuple[PredictionIntervals, ...]:
    """One a head, or none for classes."""
    result = stored.folder.finished
    if result.heads[0].outcome.has_classes:
        return ()
    return prediction_intervals(stored.setup, stored_predictions(stored.folder), result[COVERAGE] or ())


def prediction_intervals(
    setup: Setup, folds: Sequence[Sequence[Predictions]], coverage: Sequence[Coverage] = ()
) -> tuple[PredictionIntervals, ...]:
    bands = []
    for index, head in enumerate(setup.task.heads):
        samples, values = _held_out(head, [fold[index] for fold in folds], MAX_ROWS, setup.config.seed)
        subject = f"step {head.name}" if setup.task.kind.needs_history else repr(head.outcome.column)
        tried = [own for own in coverage if own.head == head.name]
        shortfalls = {own.level: own.covered if own.falls_short else None for own in tried}
        fitted = fit_intervals(subject, head, samples, values, setup.config.seed)
        bands.append(replace(fitted, shortfalls=shortfalls))
    return in_concert(bands, steps=setup.task.kind.needs_history)


def measure_coverage(setup: Setup, cv: CrossValidation) -> tuple[Coverage, ...]:
    """How often the intervals hold the true value. Of many outputs or steps, a few are checked."""
    heads = setup.task.heads
    checked = np.unique(np.linspace(0, len(heads) - 1, CHECKED_HEADS).round().astype(int))
    return tuple(
        own for i in checked for own in _coverage(setup, heads[i], [fold.val[i] for fold in cv.folds])
    )


def _held_out(head: Head, folds: Sequence[Predictions], most: int, seed: int) -> tuple[Samples, np.ndarray]:
    """Val rows that have weight, each with one prediction: a repeat of a row is no new evidence."""
    first = pooled(folds)
    places = pd.Index(head.samples.row).get_indexer(pd.Index(first.row))
    weight = head.samples.weight
    kept = np.flatnonzero((places >= 0) & (weight is None or weight[places] > 0))
    if len(kept) > most:
        kept = np.sort(np.random.default_rng(seed).choice(kept, most, replace=False))
    return head.samples.take(places[kept]), first.values[kept].astype(float)


def _coverage(setup: Setup, head: Head, folds: Sequence[Predictions]) -> Iterator[Coverage]:
    """Some val rows set the intervals, and others try them: other groups, or later times."""
    seed, gap = setup.config.seed, setup.task.gap or setup.config.splitter.gap
    samples, values = _held_out(head, folds, CHECKED_ROWS, seed)
    ends = np.full((len(CHECKED_LEVELS), 2, len(samples)), np.nan)
    for fold in inner_folds(samples, CHECK_FOLDS, seed, classes=False, gap=gap):
        setting, trying = samples.positions(fold.train), samples.positions(fold.val)
        bands = fit_intervals(head.name, head, samples.take(setting), values[setting], seed)
        inputs = samples.take(trying)
        for own, level in zip(ends, CHECKED_LEVELS, strict=True):
            if bands.reaches(level):
                own[:, trying] = bands.around(inputs, values[trying], level)
    for own, level in zip(ends, CHECKED_LEVELS, strict=True):
        if len(tried := np.flatnonzero(~np.isnan(own[0]))):
            yield _counted(head.name, level, samples.take(tried), own[0, tried], own[1, tried])


def _counted(head: str, level: float, samples: Samples, lower: np.ndarray, upper: np.ndarray) -> Coverage:
    inside, weight = ((lower <= samples.y) & (samples.y <= upper)).astype(float), row_weights(samples)
    share, worth = float(np.average(inside, weights=weight)), independent_rows(inside, samples)
    # Clopper and Pearson's interval, on the rows' worth.
    hits, misses = share * worth, (1 - share) * worth
    least = float(special.betaincinv(hits, misses + 1, 0.025)) if hits > 0 else 0.0
    most = float(special.betaincinv(hits + 1, misses, 0.975)) if misses > 0 else 1.0
    widths = np.quantile(upper - lower, [0.1, 0.5, 0.9], weights=weight, method="inverted_cdf").tolist()
    return Coverage(head, level, len(samples), share, (least, most), widths[1], (widths[0], widths[2]))
