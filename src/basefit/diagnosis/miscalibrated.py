"""The finding that a run's probabilities are miscalibrated."""

import shlex
import warnings

from basefit.decisions import MISCALIBRATED, Miscalibration, far_off, miscalibration, what_it_gives
from basefit.diagnosis.calibration import CALIBRATE, Recalibration, recalibration
from basefit.diagnosis.result import Suggestion
from basefit.diagnosis.switching import without_search
from basefit.findings import Finding, Level
from basefit.models.featureless import is_dummy
from basefit.runs.stage import FittedRun
from basefit.tuning import TUNING


def check_calibration(run: FittedRun) -> tuple[list[Finding], Suggestion | None]:
    """A finding if the probabilities are far off, and the suggestion to calibrate if that helps."""
    model = run.setup.config.model
    if is_dummy(model) or not (miscalibrated := miscalibration([fold.val for fold in run.cv.folds])):
        return [], None
    message = f"The probabilities are far off: {far_off(miscalibrated)}."
    tried = None if model.calibrate else _try_calibration(miscalibrated, run)
    if not (tried and tried.helps):
        outcome = "does not mend that" if tried or model.calibrate else "could not be tried here"
        drifts = " The rates may change over time." * run.setup.time_ordered
        message += f" {CALIBRATE} {outcome}.{drifts}"
        return [Finding(MISCALIBRATED, "info", (), message)], None
    message += f" {what_it_gives(shlex.join(tried.overrides), tried.changes)}"
    level: Level = "info" if tried.costly else "warning"
    finding = Finding(MISCALIBRATED, level, (), message, tried.overrides, tried.val)
    # Without signal, calibrating is a step towards the dummy: it removes error, and is still no advice.
    dummy = run.result.scores.dummy
    beats_dummy = dummy is not None and run.setup.metric.sign * (tried.val - dummy) > 0
    return [finding], tried.suggestion if beats_dummy else None


def _try_calibration(miscalibrated: Miscalibration, run: FittedRun) -> Recalibration | None:
    # A search would run again, and so give another score.
    tuning = run.result[TUNING]
    untuned = (*tuning.overrides, *without_search(run.prepared.setup.config, run.dry_run)) if tuning else ()
    try:
        return recalibration(run.setup, run.cv, miscalibrated, untuned, run.dry_run)
    except Exception as error:  # an estimator may refuse an inner split, and the run is sound without it
        warnings.warn(f"{CALIBRATE} was tried, and failed: {type(error).__name__}: {error}", stacklevel=1)
        return None
