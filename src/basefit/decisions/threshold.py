"""The probability from which a binary target is called positive."""

from dataclasses import dataclass, replace

import numpy as np

from basefit.config.schema import Evaluation
from basefit.data.outcome import Outcome
from basefit.decisions.candidates import threshold_counts
from basefit.decisions.cheapest_threshold import cheapest_threshold
from basefit.decisions.constraint import CONSTRAINT_EXAMPLES, Constraint, read_constraint
from basefit.errors import BasefitError, listing, suggest
from basefit.evaluation.costs import COST
from basefit.evaluation.metric import Metric, is_dotted_path
from basefit.evaluation.metrics import find_metric, is_known, metrics_for
from basefit.evaluation.predictions import Predictions

DEFAULT_THRESHOLD = 0.5
# A metric without `by_counts` is called once a threshold, so it is tried on at most this many.
MAX_THRESHOLDS_TRIED = 400


@dataclass(frozen=True)
class ThresholdRule:
    """How the threshold is set: fixed, by a metric, by a metric within a constraint, or not at all."""

    fixed: float | None = None
    metric: Metric | None = None
    constraint: Constraint | None = None
    averages: bool = False  # new rows get the mean of several models

    def pick(self, predictions: Predictions) -> float | None:
        """The threshold for these held-out predictions. Unless they hold both classes, a default."""
        if self.metric is None:
            return self.fixed
        costs = self.metric.costs
        default = costs.break_even if costs else DEFAULT_THRESHOLD
        if not len(predictions.y):
            return default
        if costs and self.averages:
            predictions = _mean_of_repeats(predictions)
        if not (candidates := threshold_counts(predictions)).has_both_classes:
            return default
        if self.constraint:
            return float(candidates.thresholds[self.constraint.best(candidates)])
        return cheapest_threshold(candidates, costs) if costs else best_threshold(predictions, self.metric)


def threshold_rule(evaluation: Evaluation, outcome: Outcome) -> ThresholdRule:
    """Reads `evaluation.threshold`, and refuses one that cannot work. If it is unset, any costs pick it."""
    text = evaluation.threshold
    if text is None:
        return _by_metric(COST, evaluation, outcome) if evaluation.costs else ThresholdRule()
    if not outcome.is_binary:
        raise BasefitError(
            f"evaluation.threshold={text} needs a binary target, and {outcome.column!r} is {outcome.kind}. "
            "Set evaluation.threshold=null."
        )
    if constraint := read_constraint(text):
        return ThresholdRule(metric=find_metric(constraint.maximises, outcome), constraint=constraint)
    try:
        fixed = float(text)
    except ValueError:
        return _by_metric(text, evaluation, outcome)
    if not 0 <= fixed <= 1:
        raise BasefitError(
            f"evaluation.threshold={text} is no probability. Give a number from 0 to 1, or a metric."
        )
    return ThresholdRule(fixed=fixed)


def _by_metric(name: str, evaluation: Evaluation, outcome: Outcome) -> ThresholdRule:
    usable = [metric.name for metric in metrics_for(outcome) if metric.uses_threshold]
    if not is_dotted_path(name) and not is_known(name):
        raise BasefitError(
            f"evaluation.threshold={name!r} is no metric and no number. {suggest(name, [*usable, COST])} "
            f"A constraint is written {CONSTRAINT_EXAMPLES}."
        )
    direction = evaluation.greater_is_better if name == evaluation.metric else None
    metric = find_metric(name, outcome, direction, evaluation.costs)
    if not metric.uses_threshold:
        raise BasefitError(
            f"evaluation.threshold={name} cannot pick a threshold: {name} is the same at every "
            f"threshold. Give a number, or one of {listing(usable)}."
        )
    if not metric.costs and _ignores_a_mistake(metric, outcome):
        raise BasefitError(
            f"evaluation.threshold={name} counts one kind of mistake alone, so it would act on everyone or "
            f"on next to no one. Set a limit as {CONSTRAINT_EXAMPLES}, or give evaluation.costs."
        )
    return ThresholdRule(metric=metric, averages=evaluation.predictor == "folds")


def _ignores_a_mistake(metric: Metric, outcome: Outcome) -> bool:
    """Whether a false alarm, or else a miss, leaves its score as good as a flawless one."""
    chances, classes = np.array([0.2, 0.4, 0.6, 0.8]), [0, 1] if outcome.positive else [1, 0]
    values = np.column_stack([1 - chances, chances])[:, classes]
    rows = Predictions(outcome, np.arange(4), np.repeat(classes, 2), values)
    alarm, flawless, miss = (metric.score(replace(rows, threshold=at)) for at in (0.3, 0.5, 0.7))
    return flawless in (alarm, miss)


def _mean_of_repeats(p: Predictions) -> Predictions:
    """Each row's mean prediction. A mean of models is less extreme, so its best threshold differs."""
    _, first, places, sizes = np.unique(p.row, return_index=True, return_inverse=True, return_counts=True)
    values = np.column_stack([np.bincount(places, column) / sizes for column in p.values.T])
    return replace(p.take(first), values=values)


def best_threshold(predictions: Predictions, metric: Metric) -> float:
    """The threshold with the best score, midway between two probabilities. Of equals, the nearest to 0.5."""
    candidates = threshold_counts(predictions)
    if metric.by_counts:
        with np.errstate(invalid="ignore", divide="ignore"):
            thresholds, scores = candidates.thresholds, metric.by_counts(*candidates.counts)
    else:
        thresholds = candidates.thresholds[
            np.unique(
                np.linspace(0, len(candidates.thresholds) - 1, MAX_THRESHOLDS_TRIED).round().astype(int)
            )
        ]
        scores = metric.sign * np.array(
            [metric.score(replace(predictions, threshold=at)) for at in thresholds]
        )
    if np.isnan(scores).all():
        return DEFAULT_THRESHOLD
    best = thresholds[scores >= np.nanmax(scores) - 1e-12]
    return float(best[np.argmin(np.abs(best - DEFAULT_THRESHOLD))])
