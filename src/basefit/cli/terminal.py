"""The terminal: plain text on standard output, progress on standard error."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from threading import Lock
from typing import TYPE_CHECKING

from rich.console import Console

if TYPE_CHECKING:
    from basefit.evaluation.setup import Progress


def console(stderr: bool = False) -> Console:
    """A console that takes users' text for text, never for markup."""
    stream = sys.stderr if stderr else sys.stdout
    return Console(file=stream, markup=False, highlight=False, emoji=False)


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
