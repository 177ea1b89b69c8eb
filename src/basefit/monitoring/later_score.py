"""A run's score on later rows, and whether it is worse or better than val beyond noise.

The gap is measured on the fold models, since their mean is better than each of them. Its noise comes from
the permutation test that judges a test score, with three corrections:

- Rows whose groups are not named are fewer independent rows than they seem, which widens the noise.
- Outliers count in the gap, but may not widen the noise that would excuse them.
- The noise is never much under that of the new score alone.
"""

from collections.abc import Sequence
from copy import copy
from dataclasses import replace

import numpy as np
import pandas as pd

from basefit.data.samples import Head
from basefit.data.task import heads_at
from basefit.data.values.labels import as_text
from basefit.errors import BasefitError
from basefit.evaluation.gap_noise import ByFold, MeasuredGap, measure_gap
from basefit.evaluation.intervals import bootstrap_interval, resampling_units
from basefit.evaluation.metric import Metric
from basefit.evaluation.predictions import Predictions
from basefit.evaluation.setup import Setup
from basefit.monitoring.baselines import better_baselines, decision_scores
from basefit.monitoring.groups import unnamed_group_size
from basefit.monitoring.later_noise import outlier_rows, with_few_units
from basefit.monitoring.later_rows import LaterRows
from basefit.monitoring.result import MonitoringResult, OutlierRow, Relation
from basefit.runs.oof import stored_predictions
from basefit.runs.predictor import Predictor
from basefit.runs.result import RunResult
from basefit.runs.stored import StoredRun
from basefit.runs.test_set.fold_predictions import predict_by_fold

MIN_FRESH_ROWS = 20  # that a verdict of their own is asked of
MAX_PERMUTED_ROWS = 30_000
MAX_NAMED_OUTLIERS = 5
# The noise is at least this part of the shorter arm of the new score's 95% interval: one-sided, 3.5%.
MIN_NOISE_OF_INTERVAL = 0.92


def with_score(
    unscored: MonitoringResult, stored: StoredRun, predictor: Predictor, later: LaterRows, rows: np.ndarray
) -> MonitoringResult:
    """The result, with the score of these labelled rows and as much of a verdict as they allow."""
    found, result, metric = copy(unscored), stored.folder.finished, stored.setup.metric
    heads, val = _heads(result, predictor, later, rows), stored_predictions(stored.folder)
    # Given one fold, this is the whole model, as `predict` uses it.
    whole = predict_by_fold(stored.setup, heads, predictor.models, val[:1])[0]
    predictions = [replace(p, threshold=at) for p, at in zip(whole, predictor.thresholds, strict=True)]
    found.scored_rows = len(np.unique(np.concatenate([p.row for p in predictions])))
    if np.isnan(score := metric.over(predictions)):
        return found

    widening = np.sqrt(unnamed_group_size(stored, later))
    ends = _interval(metric, predictions, score, widening)
    found.score, found.interval = score, None if np.isnan(ends).any() else ends
    found.beaten_by = better_baselines(stored.setup, result, heads, predictions, widening)
    found.decision = tuple(decision_scores(result, predictions, widening))
    if any(rule.lost_on_val for rule in found.beaten_by) or any(rate.worse for rate in found.decision):
        found.relation = "worse"

    outliers = outlier_rows(val, predictions)
    ordinary = [p.take(np.flatnonzero(~np.isin(p.row, outliers))) for p in predictions]
    measured = _gap_and_noise(stored, predictor, val, heads, ordinary)
    if widening > 1:
        measured = MeasuredGap(measured.gap, measured.noise * widening)
    elif found.interval and not (
        len(outliers) or result.config.dataset.group or result.config.dataset.in_time
    ):
        # Where the target has moved, any mix of val and new rows has a steadier R² than either.
        floor = MIN_NOISE_OF_INTERVAL * min(abs(score - end) for end in ends)
        measured = replace(measured, noise=max(measured.noise, floor))
    if len(outliers):
        found.outlier_rows, found.score_without_outliers = len(outliers), (without := metric.over(ordinary))
        found.outliers = tuple(_outlier(later, predictions, row) for row in outliers[:MAX_NAMED_OUTLIERS])
        gap = measured.gap + metric.sign * (without - score)
        measured = MeasuredGap(gap, measured.noise, measured.in_most_rows and gap * measured.gap > 0)
    if found.val is None or np.isnan(measured.gap + measured.noise):
        return found

    if (corrected := result.scores.val_corrected) is not None and measured.gap > 0:
        # The best of many trials was lucky on val, and to lose that luck is no decline.
        measured = replace(measured, gap=max(0.0, measured.gap - metric.sign * (found.val - corrected)))
    found.gap, found.noise = measured.gap, measured.noise
    has_classes = heads[0].outcome.has_classes
    found.relation = found.relation or _relation(metric, measured, found.val, score, has_classes)
    return found


def _heads(result: RunResult, predictor: Predictor, later: LaterRows, rows: np.ndarray) -> Sequence[Head]:
    heads = heads_at(later.table, predictor.schema, rows, later.roles)[0]
    if empty := next((head for head in heads if not len(head.samples)), None):
        lacks = f"a past for step {empty.name}" if result.kind.needs_history else f"a label in {empty.name!r}"
        raise BasefitError(f"None of the rows that are new to the run has {lacks}. Add rows that do.")
    return heads


def _interval(
    metric: Metric, predictions: Sequence[Predictions], score: float, widening: float
) -> tuple[float, float]:
    """The score's 95% interval, `widening` times as wide, within the metric's range."""
    ends = bootstrap_interval(metric, predictions)
    if widening <= 1:
        return ends
    lowest, highest = sorted(
        sign * np.inf if end is None else end
        for end, sign in ((metric.worst, -metric.sign), (metric.perfect, metric.sign))
    )
    low, high = np.clip(score + widening * (np.array(ends) - score), lowest, highest).tolist()
    return low, high


def _relation(
    metric: Metric, measured: MeasuredGap, val: float, score: float, has_classes: bool
) -> Relation | None:
    """None if even the worst possible score would be within the noise."""
    # The errors of classes also move with the classes' shares, which need not touch the metric.
    beyond_noise = measured.in_score if has_classes else measured.beyond_noise
    # The plain difference of the two scores must point the same way.
    if beyond_noise and measured.gap * metric.sign * (val - score) > 0:
        return "worse" if measured.gap > 0 else "better"
    can_tell = measured.gap <= 0 or metric.worst is None or measured.noise < abs(val - metric.worst)
    return "same" if can_tell else None


def _outlier(later: LaterRows, predictions: Sequence[Predictions], row: int) -> OutlierRow:
    pairs = ((p.y[at], p.values[at]) for p in predictions for at in np.flatnonzero(p.row == row))
    actual, predicted = max(pairs, key=lambda pair: abs(pair[0] - pair[1]))
    dataset, cells = later.table.config.dataset, later.table.frame.iloc[[row]]
    keys = dataset.id_columns if later.replaces is None else [*dataset.series, dataset.time]
    known = {name: as_text(cells[name]).iloc[0] for name in keys if name and name in cells}
    names = {name: value for name, value in known.items() if pd.notna(value)}
    return OutlierRow(int(np.searchsorted(later.rows, row)) + 1, names, float(actual), float(predicted))


def _gap_and_noise(
    stored: StoredRun, predictor: Predictor, val: ByFold, heads: Sequence[Head], kept: Sequence[Predictions]
) -> MeasuredGap:
    """The permutation test of the val-test gap, with the `kept` later rows as the test set."""
    setup = _for_later_rows(stored.setup, stored.folder.finished.learned_from_test_rows)
    heads = [replace(head, samples=head.samples.at(p.row)) for head, p in zip(heads, kept, strict=True)]
    heads = _sampled(stored.setup, heads)
    measured = measure_gap(setup, val, predict_by_fold(setup, heads, predictor.models, val), heads)
    return with_few_units(measured, setup, val, heads, kept)


def _for_later_rows(setup: Setup, refitted: bool) -> Setup:
    """The setup under which later rows stand in for a test set.

    Unlike one, they were not drawn class by class, and may hold duplicates where the table has none.
    """
    config = setup.config
    config = replace(config, splitter=replace(config.splitter, stratify=False))
    if refitted:
        config = replace(config, evaluation=replace(config.evaluation, predictor="refit"))
    heads = tuple(
        replace(head, samples=replace(head.samples, copy=head.samples.row))
        if head.samples.copy is None
        else head
        for head in setup.task.heads
    )
    return replace(setup, config=config, task=replace(setup.task, heads=heads))


def _sampled(setup: Setup, heads: Sequence[Head]) -> list[Head]:
    """A bounded sample of the later rows, in whole groups, with times that follow those of the run."""
    first, earlier = heads[0].samples, setup.task.heads[0].samples.time
    units = first.row if (shared := resampling_units(first)) is None else shared
    distinct = np.random.default_rng(0).permutation(np.unique(units))
    kept = first.row[
        np.isin(units, distinct[: max(MIN_FRESH_ROWS, len(distinct) * MAX_PERMUTED_ROWS // len(units))])
    ]
    samples = [head.samples.at(kept) if len(kept) < len(first) else head.samples for head in heads]
    if earlier is not None and not setup.task.schema.kind.needs_history:
        samples = [replace(rows, time=rows.time + earlier.max() + 1) for rows in samples]
    return [replace(head, samples=rows) for head, rows in zip(heads, samples, strict=True)]
