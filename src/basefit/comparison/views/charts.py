"""The charts of a comparison: its ranking, and a sweep's validation curve."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes

from basefit.comparison.result import RankedRun, RankedTable, ValidationCurve
from basefit.comparison.views.validation_curve import label
from basefit.views.chart import BLUE, GUIDE, INK, Chart, chart, floats, plot_train_and_val
from basefit.views.wording import direction, shortened

MAX_TICKS = 10


def ranking_chart(table: RankedTable, runs: Sequence[RankedRun]) -> Chart:
    """The val score and interval of each of these runs, the best at the top."""

    def draw(axes: Axes) -> None:
        for height, run in enumerate(runs):
            axes.plot(floats(run.interval), [height] * 2, color=BLUE, linewidth=2.5)
            axes.plot(floats([run.val]), [height], "o", color=INK, markersize=6)
        axes.set_yticks(range(len(runs)), [shortened(run.label, 40) for run in runs], parse_math=False)
        axes.set_ylim(len(runs) - 0.5, -0.5)

    metric = f"{table.metric} ({direction(table.greater_is_better)})"
    return chart(
        "Ranking", "A dot is the val score, and a bar its 95% interval.", draw, metric, "", wide=True
    )


def validation_chart(curve: ValidationCurve) -> Chart:
    """The train and val scores against the swept value."""
    points = curve.points
    step = -(-len(points) // MAX_TICKS)
    ticks = range([point.value for point in points].index(curve.best) % step, len(points), step)

    def draw(axes: Axes) -> None:
        # Evenly spaced, since a sweep may step by factors or hold null.
        plot_train_and_val(axes, [(x, point.train, point.val) for x, point in enumerate(points)])
        low, high = np.array([floats(point.interval or [None] * 2) for point in points]).T
        axes.fill_between(range(len(points)), low, high, color=BLUE, alpha=0.12, linewidth=0)
        if fitting := [position for position, point in enumerate(points) if point.zone == "fits"]:
            axes.axvline(fitting[0] - 0.4, label="the range that fits", **GUIDE)
            axes.axvline(fitting[-1] + 0.4, **GUIDE)
        axes.set(xticks=ticks, xticklabels=[label(points[position].value) for position in ticks])

    caption = "The band is the 95% interval of val."
    metric = f"{curve.metric} ({direction(curve.greater_is_better)})"
    return chart("Validation curve", caption, draw, curve.parameter, metric, wide=True)
