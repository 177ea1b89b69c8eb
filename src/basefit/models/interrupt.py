"""Lets the thread that caught Ctrl-C stop the fits in the others."""

from contextvars import ContextVar
from threading import Event

STOP: ContextVar[Event | None] = ContextVar("stop", default=None)


class Stopped(Exception):
    """The fit was abandoned, because its result is no longer wanted."""


def stop_requested() -> bool:
    """Whether the fit in this thread should be abandoned."""
    flag = STOP.get()
    return flag is not None and flag.is_set()


def raise_if_stopped() -> None:
    """Abandons the fit in this thread, if that was requested."""
    if stop_requested():
        raise Stopped
