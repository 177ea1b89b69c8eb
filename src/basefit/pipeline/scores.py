"""The fields of `result.json` that hold scores."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

import numpy as np
import pandas as pd

from basefit.config.schema import Config
from basefit.data.outcome import Outcome
from basefit.errors import BasefitError, RunFailed
from basefit.evaluation.crossval import CrossValidation
from basefit.evaluation.intervals import mean_defined, score_interval, spread
from basefit.evaluation.metrics import Metric, find_metric, metrics_for
from basefit.evaluation.predictions import Predictions
from basefit.evaluation.setup import Setup

MOST_SEGMENTS = 200
Folds = Sequence[Sequence[Predictions]]


def all_metrics(config: Config, main: Metric, outcome: Outcome) -> list[Metric]:
    asked = [find_metric(name, outcome) for name in config.evaluation.metrics]
    return list(({m.name: m for m in (main, *asked, *metrics_for(outcome))} | {main.name: main}).values())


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


def score_fields(setup: Setup, cv: CrossValidation, dummy: CrossValidation) -> dict[str, Any]:
    metric, outcome = setup.metric, setup.task.heads[0].outcome
    metrics = all_metrics(setup.config, metric, outcome)
    by_metric = {m.name: {"train": cv.train_scores(m), "val": cv.val_scores(m)} for m in metrics}
    by_fold = by_metric[metric.name] | {"dummy": dummy.val_scores(metric)}
    scores = {name: mean_defined(values) for name, values in by_fold.items()}
    parts = {
        "train": [fold.train for fold in cv.folds],
        "val": [fold.val for fold in cv.folds],
        "dummy": [fold.val for fold in dummy.folds],
    }
    heads = [
        {"name": head.name, **asdict(head.outcome), "threshold": cv.thresholds[index]}
        | (scores if len(setup.task.heads) == 1 else _head_scores(metric, parts, index))
        for index, head in enumerate(setup.task.heads)
    ]
    return {
        "greater_is_better": metric.greater_is_better,
        "scores": {"train": scores["train"], "val": scores["val"], "test": None, "dummy": scores["dummy"]},
        "spread": {name: spread(by_fold[name]) for name in ("train", "val")},
        "interval": score_interval(metric, parts["val"], setup.val_over_train),
        "test_interval": None,
        "gaps": {"train_val": metric.sign * (scores["train"] - scores["val"]), "val_test": None},
        "folds": [
            {"fold": index, **{name: values[index] for name, values in by_fold.items()}}
            | {"train_rows": len(fold.train), "val_rows": len(fold.val)}
            for index, fold in enumerate(setup.folds)
        ],
        "folds_defined": int(np.isfinite(by_fold["val"]).sum()),
        "metrics": {
            name: {part: mean_defined(values) for part, values in own.items()}
            | {"test": None, "folds_defined": int(np.isfinite(own["val"]).sum())}
            for name, own in by_metric.items()
        },
        "heads": heads,
        "threshold": cv.thresholds[0] if len(heads) == 1 else None,
        "segments": _segments(setup, parts["val"], parts["dummy"]),
    }


def check_metrics(setup: Setup) -> None:
    """Refuse before any fit a metric that this target can never have."""
    for head in setup.task.heads:
        all_metrics(setup.config, setup.metric, head.outcome)
        if setup.metric.name == "mape" and (zeros := int((head.samples.y == 0).sum())):
            raise BasefitError(
                f"evaluation.metric=mape divides by the target, and {head.outcome.column!r} is 0 in "
                f"{zeros:,} rows. Use evaluation.metric=mae."
            )


def _head_scores(metric: Metric, parts: dict[str, Any], index: int) -> dict[str, float]:
    return {
        name: mean_defined([metric.over(heads[index : index + 1]) for heads in folds])
        for name, folds in parts.items()
    }


def _segments(setup: Setup, val: Folds, dummy: Folds) -> list[dict[str, Any]]:
    """Scores in each of the largest segments, as means over the folds where they are defined."""
    head = setup.task.heads[0]
    if head.samples.segment is None:
        return []
    segment_of = pd.concat([pd.Series(h.samples.segment, h.samples.row) for h in setup.task.heads])
    segment_of = segment_of[~segment_of.index.duplicated()]
    sizes = segment_of.value_counts().sort_index().sort_values(ascending=False, kind="stable")[:MOST_SEGMENTS]
    codes = np.full(segment_of.index.max() + 1, -1)
    codes[segment_of.index] = sizes.index.get_indexer(segment_of)
    outcome, samples = head.outcome, head.samples
    level = samples.y == outcome.positive if outcome.has_classes else samples.y
    weight = np.ones(len(level)) if samples.weight is None else samples.weight

    def score(folds: Folds, code: int) -> float:
        inside = [[p.take(np.flatnonzero(codes[p.row] == code)) for p in heads] for heads in folds]
        return mean_defined([setup.metric.over(heads) for heads in inside])

    def mean(code: int) -> float | None:
        own = weight * (codes[samples.row] == code)
        return (
            None if outcome.kind == "multiclass" or not own.any() else float(np.average(level, weights=own))
        )

    return [
        {
            "segment": name,
            "rows": rows,
            "val": score(val, code),
            "dummy": score(dummy, code),
            "mean": mean(code),
        }
        for code, (name, rows) in enumerate(sizes.items())
    ]
