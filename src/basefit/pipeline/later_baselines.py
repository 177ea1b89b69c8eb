"""Whether a model still beats the rules that need no model, on rows that came later.

A score can hold while the model becomes useless, as when the classes' shares move and AUC does not.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from basefit.data.samples import Head
from basefit.evaluation.costs import COST
from basefit.evaluation.intervals import paired_difference
from basefit.evaluation.metrics import Metric, find_metric
from basefit.evaluation.predictions import Predictions
from basefit.evaluation.setup import Setup
from basefit.models.dummy import fit_dummy
from basefit.pipeline.open_test import predictions_of
from basefit.runs.evaluation import Baseline
from basefit.runs.result import RunResult


def better_baselines(
    setup: Setup, result: RunResult, heads: Sequence[Head], model: Sequence[Predictions], widening: float
) -> tuple[Baseline, ...]:
    """Those that beat the model by more than `widening` times the noise."""
    found = []
    for name, metric, rule, lost_on_val in _baselines(setup, result, heads, model):
        score, model_score = metric.over(rule), metric.over(model)
        if (lead := metric.sign * (score - model_score)) > 0:
            margin = lead - paired_difference(metric, [rule], [model], 0).interval()[0]
            if lead > widening * margin:
                found.append(Baseline(name, metric.name, score, model_score, lost_on_val))
    return tuple(found)


def _baselines(
    setup: Setup, result: RunResult, heads: Sequence[Head], model: Sequence[Predictions]
) -> Iterator[tuple[str, Metric, list[Predictions], bool]]:
    metric, scores = setup.metric, result.scores
    if costs := setup.config.evaluation.costs:
        cost, saved = (
            find_metric(COST, heads[0].outcome, costs=costs),
            result.decision and result.decision.gain,
        )
        for name, threshold in (("acting on everyone", -np.inf), ("acting on no one", np.inf)):
            yield name, cost, [replace(p, threshold=threshold) for p in model], bool(saved)
    if metric.name != COST and scores.val is not None and scores.dummy is not None:
        dummy = [
            predictions_of(head, fit_dummy(learned.outcome, learned.samples, metric.aim), None)
            for head, learned in zip(heads, setup.task.heads, strict=True)
        ]
        lost = result.verdict != "no_signal" and metric.sign * (scores.val - scores.dummy) > 0
        yield "the dummy", metric, dummy, lost
