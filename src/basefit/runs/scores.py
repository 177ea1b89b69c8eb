"""The fields of `result.json` that hold scores."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np
from msgspec.structs import asdict
from msgspec.structs import replace as replace_fields

from basefit.config.schema import Config
from basefit.data.kind import declared_kind
from basefit.data.outcome import Outcome
from basefit.errors import BasefitError, RunFailed
from basefit.evaluation.costs import COST
from basefit.evaluation.crossval import CrossValidation
from basefit.evaluation.intervals import mean_defined, score_interval, spread
from basefit.evaluation.metrics import Metric, find_metric, metrics_for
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
    names, costs = config.evaluation.metrics, config.evaluation.costs
    asked = [find_metric(name, outcome, costs=costs) for name in (*names, *[COST] * bool(costs))]
    usual = (
        *metrics_for(outcome),
        *(find_metric(name, outcome) for name in declared_kind(config).extra_metrics),
    )
    return list(({m.name: m for m in (main, *asked, *usual)} | {main.name: main}).values())


def require_a_score(metric: Metric, scores: np.ndarray) -> None:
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
    """The result with its scores, and with nothing judged yet."""
    metric, val = setup.metric, [fold.val for fold in cv.folds]
    metrics = all_metrics(setup.config, metric, setup.task.heads[0].outcome)
    by_metric = {m.name: (cv.train_scores(m), cv.val_scores(m)) for m in metrics}
    (trains, vals), dummies = by_metric[metric.name], dummy.val_scores(metric)
    train_score, val_score = mean_defined(trains), mean_defined(vals)
    scores = Scores(train_score, val_score, None, mean_defined(dummies), val_corrected)
    return RunResult(
        **asdict(replace_fields(record, status="ok")),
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
        metrics={
            name: MetricScores(mean_defined(train), mean_defined(own), None, int(np.isfinite(own).sum()))
            for name, (train, own) in by_metric.items()
        },
        heads=tuple(_head_scores(setup, cv, dummy, index, scores) for index in range(len(setup.task.heads))),
        threshold=None if cv.thresholds[1:] else cv.thresholds[0],
        verdict=None,
        advice=(),
        findings=(),
        notes=(),
        test_looks=0,
    )


def check_metrics(setup: Setup) -> None:
    """Refuse before any fit a metric that this target can never have."""
    for head in setup.task.heads:
        all_metrics(setup.config, setup.metric, head.outcome)
        if setup.metric.name == "mape" and (zeros := int((head.samples.y == 0).sum())):
            raise BasefitError(
                f"evaluation.metric=mape divides by the target, and {head.outcome.column!r} is 0 in "
                f"{zeros:,} rows. Use evaluation.metric=mae."
            )


def _head_scores(
    setup: Setup, cv: CrossValidation, dummy: CrossValidation, index: int, overall: Scores
) -> HeadScores:
    head = setup.task.heads[index]

    def mean(folds: Iterable[Sequence[Predictions]]) -> float:
        return mean_defined([setup.metric.over(heads[index : index + 1]) for heads in folds])

    def of_naive(values: np.ndarray) -> float:
        own = (fold.val[index] for fold in cv.folds)
        return mean_defined(
            [setup.metric.score(replace(p, values=values[head.samples.positions(p.row)])) for p in own]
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
