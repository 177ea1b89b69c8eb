"""A sweep: many jobs in one folder, run here or by a launcher, and resumed after a stop."""

import itertools
import shutil
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from basefit.config.compose import Job, Plan
from basefit.config.hooks import Hooks
from basefit.config.passwords import without_passwords
from basefit.config.schema import Tracking
from basefit.errors import BasefitError
from basefit.pipeline.launched import PlacedJob, run_launched, stop_launched
from basefit.pipeline.start import held, require_no_run_files, run_hooked
from basefit.runs.files import read_json, write_json
from basefit.runs.finding import find_runs, newest_first
from basefit.runs.folder import SWEEP, RunFolder, is_sweep, new_folder, shared_refusal, time_stamp
from basefit.runs.prepare import prepare, read_table
from basefit.runs.record import user_code
from basefit.runs.result import RunResult
from basefit.runs.session import Session, digest, identity
from basefit.tracking.tracker import tracked_sweep, tracker_for


@dataclass(frozen=True)
class SweptJobs:
    path: Path
    runs: tuple[RunFolder, ...]
    skipped: int  # jobs that an earlier start had finished


def run_sweep(plan: Plan, session: Session, resume: bool, finished: Callable[[RunFolder], None]) -> SweptJobs:
    """Run every job, whichever fail. `finished` hears of each as it ends."""
    _check_one_sweep(plan.jobs)
    first, keys = plan.jobs[0], _job_keys(plan.jobs)
    tracker = tracker_for(first)
    outputs, chosen = Path(first.config.outputs), first.hydra.folder
    earlier = _earlier_sweep(outputs, keys) if resume and (not chosen or first.hydra.dated) else None
    path = earlier or (Path(chosen) if chosen else new_folder(outputs, first.config.name or "sweep"))
    fresh = not path.exists() or not any(path.iterdir())
    with held(path, outputs, "hydra.sweep.dir" if chosen else None):
        if not is_sweep(path):
            require_no_run_files(path, "hydra.sweep.dir")
        elif not resume and any(_finished_result(run.path) for run in find_runs([path], outputs)):
            raise BasefitError(
                f"hydra.sweep.dir={path} holds a sweep already. Add to it with --resume, "
                "or choose another folder."
            )
        hooks = Hooks(path, sweep=True)
        try:
            with hooks.around_command(plan.jobs), tracked_sweep(tracker, path, finished) as heard:
                sweep = _run_in(path, plan, keys, session, hooks, heard)
        except BasefitError:
            if fresh and not is_sweep(path):
                shutil.rmtree(path)
            raise
        if refusal := shared_refusal(sweep.runs):
            # One mistake that stops every job is the command's, so it is refused like a lone run's.
            if fresh:
                shutil.rmtree(path, ignore_errors=True)
            raise BasefitError(refusal)
    return sweep


def _check_one_sweep(jobs: tuple[Job, ...]) -> None:
    shared: dict[str, Callable[[Job], object]] = {
        "outputs": lambda job: job.config.outputs,
        "tracking": lambda job: (job.config.tracking, job.tracking_uri),
        "hydra.sweep.dir": lambda job: job.hydra.folder,
        "hydra.launcher": lambda job: job.hydra.launcher,
        "hydra.sweeper.max_batch_size": lambda job: job.hydra.batch_size,
    }
    for key, of in shared.items():
        if any(of(job) != of(jobs[0]) for job in jobs):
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


def _run_in(
    path: Path,
    plan: Plan,
    keys: list[str],
    session: Session,
    hooks: Hooks,
    finished: Callable[[RunFolder], None],
) -> SweptJobs:
    stop_launched(path)
    stored = read_json(path / SWEEP) if is_sweep(path) else {}
    numbers: dict[str, int] = stored.get("numbers", {})
    subdirs: dict[str, str] = stored.get("subdirs", {})  # of the jobs that are not named by their number
    fresh_numbers, pending = itertools.count(max(numbers.values(), default=-1) + 1), []

    def place_of(number: int) -> Path:
        return path / subdirs.get(str(number), str(number))

    taken = set(map(place_of, numbers.values()))
    for job, key in zip(plan.jobs, keys, strict=True):
        result = _finished_result(place_of(numbers[key])) if key in numbers else None
        if result and _same_inputs(job, result, session):
            continue
        if result or key not in numbers:
            # A finished run on other data or code keeps its folder, and so does anything else that is there.
            numbers[key] = number = next(fresh_numbers)
            subdir = job.hydra.subdir or str(number)
            while (path / subdir).exists() or path / subdir in taken:
                subdir += f"-{number}"
            taken.add(path / subdir)
            if subdir != str(number):
                subdirs[str(number)] = subdir
        pending.append(PlacedJob(job, place_of(numbers[key]), numbers[key]))
    current = [numbers[key] for key in keys]
    stored = {"started": time_stamp(), "jobs": current, "numbers": numbers}
    write_json(path / SWEEP, stored | ({"subdirs": subdirs} if subdirs else {}))
    for placed in pending:
        shutil.rmtree(placed.place, ignore_errors=True)
    runs = tuple(RunFolder(place_of(number)) for number in current)
    waiting, done = {placed.place for placed in pending}, itertools.count(1)

    def report(run: RunFolder) -> None:
        finished(run)
        session.progress("jobs", next(done), len(runs))

    session.progress("jobs", 0, len(runs))
    for run in runs:
        if run.path not in waiting:
            report(run)
    if plan.jobs[0].hydra.launcher and pending:
        run_launched(pending, path, hooks, report, session.data)
    else:
        for job, place, number in pending:
            report(run_hooked(job, session, place, number, hooks))
    return SweptJobs(path, runs, len(runs) - len(pending))


def _job_keys(jobs: tuple[Job, ...]) -> list[str]:
    """A name for each job's config, apart from what cannot change its numbers."""
    seen: Counter[str] = Counter()
    keys = []
    for job in jobs:
        essential = replace(job.config, workers=None, outputs="", tracking=Tracking())
        name = digest(without_passwords(identity(essential)))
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
