"""Train and val against the one number that a sweep varied, from stored results alone."""

import math
from collections.abc import Sequence

import numpy as np

from basefit.comparison.result import SweptValue, ValidationCurve
from basefit.comparison.settings import Settings, flatten, varying
from basefit.evaluation.intervals import corrected_error, mean_defined, t_interval
from basefit.runs.result import RunResult

SECTIONS = ("seed", "dataset", "target", "splitter", "model", "tuning")


def validation_curve(results: Sequence[RunResult], leader: str) -> ValidationCurve | None:
    """The curve of three or more runs that differ in one numeric model parameter alone; else None.

    `leader` is the run that the ranking puts first, so that the two never name different values.
    """
    # Of runs that repeat a value, the leader stands, or else the last.
    scored = [
        (
            result,
            SweptValue(None, result.run, result.interval, result.scores.train, result.scores.val, "fits"),
        )
        for result in sorted(results, key=lambda result: result.run == leader)
        if result.scores.train is not None and result.scores.val is not None
    ]
    settings = [flatten({name: result.plain_config.get(name) for name in SECTIONS}) for result, _ in scored]
    if (parameter := _varied(settings)) is None:
        return None
    by_value = {of_run[parameter]: pair for of_run, pair in zip(settings, scored, strict=True)}
    best, top = scored[-1]
    if len(by_value) < 3 or best.run != leader:
        return None
    for value, (result, point) in by_value.items():
        point.value, behind = value, best.sign * (top.val - point.val)
        if best.verdict == "no_signal":
            point.zone = "no signal"
        elif behind > 0 and _trails(result, best, top.val, behind):
            point.zone = "overfits" if best.sign * (point.train - top.train) >= 0 else "underfits"
    # No limit (`max_depth=null`) comes after every number.
    points = [by_value[value][1] for value in sorted(by_value, key=lambda v: math.inf if v is None else v)]
    if fitting := [position for position, point in enumerate(points) if point.zone == "fits"]:
        # A dip between two values that fit is noise.
        for point in points[fitting[0] : fitting[-1]]:
            point.zone = "fits"
    return ValidationCurve(parameter, best.metric, best.greater_is_better, top.value, points)


def _varied(settings: Sequence[Settings]) -> str | None:
    names = varying(settings)
    if len(names) != 1:
        return None
    (name,) = names
    numeric = all(type(one.get(name, "unset")) in (int, float, type(None)) for one in settings)
    is_seed = name.endswith(("seed", "random_state"))
    return name if numeric and name.startswith("model.") and not is_seed else None


def _trails(run: RunResult, best: RunResult, best_val: float, behind: float) -> bool:
    """Whether the run trails by over one paired standard error, and by a share of the skill that matters."""
    if behind < abs(best_val - (best.scores.dummy or 0)) * best.config.evaluation.margin / 5:
        return False
    run_folds, best_folds = (np.array([fold.val for fold in result.folds], float) for result in (run, best))
    if len(run_folds) == len(best_folds) and np.isfinite(best_folds - run_folds).sum() > 1:
        # The interval of one standard error, widened where the folds are few.
        leads = corrected_error(best.sign * (best_folds - run_folds), best.split.val_over_train)
        return t_interval(*leads, confidence=0.68)[0] > 0
    ends = np.array(best.interval or (None, None), float)
    return bool(behind > mean_defined(abs(ends - best_val)) / 2)
