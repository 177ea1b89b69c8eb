"""The built-in metrics, with their natural signs. A new one is a formula and a line in a table below.

A formula takes one row of weights a resample, so a bootstrap needs no copies. An undefined score is NaN.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from basefit.data.outcome import Outcome
from basefit.errors import BasefitError, suggest
from basefit.evaluation.metric import ByCounts, Formula
from basefit.evaluation.metric import Metric as Metric
from basefit.evaluation.predictions import Predictions
from basefit.evaluation.user_metric import UserFormula


def _mean(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    return (weights * values).sum(axis=1) / weights.sum(axis=1)


def mean_of_defined(values: np.ndarray, axis: int = 1) -> np.ndarray:
    with np.errstate(invalid="ignore"):
        return np.asarray(np.nansum(values, axis=axis) / np.isfinite(values).sum(axis=axis))


def mse(p: Predictions, weights: np.ndarray) -> np.ndarray:
    return _mean((p.values - p.y) ** 2, weights)


def rmse(p: Predictions, weights: np.ndarray) -> np.ndarray:
    return np.sqrt(mse(p, weights))


def mae(p: Predictions, weights: np.ndarray) -> np.ndarray:
    return _mean(np.abs(p.values - p.y), weights)


def mape(p: Predictions, weights: np.ndarray) -> np.ndarray:
    zero = p.y == 0
    shares = np.abs(p.values - p.y) / np.where(zero, 1, np.abs(p.y))
    return np.where(weights[:, zero].any(axis=1), np.nan, _mean(shares, weights))


def r2(p: Predictions, weights: np.ndarray) -> np.ndarray:
    variance = _mean((p.y - _mean(p.y, weights)[:, None]) ** 2, weights)
    # Rounding leaves a constant target a tiny variance.
    varies = variance > (1e-14 * np.abs(p.y).max()) ** 2
    return np.where(varies, 1 - mse(p, weights) / variance, np.nan)


def _class_totals(p: Predictions, weights: np.ndarray) -> list[np.ndarray]:
    """Per resample and class: the weight that is right, that is true, and that is predicted."""
    classes, decided = len(p.outcome.classes), p.decided
    hits = np.where(decided == p.y, p.y, classes)
    return [
        np.stack([np.bincount(codes, row, classes + 1)[:classes] for row in weights])
        for codes in (hits, p.y, decided)
    ]


def _positive_or_macro(p: Predictions, right: np.ndarray, of: np.ndarray, seen: np.ndarray) -> np.ndarray:
    if p.outcome.positive is not None:
        return right[:, p.outcome.positive] / of[:, p.outcome.positive]
    return np.nansum(right / of, axis=1) / (seen > 0).sum(axis=1)


def accuracy(p: Predictions, weights: np.ndarray) -> np.ndarray:
    return _mean(p.decided == p.y, weights)


def balanced_accuracy(p: Predictions, weights: np.ndarray) -> np.ndarray:
    right, true, _ = _class_totals(p, weights)
    return np.where((true > 0).sum(axis=1) > 1, mean_of_defined(right / true), np.nan)


def precision(p: Predictions, weights: np.ndarray) -> np.ndarray:
    right, true, predicted = _class_totals(p, weights)
    return _positive_or_macro(p, right, predicted, true + predicted)


def recall(p: Predictions, weights: np.ndarray) -> np.ndarray:
    right, true, predicted = _class_totals(p, weights)
    return _positive_or_macro(p, right, true, true + predicted)


def f1(p: Predictions, weights: np.ndarray) -> np.ndarray:
    right, true, predicted = _class_totals(p, weights)
    return _positive_or_macro(p, 2 * right, true + predicted, true + predicted)


def f1_macro(p: Predictions, weights: np.ndarray) -> np.ndarray:
    right, true, predicted = _class_totals(p, weights)
    return mean_of_defined(2 * right / (true + predicted))


def _by_rank(p: Predictions, weights: np.ndarray, area: Callable[..., np.ndarray]) -> np.ndarray:
    """`area` of the positive class, or its mean over each class that occurs against the rest."""
    areas = []
    for label in np.unique(p.y) if p.outcome.positive is None else [p.outcome.positive]:
        order = np.argsort(-p.values[:, label])
        ranked, ordered, is_label = p.values[order, label], weights[:, order], p.y[order] == label
        ties = np.flatnonzero(np.r_[True, ranked[1:] != ranked[:-1]])
        sides = [ordered * side for side in (is_label, ~is_label)]
        if len(ties) < len(order):
            sides = [np.add.reduceat(side, ties, axis=1) for side in sides]
        areas.append(np.where(sides[1].any(axis=1), area(*sides), np.nan))
    return mean_of_defined(np.column_stack(areas))


def roc_auc(p: Predictions, weights: np.ndarray) -> np.ndarray:
    def area(positives: np.ndarray, negatives: np.ndarray) -> np.ndarray:
        return _mean(positives.cumsum(axis=1) - positives / 2, negatives) / positives.sum(axis=1)

    return _by_rank(p, weights, area)


def average_precision(p: Predictions, weights: np.ndarray) -> np.ndarray:
    def area(positives: np.ndarray, negatives: np.ndarray) -> np.ndarray:
        precisions = positives.cumsum(axis=1) / (positives + negatives).cumsum(axis=1)
        return _mean(np.nan_to_num(precisions), positives)

    return _by_rank(p, weights, area)


def log_loss(p: Predictions, weights: np.ndarray) -> np.ndarray:
    least = np.finfo(float).eps
    return _mean(-np.log(np.clip(p.values[np.arange(len(p.y)), p.y], least, 1 - least)), weights)


def brier(p: Predictions, weights: np.ndarray) -> np.ndarray:
    errors = (p.values - (p.y[:, None] == np.arange(p.values.shape[1]))) ** 2
    return _mean(errors.sum(axis=1) / (2 if p.outcome.is_binary else 1), weights)


def _share(formula: Formula, by_counts: ByCounts | None = None, **traits: Any) -> Metric:
    return Metric(formula.__name__, formula, True, 1.0, 0.0, bool(by_counts), by_counts=by_counts, **traits)


def _error(formula: Formula, **traits: Any) -> Metric:
    return Metric(formula.__name__, formula, False, 0.0, **traits)


FOR_CLASSES = (
    _share(roc_auc),
    _error(log_loss),
    _share(accuracy, lambda tp, fp, fn, tn: (tp + tn) / (tp + fp + fn + tn), rests_on="rows"),
    _share(balanced_accuracy, lambda tp, fp, fn, tn: (tp / (tp + fn) + tn / (tn + fp)) / 2),
    _share(precision, lambda tp, fp, fn, tn: tp / (tp + fp), rests_on="predicted positives"),
    _share(recall, lambda tp, fp, fn, tn: tp / (tp + fn), rests_on="positives"),
    _share(f1, lambda tp, fp, fn, tn: 2 * tp / (2 * tp + fp + fn), rests_on="positives"),
    _share(f1_macro, lambda tp, fp, fn, tn: tp / (2 * tp + fp + fn) + tn / (2 * tn + fp + fn)),
    _share(average_precision, rests_on="positives"),
    _error(brier, squared=True),
)
FOR_NUMBERS = (
    _error(rmse),
    _error(mse, squared=True),
    _error(mae, absolute_error=True),
    _error(mape, absolute_error=True),
    Metric("r2", r2, True, 1.0, squared=True),
)
DEFAULTS = {"binary": "roc_auc", "multiclass": "log_loss", "regression": "rmse"}


def metrics_for(outcome: Outcome) -> tuple[Metric, ...]:
    return FOR_CLASSES if outcome.has_classes else FOR_NUMBERS


def find_metric(name: str | None, outcome: Outcome, greater_is_better: bool | None = None) -> Metric:
    name = name or DEFAULTS[outcome.kind]
    if "." in name:
        formula = UserFormula(name, outcome)
        return Metric(name, formula, greater_is_better, uses_threshold=formula.takes_labels)
    fitting = {metric.name: metric for metric in metrics_for(outcome)}
    if name not in fitting:
        other = "numbers" if outcome.has_classes else "classes"
        misfit = any(metric.name == name for metric in FOR_CLASSES + FOR_NUMBERS)
        cause = f"does not suit a {outcome.kind} target (it is for {other})" if misfit else "is unknown"
        raise BasefitError(f"The metric {name!r} {cause}. {suggest(name, fitting)}")
    if greater_is_better not in (None, fitting[name].greater_is_better):
        raise BasefitError(f"evaluation.greater_is_better contradicts {name}. It is for your own metrics.")
    return fitting[name]
