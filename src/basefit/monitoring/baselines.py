"""Whether a model still beats the rules that need no model, and keeps its costs and limits, on later rows.

A score can hold while the model becomes useless, as when the classes' shares move and AUC does not.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from basefit.data.samples import Head
from basefit.decisions import DECISION
from basefit.evaluation.costs import COST
from basefit.evaluation.intervals import paired_difference
from basefit.evaluation.metric import Metric
from basefit.evaluation.metrics import find_metric
from basefit.evaluation.predictions import Predictions
from basefit.evaluation.rates import estimate
from basefit.evaluation.setup import Setup
from basefit.models.fitting import fitting_of
from basefit.monitoring.result import BlanketRule, DecisionScore
from basefit.runs.result import RunResult
from basefit.runs.test_set.opening import predictions_of


def better_baselines(
    setup: Setup, result: RunResult, heads: Sequence[Head], model: Sequence[Predictions], widening: float
) -> tuple[BlanketRule, ...]:
    """The rules without a model that beat the model by more than `widening` times the noise."""
    found = []
    for name, metric, rule, lost_on_val in _baselines(setup, result, heads, model):
        score, model_score = metric.over(rule), metric.over(model)
        if (lead := metric.sign * (score - model_score)) > 0:
            margin = lead - paired_difference(metric, [rule], [model], 0).interval()[0]
            if lead > widening * margin:
                found.append(BlanketRule(name, metric.name, score, model_score, lost_on_val))
    return tuple(found)


def decision_scores(
    result: RunResult, model: Sequence[Predictions], widening: float
) -> Iterator[DecisionScore]:
    """The cost and the constrained rate. One is worse if its interval lies wholly beyond that of val."""
    if not (decision := result[DECISION]):
        return
    limits: dict[str, float | None] = {COST: None} if decision.cost and result.metric != COST else {}
    if decision.constraint:
        limits[decision.constraint.on] = decision.constraint.limit
    for name, limit in limits.items():
        val, rows = getattr(decision, "share" if name == "top" else name), model
        if name == "top":  # the accuracy, if every row were positive
            rows = [replace(p, y=np.full(len(p.y), p.outcome.positive)) for p in model]
        costs, sign = result.config.evaluation.costs, -1 if name in (COST, "top") else 1
        score, ends = estimate(
            find_metric("accuracy" if name == "top" else name, rows[0].outcome, costs=costs), rows
        )
        if np.isnan(score) or val.val is None:
            continue
        best = np.max(sign * (score + widening * (np.array(ends) - score)))
        # The threshold for new rows was picked on as few rows as val has, which widens val's interval.
        usual = val.val + np.sqrt(2) * (np.array(val.interval, float) - val.val)
        least = np.min(sign * np.r_[usual, val.val if limit is None else limit])
        yield DecisionScore(name, score, ends, val.val, limit, bool(best < least))


def _baselines(
    setup: Setup, result: RunResult, heads: Sequence[Head], model: Sequence[Predictions]
) -> Iterator[tuple[str, Metric, list[Predictions], bool]]:
    metric, scores = setup.metric, result.scores
    if costs := setup.config.evaluation.costs:
        cost, saved = (
            find_metric(COST, heads[0].outcome, costs=costs),
            (decision := result[DECISION]) and decision.gain,
        )
        for name, threshold in (("acting on everyone", -np.inf), ("acting on no one", np.inf)):
            yield name, cost, [replace(p, threshold=threshold) for p in model], bool(saved)
    if metric.name != COST and scores.val is not None and scores.dummy is not None:
        fit_dummy = fitting_of(setup.task.schema.kind).fit_dummy
        dummy = [
            predictions_of(head, fit_dummy(learned.outcome, learned.samples, metric.statistic), None)
            for head, learned in zip(heads, setup.task.heads, strict=True)
        ]
        lost = result.verdict != "no_signal" and metric.sign * (scores.val - scores.dummy) > 0
        yield "the dummy", metric, dummy, lost
