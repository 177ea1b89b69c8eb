"""Whether a run's probabilities mean what they say."""

import shlex
import warnings

from basefit.decisions.miscalibration import Miscalibration
from basefit.decisions.reliability import MISCALIBRATED, miscalibration
from basefit.decisions.views.calibration import far_off, what_it_gives
from basefit.diagnosis.calibration import CALIBRATE, Recalibration, recalibration
from basefit.diagnosis.switching import without_search
from basefit.findings import Finding, Level
from basefit.models.featureless import is_dummy
from basefit.runs.dry_run import DryRun
from basefit.runs.fit import Fit
from basefit.runs.prepare import Prepared
from basefit.runs.result import RunResult, Suggestion


def add_calibration(result: RunResult, prepared: Prepared, fit: Fit, dry_run: DryRun) -> Suggestion | None:
    """Adds a finding if the probabilities are far off, and returns the suggestion if calibrating helps."""
    model = fit.setup.config.model
    if is_dummy(model) or not (found := miscalibration([fold.val for fold in fit.cv.folds])):
        return None
    message = f"The probabilities are far off: {far_off(found)}."
    tried = None if model.calibrate else _measured(found, prepared, fit, dry_run)
    if not (tried and tried.helps):
        outcome = "does not mend that" if tried or model.calibrate else "could not be tried here"
        drifts = " The rates may change over time." * fit.setup.time_ordered
        message += f" {CALIBRATE} {outcome}.{drifts}"
        result.findings += (Finding(MISCALIBRATED, "info", (), message),)
        return None
    message += f" {what_it_gives(shlex.join(tried.overrides), tried.changes)}"
    level: Level = "info" if tried.costly else "warning"
    result.findings += (Finding(MISCALIBRATED, level, (), message, tried.overrides, tried.val),)
    # Without signal, calibrating is a step towards the dummy: it removes error, and is still no advice.
    dummy = result.scores.dummy
    beats_dummy = dummy is not None and fit.setup.metric.sign * (tried.val - dummy) > 0
    return tried.suggestion if beats_dummy else None


def _measured(found: Miscalibration, prepared: Prepared, fit: Fit, dry_run: DryRun) -> Recalibration | None:
    # A search would run again, and so give another score.
    untuned = (
        (*fit.tuned.facts.overrides, *without_search(prepared.setup.config, dry_run)) if fit.tuned else ()
    )
    try:
        return recalibration(fit.setup, fit.cv, found, untuned, dry_run)
    except Exception as error:  # an estimator may refuse an inner split, and the run is sound without it
        warnings.warn(f"{CALIBRATE} was tried, and failed: {type(error).__name__}: {error}", stacklevel=1)
        return None
