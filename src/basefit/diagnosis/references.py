"""Which models a verdict measures a run against."""

from dataclasses import replace
from functools import partial

import numpy as np

from basefit.config.model_traits import shipped_models
from basefit.config.schema import Model
from basefit.data.samples import Head, kind_of
from basefit.evaluation.crossval import CrossValidation
from basefit.evaluation.setup import Setup
from basefit.runs.dry_run import DryRun
from basefit.runs.references import References, fit_references, runs_model, shared_references
from basefit.splitting.fold import Fold

SMALL_BOOSTER = {"n_estimators": 40, "learning_rate": 0.15, "num_leaves": 8, "max_bin": 63}
# The train cells that a quick run's references may see: so many, or this share of those that its model saw.
# Both take about a tenth of a run of the cheapest model. Seconds would differ between machines.
QUICK_CELLS, QUICK_SHARE = 150_000, 0.05
# What one value costs, in numbers; and what a fit costs whatever its size.
CELLS, FIT_CELLS = {"numeric": 1, "categorical": 2, "datetime": 5, "text": 100}, 10_000
QUICK_FOLDS, QUICK_VAL_ROWS = 5, 5_000
# A reference that is cut to fewer train rows than this is too weak to vouch for a model.
MIN_CUT_ROWS = 500


def reference_names(setup: Setup) -> tuple[str, ...]:
    return "dummy", *setup.task.kind.simple_references, "lightgbm"


def references_for(setup: Setup, cv: CrossValidation, dry_run: DryRun) -> References:
    """The cross-validations of the dummy and the references.

    Those of a quick run are a linear model and a small booster, on the last folds or on a part of the last.
    They depend on the table alone, so the jobs of a sweep share them and are held to one standard.
    """
    if setup.config.evaluation.level != "quick":
        return shared_references(reference_names(setup), setup, cv, dry_run)
    references = shared_references(["dummy"], setup, cv, dry_run)
    if setup.task.kind.needs_history or not (folds := _affordable_folds(setup)):
        return references
    for name in ("linear", "lightgbm"):
        if not runs_model(setup.config, _quick_model(name)):
            fit = partial(fit_references, replace(setup, folds=folds), [name], _quick_model, train=False)
            references |= dry_run.session.remember(f"quick {name}", dry_run.prepared.key, fit)
    return references


def _quick_model(name: str) -> Model:
    model = shipped_models()[name]
    if name == "linear":
        return model
    return replace(model, params=SMALL_BOOSTER, early_stopping=False, generate_features=None)


def _affordable_folds(setup: Setup) -> tuple[Fold, ...]:
    heads, last = setup.task.heads, setup.folds[-1]
    cells = sum(len(fold.train) for fold in setup.folds) * sum(map(_width, heads))
    budget = max(QUICK_CELLS, QUICK_SHARE * cells)
    # A booster grows a tree for each of several classes.
    row = sum(
        _width(head) * (1 if head.outcome.is_binary else len(head.outcome.classes) or 1) for head in heads
    )
    whole = int(budget // (len(last.train) * row + FIT_CELLS * len(heads)))
    rows = len(last.train) if whole else int(budget // row)
    if rows < min(len(last.train), MIN_CUT_ROWS):
        return ()
    random = np.random.default_rng(0)

    def at_most(size: int, positions: np.ndarray) -> np.ndarray:
        return positions if len(positions) <= size else np.sort(random.choice(positions, size, replace=False))

    return tuple(
        replace(
            fold,
            train=fold.train if whole else at_most(rows, fold.train),
            val=at_most(QUICK_VAL_ROWS, fold.val),
        )
        for fold in setup.folds[-int(np.clip(whole, 1, QUICK_FOLDS)) :]
    )


def _width(head: Head) -> int:
    return sum(CELLS[kind_of(column)] for _, column in head.samples.X.items()) or 1
