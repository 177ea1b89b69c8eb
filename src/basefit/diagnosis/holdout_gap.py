"""Whether the test score agrees with the val score, and if not, why."""

import math
from dataclasses import dataclass
from typing import Literal

from scipy import special

from basefit.evaluation.gap_noise import ALPHA_WORSE, MeasuredGap
from basefit.runs.result import RunResult
from basefit.tuning import TUNING

NOISE_Z = float(special.ndtri(1 - ALPHA_WORSE))  # a gap's noise, in standard errors
GapReason = Literal[
    "features", "candidates", "stopping", "time", "elimination", "near", "lucky", "far", "far or easier"
]
CAUSES: dict[GapReason, str] = {
    "features": "shift",
    "candidates": "selection",
    "stopping": "selection",
    "time": "shift",
    "elimination": "shift",
    "near": "more_rows",
    "lucky": "chance",
    "far": "contamination",
    "far or easier": "contamination",
}


@dataclass(frozen=True)
class HoldoutGap:
    """The gap between a run's val and test scores, with its likeliest cause."""

    val: float
    test: float
    gap: float  # between these two, and positive when test is worse
    measured: MeasuredGap  # the fold models' gap, which is the one that is judged
    candidates: int  # the runs and trials that this one was chosen among
    reason: GapReason | None  # None within the noise

    @property
    def cause(self) -> str | None:
        return self.reason and CAUSES[self.reason]


def holdout_gap(result: RunResult, measured: MeasuredGap, rivals: int, shifted: bool) -> HoldoutGap | None:
    """The val-test gap of a run whose test set is open; None if it cannot be measured.

    `rivals` counts the other runs on these rows. `shifted` says that the test features differ from the rest.
    """
    val, test = result.scores.val, result.scores.test
    if val is None or test is None or math.isnan(val + test + measured.gap + measured.noise):
        return None
    tried = rivals + 1 + (len(tuning.history) if (tuning := result[TUNING]) else 0)
    reason = _likeliest_reason(result, measured, tried, shifted) if measured.beyond_noise else None
    return HoldoutGap(val, test, result.sign * (val - test) + 0.0, measured, tried, reason)


def _likeliest_reason(result: RunResult, measured: MeasuredGap, tried: int, shifted: bool) -> GapReason:
    gap, noise, in_time = measured.gap, measured.noise, result.split.time_ordered
    if measured.far_better:
        return "far or easier" if shifted or in_time else "far"
    if gap < 0:
        return "near" if in_time or result.config.evaluation.predictor == "refit" else "lucky"
    if shifted:
        return "features"
    # The best of n equal runs is lucky by about this many standard errors.
    if (
        measured.in_score
        and gap <= noise + float(special.ndtri((tried - 0.375) / (tried + 0.25))) * noise / NOISE_Z
    ):
        return "candidates"
    if result.config.model.early_stopping == "val":
        return "stopping"
    return "time" if in_time else "elimination"
