"""The models that new rows get, from what the folds found."""

from dataclasses import replace
from functools import partial

from basefit.decisions.calibration import calibrated
from basefit.evaluation.blending import Choice
from basefit.evaluation.crossval import CrossValidation, chosen_model, cross_validate, fit_request
from basefit.evaluation.parallel import run_all
from basefit.evaluation.setup import Setup
from basefit.models.fit import fit_members, import_models
from basefit.models.fitted import Average, Fitted
from basefit.splitting.max_train import kept_rows


def refits(setup: Setup) -> bool:
    """Whether new rows get one model of all dev rows. Early time-ordered folds know too little."""
    return setup.config.evaluation.predictor == "refit" or setup.time_ordered


def final_models(setup: Setup, cv: CrossValidation) -> tuple[Fitted, ...]:
    """The model of each head for new rows: the mean of the fold models, or one refit.

    A refit reads only `model`, `weights` and `calibrators` of `cv`, so `setup` may hold more rows.
    """
    model, heads = cv.model or setup.config.model, setup.task.heads
    calibrators = [
        own and own.for_classes(head.outcome.classes)
        for own, head in zip(cv.calibrators or [None] * len(heads), heads, strict=True)
    ]
    if refits(setup):
        import_models(model, {head.outcome.kind: head.outcome for head in heads}.values())
        threads = setup.workers // len(heads)
        rows = setup.task.rows
        kept = kept_rows(rows, setup.task, setup.config)
        trains = [head.samples if len(kept) == len(rows) else head.samples.at(kept) for head in heads]
        fits = [
            partial(fit_members, fit_request(setup, model, head, train, threads))
            for head, train in zip(heads, trains, strict=True)
        ]
        refitted = run_all(fits, setup.workers, lambda done: setup.progress("refit", done, len(fits)))
        return tuple(
            chosen_model(own, Choice(weights, calibrator=calibrator), len(own) > 1)
            for own, weights, calibrator in zip(refitted, cv.weights, calibrators, strict=True)
        )
    if not cv.folds[0].models:
        cv = cross_validate(setup, model, train=False, keep_models=True, stage="refit")
    by_head = zip(*(fold.models for fold in cv.folds), strict=True)
    # A calibrator was fitted to the predictions of single fold models, so each is calibrated before the mean.
    return tuple(
        Average.of([calibrated(_reweighed(calibrated(each, None), weights), calibrator) for each in models])
        for models, weights, calibrator in zip(by_head, cv.weights, calibrators, strict=True)
    )


def _reweighed(model: Fitted, weights: tuple[float, ...]) -> Fitted:
    """A fold that fitted only some of a blend's members keeps its own weights."""
    if isinstance(model, Average) and len(model.members) == len(weights) > 1:
        return replace(model, weights=weights)
    return model
