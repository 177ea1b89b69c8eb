"""What a run's threshold costs and achieves. No fold is scored at a threshold that its val rows picked."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import get_args

import numpy as np

from basefit.decisions.candidates import threshold_counts
from basefit.decisions.constraint import Constraint
from basefit.decisions.result import (
    DEFAULT_RULE,
    MODEL_RULE,
    BlanketPolicy,
    ConstraintCheck,
    ConstraintStatus,
    Decision,
    ValEstimate,
)
from basefit.decisions.threshold import threshold_rule
from basefit.errors import BasefitError
from basefit.evaluation.costs import COST, Costs
from basefit.evaluation.crossval import CrossValidation
from basefit.evaluation.intervals import (
    Interval,
    corrected_error,
    mean_defined,
    score_interval,
    t_interval,
    widest,
)
from basefit.evaluation.metric import Metric
from basefit.evaluation.metrics import find_metric
from basefit.evaluation.predictions import Predictions, concatenated, pooled
from basefit.evaluation.rates import estimate
from basefit.evaluation.setup import Setup
from basefit.models.featureless import is_dummy
from basefit.runs.result import RunResult
from basefit.runs.scores import all_metrics

EVERYONE, NO_ONE = -np.inf, np.inf


def decision_of(result: RunResult, setup: Setup, cv: CrossValidation) -> Decision:
    """What a binary run's threshold achieves, with no saving claimed that the run's other facts deny."""
    decision = measure_decision(setup, cv)
    if result.lacks_probabilities:
        decision.rule = MODEL_RULE
    check, ranks_nothing = decision.constraint, result.verdict == "no_signal" or is_dummy(setup.config.model)
    if check and (check.on, check.status) == ("top", "impossible") and not ranks_nothing:
        raise BasefitError(
            f"evaluation.threshold={decision.rule} cannot be kept: {result.model} gives too many rows the "
            "same probability, so no threshold would act on that share of new rows. Choose a model with "
            "finer probabilities, such as linear or random_forest, or give the threshold as a number."
        )
    if decision.gain:
        savings = [
            policy.saving_interval[0] or 0 for policy in (decision.everyone, decision.no_one) if policy
        ]
        # A search keeps the luckiest of its trials, and that luck is no saving.
        val, corrected = result.scores.val or 0, result.scores.val_corrected
        lucky = result.metric == COST and corrected is not None and min(savings) <= corrected - val
        decision.gain = not lucky and result.verdict != "no_signal"
    # One number has one interval.
    if result.interval and (
        rate := {"precision": decision.precision, "recall": decision.recall}.get(result.metric)
    ):
        rate.interval = result.interval
    return decision


def measure_decision(setup: Setup, cv: CrossValidation) -> Decision:
    """The threshold's rule, rates and costs on the val folds. With several outputs, these are means."""
    heads, asked = setup.task.heads, setup.config.evaluation
    val = _ValDecisions([fold.val for fold in cv.folds], setup.val_over_train)
    metrics = {metric.name: metric for metric in all_metrics(setup.config, setup.metric, heads[0].outcome)}
    # Another tool's predictions have no threshold, whatever the config asks.
    has_threshold = cv.thresholds[0] is not None
    rule = (
        (asked.threshold or COST) if has_threshold else MODEL_RULE if val.overrules_default else DEFAULT_RULE
    )
    decision = Decision(rule, tuple(name for name, metric in metrics.items() if metric.uses_threshold))
    constraint = threshold_rule(asked, heads[0].outcome).constraint
    if not (asked.costs or constraint):
        return decision
    decision.share, decision.precision, decision.recall = map(val.rate, ("top", "precision", "recall"))
    decision.base_rate = val.at(EVERYONE).mean(metrics["precision"])
    decision.gain = (decision.precision.interval[0] or 0) > decision.base_rate
    if asked.costs:
        decision.cost = val.scored(metrics[COST])
        decision.everyone, decision.no_one = (
            val.against(threshold, metrics[COST]) for threshold in (EVERYONE, NO_ONE)
        )
        decision.gain = all(
            (policy.saving_interval[0] or 0) > 0 for policy in (decision.everyone, decision.no_one)
        )
    if constraint and has_threshold:
        names = [head.name if heads[1:] else None for head in heads]
        checks = [val.of_head(index).check(constraint, name) for index, name in enumerate(names)]
        decision.constraint = max(checks, key=lambda check: get_args(ConstraintStatus).index(check.status))
    return decision


@dataclass(frozen=True)
class _ValDecisions:
    """Val predictions at their thresholds, by fold and then by head."""

    folds: Sequence[Sequence[Predictions]]
    val_over_train: float

    @cached_property
    def rows(self) -> list[Predictions]:
        return [pooled(by_fold) for by_fold in zip(*self.folds, strict=True)]

    @property
    def overrules_default(self) -> bool:
        """Whether the model ever picks another class than the likeliest."""
        return any((p.decided != p.values.argmax(axis=1)).any() for heads in self.folds for p in heads)

    def at(self, threshold: float) -> "_ValDecisions":
        return replace(self, folds=[[replace(p, threshold=threshold) for p in heads] for heads in self.folds])

    def of_head(self, index: int) -> "_ValDecisions":
        return replace(self, folds=[heads[index : index + 1] for heads in self.folds])

    def scores(self, metric: Metric) -> np.ndarray:
        return np.array([metric.over(heads) for heads in self.folds])

    def mean(self, metric: Metric) -> float:
        return mean_defined(self.scores(metric))

    def scored(self, metric: Metric) -> ValEstimate:
        return ValEstimate(self.mean(metric), score_interval(metric, self.folds, self.val_over_train))

    def rate(self, name: str) -> ValEstimate:
        """Precision, recall, or for `top` the share of rows that are acted on."""
        val = self
        if name == "top":  # the accuracy, if every row were positive
            folds = [[_all_positive(p) for p in heads] for heads in self.folds]
            val, name = replace(self, folds=folds), "accuracy"
        metric = find_metric(name, self.rows[0].outcome)
        scores = val.scores(metric)
        # A few folds can agree by chance, or because they were stratified, and the rows show it.
        by_folds = t_interval(*corrected_error(scores, self.val_over_train))
        low, high = np.clip(widest(by_folds, estimate(metric, val.rows)[1]), 0, 1).tolist()
        return ValEstimate(mean_defined(scores), (low, high))

    def against(self, threshold: float, metric: Metric) -> BlanketPolicy:
        """The blanket policy of this threshold, `EVERYONE` or `NO_ONE`, with the model's saving over it."""
        assert metric.costs is not None
        blanket = self.at(threshold)
        savings, cost = blanket.scores(metric) - self.scores(metric), blanket.scored(metric)
        low, high = np.mean([_saving(p, threshold, metric.costs) for p in self.rows if len(p.y)], axis=0)
        interval = widest(t_interval(*corrected_error(savings, self.val_over_train)), (low, high))
        return BlanketPolicy(cost.val, cost.interval, mean_defined(savings), interval)

    def check(self, constraint: Constraint, output: str | None) -> ConstraintCheck:
        """Whether the constraint holds on val. There must be one head."""
        counts = threshold_counts(concatenated([p for (p,) in self.folds]))
        rate = self.rate(constraint.on)
        val, *ends = np.array([rate.val, *rate.interval], float)
        if not counts.has_both_classes:
            return ConstraintCheck(constraint.on, constraint.limit, "impossible", None, rate.val, output)
        # Rows tie within one model's predictions, which the other folds' would hide.
        tried = (
            [threshold_counts(p) for (p,) in self.folds if len(p.y)] if constraint.on == "top" else [counts]
        )
        if np.mean([constraint.can_be_met(each) for each in tried]) < 0.5:
            status: ConstraintStatus = "impossible"
        elif constraint.holds(val):
            status = "met"
        else:
            status = "within_noise" if constraint.holds(np.array(ends)).any() else "missed"
        picked = float(constraint.values(counts)[constraint.best(counts)])
        return ConstraintCheck(constraint.on, constraint.limit, status, picked, rate.val, output)


def _all_positive(p: Predictions) -> Predictions:
    return replace(p, y=np.full(len(p.y), p.outcome.positive))


def _saving(p: Predictions, threshold: float, costs: Costs) -> Interval:
    """The interval of the saving over a blanket policy, all from the rows that the model treats otherwise.

    It comes from their share of positives, which allows for costly mistakes that did not happen here.
    """
    differs = p.decided != replace(p, threshold=threshold).decided
    if not (share := float(np.average(differs, weights=p.weight))):
        return 0.0, 0.0
    others = replace(p.take(np.flatnonzero(differs)), threshold=EVERYONE)
    rates = np.array(estimate(find_metric("precision", p.outcome), [others])[1])
    # So few rows that they have no interval could hold anything.
    ends = (
        np.sign(threshold)
        * share
        * costs.stake
        * (np.where(np.isnan(rates), [0, 1], rates) - costs.break_even)
    )
    return float(ends.min()), float(ends.max())
