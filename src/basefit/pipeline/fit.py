"""Fitting a run's model, tuned or not, and the references on the same folds."""

from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING

from basefit.diagnosis.references import fit_references, reference_names, same_model
from basefit.evaluation.crossval import CrossValidation, cross_validate
from basefit.evaluation.setup import Setup
from basefit.pipeline.prepare import Prepared
from basefit.pipeline.record import user_code
from basefit.pipeline.scores import require_a_score
from basefit.pipeline.session import Session, digest
from basefit.runs.folder import RunFolder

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


def fit_reference_models(fit: Fit, prepared: Prepared, session: Session) -> References:
    """A sweep's jobs share them, and a run's own model serves as its own reference."""
    setup, cv = fit.setup, fit.cv
    names = ("dummy",) if setup.config.evaluation.level == "quick" else reference_names(setup)
    own = {name: cv for name in names if same_model(setup, name)}

    def fitted(name: str) -> References:
        if name in own:
            return {name: replace(cv, folds=tuple(replace(fold, models=()) for fold in cv.folds))}
        return fit_references(setup, (name,))

    references: References = {}
    for name in names:
        references |= session.remember(name, prepared.key, partial(fitted, name))
    return references | own
