"""Giving a sweep's jobs their folders, and telling which of them an earlier start has finished."""

import itertools
import shutil
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from basefit.config.compose import Job
from basefit.config.passwords import without_passwords
from basefit.config.schema import Tracking
from basefit.errors import BasefitError
from basefit.runs.finding import find_runs, newest_first
from basefit.runs.folder import RunFolder, is_sweep, time_stamp
from basefit.runs.prepare import prepare, read_table
from basefit.runs.record import user_code
from basefit.runs.result import RunResult
from basefit.runs.session import Session, digest, identity
from basefit.runs.sweeps.record import SweepRecord, read_sweep


class PlacedJob(NamedTuple):
    job: Job
    place: Path  # its run folder
    number: int


def require_one_sweep(jobs: Sequence[Job]) -> None:
    """Refuses jobs that differ in what a sweep has only one of, or that would share a folder."""
    shared: dict[str, Callable[[Job], object]] = {
        "outputs": lambda job: job.config.outputs,
        "tracking": lambda job: (job.config.tracking, job.tracking_uri),
        "hydra.sweep.dir": lambda job: job.hydra.folder,
        "hydra.launcher": lambda job: job.hydra.launcher,
        "hydra.sweeper.max_batch_size": lambda job: job.hydra.batch_size,
    }
    for key, setting in shared.items():
        if any(setting(job) != setting(jobs[0]) for job in jobs):
            raise BasefitError(
                f"`{key}` cannot be swept: a sweep has one for all jobs. Set it on the command line."
            )
    subdirs = Counter(Path(job.hydra.subdir) for job in jobs if job.hydra.subdir is not None)
    for subdir, users in subdirs.items():
        outside = subdir.is_absolute() or ".." in subdir.parts or not subdir.parts
        if outside or users > 1 or any(parent in subdirs for parent in subdir.parents):
            raise BasefitError(
                f"hydra.sweep.subdir gives '{subdir}', but each job needs a folder of its own inside the "
                "sweep's. Use ${hydra.job.num}, or the keys that vary."
            )


def sweep_to_resume(jobs: Sequence[Job], outputs: Path) -> Path | None:
    """The stored sweep that has the most of these jobs; the newest of equals."""
    keys, shared = set(_job_keys(jobs)), {}
    for path in filter(is_sweep, newest_first(outputs)):
        with suppress(BasefitError):
            shared[path] = len(keys & set(read_sweep(path).numbers))
    return max(shared, key=shared.__getitem__) if any(shared.values()) else None


def has_finished_job(sweep: Path, outputs: Path) -> bool:
    return any(_finished_result(run.path) for run in find_runs([sweep], outputs))


def place_jobs(sweep: Path, jobs: Sequence[Job], session: Session) -> tuple[list[RunFolder], list[PlacedJob]]:
    """Records the jobs in `sweep.json`. Returns the folders of all, and the jobs that are still to run.

    A job is skipped if an earlier start finished it on the same table, with the same code of the user's.
    """
    record = read_sweep(sweep) if is_sweep(sweep) else SweepRecord("", [], {})
    numbers, keys, pending = record.numbers, _job_keys(jobs), []
    unused_numbers = itertools.count(max(numbers.values(), default=-1) + 1)
    taken = {record.folder_of(sweep, number) for number in numbers.values()}
    for job, key in zip(jobs, keys, strict=True):
        result = _finished_result(record.folder_of(sweep, numbers[key])) if key in numbers else None
        if result and _same_inputs(job, result, session):
            continue
        if result or key not in numbers:
            # A finished run on other data or code keeps its folder, and so does anything else that is there.
            numbers[key] = number = next(unused_numbers)
            subdir = job.hydra.subdir or str(number)
            while (sweep / subdir).exists() or sweep / subdir in taken:
                subdir += f"-{number}"
            taken.add(sweep / subdir)
            if subdir != str(number):
                record.subdirs[str(number)] = subdir
        pending.append(PlacedJob(job, record.folder_of(sweep, numbers[key]), numbers[key]))
    record.started, record.jobs = time_stamp(), [numbers[key] for key in keys]
    record.save(sweep)
    for placed in pending:
        shutil.rmtree(placed.place, ignore_errors=True)
    return [RunFolder(record.folder_of(sweep, number)) for number in record.jobs], pending


def _job_keys(jobs: Sequence[Job]) -> list[str]:
    """A name for each job's config, leaving out the settings that cannot change its numbers."""
    seen: Counter[str] = Counter()
    keys = []
    for job in jobs:
        essential = replace(job.config, workers=None, outputs="", tracking=Tracking())
        name = digest(without_passwords(identity(essential)))
        keys.append(f"{name}-{seen[name]}")
        seen[name] += 1
    return keys


def _finished_result(place: Path) -> RunResult | None:
    with suppress(BasefitError):
        if isinstance(record := RunFolder(place).record, RunResult):
            return record
    return None


def _same_inputs(job: Job, result: RunResult, session: Session) -> bool:
    code = result.user_code
    has_code = code.metric or code.estimator or code.transformer or code.prepare
    if has_code and code != user_code(prepare(job.config, session=session).setup):
        return False
    return read_table(job.config, session).hash == result.table.hash
