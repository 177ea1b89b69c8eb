"""A sweep's jobs in other processes, which share the table and its audit through the sweep's folder."""

import os
import shutil
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import Any

import joblib

from basefit.config.compose import Job
from basefit.config.launch import launch
from basefit.errors import BasefitError
from basefit.pipeline.job import run_job
from basefit.pipeline.record import job_fields
from basefit.pipeline.session import Session
from basefit.runs.folder import RunFolder

POLL_SECONDS = 0.5


@dataclass(frozen=True)
class _Work:
    jobs: tuple[tuple[Job, Path], ...]
    directory: Path
    shared: Path
    at_once: int  # jobs that share one machine's cores

    def __call__(self, number: int) -> None:
        os.chdir(self.directory)
        job, place = self.jobs[number]
        workers = job.config.workers or max(1, joblib.cpu_count() // self.at_once)
        run_job(job, replace(_session(self.shared), workers=workers), place)


@lru_cache(maxsize=1)
def _session(shared: Path) -> Session:
    return Session(shared=shared)


def run_launched(
    launcher: dict[str, Any],
    jobs: list[tuple[Job, Path]],
    sweep: Path,
    shared: Path,
    finished: Callable[[RunFolder], None],
) -> None:
    waiting = {place: job for job, place in jobs}
    stop = threading.Event()

    def collect() -> None:
        for place in list(waiting):
            with suppress(BasefitError):
                if (run := RunFolder(place)).result["status"] != "running":
                    del waiting[place]
                    finished(run)

    def watch() -> None:
        while not stop.wait(POLL_SECONDS):
            collect()

    shared.mkdir()
    watcher = threading.Thread(target=watch, daemon=True)
    watcher.start()
    cause = "The job's process ended without a result."
    try:
        work = _Work(tuple(jobs), Path.cwd(), shared, min(len(jobs), _at_once(launcher)))
        launch(launcher, work, len(jobs), sweep / ".launcher")
    except Exception as error:
        cause = f"The launcher failed. {type(error).__name__}: {error}"
    finally:
        stop.set()
        watcher.join()
        shutil.rmtree(shared, ignore_errors=True)
    collect()
    for place, job in waiting.items():
        failure = {"status": "failed", "error": cause}
        finished(RunFolder(place).save(job_fields(job, place, int(place.name)) | failure))


def _at_once(launcher: dict[str, Any]) -> int:
    if "n_jobs" in launcher:
        return int(joblib.effective_n_jobs(launcher["n_jobs"]))
    # Slurm gives each job its own cores; submitit's local launcher starts all jobs together.
    return 1 if "Slurm" in launcher["_target_"] else int(joblib.cpu_count())
