"""Fitting a run's model, tuned or not, and the references on the same folds."""

import warnings
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING

from basefit.diagnosis.references import fit_references, reference_model, reference_names, runs_model
from basefit.errors import BasefitError
from basefit.evaluation.crossval import CrossValidation, cross_validate
from basefit.evaluation.setup import Setup
from basefit.runs.dry_run import DryRun
from basefit.runs.folder import RunFolder
from basefit.runs.prepare import Prepared
from basefit.runs.record import user_code
from basefit.runs.scores import require_a_score
from basefit.runs.session import digest

if TYPE_CHECKING:
    from basefit.tuning.study import Tuned

References = dict[str, CrossValidation]


@dataclass(frozen=True)
class Fit:
    setup: Setup  # with the tuned model, if there is one
    cv: CrossValidation
    tuned: "Tuned | None" = None


def fit_model(prepared: Prepared, folder: RunFolder) -> Fit:
    setup, config = prepared.setup, prepared.setup.config
    if config.tuning.method == "none":
        fit = Fit(setup, cross_validate(setup, keep_models=True))
    else:
        from basefit.tuning.study import tune

        # A study of its own unless one is named, so that the same command gives the same numbers.
        tuning = replace(config.tuning, storage=config.tuning.storage or str(folder.file("study.log")))
        code = user_code(setup)
        key = digest(
            prepared.key, config.model, *filter(None, (code.metric, code.estimator, code.transformer))
        )
        tuned = tune(replace(setup, config=replace(config, tuning=tuning)), key)
        fit = Fit(replace(setup, config=replace(config, model=tuned.model)), tuned.cv, tuned)
    require_a_score(setup.metric, fit.cv.val_scores(setup.metric))
    return fit


def fit_reference_models(fit: Fit, prepared: Prepared, dry_run: DryRun) -> References:
    """A sweep's jobs share them, and a run's own model serves as its own reference."""
    setup, cv = fit.setup, fit.cv

    def fitted(name: str, is_own: bool) -> References:
        if is_own:
            return {name: replace(cv, folds=tuple(replace(fold, models=()) for fold in cv.folds))}
        return fit_references(setup, (name,), dry_run.model_option)

    references: References = {}
    for name in ("dummy",) if setup.config.evaluation.level == "quick" else reference_names(setup):
        try:
            model = reference_model(name, dry_run.model_option)
        except BasefitError as error:
            warnings.warn(f"The {name} reference failed: {error}", stacklevel=1)
            continue
        is_own = runs_model(setup.config, model)
        shared = dry_run.session.remember(name, digest(prepared.key, model), partial(fitted, name, is_own))
        references |= {name: cv} if is_own else shared
    return references
