"""A run's log and timings. It leaves the logging module alone, since that belongs to the host program."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime

from basefit.config.passwords import without_passwords
from basefit.evaluation.quiet import quiet


class RunLog:
    """The lines of `run.log`, and the seconds that each stage took."""

    def __init__(self) -> None:
        self.lines: list[str] = []
        self._seconds: dict[str, float] = {}
        self._start = time.perf_counter()

    def write(self, text: str) -> None:
        self.lines.append(f"{datetime.now(UTC):%H:%M:%S} {without_passwords(text)}\n")

    @property
    def timings(self) -> dict[str, float]:
        seconds = {"total": time.perf_counter() - self._start} | self._seconds
        return {stage: round(value, 3) for stage, value in seconds.items()}

    @contextmanager
    def stage(self, name: str) -> Iterator[None]:
        """Times a stage, and keeps the libraries' warnings for the log instead of the terminal."""
        start = time.perf_counter()
        warned: dict[str, None] = {}
        with quiet(warned.setdefault):
            yield
        seconds = time.perf_counter() - start
        self._seconds[name] = self._seconds.get(name, 0) + seconds
        self.write(f"{name}: {seconds:.2f} s")
        for text in warned:
            self.write(text)
