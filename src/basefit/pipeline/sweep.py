"""A sweep: many jobs in one folder, run here or by a launcher, and resumed after a stop."""

import shutil
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from basefit.config.compose import Job, Plan
from basefit.config.validate import plain
from basefit.errors import BasefitError
from basefit.pipeline.launched import run_launched, stop_launched
from basefit.pipeline.prepare import prepare, read_table
from basefit.pipeline.record import user_code, without_passwords
from basefit.pipeline.run import run_job
from basefit.pipeline.session import Session, digest
from basefit.runs.files import FORMAT, jsonable, read_json, write_json
from basefit.runs.finding import newest_first
from basefit.runs.folder import SWEEP, RunFolder, is_sweep, new_folder, time_stamp


@dataclass(frozen=True)
class Sweep:
    path: Path
    runs: tuple[RunFolder, ...]
    skipped: int  # jobs that an earlier start had finished


def run_sweep(plan: Plan, session: Session, resume: bool, finished: Callable[[RunFolder], None]) -> Sweep:
    """Run every job, whichever fail. `finished` hears of each as it ends."""
    first = plan.jobs[0].config
    if len({job.config.outputs for job in plan.jobs}) > 1:
        raise BasefitError("`outputs` cannot be swept: a sweep lives in one folder.")
    keys = _job_keys(plan.jobs)
    earlier = _earlier_sweep(Path(first.outputs), keys) if resume else None
    path = earlier or new_folder(Path(first.outputs), first.name or "sweep")
    try:
        with FileLock(path / ".lock", blocking=False):
            sweep = _run_in(path, plan, keys, session, finished)
    except Timeout:
        raise BasefitError(f"The sweep {path} is still running. Stop it before you resume it.") from None
    refusals = {run.result["error"] if run.result.get("refused") else None for run in sweep.runs}
    if len(refusals) == 1 and None not in refusals:
        # One mistake that stops every job is the command's, so it is refused like a lone run's.
        if not earlier:
            shutil.rmtree(path)
        raise BasefitError(refusals.pop())
    return sweep


def _run_in(
    path: Path, plan: Plan, keys: list[str], session: Session, finished: Callable[[RunFolder], None]
) -> Sweep:
    stop_launched(path)
    numbers: dict[str, int] = read_json(path / SWEEP)["numbers"] if is_sweep(path) else {}
    pending: list[tuple[Job, Path]] = []
    for job, key in zip(plan.jobs, keys, strict=True):
        result = _finished_result(path / str(numbers[key])) if key in numbers else None
        if result and _same_inputs(job, result, session):
            continue
        if result or key not in numbers:
            # A finished run on other data or code keeps its folder.
            numbers[key] = max(numbers.values(), default=-1) + 1
        pending.append((job, path / str(numbers[key])))
    current = [numbers[key] for key in keys]
    write_json(path / SWEEP, {"format": FORMAT, "started": time_stamp(), "jobs": current, "numbers": numbers})
    for _, place in pending:
        shutil.rmtree(place, ignore_errors=True)
    runs = tuple(RunFolder(path / str(number)) for number in current)
    waiting, done = {place for _, place in pending}, 0

    def report(run: RunFolder) -> None:
        nonlocal done
        done += 1
        finished(run)
        session.progress("jobs", done, len(runs))

    session.progress("jobs", 0, len(runs))
    for run in runs:
        if run.path not in waiting:
            report(run)
    if plan.launcher and pending:
        run_launched(plan.launcher, pending, path, report)
    else:
        for job, place in pending:
            report(run_job(job, session, place, int(place.name)))
    return Sweep(path, runs, len(runs) - len(pending))


def _job_keys(jobs: tuple[Job, ...]) -> list[str]:
    """A name for each job's config, apart from what cannot change its numbers."""
    seen: Counter[str] = Counter()
    keys = []
    for job in jobs:
        name = digest(without_passwords(plain(replace(job.config, workers=None, outputs=""))))
        keys.append(f"{name}-{seen[name]}")
        seen[name] += 1
    return keys


def _earlier_sweep(outputs: Path, keys: list[str]) -> Path | None:
    """The sweep that shares the most jobs with this one; the newest of equals."""
    shared = {}
    for path in filter(is_sweep, newest_first(outputs)):
        with suppress(BasefitError):
            shared[path] = len(set(keys) & set(read_json(path / SWEEP)["numbers"]))
    return max(shared, key=shared.__getitem__) if any(shared.values()) else None


def _finished_result(place: Path) -> dict[str, Any] | None:
    try:
        return RunFolder(place).finished
    except BasefitError:
        return None


def _same_inputs(job: Job, result: dict[str, Any], session: Session) -> bool:
    code = result.get("user_code", {})
    if any(code.values()) and code != jsonable(user_code(prepare(job.config, session=session).setup)):
        return False
    return bool(read_table(job.config, session).hash == result["table"]["hash"])
