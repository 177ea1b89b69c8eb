"""Whether a run's probabilities mean what they say."""

import shlex
import warnings

from basefit.diagnosis.calibration import CALIBRATE, Recalibration, recalibration
from basefit.diagnosis.switching import without_search
from basefit.evaluation.miscalibration import Miscalibration
from basefit.evaluation.reliability import MISCALIBRATED, miscalibration
from basefit.findings import Finding, Level
from basefit.models.featureless import is_dummy
from basefit.pipeline.advice import DryRun
from basefit.pipeline.fit import Fit
from basefit.pipeline.prepare import Prepared
from basefit.runs.result import RunResult, Suggestion, Tried
from basefit.views.calibration import far_off, what_it_gives


def add_calibration(result: RunResult, prepared: Prepared, fit: Fit, dry_run: DryRun) -> None:
    """Nothing is fitted unless the probabilities are far off. It is a warning if the fix has no price."""
    model = fit.setup.config.model
    if is_dummy(model) or not (found := miscalibration([fold.val for fold in fit.cv.folds])):
        return
    message = f"The probabilities are far off: {far_off(found)}."
    tried = None if model.calibrate else _measured(found, prepared, fit, dry_run)
    if not (tried and tried.helps):
        outcome = "does not mend that" if tried or model.calibrate else "failed here: see run.log"
        drifts = " The rates may change over time." * fit.setup.time_ordered
        message += f" {CALIBRATE} {outcome}.{drifts}"
        result.findings += (Finding(MISCALIBRATED, "info", (), message),)
        return
    message += f" {what_it_gives(shlex.join(tried.overrides), tried.changes)}"
    level: Level = "info" if tried.costly else "warning"
    result.findings += (Finding(MISCALIBRATED, level, (), message, tried.overrides, tried.val),)
    # Without signal, calibrating is a step towards the dummy: it removes error, and is still no advice.
    dummy = result.scores.dummy
    beats_dummy = dummy is not None and fit.setup.metric.sign * (tried.val - dummy) > 0
    if tried.suggestion and beats_dummy and dry_run.accepts(tried.overrides):
        _suggest(result, tried.suggestion)


def _measured(found: Miscalibration, prepared: Prepared, fit: Fit, dry_run: DryRun) -> Recalibration | None:
    job, untuned = dry_run.job, []
    if fit.tuned:  # a search would run again, and so give another score
        overrides = None if job.flags else job.overrides
        untuned = [*fit.tuned.facts.overrides, *without_search(prepared.setup.config, overrides)]
    try:
        return recalibration(fit.setup, fit.cv, found, untuned)
    except Exception as error:  # an estimator may refuse an inner split, and the run is sound without it
        warnings.warn(f"{CALIBRATE} was tried, and failed: {type(error).__name__}: {error}", stacklevel=1)
        return None


def _suggest(result: RunResult, found: Suggestion) -> None:
    result.suggestions = tuple(sorted((*(result.suggestions or ()), found), key=lambda own: -own.gain))
    # More rows or new features are the advice only where no change helps.
    kept = result.advice if result.suggestions[1:] or result.verdict != "good" else ()
    result.advice = (*kept, found.kind)
    if diagnosis := result.diagnosis:
        diagnosis.try_next = result.suggestions[0].overrides
        diagnosis.tried += (Tried(found.kind, found.overrides, found.val),)
