"""The catalogue of metrics, and finding one by name. A new one is a formula and a line in a table here."""

from collections.abc import Mapping
from dataclasses import replace
from difflib import get_close_matches
from functools import partial
from typing import Any

import numpy as np

from basefit.data.outcome import Outcome
from basefit.errors import BasefitError, suggest
from basefit.evaluation import formulas
from basefit.evaluation.costs import COST, read_costs
from basefit.evaluation.metric import ByCounts, Formula, Metric, is_dotted_path
from basefit.evaluation.user_metric import UserFormula
from basefit.models.statistic import LOG_MEAN, MEDIAN, TargetStatistic

DEFAULT_METRICS = {"binary": "roc_auc", "multiclass": "log_loss", "regression": "rmse"}


def _pinball(name: str, quantile: float) -> Metric:
    statistic = TargetStatistic("quantile", quantile)
    return Metric(name, partial(formulas.mean_loss, statistic=statistic), False, 0.0, statistic=statistic)


def _lift(name: str, share: float) -> Metric:
    return Metric(name, partial(formulas.lift, share=share), True, worst=0.0, ceiling=1 / share)


def _auc_over_classes(pairs: str, weighted: bool) -> Metric:
    formula = partial(formulas.auc_over_classes, one_vs_one=pairs == "ovo", weighted=weighted)
    return Metric(f"roc_auc_{pairs}{'_weighted' * weighted}", formula, True, 1.0, 0.0)


def _cost(given: Mapping[str, Any], outcome: Outcome) -> Metric:
    if not outcome.is_binary:
        raise BasefitError(
            f"evaluation.costs and the metric {COST} need a binary target, and {outcome.column!r} is "
            f"{outcome.kind}. Leave them out."
        )
    costs = read_costs(given)
    return Metric(
        COST,
        lambda p, weights: formulas.weighted_mean(costs.of_rows(p), weights),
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
    _share(formulas.roc_auc),
    _error(formulas.log_loss),
    _share(formulas.accuracy, lambda tp, fp, fn, tn: (tp + tn) / (tp + fp + fn + tn), rests_on="rows"),
    _share(formulas.balanced_accuracy, lambda tp, fp, fn, tn: (tp / (tp + fn) + tn / (tn + fp)) / 2),
    _share(formulas.precision, lambda tp, fp, fn, tn: tp / (tp + fp), rests_on="predicted positives"),
    _share(formulas.recall, lambda tp, fp, fn, tn: tp / (tp + fn), rests_on="positives"),
    _share(formulas.f1, lambda tp, fp, fn, tn: 2 * tp / (2 * tp + fp + fn), rests_on="positives"),
    _share(formulas.f1_macro, lambda tp, fp, fn, tn: tp / (2 * tp + fp + fn) + tn / (2 * tn + fp + fn)),
    _share(formulas.average_precision, rests_on="positives"),
    _error(formulas.brier, squared=True),
)
FOR_NUMBERS = (
    _error(formulas.rmse),
    _error(formulas.mse, squared=True),
    _error(formulas.mae, statistic=MEDIAN),
    _error(formulas.mape, statistic=MEDIAN),
    Metric("r2", formulas.r2, True, 1.0, squared=True),
)
# These are computed only if a run names them, or its task kind does.
ASKED_FOR_CLASSES = (
    _share(formulas.ks, rewards_noise=True),
    _lift("lift", 0.1),
    # The most used of scikit-learn's scorers have formulas here, which make a bootstrap quick.
    _share(formulas.f1_weighted, formulas.f1_weighted_by_counts, rewards_noise=True),
    replace(_share(formulas.matthews_corrcoef, formulas.matthews_by_counts), worst=-1.0),
    *(_auc_over_classes(pairs, weighted) for weighted in (False, True) for pairs in ("ovr", "ovo")),
    _negated("neg_log_loss", formulas.log_loss),
    _negated("neg_brier_score", formulas.brier, squared=True),
)
ASKED_FOR_NUMBERS = (
    _error(formulas.mase, statistic=MEDIAN),
    _error(formulas.wape, statistic=MEDIAN),
    _error(formulas.rmsle, statistic=LOG_MEAN),
    _pinball("pinball", 0.5),
    _negated("neg_root_mean_squared_error", formulas.rmse),
    _negated("neg_mean_squared_error", formulas.mse, squared=True),
    _negated("neg_mean_absolute_error", formulas.mae, statistic=MEDIAN),
    _negated("neg_root_mean_squared_log_error", formulas.rmsle, statistic=LOG_MEAN),
    _negated("neg_mean_squared_log_error", formulas.rmsle, 2, statistic=LOG_MEAN, squared=True),
)
WITH_A_SHARE = {"pinball": _pinball, "lift": _lift}


def metrics_for(outcome: Outcome) -> tuple[Metric, ...]:
    """The metrics that every run of this outcome stores."""
    return FOR_CLASSES if outcome.has_classes else FOR_NUMBERS


def find_metric(
    name: str | None,
    outcome: Outcome,
    greater_is_better: bool | None = None,
    costs: Mapping[str, Any] | None = None,
) -> Metric:
    """The metric of this name or dotted path; for None, the outcome's default.

    A name that scikit-learn has too keeps basefit's meaning. `costs` is the run's `evaluation.costs`, which
    only the metric `cost` needs.
    """
    name = name or DEFAULT_METRICS[outcome.kind]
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
    suited = _builtin(outcome.has_classes)
    if name in suited:
        return suited[name]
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
    offered = [known for known in suited if known not in scorers or suited[known] in metrics_for(outcome)]
    offered += [COST] * outcome.is_binary
    close = get_close_matches(name, [*suited, *scorers], 1, 0.7)
    hint = f"Did you mean {close[0]!r}?" if close and close[0] not in offered else suggest(name, offered)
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
