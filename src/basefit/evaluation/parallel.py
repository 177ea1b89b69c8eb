"""Running fits in threads, one thread a model, quietly."""

import math
from collections.abc import Callable, Sequence
from contextvars import copy_context
from threading import Event, Lock
from typing import TypeVar

import joblib
from threadpoolctl import ThreadpoolController

from basefit.evaluation.quiet import quiet
from basefit.models.interrupt import STOP

Result = TypeVar("Result")


def run_all(
    fits: Sequence[Callable[[], Result]], workers: int, progress: Callable[[int], None]
) -> list[Result]:
    """The results in order. An error or Ctrl-C cancels the waiting fits and stops running boosters."""
    stop, lock, done = Event(), Lock(), 0
    pools = ThreadpoolController()

    def run(fit: Callable[[], Result]) -> Result:
        nonlocal done
        STOP.set(stop)
        # OpenMP keeps its limit per thread; BLAS keeps one for the process.
        with pools.select(user_api="openmp").limit(limits=1):
            result = fit()
        with lock:
            done += 1
            progress(done)
        return result

    progress(0)
    with pools.limit(limits=1), quiet():
        try:
            pool = joblib.Parallel(_threads(len(fits), workers), backend="threading", batch_size=1)
            return pool([joblib.delayed(copy_context().run)(run, fit) for fit in fits])
        finally:
            stop.set()


def _threads(fits: int, workers: int) -> int:
    """Five fits on two cores go three and two, so that no core waits through a last round."""
    return max(1, math.ceil(fits / max(1, fits // workers)))
