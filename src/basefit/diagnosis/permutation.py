"""How much the val score loses when one column is shuffled."""

from dataclasses import replace

import numpy as np

from basefit.data.samples import Inputs
from basefit.diagnosis.result import PermutationImportance
from basefit.diagnosis.subsets import study_folds
from basefit.evaluation.crossval import CrossValidation, FoldResult
from basefit.evaluation.intervals import mean_defined, spread
from basefit.evaluation.predictions import Predictions
from basefit.evaluation.setup import Setup
from basefit.models.fitted import Fitted, voted_class
from basefit.runs.result import Importance

MAX_ROWS = 5_000  # of one val set
SHUFFLES = 3
MAX_COLUMNS_FOR_REPEATS = 50  # a wider table is shuffled once a fold


def permutation_importance(setup: Setup, cv: CrossValidation) -> PermutationImportance:
    """The importance of each of the user's columns. All features built from one are shuffled together."""
    sources, chosen = setup.task.schema.sources, study_folds(setup)
    built: dict[str, list[str]] = {}
    for name in dict.fromkeys(name for head in setup.task.heads for name in head.samples.X):
        built.setdefault(sources.get(name, name), []).append(name)
    random = np.random.default_rng(setup.config.seed)
    by_fold = []
    for done, number in enumerate(chosen, 1):
        by_fold.append(_losses(setup, cv.folds[number], built, random))
        setup.progress("permutation importance", done, len(chosen))
    features = [
        Importance(column, mean, None if np.isnan(std := spread(losses)) else std)
        for column, losses in zip(built, np.concatenate(by_fold, axis=1), strict=True)
        if np.isfinite(mean := mean_defined(losses))
    ]
    return PermutationImportance(
        setup.metric.name, tuple(sorted(features, key=lambda feature: -(feature.importance or 0)))
    )


def _losses(
    setup: Setup, fold: FoldResult, built: dict[str, list[str]], random: np.random.Generator
) -> np.ndarray:
    """The score lost in one fold, by column and shuffle."""
    metric, shuffles = setup.metric, SHUFFLES if len(built) <= MAX_COLUMNS_FOR_REPEATS else 1
    kept = [p.take(np.sort(random.permutation(len(p.y))[:MAX_ROWS])) for p in fold.val]
    inputs = [head.samples.at(p.row).inputs for head, p in zip(setup.task.heads, kept, strict=True)]
    intact, losses = metric.over(kept), np.empty((len(built), shuffles))
    for index, (column, names) in enumerate(built.items()):
        # What a model is given beside X goes with the column that it comes from.
        side_inputs = ["segment"] * (column == setup.config.dataset.segment)
        side_inputs += ["naive", "origins"] * (column in setup.config.target_columns)
        heads = [
            _predicted(p, model, stacked, shuffles)
            for p, model, rows in zip(kept, fold.models, inputs, strict=True)
            if len(stacked := _shuffled(rows, names, side_inputs, shuffles, random))
        ]
        losses[index] = [metric.sign * (intact - metric.over([h[i] for h in heads])) for i in range(shuffles)]
    return losses


def _predicted(p: Predictions, model: Fitted, stacked: Inputs, shuffles: int) -> list[Predictions]:
    values, decisions = model.predict(stacked), voted_class(model, stacked)
    return [
        replace(p, values=values[rows], decision=None if decisions is None else decisions[rows])
        for rows in np.split(np.arange(len(stacked)), shuffles)
    ]


def _shuffled(
    inputs: Inputs, names: list[str], side_inputs: list[str], shuffles: int, random: np.random.Generator
) -> Inputs:
    """Several shuffles, one below another, so that the model is called once."""
    stacked = inputs.take(np.tile(np.arange(len(inputs)), shuffles))
    order = np.concatenate([random.permutation(len(inputs)) for _ in range(shuffles)])
    X = stacked.X.reset_index(drop=True)
    for name in X.columns.intersection(names):
        X[name] = inputs.X[name].take(order).reset_index(drop=True)
    moved = inputs.take(order) if side_inputs else inputs
    return replace(stacked, X=X, **{name: getattr(moved, name) for name in side_inputs})
