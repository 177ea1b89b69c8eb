"""Running fits in threads, one thread a model, quietly."""

import math
import warnings
from collections.abc import Callable, Sequence
from threading import Event, Lock
from typing import TypeVar

import joblib
from threadpoolctl import ThreadpoolController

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
        token = STOP.set(stop)
        try:
            # OpenMP keeps its limit per thread; BLAS keeps one for the process.
            with pools.select(user_api="openmp").limit(limits=1):
                result = fit()
        finally:
            STOP.reset(token)
        with lock:
            done += 1
            progress(done)
        return result

    progress(0)
    # Recording, not just ignoring: libraries reset the filters, which all threads share.
    with pools.limit(limits=1), warnings.catch_warnings(record=True):
        warnings.simplefilter("ignore")
        try:
            pool = joblib.Parallel(_threads(len(fits), workers), backend="threading", batch_size=1)
            return pool(joblib.delayed(run)(fit) for fit in fits)
        finally:
            stop.set()


def _threads(fits: int, workers: int) -> int:
    """Five fits on two cores go three and two, so that no core idles through a last round."""
    return max(1, math.ceil(fits / max(1, fits // workers)))
