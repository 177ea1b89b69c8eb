"""A validation curve, drawn in the terminal."""

from rich.console import Console
from rich.text import Text

from basefit.comparison.result import SweptValue, ValidationCurve
from basefit.comparison.views.validation_curve import label
from basefit.errors import figure
from basefit.views.wording import direction

STYLES = {"underfits": "yellow", "fits": "green", "overfits": "red", "no signal": "dim"}
MAX_ROWS = 25


def print_validation_curve(curve: ValidationCurve, console: Console) -> None:
    """Prints a line for each value, with train and val marked on a shared axis."""
    points = _thinned(curve.points, curve.best)
    cells = [(label(p.value), figure(p.train), figure(p.val)) for p in points]
    header = ("value", "train", "val")
    widths = [max(map(len, column)) for column in zip(header, *cells, strict=True)]
    width = max(20, min(console.width, 80) - sum(widths) - len("  underfits, best") - 7)
    scores = [score for point in points for score in (point.train, point.val)]
    low, high = min(scores), max(scores)

    def lead(texts: tuple[str, ...]) -> str:
        return "".join(f"{text:>{size}}  " for text, size in zip(texts, widths, strict=True))

    def place(score: float) -> int:
        return round((score - low) / (high - low) * (width - 1)) if high > low else 0

    console.print(Text(f"{curve.metric} against {curve.parameter}", style="bold"))
    console.print(Text(f"t train, v val, * both; {direction(curve.greater_is_better)}", style="dim"))
    console.print(
        Text(lead(header) + figure(low) + figure(high).rjust(width - len(figure(low))), style="dim")
    )
    for point, texts in zip(points, cells, strict=True):
        zone = point.zone + (", best" if point.value == curve.best else "")
        bar = _bar(place(point.train), place(point.val), width)
        console.print(Text.assemble(lead(texts), (f"{bar}  {zone}", STYLES[point.zone])))


def _bar(train: int, val: int, width: int) -> str:
    marks = ["-" if min(train, val) < column < max(train, val) else " " for column in range(width)]
    marks[train], marks[val] = ("t", "v") if train != val else ("*", "*")
    return "".join(marks)


def _thinned(points: list[SweptValue], best: float | None) -> list[SweptValue]:
    step = -(-len(points) // MAX_ROWS)
    return [p for i, p in enumerate(points) if i % step == 0 or p is points[-1] or p.value == best]
