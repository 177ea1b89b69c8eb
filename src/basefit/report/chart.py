"""One chart as inline SVG. Its text stays text, so the browser's fonts draw any script."""

import io
import re
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from threading import Lock
from typing import Any

from markupsafe import Markup

INK, BLUE, ORANGE, GREY = "#1c2430", "#0b5cad", "#b35400", "#78818d"
# Lines differ in their dashes too, for print and for readers without colour vision.
LINES = tuple(
    {"color": colour, "linestyle": dashes}
    for colour, dashes in zip(
        (BLUE, ORANGE, INK, "#00795c", "#8a3f9e"),
        ("-", "--", "-.", ":", (0, (6, 1, 1, 1, 1, 1))),
        strict=True,
    )
)
GUIDE = {"color": GREY, "linestyle": ":", "linewidth": 1}
STYLE = {
    "svg.fonttype": "none",
    "svg.hashsalt": "basefit",
    "text.parse_math": False,
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": GREY,
    "axes.formatter.useoffset": False,
    "axes.xmargin": 0.03,
    "lines.markersize": 4,
    "legend.frameon": False,
    "date.converter": "concise",
}
NO_METADATA = dict.fromkeys(("Creator", "Date", "Format", "Type"))

# Matplotlib's settings are shared by the whole process.
_settings = Lock()


@dataclass(frozen=True)
class Chart:
    title: str
    caption: str
    svg: Markup
    wide: bool = False


def chart(
    title: str, caption: str, draw: Callable[[Any], object], x: str, y: str, wide: bool = False
) -> Chart:
    """`draw` is given the axes."""
    import matplotlib
    from matplotlib.backends.backend_svg import FigureCanvasSVG
    from matplotlib.figure import Figure

    defaults = {name: value for name, value in matplotlib.rcParamsDefault.items() if name != "backend"}
    # The glyphs that Matplotlib's own font lacks are the browser's to draw.
    with _settings, matplotlib.rc_context(defaults | STYLE), warnings.catch_warnings(action="ignore"):
        figure = Figure((5.6, 2.8) if wide else (3.7, 2.9))
        axes = figure.add_axes((0.13, 0.16, 0.85, 0.74) if wide else (0.19, 0.16, 0.78, 0.74))
        axes.locator_params(nbins=5)
        draw(axes)
        axes.set(xlabel=x, ylabel=y)
        if labels := axes.get_legend_handles_labels()[1]:
            crowded = len(labels) > 3
            place = (
                {"loc": "best"} if crowded else {"loc": "lower left", "bbox_to_anchor": (0, 1), "ncols": 3}
            )
            axes.legend(borderaxespad=0.1, columnspacing=1, **place)
        text = io.StringIO()
        FigureCanvasSVG(figure).print_svg(text, metadata=NO_METADATA)
    view, body = re.findall(r'<svg[^>]*(viewBox="[^"]*")[^>]*>(.*)', text.getvalue(), re.DOTALL)[0]
    # Matplotlib has escaped the labels.
    svg = Markup('<svg role="img" aria-label="{}" ').format(title) + Markup(f"{view}>{body}")
    return Chart(title, caption, svg, wide)
