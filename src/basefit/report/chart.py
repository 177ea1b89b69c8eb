"""One chart as inline SVG. Its legend and axis titles stand beside it as HTML, where any name can wrap."""

import io
import re
from collections.abc import Callable
from dataclasses import dataclass
from threading import Lock
from typing import Any

from markupsafe import Markup

from basefit.evaluation.quiet import quiet

INK, BLUE, ORANGE, GREY = "#1c2430", "#0b5cad", "#b35400", "#78818d"
# Lines differ in their dashes too, for print and for readers without colour vision.
COLOURS, DASHES = (
    (BLUE, ORANGE, INK, "#00795c", "#8a3f9e"),
    {"-": "", "--": "6 3", "-.": "8 2 2 2", ":": "2 3"},
)
LINES = tuple({"color": COLOURS[i % 5], "linestyle": list(DASHES)[i % 4]} for i in range(10))
GUIDE = {"color": GREY, "linestyle": ":", "linewidth": 1}
STYLE = {
    "svg.fonttype": "none",
    "svg.hashsalt": "basefit",
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": GREY,
    "axes.formatter.useoffset": False,
    "axes.xmargin": 0.03,
    "lines.markersize": 4,
    "date.converter": "concise",
}
NO_METADATA = dict.fromkeys(("Creator", "Date", "Format", "Type"))
# In points: no digit of a common font is wider, at this size.
DIGIT_WIDTH = 6

# Matplotlib's settings are shared by the whole process.
_settings = Lock()


@dataclass(frozen=True)
class Chart:
    title: str
    caption: str
    svg: Markup
    x: str
    y: str
    legend: list[tuple[str, str, str | None]]  # name, colour, and dashes or None for dots
    wide: bool


def chart(
    title: str, caption: str, draw: Callable[[Any], object], x: str, y: str, wide: bool = False
) -> Chart:
    """`draw` is given the axes."""
    import matplotlib
    from matplotlib.backends.backend_svg import FigureCanvasSVG
    from matplotlib.figure import Figure

    defaults = {name: value for name, value in matplotlib.rcParamsDefault.items() if name != "backend"}
    # An axis with no span draws well enough, and Matplotlib's warning would only alarm.
    with _settings, matplotlib.rc_context(defaults | STYLE), quiet():
        width, height = (400, 180) if wide else (250, 185)
        figure = Figure((width / 72, height / 72))
        axes = figure.add_axes((0.04, 0.17 if wide else 0.15, 0.94, 0.75))
        axes.locator_params(nbins=5)
        draw(axes)
        # Numbers that would run into each other become fewer, and the picture grows to hold the rest.
        if not wide and _label_width(axes.xaxis) > width / 6:
            axes.locator_params("x", nbins=3)
        overhang = _label_width(axes.xaxis) / 2
        left = max(_label_width(axes.yaxis), overhang)
        text = io.StringIO()
        FigureCanvasSVG(figure).print_svg(text, metadata=NO_METADATA)
    # A second line below the axis holds a date's year, or a power of ten.
    height += 6 if axes.xaxis.get_offset_text().get_text() else -6
    body = re.findall(r"<svg[^>]*>(.*)", text.getvalue(), re.DOTALL)[0]
    opening = Markup('<svg role="img" aria-label="{}" viewBox="{} 0 {} {}">')
    svg = opening.format(title, -left, left + width + overhang, height) + Markup(body)
    keys = [
        (str(line.get_label()), line.get_color(), DASHES.get(line.get_linestyle())) for line in axes.lines
    ]
    legend = [key for key in keys if not key[0].startswith("_child")]  # Matplotlib's name for an unnamed line
    return Chart(title, caption, svg, x, y, legend, wide)


def _label_width(axis: Any) -> int:
    labels = axis.get_major_formatter().format_ticks(axis.get_majorticklocs())
    return DIGIT_WIDTH * max(map(len, labels), default=0)
