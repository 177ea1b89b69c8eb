"""The terminal: plain text on standard output, progress on standard error."""

import sys
import time
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from dataclasses import dataclass
from datetime import timedelta
from threading import Event, Lock, Thread
from typing import TYPE_CHECKING, Any

from rich.console import Console, ConsoleOptions, RenderableType
from rich.segment import Segment

from basefit.errors import TrackingWarning, printable
from basefit.streams import unescaped

if TYPE_CHECKING:
    from basefit.evaluation.setup import Progress

# Seconds between the lines of a log. Each wait is half as long again, so a night's work stays readable.
FIRST_WAIT, MAX_WAIT = 10.0, 120.0
# Seconds of a stage before its pace says anything.
MIN_PACED = 2.0


@dataclass(frozen=True)
class _Pace:
    """How far a stage has got, and when it began and last finished a step."""

    stage: str = ""
    done: int = 0
    total: int = 0
    began: float = 0.0
    stepped: float = 0.0

    def after(self, stage: str, done: int, total: int) -> "_Pace":
        now = time.monotonic()
        goes_on = (stage, total) == (self.stage, self.total) and done >= self.done and done > 0
        return _Pace(stage, done, total, self.began if goes_on else now, now)

    def left(self) -> str:
        """The time left in the stage at its pace so far; nothing if that is unknown or has run out."""
        taken = self.stepped - self.began
        if not 0 < self.done < self.total or taken < MIN_PACED:
            return ""
        seconds = self.began + taken * self.total / self.done - time.monotonic()
        return f"about {timedelta(seconds=round(seconds))} left" if seconds >= 1 else ""

    def line(self) -> str:
        left = self.left()
        return f"{self.stage} {self.done:,}/{self.total:,}{left and f' ({left})'}" * (self.done < self.total)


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
    errors = console(stderr=True)
    can_redraw = errors.is_terminal and not errors.is_dumb_terminal
    with (
        _plain_warnings(),
        redirect_stdout(sys.stderr),
        _bars(errors) if can_redraw else _log_lines() as show,
    ):
        yield show


@contextmanager
def _plain_warnings() -> Iterator[None]:
    """Prints tracking's warnings like the command's others. No filter makes an error of them."""
    usual = warnings.showwarning

    def show(message: Warning | str, category: type[Warning], *where: Any, **named: Any) -> None:
        if category is TrackingWarning:
            print(f"warning: {message}", file=sys.stderr)
        else:
            usual(message, category, *where, **named)

    with warnings.catch_warnings(action="always", category=TrackingWarning):
        warnings.showwarning = show
        yield


@contextmanager
def _log_lines() -> Iterator["Progress"]:
    """Progress as lines of a log. A thread writes them, so that one long fit does not look like a hang."""
    paces = {True: _Pace(), False: _Pace()}  # of a sweep's jobs, and of the current stage
    started, ended, log = time.monotonic(), Event(), sys.stderr

    def show(stage: str, done: int, total: int) -> None:
        paces[stage == "jobs"] = paces[stage == "jobs"].after(stage, done, total)

    def write() -> None:
        wait = FIRST_WAIT
        while not ended.wait(wait):
            state = ", ".join(filter(None, map(_Pace.line, paces.values()))) or "working"
            log.write(printable(f"[{timedelta(seconds=round(time.monotonic() - started))}] {state}\n"))
            log.flush()
            wait = min(1.5 * wait, MAX_WAIT)

    writer = Thread(target=write, daemon=True)
    writer.start()
    try:
        yield show
    finally:
        ended.set()
        writer.join()


@contextmanager
def _bars(errors: Console) -> Iterator["Progress"]:
    from rich import progress as bars

    class TimeLeft(bars.ProgressColumn):
        # Rich's own column forgets steps that are over half a minute apart.
        def render(self, task: bars.Task) -> str:
            return task.fields["pace"].left()

    columns = (
        bars.TextColumn("{task.description}"),
        bars.BarColumn(),
        bars.MofNCompleteColumn(),
        bars.TimeElapsedColumn(),
        TimeLeft(),
    )
    display = bars.Progress(*columns, console=errors, transient=True, refresh_per_second=4)
    lines: dict[bool, bars.TaskID] = {}
    lock = Lock()

    def show(stage: str, done: int, total: int) -> None:
        # One line for a sweep's jobs, and one for the current stage.
        with lock:
            if (stage == "jobs") not in lines:
                lines[stage == "jobs"] = display.add_task(stage, pace=_Pace())
            line = lines[stage == "jobs"]
            pace = display.tasks[line].fields["pace"].after(stage, done, total)
            display.update(line, description=stage, completed=done, total=total, pace=pace)

    with display:
        yield show
