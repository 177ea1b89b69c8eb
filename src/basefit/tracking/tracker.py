"""Sending runs as they end. Whatever goes wrong becomes one warning, when the command is done."""

import json
import os
import subprocess
import sys
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

from basefit.config.compose import Job
from basefit.config.overrides import key_of
from basefit.config.passwords import without_passwords
from basefit.errors import TrackingWarning, printable
from basefit.runs.finding import sweep_runs
from basefit.runs.folder import RunFolder, is_sweep, shared_refusal
from basefit.tracking.destination import (
    MISSING,
    Destination,
    asked_destination,
    is_installed,
    marked_destination,
)

if TYPE_CHECKING:
    from basefit.tracking.entries import TrackedRun

# For the courier alone, and only where the user has not set them.
VARIABLES = {
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "1",
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true",
    "MLFLOW_ALLOW_FILE_STORE": "true",
}
LONGEST_CAUSE = 300


class Tracker:
    """Of one command. Only the command's own process sends, so a launcher's jobs need no server."""

    def __init__(self, destination: Destination) -> None:
        self.destination, self.fault = destination, ""
        self._courier: subprocess.Popen[bytes] | None = None
        self._parent: str | None = None
        self._sent = False
        self._safe = ""  # says where the work is kept

    def __enter__(self) -> "Tracker":
        with self._forgiving():
            uri, login = self.destination.connection()
            self._courier = subprocess.Popen(
                [sys.executable, "-P", str(Path(__file__).with_name("courier.py"))],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                env=VARIABLES | dict(os.environ) | login,
                start_new_session=True,  # so that it outlives Ctrl-C, and can report the stop
            )
            self._write({"uri": uri, "experiment": self.destination.experiment})
        return self

    def __exit__(self, *_: object) -> None:
        if courier := self._courier:
            try:
                if self._sent:
                    said = courier.communicate(b"\n")[0].decode(errors="replace")
                    if courier.returncode:
                        self.fault = said or f"MLflow's process ended with status {courier.returncode}"
            finally:
                courier.kill()
                with suppress(OSError), courier:
                    pass
        if self.fault:
            _warn(
                f"MLflow at {self.destination.shown}",
                self.destination.without_secrets(self.fault),
                self._safe,
            )

    def run(self, folder: RunFolder, sweep: Path | None = None) -> None:
        """A run that has ended. The first job of a sweep makes their parent."""
        from basefit.tracking.entries import run_entry

        self._safe = f"The run is stored in {folder.path}."
        if sweep and not self._parent:
            self.sweep(sweep, [folder], "RUNNING")
        with self._forgiving():
            self._send(run_entry(folder, self.destination.mark(folder.path), self._parent))

    def sweep(self, path: Path, jobs: Sequence[RunFolder], status: str | None) -> None:
        from basefit.tracking.entries import sweep_entry

        self._safe = f"The sweep is stored in {path}, and --resume sends what is missing."
        with self._forgiving():
            key = self.destination.mark(path)
            self._send(sweep_entry(path, key, jobs, status))
            self._parent = key

    def _send(self, entry: "TrackedRun") -> None:
        self._sent = True
        self._write(asdict(entry))

    def _write(self, message: dict[str, Any]) -> None:
        # A courier that has given up gives its cause at the end.
        if self._courier and self._courier.poll() is None and (pipe := self._courier.stdin):
            with suppress(OSError):
                pipe.write(json.dumps(message).encode() + b"\n")
                pipe.flush()

    @contextmanager
    def _forgiving(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            self.fault = self.fault or f"{type(error).__name__}: {error}"


def tracker_for(job: Job) -> Tracker | None:
    """None if the job is not tracked."""
    if destination := asked_destination(job):
        return Tracker(destination)
    keys = set(map(key_of, job.overrides))
    if (idle := keys & {"tracking.uri", "tracking.experiment"}) and not keys & {
        "tracking",
        "tracking.method",
    }:
        warnings.warn(f"{min(idle)} has no effect without tracking=mlflow.", TrackingWarning, stacklevel=2)
    return None


@contextmanager
def tracked_sweep(
    tracker: Tracker | None, path: Path, finished: Callable[[RunFolder], None]
) -> Iterator[Callable[[RunFolder], None]]:
    """Yields `finished`, which now also sends each job."""
    if not tracker:
        yield finished
        return
    ended: list[RunFolder] = []
    waiting: list[RunFolder] = []

    def send(run: RunFolder) -> None:
        ended.append(run)
        waiting.append(run)
        # A sweep whose jobs are all refused alike leaves nothing, here or there.
        while waiting and not shared_refusal(ended):
            tracker.run(waiting.pop(0), path)
        finished(run)

    with tracker:
        status = "KILLED"
        try:
            yield send
            status = "FINISHED" if any(run.record.status == "ok" for run in ended) else "FAILED"
        except Exception:
            status = "FAILED"
            raise
        finally:
            if len(ended) > len(waiting):
                tracker.sweep(path, sorted(ended, key=lambda run: run.record.job or 0), status)


def track_stored(folder: RunFolder, origin: RunFolder | None = None) -> RunFolder:
    """Brings a tracked run up to date, or sends a new one to where its `origin` is tracked."""
    try:
        if destination := marked_destination((origin or folder).path):
            if not is_installed():
                raise ImportError(MISSING)
            with Tracker(destination) as tracker:
                home = next(filter(is_sweep, folder.path.resolve().parents), None)
                if home and folder.record.job is not None and marked_destination(home) == destination:
                    tracker.sweep(home, sweep_runs(home), None)
                tracker.run(folder)
    except TrackingWarning:  # the program has made warnings errors
        raise
    except Exception as error:
        _warn("MLflow", str(error), f"The run is stored in {folder.path}.")
    return folder


def _warn(server: str, cause: str, safe: str) -> None:
    cause = " ".join(without_passwords(cause).split())[:LONGEST_CAUSE].rstrip(".")
    text = f"{server} is not up to date: {cause}. {safe}".strip()
    warnings.warn(printable(text), TrackingWarning, stacklevel=3)
