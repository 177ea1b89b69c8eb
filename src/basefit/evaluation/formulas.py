"""The formulas of the built-in metrics, with their natural signs.

A formula takes one row of weights a resample and returns one score a resample, so a bootstrap needs no
copies. An undefined score is NaN.
"""

from collections.abc import Callable
from dataclasses import replace
from itertools import combinations

import numpy as np

from basefit.errors import BasefitError
from basefit.evaluation.metric import require_targets
from basefit.evaluation.predictions import Predictions
from basefit.models.statistic import LOG_MEAN, TargetStatistic


def weighted_mean(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The mean of the rows' values under each resample's weights."""
    return (weights * values).sum(axis=1) / weights.sum(axis=1)


def mean_of_defined(values: np.ndarray, axis: int = 1) -> np.ndarray:
    """The mean along an axis, without the NaNs."""
    with np.errstate(invalid="ignore"):
        return np.asarray(np.nansum(values, axis=axis) / np.isfinite(values).sum(axis=axis))


def mse(p: Predictions, weights: np.ndarray) -> np.ndarray:
    return weighted_mean((p.values - p.y) ** 2, weights)


def rmse(p: Predictions, weights: np.ndarray) -> np.ndarray:
    return np.sqrt(mse(p, weights))


def mae(p: Predictions, weights: np.ndarray) -> np.ndarray:
    return weighted_mean(np.abs(p.values - p.y), weights)


def mape(p: Predictions, weights: np.ndarray) -> np.ndarray:
    """Undefined where a target is 0."""
    zero = p.y == 0
    shares = np.abs(p.values - p.y) / np.where(zero, 1, np.abs(p.y))
    return np.where(weights[:, zero].any(axis=1), np.nan, weighted_mean(shares, weights))


def wape(p: Predictions, weights: np.ndarray) -> np.ndarray:
    """The absolute errors as a share of the absolute targets."""
    return mae(p, weights) / weighted_mean(np.abs(p.y), weights)


def mase(p: Predictions, weights: np.ndarray) -> np.ndarray:
    """Each absolute error over its row's scale. A row with none is left out."""
    if p.scale is None:
        raise BasefitError(
            "mase divides each error by the naive error of its series' past, and these rows have none. "
            "Use it in a new run with target=forecast, or choose mae or wape."
        )
    return weighted_mean(np.nan_to_num(np.abs(p.values - p.y) / p.scale), weights * (p.scale > 0))


def rmsle(p: Predictions, weights: np.ndarray) -> np.ndarray:
    """The RMSE of log(1 + value). A negative prediction counts as 0."""
    require_targets("A logarithmic error (rmsle)", p)
    return np.sqrt(weighted_mean(LOG_MEAN.losses(p.y, p.values), weights))


def mean_loss(p: Predictions, weights: np.ndarray, statistic: TargetStatistic) -> np.ndarray:
    """For a quantile, this is the pinball loss."""
    return weighted_mean(statistic.losses(p.y, p.values), weights)


def r2(p: Predictions, weights: np.ndarray) -> np.ndarray:
    variance = weighted_mean((p.y - weighted_mean(p.y, weights)[:, None]) ** 2, weights)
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
    return weighted_mean(p.decided == p.y, weights)


def balanced_accuracy(p: Predictions, weights: np.ndarray) -> np.ndarray:
    right, true, _ = _class_totals(p, weights)
    return np.where((true > 0).sum(axis=1) > 1, mean_of_defined(right / true), np.nan)


def precision(p: Predictions, weights: np.ndarray) -> np.ndarray:
    """Of the positive class, or the macro mean of several classes; so are `recall` and `f1`."""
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


def f1_weighted(p: Predictions, weights: np.ndarray) -> np.ndarray:
    right, true, predicted = _class_totals(p, weights)
    return weighted_mean(np.nan_to_num(2 * right / (true + predicted)), true)


def f1_weighted_by_counts(tp: np.ndarray, fp: np.ndarray, fn: np.ndarray, tn: np.ndarray) -> np.ndarray:
    return (
        2
        * sum((hits + missed) * hits / (2 * hits + fp + fn) for hits, missed in ((tp, fn), (tn, fp)))
        / (tp + fp + fn + tn)
    )


def matthews_corrcoef(p: Predictions, weights: np.ndarray) -> np.ndarray:
    """0 where one class is predicted throughout, as in scikit-learn."""
    right, true, predicted = (
        totals / weights.sum(axis=1, keepdims=True) for totals in _class_totals(p, weights)
    )
    spreads = (1 - (true**2).sum(axis=1)) * (1 - (predicted**2).sum(axis=1))
    scores = np.clip((right - true * predicted).sum(axis=1) / np.sqrt(spreads), -1, 1)
    return np.where((true > 0).sum(axis=1) > 1, np.where((predicted > 0).sum(axis=1) > 1, scores, 0), np.nan)


def matthews_by_counts(tp: np.ndarray, fp: np.ndarray, fn: np.ndarray, tn: np.ndarray) -> np.ndarray:
    return (tp * tn - fp * fn) / np.sqrt((tp + fp) * (tp + fn) * (tn + fp) * (tn + fn))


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
        return weighted_mean(positives.cumsum(axis=1) - positives / 2, negatives) / positives.sum(axis=1)

    return _by_rank(p, weights, area)


def average_precision(p: Predictions, weights: np.ndarray) -> np.ndarray:
    def area(positives: np.ndarray, negatives: np.ndarray) -> np.ndarray:
        precisions = positives.cumsum(axis=1) / (positives + negatives).cumsum(axis=1)
        return weighted_mean(np.nan_to_num(precisions), positives)

    return _by_rank(p, weights, area)


def ks(p: Predictions, weights: np.ndarray) -> np.ndarray:
    """The largest gap between the cumulative distributions of the two classes' probabilities."""

    def distance(*sides: np.ndarray) -> np.ndarray:
        positives, negatives = (side.cumsum(axis=1) for side in sides)
        return np.abs(positives / positives[:, -1:] - negatives / negatives[:, -1:]).max(axis=1)

    return _by_rank(p, weights, distance)


def lift(p: Predictions, weights: np.ndarray, share: float) -> np.ndarray:
    """The rate of positives in the top `share` of the rows, over their rate in all rows.

    Where every top row is positive in every fold, its interval is too narrow.
    """

    def in_top(positives: np.ndarray, negatives: np.ndarray) -> np.ndarray:
        tied = positives + negatives
        room = share * tied.sum(axis=1, keepdims=True) - (tied.cumsum(axis=1) - tied)
        # Rows that tie at the edge each count by the part of them that fits.
        return weighted_mean(np.clip(room / np.where(tied > 0, tied, 1), 0, 1), positives) / share

    return _by_rank(p, weights, in_top)


def auc_over_classes(p: Predictions, weights: np.ndarray, one_vs_one: bool, weighted: bool) -> np.ndarray:
    """scikit-learn's means of AUCs, which here also take weights and a fold that lacks a class."""

    def auc(label: int, among: np.ndarray) -> np.ndarray:
        return roc_auc(replace(p, outcome=replace(p.outcome, positive=label)), among)

    areas, sizes = [], []
    for labels in combinations(np.unique(p.y), 2 if one_vs_one else 1):
        inside = weights * np.isin(p.y, labels)
        areas.append(np.mean([auc(label, inside if one_vs_one else weights) for label in labels], axis=0))
        sizes.append(inside.sum(axis=1) if weighted else np.ones(len(weights)))
    if not areas:
        return np.full(len(weights), np.nan)
    return weighted_mean(np.nan_to_num(areas).T, np.where(np.isnan(areas), 0, sizes).T)


def log_loss(p: Predictions, weights: np.ndarray) -> np.ndarray:
    eps = np.finfo(float).eps
    return weighted_mean(-np.log(np.clip(p.values[np.arange(len(p.y)), p.y], eps, 1 - eps)), weights)


def brier(p: Predictions, weights: np.ndarray) -> np.ndarray:
    """Summed over the classes; of two, that of one."""
    errors = (p.values - (p.y[:, None] == np.arange(p.values.shape[1]))) ** 2
    return weighted_mean(errors.sum(axis=1) / (2 if p.outcome.is_binary else 1), weights)
