"""Keeping the libraries' warnings off the terminal, and leaving the calling program's alone.

`warnings.catch_warnings` would take every thread's warnings, and override the program's filters.
"""

import sys
import warnings
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from threading import Lock
from traceback import walk_stack
from typing import Any

_sink: ContextVar[Callable[[str], None] | None] = ContextVar("sink", default=None)
# The hooks belong to the process: the first block to start installs them, and the last to end removes them.
_lock, _hooks, _blocks = Lock(), ExitStack(), 0


def _is_noise() -> bool:
    """Whether a quiet block got to this warning through installed packages alone, not the user's code."""
    if _sink.get() is None:
        return False
    for frame, _ in walk_stack(sys._getframe()):
        module = frame.f_globals.get("__name__", "")
        package = module.partition(".")[0]
        if package == "basefit" and module != __name__:
            break
        installed = "-packages" in str(frame.f_globals.get("__file__"))
        if not (installed or package == "basefit" or package in sys.stdlib_module_names):
            return False
    return True


class _MatchesNoise(type):
    def __subclasscheck__(cls, category: type) -> bool:
        return _is_noise()


class _Noise(Warning, metaclass=_MatchesNoise):
    """As a filter's category, it picks warnings by where they come from."""


@contextmanager
def _hooked() -> Iterator[None]:
    filters, shown = warnings.filters, warnings.showwarning

    def show(message: Warning | str, category: type[Warning], *place: Any, **options: Any) -> None:
        if (sink := _sink.get()) and _is_noise():
            sink(f"{category.__name__}: {message}")
        else:
            shown(message, category, *place, **options)

    warnings.simplefilter("always", _Noise)
    warnings.showwarning = show
    yield
    # Libraries swap the list as they fit. From several threads, they can leave one of their own behind.
    warnings.filters = filters
    filters[:] = [entry for entry in filters if entry[2] is not _Noise]  # type: ignore[index]
    if warnings.showwarning is show:
        warnings.showwarning = shown


@contextmanager
def quiet(sink: Callable[[str], None] | None = None) -> Iterator[None]:
    """Hands this context's noise to `sink`, or else to that of the block around it, or else drops it."""
    global _blocks
    token = _sink.set(sink or _sink.get() or (lambda text: None))
    with _lock:
        if not _blocks:
            _hooks.enter_context(_hooked())
        _blocks += 1
    try:
        yield
    finally:
        _sink.reset(token)
        with _lock:
            _blocks -= 1
            if not _blocks:
                _hooks.close()
