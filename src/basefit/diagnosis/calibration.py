"""What calibrating would do for a run whose probabilities are far off."""

from collections.abc import Sequence
from dataclasses import dataclass

from basefit.decisions import Miscalibration, miscalibration
from basefit.diagnosis.attempts import with_threshold
from basefit.diagnosis.command import Command
from basefit.diagnosis.racing import MIN_GAIN
from basefit.diagnosis.result import Suggestion
from basefit.evaluation.crossval import CrossValidation, cross_validate, readjusted
from basefit.evaluation.intervals import mean_defined, paired_difference
from basefit.evaluation.metrics import find_metric
from basefit.evaluation.setup import Setup

CALIBRATE = "model.calibrate=true"
# The share of the run's own error beyond which a loss is a price that the user may not want to pay.
MAX_ACCEPTABLE_LOSS = 0.05


@dataclass(frozen=True)
class Recalibration:
    """The val scores of a run with `model.calibrate=true`, against those without."""

    overrides: tuple[str, ...]
    val: float  # in the run's metric
    changes: dict[str, tuple[float, float]]  # val before and after: log loss, and its metric if it moves
    helps: bool  # log loss falls, and most of what was misplaced is fixed
    costly: bool  # the run's metric gets worse
    suggestion: Suggestion | None  # where the run's metric gets better beyond noise


def recalibration(
    setup: Setup, cv: CrossValidation, miscalibrated: Miscalibration, untuned: Sequence[str], command: Command
) -> Recalibration | None:
    """Score the run with calibration added; None if that command would be refused.

    `untuned` are the overrides that give a search's model without the search.
    """
    metric, overrides = setup.metric, (*untuned, CALIBRATE)
    # Class weights are often there to move the threshold, which then has to be picked.
    if setup.config.evaluation.threshold is None:
        overrides += tuple(word for _, change in with_threshold(setup) for word in change)
    if (changed := command.setup(overrides)) is None:
        return None
    # A nested search scored each fold under parameters of its own.
    nested = setup.config.tuning.method != "none" and setup.config.tuning.nested
    before = cross_validate(setup, train=False, stage="calibration") if nested else cv
    after = readjusted(changed, changed.config.model, before, "calibration")

    log_loss = find_metric("log_loss", setup.task.heads[0].outcome)
    changes = {
        measure.name: (mean_defined(cv.val_scores(measure)), mean_defined(after.val_scores(measure)))
        for measure in (log_loss, metric)
    }
    (loss, new_loss), (score, val) = changes[log_loss.name], changes[metric.name]
    error = abs(score - (metric.perfect or 0))
    gain = metric.sign * (val - score) / error if error > 0 else metric.sign * (val - score)
    suggestion = None
    if gain >= MIN_GAIN and error > 0 and metric.perfect is not None:
        vals = [fold.val for fold in after.folds], [fold.val for fold in cv.folds]
        confidence = setup.config.evaluation.lead_confidence
        low, high = paired_difference(metric, *vals, setup.val_over_train).interval(2 * confidence - 1)
        if low > 0:
            ends = low / error, min(high / error, 1)
            suggestion = Suggestion("calibrate", overrides, val, gain, ends, round(2 * confidence - 1, 4))
    if abs(gain) < MIN_GAIN and metric.name != log_loss.name:
        del changes[metric.name]
    remaining = miscalibration([fold.val for fold in after.folds])
    helps = new_loss < loss and (remaining is None or remaining.misplaced < miscalibrated.misplaced / 2)
    return Recalibration(overrides, val, changes, helps, gain < -MAX_ACCEPTABLE_LOSS, suggestion)
