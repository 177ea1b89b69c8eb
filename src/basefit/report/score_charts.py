"""Charts of scores: the sets, the learning curve, a study's history, and a sweep's validation curve."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from basefit.comparison.result import RankedRun, RankedTable, SweptValue, ValidationCurve
from basefit.comparison.views.validation_curve import label
from basefit.diagnosis.result import LEARNING_CURVE, CurvePoint
from basefit.runs.result import RunResult
from basefit.tuning.result import TUNING
from basefit.views.chart import BLUE, GREY, GUIDE, INK, LINES, Chart, chart
from basefit.views.wording import direction, shortened

MAX_TICKS, MAX_TRIALS = 10, 2000


def sets_chart(result: RunResult) -> Chart:
    scores = result.scores
    parts = [part for part in ("test", "val", "train") if getattr(scores, part) is not None]
    intervals = {"val": result.interval, "test": result.test_interval}

    def draw(axes: Any) -> None:
        for height, part in enumerate(parts):
            folds = _numbers([getattr(fold, part, None) for fold in result.folds[:100]])
            axes.plot(folds, np.full(len(folds), height - 0.2), "|", color=GREY, markersize=7)
            axes.plot(_numbers(intervals.get(part) or [None] * 2), [height] * 2, color=BLUE, linewidth=2.5)
            axes.plot(getattr(scores, part), height, "o", color=INK, markersize=7)
        if scores.dummy is not None:
            axes.axvline(scores.dummy, label="dummy", **GUIDE)
        axes.set(yticks=range(len(parts)), yticklabels=parts, ylim=(-0.6, len(parts) - 0.5))

    caption = "A dot is the score, a bar its 95% interval, and each tick a fold."
    return chart(
        "Train, val and test", caption, draw, f"{result.metric} ({direction(result.greater_is_better)})", ""
    )


def learning_chart(result: RunResult) -> Chart | None:
    curve = result[LEARNING_CURVE]
    if not curve or len(curve.points) < 2:
        return None

    def draw(axes: Any) -> None:
        _train_and_val(axes, [point.rows for point in curve.points], curve.points)
        if doubled := curve.doubled:
            axes.plot(doubled.rows, doubled.val, "o", color=BLUE, fillstyle="none", label="estimate")

    return chart("Learning curve", "The same folds, fitted on fewer rows.", draw, "train rows", result.metric)


def history_chart(result: RunResult) -> Chart | None:
    if not (tuning := result[TUNING]):
        return None
    history = tuning.history[:MAX_TRIALS]
    trials, values = [trial.trial for trial in history], _numbers([trial.value for trial in history])
    best = (np.fmax if result.greater_is_better else np.fmin).accumulate(values)

    def draw(axes: Any) -> None:
        axes.plot(trials, values, "o", color=GREY, label="finished trial")
        axes.step(trials, best, where="post", label="best so far", **LINES[0])
        axes.locator_params("x", integer=True)

    caption = "Trial 0 is the defaults. Pruned and failed trials have no dot."
    return chart("Tuning history", caption, draw, "trial", result.metric)


def ranking_chart(table: RankedTable, runs: Sequence[RankedRun]) -> Chart:
    def draw(axes: Any) -> None:
        for height, run in enumerate(runs):
            axes.plot(_numbers(run.interval), [height] * 2, color=BLUE, linewidth=2.5)
            axes.plot(_numbers([run.val]), [height], "o", color=INK, markersize=6)
        axes.set_yticks(range(len(runs)), [shortened(run.label, 40) for run in runs], parse_math=False)
        axes.set_ylim(len(runs) - 0.5, -0.5)

    metric = f"{table.metric} ({direction(table.greater_is_better)})"
    return chart(
        "Ranking", "A dot is the val score, and a bar its 95% interval.", draw, metric, "", wide=True
    )


def validation_chart(curve: ValidationCurve) -> Chart:
    points = curve.points
    step = -(-len(points) // MAX_TICKS)
    ticks = range([point.value for point in points].index(curve.best) % step, len(points), step)

    def draw(axes: Any) -> None:
        # Evenly spaced, since a sweep may step by factors or hold null.
        _train_and_val(axes, range(len(points)), points)
        low, high = np.array([_numbers(point.interval or [None] * 2) for point in points]).T
        axes.fill_between(range(len(points)), low, high, color=BLUE, alpha=0.12, linewidth=0)
        if fitting := [position for position, point in enumerate(points) if point.zone == "fits"]:
            axes.axvline(fitting[0] - 0.4, label="the range that fits", **GUIDE)
            axes.axvline(fitting[-1] + 0.4, **GUIDE)
        axes.set(xticks=ticks, xticklabels=[label(points[position].value) for position in ticks])

    caption = "The band is the 95% interval of val."
    metric = f"{curve.metric} ({direction(curve.greater_is_better)})"
    return chart("Validation curve", caption, draw, curve.parameter, metric, wide=True)


def _train_and_val(axes: Any, x: Any, points: Sequence[CurvePoint | SweptValue]) -> None:
    for part, line, marker in (("train", LINES[1], "s"), ("val", LINES[0], "o")):
        axes.plot(x, _numbers([getattr(point, part) for point in points]), marker=marker, label=part, **line)


def _numbers(values: Any) -> np.ndarray:
    return np.array(values, float)
