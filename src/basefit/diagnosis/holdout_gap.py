"""Whether the test score agrees with the val score, and if not, why."""

import math
from dataclasses import dataclass
from typing import Literal

from scipy import special

from basefit.runs.result import Bounds, RunResult, Score

Z = 1.96
# Val is pessimistic by design (its models see fewer rows), so "far above" asks for more than "differs".
FAR = 1.5
Evidence = Literal[
    "features", "candidates", "stopping", "time", "elimination", "near", "far", "far or easier"
]
CAUSES: dict[Evidence, str] = {
    "features": "shift",
    "candidates": "selection",
    "stopping": "selection",
    "time": "shift",
    "elimination": "shift",
    "near": "more_rows",
    "far": "contamination",
    "far or easier": "contamination",
}


@dataclass(frozen=True)
class HoldoutGap:
    val: float
    test: float
    gap: float  # positive when test is worse
    noise: float  # the gap that chance gives once in twenty
    candidates: int  # the runs and trials that this one was chosen among
    evidence: Evidence | None  # for the likeliest cause; None within the noise

    @property
    def cause(self) -> str | None:
        return self.evidence and CAUSES[self.evidence]


def holdout_gap(result: RunResult, rivals: int, shifted: bool) -> HoldoutGap | None:
    """`rivals` counts the other runs on these rows. `shifted`: the test features differ from the rest."""
    val, test = result.scores.val, result.scores.test
    noise = math.hypot(_reach(val, result.interval, test), _reach(test, result.test_interval, val))
    if val is None or test is None or math.isnan(noise):
        return None
    gap, tried = (
        result.sign * (val - test) + 0.0,
        rivals + 1 + (len(result.tuning.history) if result.tuning else 0),
    )
    evidence = _evidence(result, gap, noise, tried, shifted) if abs(gap) > noise else None
    return HoldoutGap(val, test, gap, noise, tried, evidence)


def _reach(score: Score, interval: Bounds | None, other: Score) -> float:
    """How far a score's interval extends towards the other score."""
    if score is None or other is None or not interval or math.isnan(other):
        return math.nan
    end = interval[1] if other > score else interval[0]
    return math.nan if end is None else abs(end - score)


def _evidence(result: RunResult, gap: float, noise: float, tried: int, shifted: bool) -> Evidence:
    if gap < 0:
        return (
            "near"
            if -gap <= FAR * noise
            else "far or easier"
            if shifted or result.split.time_ordered
            else "far"
        )
    if shifted:
        return "features"
    # The best of n equal runs is lucky by about this many standard errors.
    if gap <= noise + float(special.ndtri((tried - 0.375) / (tried + 0.25))) * noise / Z:
        return "candidates"
    if result.config.model.early_stopping == "val":
        return "stopping"
    return "time" if result.split.time_ordered else "elimination"
