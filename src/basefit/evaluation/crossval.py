"""Cross-validation: the one function that fits a model on the folds and predicts their val rows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from basefit.config.schema import Model
from basefit.evaluation import model_notes
from basefit.evaluation.adjustments import (
    ADJUSTERS,
    Adjuster,
    Adjustments,
    adjusted,
    adjusted_model,
    learn_adjustments,
    threshold_of,
)
from basefit.evaluation.blending import BlendAdjuster, pruned
from basefit.evaluation.fold_fit import FoldFit, FoldFitter, FoldHead
from basefit.evaluation.held_out import held_out_for, needs_inner_split, out_of_fold
from basefit.evaluation.metric import Metric
from basefit.evaluation.missed_quantile import missed_quantile
from basefit.evaluation.predictions import Predictions, concatenated
from basefit.evaluation.setup import Setup
from basefit.findings import Finding
from basefit.models.checks import check_model
from basefit.models.fit import check_transformers
from basefit.models.fitted import Fitted
from basefit.models.fitting import check_method, fitting_of
from basefit.models.interrupt import raise_if_stopped
from basefit.models.spec import for_kind, for_task, members_of


@dataclass(frozen=True)
class FoldResult:
    """One fold's adjusted predictions and models. Each tuple has an entry a head."""

    train: tuple[Predictions, ...]  # empty unless asked for
    val: tuple[Predictions, ...]
    models: tuple[Fitted, ...] = ()  # empty unless kept
    seconds: float = 0.0


@dataclass(frozen=True)
class CrossValidation:
    """The results of all folds, and what they taught for new rows."""

    folds: tuple[FoldResult, ...]
    thresholds: tuple[float | None, ...] = ()  # for new rows, a head each
    details: dict[str, Any] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    findings: tuple[Finding, ...] = ()
    model: Model | None = None  # without the members that sat out
    adjustments: tuple[Adjustments, ...] = ()  # for new rows, a head each

    def val_scores(self, metric: Metric) -> np.ndarray:
        return np.array([metric.over(fold.val) for fold in self.folds], float)

    def train_scores(self, metric: Metric) -> np.ndarray:
        return np.array([metric.over(fold.train) if fold.train else np.nan for fold in self.folds], float)


def cross_validate(
    setup: Setup,
    model: Model | None = None,
    *,
    train: bool = True,
    keep_models: bool = False,
    stage: str = "folds",
) -> CrossValidation:
    """Fits every head on every fold, and adjusts its predictions without the targets of its val rows.

    `train` also predicts the train rows. The numbers do not depend on `setup.workers`.
    """
    asked = model or setup.config.model
    raise_if_stopped()
    check_setup(setup, asked)
    model, adjusters = for_task(asked, setup.task), adjusters_for(setup, asked)
    fitter = FoldFitter(setup, model, _inner_splits(setup, adjusters), stage, train, keep_models)
    whole, prunable = _whole_and_prunable(fitter)

    fits = fitter.fit_all(dict.fromkeys(whole, model))
    learned = _learn_by_fold(setup, adjusters, fits)
    oof = [out_of_fold(head, fits) for head in range(len(setup.task.heads))]

    smaller, pruning = {}, (BlendAdjuster(setup, model, model.least_weight), *adjusters[1:])
    for at in prunable:
        held_out = oof[at.head].without(setup.folds[at.fold].val)
        smaller[at], learned[at] = pruned(model, learn_adjustments(pruning, held_out))
    fits |= fitter.fit_all(smaller, done=len(fits)) if smaller else {}

    folds = _fold_results(setup, fits, learned)
    scored = map(concatenated, zip(*(fold.val for fold in folds), strict=True))
    final = tuple(learn_adjustments(adjusters, *pair) for pair in zip(oof, scored, strict=True))
    cv = CrossValidation(folds, tuple(map(threshold_of, final)), model=model, adjustments=final)
    return _described(cv, setup, adjusters, fits, learned)


def readjusted(setup: Setup, model: Model, cv: CrossValidation, stage: str) -> CrossValidation:
    """The val predictions of `model`, which differs from the model of `cv` only in asking for adjustments.

    The fits of `cv` are reused, unless it is of several members, whose predictions are not kept apart.
    """
    fitted = cv.model or model
    if len(members_of(fitted)) > 1:
        return cross_validate(setup, model, train=False, stage=stage)
    adjusters = adjusters_for(setup, model)
    known = {FoldHead(i, h): val for i, fold in enumerate(cv.folds) for h, val in enumerate(fold.val)}
    fits = FoldFitter(setup, fitted, _inner_splits(setup, adjusters), stage).reuse_all(known)
    return CrossValidation(_fold_results(setup, fits, _learn_by_fold(setup, adjusters, fits)))


def check_setup(setup: Setup, model: Model | None = None) -> None:
    """Refuses a model or an adjustment that cannot work on this task. Fits nothing to the table."""
    model = model or setup.config.model
    kind = setup.task.schema.kind
    for member in members_of(for_kind(model, kind.needs_history)).values():
        check_method(member, kind)
    for head in {head.outcome.kind: head for head in setup.task.heads}.values():
        check_model(model, head.outcome, weighted=head.samples.weight is not None)
    for adjuster in adjusters_for(setup, model):
        adjuster.check()
    check_transformers(model)


def adjusters_for(setup: Setup, model: Model) -> tuple[Adjuster, ...]:
    """The blend's adjuster, which leaves one prediction a row, and then those of the features."""
    return BlendAdjuster(setup, model), *(adjuster(setup, model) for adjuster in ADJUSTERS.entries)


def _inner_splits(setup: Setup, adjusters: Sequence[Adjuster]) -> list[bool]:
    learns = any(adjuster.learns for adjuster in adjusters)
    return needs_inner_split(setup) if learns else [False] * len(setup.folds)


def _whole_and_prunable(fitter: FoldFitter) -> tuple[list[FoldHead], list[FoldHead]]:
    """The first repeat finds a blend's weights, so the later ones need fit only members that earn some."""
    model, folds, heads = fitter.model, fitter.setup.folds, range(len(fitter.setup.task.heads))
    prunes = BlendAdjuster(fitter.setup, model).learns and model.least_weight > 0 and not any(fitter.inner)
    first = sum(fold.repeat == folds[0].repeat for fold in folds) if prunes else len(folds)
    whole = [FoldHead(fold, head) for head in heads for fold in range(first)]
    return whole, [FoldHead(fold, head) for fold in range(first, len(folds)) for head in heads]


def _learn_by_fold(
    setup: Setup, adjusters: Sequence[Adjuster], fits: Mapping[FoldHead, FoldFit]
) -> dict[FoldHead, Adjustments]:
    learns = any(adjuster.learns for adjuster in adjusters)
    return {
        at: learn_adjustments(adjusters, held_out_for(at, fits, setup) if learns else fit.val.no_rows())
        for at, fit in fits.items()
    }


def _fold_results(
    setup: Setup, fits: Mapping[FoldHead, FoldFit], learned: Mapping[FoldHead, Adjustments]
) -> tuple[FoldResult, ...]:
    results = []
    for fold in range(len(setup.folds)):
        places = (FoldHead(fold, head) for head in range(len(setup.task.heads)))
        heads = [(fits[at], learned[at]) for at in places]
        results.append(
            FoldResult(
                tuple(adjusted(fit.train, steps) for fit, steps in heads if fit.train),
                tuple(adjusted(fit.val, steps) for fit, steps in heads),
                tuple(adjusted_model(fit.model, fit.val.outcome, steps) for fit, steps in heads if fit.model),
                sum(fit.seconds for fit, _ in heads),
            )
        )
    return tuple(results)


def _described(
    cv: CrossValidation,
    setup: Setup,
    adjusters: Sequence[Adjuster],
    fits: Mapping[FoldHead, FoldFit],
    learned: Mapping[FoldHead, Adjustments],
) -> CrossValidation:
    """`cv` with its details, notes and findings: what the fits and the adjusters have to tell."""
    assert cv.model is not None
    facts = model_notes.gather(fact for fit in fits.values() for fact in fit.facts)
    fitting = fitting_of(setup.task.schema.kind)
    details = model_notes.details_of(facts) | fitting.details(facts)
    notes = model_notes.notes_of(cv.model, setup.task, fitting, facts)
    folds, heads = range(len(setup.folds)), range(len(setup.task.heads))
    for index, adjuster in enumerate(adjusters):
        details |= adjuster.details([steps[index] for steps in cv.adjustments])
        notes += adjuster.notes([[learned[FoldHead(fold, head)][index] for head in heads] for fold in folds])
    findings = (
        *model_notes.findings_of(cv.model, setup.task, facts),
        *model_notes.unscored_outputs(setup.metric, [fold.val for fold in cv.folds]),
        *missed_quantile(setup.metric, cv.model, setup.task.heads[0].outcome),
    )
    return replace(cv, details=details, notes=notes, findings=findings)
