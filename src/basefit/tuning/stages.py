"""Where tuning enters a run. Optuna is imported only by a run that tunes."""

from dataclasses import replace

from basefit.config.schema import Tuning
from basefit.findings import Finding
from basefit.models.generated.settings import without_idle_generation
from basefit.runs.fit import ValidatedModel
from basefit.runs.folder import RunFolder
from basefit.runs.prepare import Prepared
from basefit.runs.record import user_code
from basefit.runs.session import Session, digest
from basefit.runs.stage import Contribution, FittedRun, Stage
from basefit.tuning.result import TUNING


def check_search(prepared: Prepared, session: Session) -> None:
    """Refuse tuning settings that cannot work, before anything is fitted."""
    if prepared.setup.config.tuning.method != "none":
        from basefit.tuning.study import check_tuning

        check_tuning(prepared.setup)


def search(prepared: Prepared, folder: RunFolder) -> ValidatedModel | None:
    """Tune the model and cross-validate the best parameters; None for a run that does not tune."""
    setup, config = prepared.setup, prepared.setup.config
    if config.tuning.method == "none":
        return None
    from basefit.tuning.study import tune

    # A study of its own unless one is named, so that the same command gives the same numbers.
    tuning = replace(config.tuning, storage=config.tuning.storage or str(folder.file("study.log")))
    code = user_code(setup)
    model = without_idle_generation(config.model, len(setup.task.rows))
    key = digest(prepared.key, model, *filter(None, (code.metric, code.estimator, code.transformer)))
    tuned = tune(replace(setup, config=replace(config, tuning=tuning)), key)
    contribution = Contribution({TUNING: tuned.facts}, tuned.findings)
    return ValidatedModel(
        replace(setup, config=replace(config, model=tuned.model)), tuned.cv, tuned.val_corrected, contribution
    )


def unused_settings(run: FittedRun) -> Contribution | None:
    """A finding if keys under `tuning` are set while tuning is off."""
    tuning = run.prepared.setup.config.tuning
    if tuning == Tuning() or tuning.method != "none":
        return None
    message = "The keys under tuning are ignored: nothing is tuned without tuning=optuna."
    return Contribution(findings=[Finding("ignored_setting", "info", (), message)])


PRECHECKS = (check_search,)
SEARCHES = (search,)
STAGES = (Stage("tuning", FittedRun, unused_settings),)
