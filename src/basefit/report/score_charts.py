"""The chart of a run's train, val and test scores."""

import numpy as np
from matplotlib.axes import Axes

from basefit.runs.result import RunResult
from basefit.views.chart import BLUE, GREY, GUIDE, INK, Chart, chart, floats
from basefit.views.wording import direction


def sets_chart(result: RunResult) -> Chart:
    """Each set's score, with its interval and its folds, beside the dummy's."""
    scores = result.scores
    parts = [part for part in ("test", "val", "train") if getattr(scores, part) is not None]
    intervals = {"val": result.interval, "test": result.test_interval}

    def draw(axes: Axes) -> None:
        for height, part in enumerate(parts):
            folds = floats([getattr(fold, part, None) for fold in result.folds[:100]])
            axes.plot(folds, np.full(len(folds), height - 0.2), "|", color=GREY, markersize=7)
            axes.plot(floats(intervals.get(part) or [None] * 2), [height] * 2, color=BLUE, linewidth=2.5)
            axes.plot(getattr(scores, part), height, "o", color=INK, markersize=7)
        if scores.dummy is not None:
            axes.axvline(scores.dummy, label="dummy, on val", **GUIDE)
        axes.set(yticks=range(len(parts)), yticklabels=parts, ylim=(-0.6, len(parts) - 0.5))

    caption = "A dot is the score, a bar its 95% interval, and each tick a fold."
    return chart(
        "Train, val and test", caption, draw, f"{result.metric} ({direction(result.greater_is_better)})", ""
    )
