"""The probability from which a binary target is called positive."""

from dataclasses import dataclass, replace

import numpy as np

from basefit.config.schema import Evaluation
from basefit.data.outcome import Outcome
from basefit.errors import BasefitError, listing, suggest
from basefit.evaluation.metric import is_dotted_path
from basefit.evaluation.metrics import Metric, find_metric, is_known, metrics_for
from basefit.evaluation.predictions import Predictions

DEFAULT_CUT = 0.5
# A metric without `by_counts` is called once a cut, so it is tried on at most this many.
MOST_TRIED = 400


@dataclass(frozen=True)
class ThresholdRule:
    """A fixed cut, a metric to pick one by, or neither."""

    fixed: float | None = None
    metric: Metric | None = None

    def pick(self, predictions: Predictions | None) -> float | None:
        if self.metric is None:
            return self.fixed
        return DEFAULT_CUT if predictions is None else best_threshold(predictions, self.metric)


def threshold_rule(evaluation: Evaluation, outcome: Outcome) -> ThresholdRule:
    """Reads `evaluation.threshold`, and refuses one that cannot work."""
    text = evaluation.threshold
    if text is None:
        return ThresholdRule()
    if not outcome.is_binary:
        raise BasefitError(
            f"evaluation.threshold={text} needs a binary target, and {outcome.column!r} is {outcome.kind}. "
            "Set evaluation.threshold=null."
        )
    try:
        fixed = float(text)
    except ValueError:
        return ThresholdRule(metric=_cut_metric(text, evaluation, outcome))
    if not 0 <= fixed <= 1:
        raise BasefitError(
            f"evaluation.threshold={text} is no probability. Give a number from 0 to 1, or a metric."
        )
    return ThresholdRule(fixed=fixed)


def _cut_metric(name: str, evaluation: Evaluation, outcome: Outcome) -> Metric:
    usable = [metric.name for metric in metrics_for(outcome) if metric.uses_threshold]
    if not is_dotted_path(name) and not is_known(name):
        raise BasefitError(
            f"evaluation.threshold={name!r} is no metric and no number. {suggest(name, usable)}"
        )
    metric = find_metric(name, outcome, evaluation.greater_is_better if name == evaluation.metric else None)
    if not metric.uses_threshold:
        raise BasefitError(
            f"evaluation.threshold={name} cannot pick a cut: {name} is the same at every cut. "
            f"Give a number, or one of {listing(usable)}."
        )
    return metric


def best_threshold(predictions: Predictions, metric: Metric) -> float:
    """The best of all cuts, midway between two probabilities. Of equals, the nearest to one half."""
    positive = predictions.outcome.positive
    levels, places = np.unique(predictions.values[:, positive], return_inverse=True)
    if len(np.unique(predictions.y)) < 2:
        return DEFAULT_CUT
    # Cut i calls levels[i:] positive; the last calls nothing positive.
    below, above = np.append(0, levels), np.append(levels, max(1, np.nextafter(levels[-1], 2)))
    middle = (below + above) / 2
    cuts = np.where(middle > below, middle, above)
    if metric.by_counts:
        with np.errstate(invalid="ignore", divide="ignore"):
            scores = metric.by_counts(*_counts_at_each_cut(predictions, places))
    else:
        cuts = cuts[np.unique(np.linspace(0, len(cuts) - 1, MOST_TRIED).round().astype(int))]
        scores = metric.sign * np.array([metric.score(replace(predictions, threshold=cut)) for cut in cuts])
    if np.isnan(scores).all():
        return DEFAULT_CUT
    best = cuts[scores >= np.nanmax(scores) - 1e-12]
    return float(best[np.argmin(np.abs(best - DEFAULT_CUT))])


def _counts_at_each_cut(predictions: Predictions, places: np.ndarray) -> tuple[np.ndarray, ...]:
    weight = np.ones(len(places)) if predictions.weight is None else predictions.weight
    actual = predictions.y == predictions.outcome.positive
    fn, tn = (np.append(0, np.bincount(places, weight * rows).cumsum()) for rows in (actual, ~actual))
    return fn[-1] - fn, tn[-1] - tn, fn, tn
