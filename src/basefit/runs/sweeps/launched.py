"""A sweep's jobs in other processes, which share the table and its audit through the sweep's folder.

A launcher's processes can outlive the command. So a job starts only while its round's file is there,
ends when the sweep's lease is gone, and holds a lock meanwhile: no two ever write one folder.
"""

import os
import pickle
import secrets
import shutil
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stdout, suppress
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import Any

import cloudpickle
import joblib
import pandas as pd
from filelock import FileLock

from basefit.config.compose import Job
from basefit.config.hooks import Hooks
from basefit.config.launch import launch
from basefit.config.passwords import passwords_handed_on
from basefit.config.user_code import working_directory_importable
from basefit.errors import BasefitError
from basefit.files import DISK_ERRORS
from basefit.runs.folder import RunFolder, is_run
from basefit.runs.record import job_record
from basefit.runs.session import Session
from basefit.runs.sweeps.jobs import PlacedJob
from basefit.streams import guarded_streams

POLL_SECONDS = 0.5
LEASE, LOCKS, FRAME = "lease", ".locks", "frame.pkl"
# Tells the command's own process, in which joblib runs a lone worker, from those on any machine.
PROCESS = secrets.token_hex(8)
# Runs a job in a folder, as the job of that number.
RunJob = Callable[[Job, Session, Path, int, Hooks], RunFolder]


@dataclass(frozen=True)
class _Batch:
    """The jobs of one launch. The launcher's processes call it with a position among them."""

    run_job: RunJob
    jobs: tuple[PlacedJob, ...]
    hooks: bytes  # pickled, since a callback's module may be found only from `directory`
    directory: Path
    round: Path  # a file in the shared folder
    workers: int  # the cores left to each job
    command: str = PROCESS

    def __call__(self, position: int) -> None:
        os.chdir(self.directory)
        job, place, number = self.jobs[position]
        with self.lock(number), working_directory_importable():
            if self.round.exists():
                session = replace(_session(self.round.parent), workers=job.config.workers or self.workers)
                with guarded_streams(), redirect_stdout(sys.stderr), _polling(self._end_if_abandoned):
                    self.run_job(job, session, place, number, cloudpickle.loads(self.hooks))

    def lock(self, number: int) -> FileLock:
        return FileLock(self.round.parents[1] / LOCKS / str(number))

    def _end_if_abandoned(self) -> None:
        if self.command != PROCESS and not self.round.with_name(LEASE).exists():
            os._exit(1)


@lru_cache(maxsize=1)
def _session(shared: Path) -> Session:
    return Session(pd.read_pickle(shared / FRAME) if (shared / FRAME).exists() else None, shared=shared)


def stop_launched(sweep: Path) -> None:
    """Ends the jobs that an earlier start left running, and returns once they have."""
    for lease in sweep.glob(".shared-*/*"):
        if lease.name.startswith(LEASE):
            lease.unlink(missing_ok=True)
    for lock in list(sweep.glob(f"{LOCKS}/*")):
        with FileLock(lock):
            pass
    for shared in sweep.glob(".shared-*"):
        shutil.rmtree(shared, ignore_errors=True)


def run_launched(
    run_job: RunJob,
    jobs: list[PlacedJob],
    sweep: Path,
    hooks: Hooks,
    finished: Callable[[RunFolder], None],
    data: pd.DataFrame | None = None,
) -> None:
    """Runs the jobs through Hydra's launcher, and calls `finished` with each as it ends.

    A job whose process dies is recorded as failed, and those that had not begun are launched again.
    """
    # A launcher may write its jobs to disk, and they need no password: the command does the tracking.
    jobs = [placed._replace(job=replace(placed.job, tracking_uri=None)) for placed in jobs]
    waiting, settings = {placed.place: placed for placed in jobs}, jobs[0].job.hydra
    launcher = settings.launcher or {}
    at_once, workers = _share_of_cores(launcher, min(len(jobs), settings.batch_size or len(jobs)))
    try:
        pickled = cloudpickle.dumps(hooks)
    except (TypeError, pickle.PicklingError) as error:
        raise BasefitError(f"hydra.callbacks cannot be sent to the launcher's processes: {error}") from None

    def collect() -> None:
        for place in list(waiting):
            with suppress(BasefitError):
                if (run := RunFolder(place)).record.status != "running":
                    del waiting[place]
                    finished(run)

    with _shared_folder(sweep) as shared:
        if data is not None:
            data.to_pickle(shared / FRAME)
        while waiting:
            batch = tuple(waiting.values())[:at_once]
            work = _Batch(
                run_job, batch, pickled, Path.cwd(), shared / f"{LEASE}-{secrets.token_hex(4)}", workers
            )
            with _polling(collect), passwords_handed_on():
                cause = _round(launcher, work, sweep)
            collect()
            begun = [placed.place for placed in batch if is_run(placed.place)]
            for place in [place for place in begun if place in waiting] if begun else list(waiting):
                record = job_record(*waiting.pop(place))
                record.status, record.error = "failed", cause
                finished(RunFolder(place).save(record))


def _round(launcher: dict[str, Any], work: _Batch, sweep: Path) -> str:
    """Launches the work, waits for all of it that began, and says why a job might have no result."""
    cause = "The job's process ended without a result."
    work.round.touch()
    try:
        launch(
            launcher, work, len(work.jobs), sweep / ".launcher" / work.round.name.removeprefix(f"{LEASE}-")
        )
    except Exception as error:
        if isinstance(error, OSError) and error.errno in DISK_ERRORS:
            raise
        cause = (
            f"The launcher failed, or lost a process. {type(error).__name__}: {' '.join(str(error).split())}"
        )
    work.round.unlink()
    for placed in work.jobs:
        with work.lock(placed.number):
            pass
    return cause


@contextmanager
def _shared_folder(sweep: Path) -> Iterator[Path]:
    shared = sweep / f".shared-{secrets.token_hex(4)}"
    shared.mkdir()
    (shared / LEASE).touch()
    try:
        yield shared
    finally:
        shutil.rmtree(shared, ignore_errors=True)


@contextmanager
def _polling(action: Callable[[], None]) -> Iterator[None]:
    """Calls `action` again and again in a thread, while the block runs."""
    stop = threading.Event()

    def watch() -> None:
        while not stop.wait(POLL_SECONDS):
            action()

    watcher = threading.Thread(target=watch, daemon=True)
    watcher.start()
    try:
        yield
    finally:
        stop.set()
        watcher.join()


def _share_of_cores(launcher: dict[str, Any], jobs: int) -> tuple[int, int]:
    """How many jobs to hand the launcher at once, and the cores that each may use."""
    if "Slurm" in launcher["_target_"]:
        return jobs, int(launcher.get("cpus_per_task") or 1)
    cores = int(joblib.cpu_count())
    if "n_jobs" in launcher:
        return jobs, max(1, cores // min(jobs, joblib.effective_n_jobs(launcher["n_jobs"])))
    # submitit's local launcher starts every job that it is given.
    return min(jobs, cores), max(1, cores // jobs)
