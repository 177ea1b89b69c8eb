"""Sending runs as they end. Whatever goes wrong becomes one warning, when the command is done."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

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
from basefit.tracking.entries import SharedReports, TrackedRun, run_entry, sweep_entry
from basefit.tracking.store import Store, cause_of, mlflow_settings

MAX_CAUSE_LENGTH = 300


class Tracker:
    """Sends the runs of one command, until the first fault.

    Only the command's own process sends, so a launcher's jobs need no access to the server.
    """

    def __init__(self, destination: Destination, reports: SharedReports) -> None:
        self.destination, self.reports, self.fault = destination, reports, ""
        self._store: Store | None = None
        self._parent: str | None = None
        self._safe = ""  # says where the work is kept

    def __enter__(self) -> "Tracker":
        return self

    def __exit__(self, *_: object) -> None:
        if self.fault:
            cause = self.destination.without_secrets(self.fault)
            _warn(f"MLflow at {self.destination.shown}", cause, self._safe)

    def run(self, folder: RunFolder, sweep: Path | None = None) -> None:
        """Sends a run that has ended. The first job of a sweep makes their parent."""
        self._safe = f"The run is stored in {folder.path}."
        if sweep and not self._parent:
            self.sweep(sweep, [folder], "RUNNING")
        with self._forgiving():
            self._send(run_entry(folder, self.destination.mark(folder.path), self._parent, self.reports))

    def sweep(self, path: Path, jobs: Sequence[RunFolder], status: str | None) -> None:
        self._safe = f"The sweep is stored in {path}, and --resume sends what is missing."
        with self._forgiving():
            key = self.destination.mark(path)
            self._send(sweep_entry(path, key, jobs, status, self.reports))
            self._parent = key

    def _send(self, entry: TrackedRun) -> None:
        if self.fault:
            return
        uri, login = self.destination.connection()
        with mlflow_settings(login):
            self._store = self._store or Store(uri, self.destination.experiment)
            self._store.send(entry)

    @contextmanager
    def _forgiving(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            self.fault = self.fault or cause_of(error)


def tracker_for(job: Job, reports: SharedReports) -> Tracker | None:
    """The tracker that the job's config asks for, or None."""
    if destination := asked_destination(job):
        return Tracker(destination, reports)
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


def track_stored(folder: RunFolder, reports: SharedReports, origin: RunFolder | None = None) -> RunFolder:
    """Brings a tracked run up to date, or sends a new one to where its `origin` is tracked."""
    try:
        if destination := marked_destination((origin or folder).path):
            if not is_installed():
                raise ImportError(MISSING)
            with Tracker(destination, reports) as tracker:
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
    cause = " ".join(without_passwords(cause).split())[:MAX_CAUSE_LENGTH].rstrip(".")
    text = f"{server} is not up to date: {cause}. {safe}".strip()
    warnings.warn(printable(text), TrackingWarning, stacklevel=3)
