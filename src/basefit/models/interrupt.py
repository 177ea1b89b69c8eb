"""Stopping fits from outside: on Ctrl-C in another thread, or at a time limit."""

import math
import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from threading import Event

from basefit.errors import BasefitError

STOP: ContextVar[Event | None] = ContextVar("stop", default=None)
DEADLINE: ContextVar[float] = ContextVar("deadline", default=math.inf)


class Stopped(Exception):
    """The fit was abandoned, because its result is no longer wanted."""


class OutOfTime(BasefitError):
    """The fit was abandoned, because the run's time is up."""


def stop_requested() -> bool:
    """Whether the fit in this thread should be abandoned."""
    flag = STOP.get()
    return flag is not None and flag.is_set()


def raise_if_stopped() -> None:
    """Abandons the fit in this thread, if that was requested or its time is up."""
    if stop_requested():
        raise Stopped
    if time.perf_counter() > DEADLINE.get():
        raise OutOfTime("model.time_limit left no time for it.")


@contextmanager
def fits_stop_after(seconds: float | None) -> Iterator[None]:
    """Fits that are started inside raise `OutOfTime` once so many seconds have passed."""
    token = DEADLINE.set(math.inf if seconds is None else time.perf_counter() + seconds)
    try:
        yield
    finally:
        DEADLINE.reset(token)
