"""One chart as inline SVG. Its legend and axis titles stand beside it as HTML, where any name can wrap."""

from __future__ import annotations

import io
import os
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from threading import Lock
from typing import TYPE_CHECKING, Any

from markupsafe import Markup

from basefit.errors import BasefitError
from basefit.evaluation.quiet import quiet
from basefit.files import disk_faults
from basefit.runs.part import Score

if TYPE_CHECKING:
    import numpy as np
    from matplotlib.axes import Axes
    from matplotlib.axis import Axis
    from matplotlib.figure import Figure
    from matplotlib.lines import Line2D

Style = dict[str, Any]  # keyword arguments of `Axes.plot`
INK, BLUE, ORANGE, GREY = "#1c2430", "#0b5cad", "#b35400", "#78818d"
# Lines differ in their dashes too, for print and for readers without colour vision.
COLOURS, DASHES = (
    (BLUE, ORANGE, INK, "#00795c", "#8a3f9e"),
    {"-": "", "--": "6 3", "-.": "8 2 2 2", ":": "2 3"},
)
LINES: tuple[Style, ...] = tuple(
    {"color": COLOURS[i % 5], "linestyle": list(DASHES)[i % 4]} for i in range(10)
)
GUIDE: Style = {"color": GREY, "linestyle": ":", "linewidth": 1}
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
# By colour, the variable of style.css that replaces it in a page, so that a dark system can change it.
THEME = dict(zip((*COLOURS, GREY), ("blue", "orange", "ink", "green", "purple", "grey"), strict=True))
THEME |= {"#000000": "ink", "#ffffff": "paper"}
NO_METADATA = dict.fromkeys(("Creator", "Date", "Format", "Type"))
# In points: no digit of a common font is wider, at this size.
DIGIT_WIDTH = 6
FILE_FORMATS = ("png", "svg", "pdf", "html")

# Matplotlib's settings are shared by the whole process.
_settings = Lock()


@dataclass(frozen=True, repr=False)
class Chart:
    """A chart that shows in a report or a notebook, and can be saved. `chart` makes one."""

    name: str  # its key in `run.charts`
    title: str
    caption: str
    svg: Markup
    x: str
    y: str
    legend: list[tuple[str, str, str | None]]  # name, colour, and dashes or None for dots
    wide: bool
    draw: Callable[[Axes], object] = field(compare=False)

    def figure(self) -> Figure:
        """A new Matplotlib figure of the chart, with its titles and legend."""
        from matplotlib.figure import Figure

        with _styled():
            figure = Figure((8 if self.wide else 5.5, 4), layout="constrained")
            axes = figure.add_subplot()
            self.draw(axes)
            axes.set(title=self.title, xlabel=self.x, ylabel=self.y)
            texts = [axes.title, axes.xaxis.label, axes.yaxis.label]
            if lines := _named_lines(axes):
                texts += axes.legend(
                    lines, [str(line.get_label()) for line in lines], frameon=False
                ).get_texts()
            for text in texts:
                text.set_parse_math(False)  # a name may hold dollar signs
        return figure

    def save(self, path: str | os.PathLike[str], force: bool = False) -> Path:
        """Writes a .png, .svg, .pdf or .html file. Only `force` replaces a file of the user's."""
        from basefit.runs.overwriting import OutputFile

        file = Path(path)
        if (kind := file.suffix[1:].lower()) not in FILE_FORMATS:
            raise BasefitError(
                f"A chart cannot be saved as {file}. End the name in .png, .svg, .pdf or .html."
            )
        with disk_faults(), OutputFile(file, force).draft() as draft:
            if kind == "html":
                draft.write_text(f'<!doctype html><meta charset="utf-8">{self._repr_html_()}', "utf-8")
            else:
                figure = self.figure()
                with _styled():
                    figure.savefig(draft, format=kind, dpi=150)
        return file

    def __repr__(self) -> str:
        return f"Chart({self.title!r})"

    def _repr_html_(self) -> str:
        from basefit.views.page import render

        return render("notebook.html", chart=self)


def by_name(charts: Iterable[Chart], suffix: str = "") -> dict[str, Chart]:
    """The charts under their names, each with this suffix."""
    return {drawn.name + suffix: drawn for drawn in charts}


def themed(style: str) -> str:
    """CSS with each of the charts' colours as a variable, which falls back to that colour."""
    return re.sub("|".join(THEME), lambda colour: f"var(--{THEME[colour[0]]}, {colour[0]})", style)


def floats(scores: Iterable[Score]) -> np.ndarray:
    """Scores for plotting: an undefined one becomes NaN, which is not drawn."""
    import numpy as np

    return np.array(list(scores), float)


def plot_train_and_val(axes: Axes, points: Iterable[tuple[float, Score, Score]]) -> None:
    """Plots a line each for the train and val scores of (x, train, val) points."""
    x, train, val = zip(*points, strict=True)
    axes.plot(x, floats(train), marker="s", label="train", **LINES[1])
    axes.plot(x, floats(val), marker="o", label="val", **LINES[0])


@contextmanager
def _styled() -> Iterator[None]:
    import matplotlib

    defaults = {name: value for name, value in matplotlib.rcParamsDefault.items() if name != "backend"}
    # An axis with no span draws well enough, and Matplotlib's warning would only alarm.
    with _settings, matplotlib.rc_context(defaults | STYLE), quiet():
        yield


def chart(
    title: str,
    caption: str,
    draw: Callable[[Axes], object],
    x: str,
    y: str,
    wide: bool = False,
    name: str = "",
) -> Chart:
    """The chart that `draw` plots on Matplotlib axes. Its name is by default its title in snake case."""
    from matplotlib.backends.backend_svg import FigureCanvasSVG
    from matplotlib.figure import Figure

    with _styled():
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
    body = re.sub(r'<\w+ [^<>]*style="[^"]*"', lambda tag: themed(tag[0]), body)
    opening = Markup('<svg role="img" aria-label="{}" viewBox="{} 0 {} {}">')
    svg = opening.format(title, -left, left + width + overhang, height) + Markup(body)
    legend = [
        (str(line.get_label()), line.get_color(), DASHES.get(line.get_linestyle()))
        for line in _named_lines(axes)
    ]
    name = name or re.sub(r"\W+", "_", title.lower())
    return Chart(name, title, caption, svg, x, y, legend, wide, draw)


def _named_lines(axes: Axes) -> list[Line2D]:
    # `_child` is Matplotlib's name for an unnamed line.
    return [line for line in axes.lines if not str(line.get_label()).startswith("_child")]


def _label_width(axis: Axis) -> int:
    labels = axis.get_major_formatter().format_ticks(list(axis.get_majorticklocs()))
    return DIGIT_WIDTH * max(map(len, labels), default=0)
