"""The terminal: plain text on standard output, progress on standard error."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from threading import Lock
from typing import TYPE_CHECKING

from rich.console import Console, ConsoleOptions, RenderableType
from rich.segment import Segment

from basefit.errors import printable
from basefit.streams import unescaped

if TYPE_CHECKING:
    from basefit.evaluation.setup import Progress


class _EscapingConsole(Console):
    def render(self, renderable: RenderableType, options: ConsoleOptions | None = None) -> Iterator[Segment]:
        for segment in super().render(renderable, options):
            yield segment if segment.control else Segment(printable(segment.text), segment.style)


def console(stderr: bool = False) -> Console:
    """A console that takes users' text for text, never for markup or an escape sequence."""
    stream = sys.stderr if stderr else sys.stdout
    return _EscapingConsole(file=unescaped(stream), markup=False, highlight=False, emoji=False)


@contextmanager
def working() -> Iterator["Progress"]:
    """Yield a function that shows progress. What estimators print goes to standard error meanwhile."""
    from rich import progress as bars

    errors = console(stderr=True)
    columns = (
        bars.TextColumn("{task.description}"),
        bars.BarColumn(),
        bars.MofNCompleteColumn(),
        bars.TimeElapsedColumn(),
    )
    display = bars.Progress(
        *columns, console=errors, transient=True, disable=not errors.is_terminal, refresh_per_second=4
    )
    lines: dict[bool, bars.TaskID] = {}
    lock = Lock()

    def show(stage: str, done: int, total: int) -> None:
        # One line for a sweep's jobs, and one for the stage in hand.
        with lock:
            if (stage == "jobs") not in lines:
                lines[stage == "jobs"] = display.add_task(stage)
            display.update(lines[stage == "jobs"], description=stage, completed=done, total=total)

    with redirect_stdout(sys.stderr), display:
        yield show
