"""The chart of a column's effect."""

from collections.abc import Sequence
from functools import partial

import pandas as pd
from matplotlib.axes import Axes

from basefit.explain.effects.wording import by_column, predicted, value_text
from basefit.explain.result import EffectCurve
from basefit.views.chart import LINES, Chart, chart
from basefit.views.wording import shortened

MAX_LABELS = 12


def effect_charts(curves: Sequence[EffectCurve]) -> list[Chart]:
    """A chart for each column. They share the scale of the prediction, so that a small effect looks small."""
    means = [point.prediction for curve in curves for point in curve.points]
    margin = 0.05 * (max(means) - min(means))
    return [_chart(group, (min(means) - margin, max(means) + margin)) for group in by_column(curves)]


def _chart(curves: Sequence[EffectCurve], limits: tuple[float, float]) -> Chart:
    first, captions = curves[0], list(curves[0].notes)
    if first.kind == "categorical":
        draw, axes = _draw_labels, (predicted(curves), "")
        if len(first.points) > MAX_LABELS:
            captions.append(f"The {MAX_LABELS} commonest labels are drawn.")
    else:
        draw, axes = _draw_line, (first.column, predicted(curves))
        if first.points[-1].value is None:
            captions.append("The level dotted line is for the blanks.")
    title = f"Effect of {shortened(first.column, 60)}"
    return chart(
        title, " ".join(captions), partial(draw, curves, limits), *axes, name=f"effect:{first.column}"
    )


def _draw_line(curves: Sequence[EffectCurve], limits: tuple[float, float], axes: Axes) -> None:
    for curve, line in zip(curves, LINES, strict=False):
        known = [point for point in curve.points if point.value is not None]
        x = pd.Index([point.value for point in known])
        x = pd.to_datetime(x, format="ISO8601") if curve.kind == "datetime" else x
        label = curve.label if curves[1:] else None
        axes.plot(x, [point.prediction for point in known], marker=".", label=label, **line)
        for blank in curve.points[len(known) :]:
            axes.axhline(blank.prediction, color=line["color"], linestyle=":", linewidth=1)
    axes.set_ylim(*limits)


def _draw_labels(curves: Sequence[EffectCurve], limits: tuple[float, float], axes: Axes) -> None:
    order = sorted(range(len(curves[0].points[:MAX_LABELS])), key=lambda at: curves[0].points[at].prediction)
    for curve, line in zip(curves, LINES, strict=False):
        means, label = [curve.points[at].prediction for at in order], curve.label if curves[1:] else None
        axes.plot(means, range(len(order)), "o", color=line["color"], markersize=6, label=label)
    names = [shortened(value_text(curves[0].points[at]), 18) for at in order]
    axes.set_yticks(range(len(order)), names, parse_math=False)
    axes.set(xlim=limits, ylim=(-0.6, len(order) - 0.4))
