"""The models that new rows get: the mean of the fold models, or one refit, under the final adjustments."""

from collections.abc import Mapping
from functools import partial
from typing import Any

from basefit.config.schema import Model
from basefit.evaluation.adjustments import adjusted_model
from basefit.evaluation.crossval import CrossValidation, adjusters_for, cross_validate
from basefit.evaluation.fold_fit import fit_request, unweighted
from basefit.evaluation.parallel import run_all
from basefit.evaluation.setup import Setup
from basefit.models.fit import fit_members, import_models
from basefit.models.fitted import Average, Fitted
from basefit.models.spec import for_task
from basefit.splitting.max_train import kept_rows


def refits(setup: Setup) -> bool:
    """Whether new rows get one model of all dev rows, and not the mean of the fold models.

    Early time-ordered folds know too little. A constraint on the threshold holds for single models and not
    for their mean, so the config asks for a refit under one.
    """
    return setup.config.evaluation.predictor == "refit" or setup.time_ordered


def final_models(setup: Setup, cv: CrossValidation) -> tuple[Fitted, ...]:
    """The model of each head for new rows.

    A refit reads only `model` and `adjustments` of `cv`, so `setup` may hold more rows than `cv` saw.
    """
    model, adjustments = cv.model or setup.config.model, cv.adjustments
    by_head: list[tuple[Fitted, ...]]
    if refits(setup):
        by_head = [(fitted,) for fitted in _refitted(setup, model)]
    else:
        if not cv.folds[0].models:
            cv = cross_validate(setup, model, train=False, keep_models=True, stage="refit")
        by_head = list(zip(*(fold.models for fold in cv.folds), strict=True))
    # The adjustments were learned from the predictions of single models, so they come before the mean.
    return tuple(
        Average.of([adjusted_model(fitted, head.outcome, steps) for fitted in models])
        for models, head, steps in zip(by_head, setup.task.heads, adjustments, strict=True)
    )


def restored(setup: Setup, details: Mapping[str, Any]) -> CrossValidation:
    """What a refit needs of a stored run, from its `model_details`. If they fall short, the folds are run."""
    by_adjuster = []
    for adjuster in adjusters_for(setup, setup.config.model):
        if (by_head := adjuster.restore(details)) is None:
            return cross_validate(setup, train=False)
        by_adjuster.append(by_head)
    model = for_task(setup.config.model, setup.task)
    return CrossValidation((), model=model, adjustments=tuple(zip(*by_adjuster, strict=True)))


def _refitted(setup: Setup, model: Model) -> list[Fitted]:
    heads, rows = setup.task.heads, setup.task.rows
    import_models(model, {head.outcome.kind: head.outcome for head in heads}.values())
    threads, kept = setup.workers // len(heads), kept_rows(rows, setup.task, setup.config)
    trains = [head.samples if len(kept) == len(rows) else head.samples.at(kept) for head in heads]
    fits = [
        partial(fit_members, fit_request(setup, model, head, train, threads))
        for head, train in zip(heads, trains, strict=True)
    ]
    by_head = run_all(fits, setup.workers, lambda done: setup.progress("refit", done, len(fits)))
    return [unweighted(members) if len(members) > 1 else members[0] for members in by_head]
