"""The fields of `result.json` that hold scores."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from basefit.config.schema import Config
from basefit.data.kind import declared_kind
from basefit.data.outcome import Outcome
from basefit.errors import RunFailed
from basefit.evaluation.costs import COST
from basefit.evaluation.crossval import CrossValidation
from basefit.evaluation.intervals import mean_defined, score_interval, spread
from basefit.evaluation.metric import Metric
from basefit.evaluation.metrics import find_metric, metrics_for
from basefit.evaluation.predictions import Predictions
from basefit.evaluation.setup import Setup
from basefit.models.fitting import fitting_of
from basefit.runs.result import (
    FoldScores,
    Gaps,
    HeadScores,
    MetricScores,
    PreparedRun,
    RunResult,
    Scores,
    Spread,
)


def all_metrics(config: Config, main: Metric, outcome: Outcome) -> list[Metric]:
    """The metrics that a result stores: the main one, those asked for, and the usual ones of its task."""
    names, costs = config.evaluation.metrics, config.evaluation.costs
    asked = [find_metric(name, outcome, costs=costs) for name in (*names, *[COST] * bool(costs))]
    of_kind = [find_metric(name, outcome) for name in declared_kind(config).extra_metrics]
    usual = (*metrics_for(outcome), *of_kind)
    return list(({m.name: m for m in (main, *asked, *usual)} | {main.name: main}).values())


def require_a_score(metric: Metric, scores: np.ndarray) -> None:
    """Fails the run, with the likely cause, if the metric is undefined in every fold."""
    if np.isfinite(scores).any():
        return
    if error := getattr(metric.formula, "last_error", None):
        raise RunFailed(f"The metric {metric.name} raised in every fold. {error}")
    causes = {
        "mape": "the target holds zeros",
        "r2": "each val set has one value of the target",
        "precision": "the model never predicts the positive class",
    }
    cause = causes.get(metric.name, "each val set holds one class only" if metric.builtin else "it gave NaN")
    raise RunFailed(
        f"{metric.name} is undefined in every fold: {cause}. Choose another evaluation.metric or splitter."
    )


def scored_run(
    record: PreparedRun,
    setup: Setup,
    cv: CrossValidation,
    dummy: CrossValidation,
    val_corrected: float | None = None,
) -> RunResult:
    """The result with its scores. Findings, notes and the verdict are added later."""
    metric, val = setup.metric, [fold.val for fold in cv.folds]
    metrics = all_metrics(setup.config, metric, setup.task.heads[0].outcome)
    by_metric = {m.name: (cv.train_scores(m), cv.val_scores(m)) for m in metrics}
    (trains, vals), dummies = by_metric[metric.name], dummy.val_scores(metric)
    train_score, val_score = mean_defined(trains), mean_defined(vals)
    scores = Scores(train_score, val_score, None, mean_defined(dummies), val_corrected)
    return RunResult.extending(
        record,
        status="ok",
        greater_is_better=metric.greater_is_better,
        scores=scores,
        spread=Spread(spread(trains), spread(vals)),
        interval=score_interval(metric, val, setup.val_over_train),
        test_interval=None,
        gaps=Gaps(metric.sign * (train_score - val_score), None),
        folds=tuple(
            FoldScores(index, trains[index], vals[index], dummies[index], len(fold.train), len(fold.val))
            for index, fold in enumerate(setup.folds)
        ),
        folds_defined=int(np.isfinite(vals).sum()),
        metrics={name: _metric_scores(*by_fold) for name, by_fold in by_metric.items()},
        heads=tuple(_head_scores(setup, cv, dummy, index, scores) for index in range(len(setup.task.heads))),
        threshold=None if cv.thresholds[1:] else cv.thresholds[0],
        verdict=None,
        advice=(),
        findings=(),
        notes=(),
        test_looks=0,
    )


def _metric_scores(train: np.ndarray, val: np.ndarray) -> MetricScores:
    return MetricScores(mean_defined(train), mean_defined(val), None, int(np.isfinite(val).sum()))


def _head_scores(
    setup: Setup, cv: CrossValidation, dummy: CrossValidation, index: int, overall: Scores
) -> HeadScores:
    head = setup.task.heads[index]

    def mean(folds: Iterable[Sequence[Predictions]]) -> float:
        return mean_defined([setup.metric.over(heads[index : index + 1]) for heads in folds])

    def of_naive(values: np.ndarray) -> float:
        val = (fold.val[index] for fold in cv.folds)
        return mean_defined(
            [setup.metric.score(replace(p, values=values[head.samples.positions(p.row)])) for p in val]
        )

    several = len(setup.task.heads) > 1
    naive = fitting_of(setup.task.schema.kind).naive_predictions(head.samples)
    return HeadScores(
        name=head.name,
        **vars(head.outcome),
        threshold=cv.thresholds[index],
        train=mean(fold.train for fold in cv.folds) if several else overall.train,
        val=mean(fold.val for fold in cv.folds) if several else overall.val,
        dummy=mean(fold.val for fold in dummy.folds) if several else overall.dummy,
        naive={name: of_naive(values) for name, values in naive.items()} or None,
    )
