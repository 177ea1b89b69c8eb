"""The built-in metrics, with their natural signs. A new one is a formula and a line in a table below.

A formula takes one row of weights a resample, so a bootstrap needs no copies. An undefined score is NaN.
"""

from collections.abc import Callable, Mapping
from dataclasses import replace
from difflib import get_close_matches
from functools import partial
from itertools import combinations
from typing import Any

import numpy as np

from basefit.data.outcome import Outcome
from basefit.errors import BasefitError, suggest
from basefit.evaluation.costs import COST, read_costs
from basefit.evaluation.metric import ByCounts, Formula, is_dotted_path, require_targets
from basefit.evaluation.metric import Metric as Metric
from basefit.evaluation.predictions import Predictions
from basefit.evaluation.user_metric import UserFormula
from basefit.models.statistic import LOG_MEAN, MEDIAN, TargetStatistic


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


def wape(p: Predictions, weights: np.ndarray) -> np.ndarray:
    return mae(p, weights) / _mean(np.abs(p.y), weights)


def mase(p: Predictions, weights: np.ndarray) -> np.ndarray:
    """Rows whose series has not changed yet have no scale, and are left out."""
    if p.scale is None:
        raise BasefitError(
            "mase divides each error by the naive error of its series' past, and these rows have none. "
            "Use it in a new run with target=forecast, or choose mae or wape."
        )
    return _mean(np.nan_to_num(np.abs(p.values - p.y) / p.scale), weights * (p.scale > 0))


def rmsle(p: Predictions, weights: np.ndarray) -> np.ndarray:
    """A negative prediction counts as 0."""
    require_targets("A logarithmic error (rmsle)", p)
    return np.sqrt(_mean(LOG_MEAN.losses(p.y, p.values), weights))


def _pinball(name: str, quantile: float) -> Metric:
    aim = TargetStatistic("quantile", quantile)
    return Metric(name, lambda p, weights: _mean(aim.losses(p.y, p.values), weights), False, 0.0, aim=aim)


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


def f1_weighted(p: Predictions, weights: np.ndarray) -> np.ndarray:
    right, true, predicted = _class_totals(p, weights)
    return _mean(np.nan_to_num(2 * right / (true + predicted)), true)


def _f1_weighted_by_counts(tp: np.ndarray, fp: np.ndarray, fn: np.ndarray, tn: np.ndarray) -> np.ndarray:
    return (
        2
        * sum((hits + missed) * hits / (2 * hits + fp + fn) for hits, missed in ((tp, fn), (tn, fp)))
        / (tp + fp + fn + tn)
    )


def matthews_corrcoef(p: Predictions, weights: np.ndarray) -> np.ndarray:
    """0 where one class is predicted throughout, as in scikit-learn."""
    right, true, predicted = (own / weights.sum(axis=1, keepdims=True) for own in _class_totals(p, weights))
    spreads = (1 - (true**2).sum(axis=1)) * (1 - (predicted**2).sum(axis=1))
    scores = np.clip((right - true * predicted).sum(axis=1) / np.sqrt(spreads), -1, 1)
    return np.where((true > 0).sum(axis=1) > 1, np.where((predicted > 0).sum(axis=1) > 1, scores, 0), np.nan)


def _matthews_by_counts(tp: np.ndarray, fp: np.ndarray, fn: np.ndarray, tn: np.ndarray) -> np.ndarray:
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
        return _mean(positives.cumsum(axis=1) - positives / 2, negatives) / positives.sum(axis=1)

    return _by_rank(p, weights, area)


def average_precision(p: Predictions, weights: np.ndarray) -> np.ndarray:
    def area(positives: np.ndarray, negatives: np.ndarray) -> np.ndarray:
        precisions = positives.cumsum(axis=1) / (positives + negatives).cumsum(axis=1)
        return _mean(np.nan_to_num(precisions), positives)

    return _by_rank(p, weights, area)


def ks(p: Predictions, weights: np.ndarray) -> np.ndarray:
    def distance(*sides: np.ndarray) -> np.ndarray:
        positives, negatives = (side.cumsum(axis=1) for side in sides)
        return np.abs(positives / positives[:, -1:] - negatives / negatives[:, -1:]).max(axis=1)

    return _by_rank(p, weights, distance)


def _lift(name: str, share: float) -> Metric:
    def in_top(positives: np.ndarray, negatives: np.ndarray) -> np.ndarray:
        tied = positives + negatives
        room = share * tied.sum(axis=1, keepdims=True) - (tied.cumsum(axis=1) - tied)
        # Rows that tie at the edge each count by the part of them that fits.
        return _mean(np.clip(room / np.where(tied > 0, tied, 1), 0, 1), positives) / share

    return Metric(name, partial(_by_rank, area=in_top), True, worst=0.0, ceiling=1 / share)


def _auc_over_classes(name: str) -> Metric:
    """scikit-learn's means of AUCs, which here also take weights and a fold that lacks a class."""

    def formula(p: Predictions, weights: np.ndarray) -> np.ndarray:
        def auc(label: int, own: np.ndarray) -> np.ndarray:
            return roc_auc(replace(p, outcome=replace(p.outcome, positive=label)), own)

        present, areas, sizes = np.unique(p.y), [], []
        for labels in combinations(present, 2 if "ovo" in name else 1):
            inside = weights * np.isin(p.y, labels)
            areas.append(np.mean([auc(label, inside if labels[1:] else weights) for label in labels], axis=0))
            sizes.append(inside.sum(axis=1) if name.endswith("weighted") else np.ones(len(weights)))
        if not areas:
            return np.full(len(weights), np.nan)
        return _mean(np.nan_to_num(areas).T, np.where(np.isnan(areas), 0, sizes).T)

    return Metric(name, formula, True, 1.0, 0.0)


def log_loss(p: Predictions, weights: np.ndarray) -> np.ndarray:
    least = np.finfo(float).eps
    return _mean(-np.log(np.clip(p.values[np.arange(len(p.y)), p.y], least, 1 - least)), weights)


def brier(p: Predictions, weights: np.ndarray) -> np.ndarray:
    errors = (p.values - (p.y[:, None] == np.arange(p.values.shape[1]))) ** 2
    return _mean(errors.sum(axis=1) / (2 if p.outcome.is_binary else 1), weights)


def _cost(given: Mapping[str, Any], outcome: Outcome) -> Metric:
    if not outcome.is_binary:
        raise BasefitError(
            f"evaluation.costs and the metric {COST} need a binary target, and {outcome.column!r} is "
            f"{outcome.kind}. Leave them out."
        )
    costs = read_costs(given)
    return Metric(
        COST,
        lambda p, weights: _mean(costs.of_rows(p), weights),
        False,
        perfect=costs.tp if costs.tp == costs.tn else None,
        worst=max(costs.fp, costs.fn),
        ceiling=min(costs.tp, costs.tn),
        uses_threshold=True,
        costs=costs,
    )


def _share(formula: Formula, by_counts: ByCounts | None = None, **traits: Any) -> Metric:
    return Metric(formula.__name__, formula, True, 1.0, 0.0, bool(by_counts), by_counts=by_counts, **traits)


def _error(formula: Formula, **traits: Any) -> Metric:
    return Metric(formula.__name__, formula, False, 0.0, **traits)


def _negated(name: str, error: Formula, power: int = 1, **traits: Any) -> Metric:
    """A scikit-learn scorer that is a built-in error with its sign turned."""
    return Metric(name, lambda p, weights: -(error(p, weights) ** power), True, 0.0, **traits)


# Every run stores these.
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
    _error(mae, aim=MEDIAN),
    _error(mape, aim=MEDIAN),
    Metric("r2", r2, True, 1.0, squared=True),
)
# These are computed only for a run that names them.
ASKED_FOR_CLASSES = (
    _share(ks, rewards_noise=True),
    _lift("lift", 0.1),
    # The most used of scikit-learn's scorers have formulas here, which make a bootstrap quick.
    _share(f1_weighted, _f1_weighted_by_counts, rewards_noise=True),
    replace(_share(matthews_corrcoef, _matthews_by_counts), worst=-1.0),
    *(_auc_over_classes(f"roc_auc_{kind}") for kind in ("ovr", "ovo", "ovr_weighted", "ovo_weighted")),
    _negated("neg_log_loss", log_loss),
    _negated("neg_brier_score", brier, squared=True),
)
FOR_FORECASTS = (_error(mase, aim=MEDIAN), _error(wape, aim=MEDIAN))
ASKED_FOR_NUMBERS = (
    *FOR_FORECASTS,
    _error(rmsle, aim=LOG_MEAN),
    _pinball("pinball", 0.5),
    _negated("neg_root_mean_squared_error", rmse),
    _negated("neg_mean_squared_error", mse, squared=True),
    _negated("neg_mean_absolute_error", mae, aim=MEDIAN),
    _negated("neg_root_mean_squared_log_error", rmsle, aim=LOG_MEAN),
    _negated("neg_mean_squared_log_error", rmsle, 2, aim=LOG_MEAN, squared=True),
)
WITH_A_SHARE = {"pinball": _pinball, "lift": _lift}
DEFAULTS = {"binary": "roc_auc", "multiclass": "log_loss", "regression": "rmse"}


def metrics_for(outcome: Outcome) -> tuple[Metric, ...]:
    return FOR_CLASSES if outcome.has_classes else FOR_NUMBERS


def find_metric(
    name: str | None,
    outcome: Outcome,
    greater_is_better: bool | None = None,
    costs: Mapping[str, Any] | None = None,
) -> Metric:
    """`costs` is the run's `evaluation.costs`, which only the metric `cost` needs."""
    name = name or DEFAULTS[outcome.kind]
    if is_dotted_path(name):
        formula = UserFormula(name, outcome)
        return Metric(name, formula, greater_is_better, uses_threshold=formula.takes_labels, builtin=False)
    metric = _cost(costs or {}, outcome) if name == COST else _named(name, outcome)
    if greater_is_better not in (None, metric.greater_is_better):
        raise BasefitError(f"evaluation.greater_is_better contradicts {name}. It is for your own metrics.")
    return metric


def is_known(name: str) -> bool:
    """Whether the name is that of a built-in metric or a scorer, for any target."""
    return name.partition("@")[0] in {COST, *_builtin(True), *_builtin(False)} or name in _scorer_names()


def _builtin(classes: bool) -> dict[str, Metric]:
    metrics = FOR_CLASSES + ASKED_FOR_CLASSES if classes else FOR_NUMBERS + ASKED_FOR_NUMBERS
    return {metric.name: metric for metric in metrics}


def _scorer_names() -> list[str]:
    from sklearn.metrics import get_scorer_names

    return list(get_scorer_names())


def _named(name: str, outcome: Outcome) -> Metric:
    stem, at, setting = name.partition("@")
    fitting = _builtin(outcome.has_classes)
    if name in fitting:
        return fitting[name]
    if stem in _builtin(not outcome.has_classes):
        other = "numbers" if outcome.has_classes else "classes"
        raise BasefitError(
            f"The metric {name!r} does not suit a {outcome.kind} target (it is for {other}). "
            f"{suggest(name, [metric.name for metric in metrics_for(outcome)])}"
        )
    if at and stem in WITH_A_SHARE:
        return WITH_A_SHARE[stem](name, _share_in(name, setting))
    if at and is_known(stem):
        raise BasefitError(f"The metric {name!r} is unknown: only pinball and lift take an @. Use {stem}.")
    if name in (scorers := _scorer_names()):
        from basefit.evaluation.scorer import scorer_metric

        return scorer_metric(name, outcome)
    own = [known for known in fitting if known not in scorers or fitting[known] in metrics_for(outcome)]
    own += [COST] * outcome.is_binary
    close = get_close_matches(name, [*fitting, *scorers], 1, 0.7)
    hint = f"Did you mean {close[0]!r}?" if close and close[0] not in own else suggest(name, own)
    raise BasefitError(f"The metric {name!r} is unknown. {hint} A scikit-learn scorer's name works too.")


def _share_in(name: str, text: str) -> float:
    try:
        share = float(text.removesuffix("%")) / (100 if text.endswith("%") else 1)
    except ValueError:
        share = np.nan
    if not 0 < share < 1:
        raise BasefitError(
            f"The metric {name!r} needs a share above 0 and below 1 after the @, "
            "as in pinball@0.9 or lift@5%."
        )
    return share
