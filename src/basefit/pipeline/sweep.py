"""A sweep: many jobs in one folder, run here or by a launcher, and resumed after a stop."""

import itertools
import shutil
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from basefit.config.compose import Plan
from basefit.config.hooks import Hooks
from basefit.errors import BasefitError
from basefit.pipeline.start import held, require_no_run_files, run_hooked
from basefit.pipeline.tracked import tracker_for
from basefit.report.refresh import write_folder_report
from basefit.runs.folder import RunFolder, is_sweep, new_folder, shared_refusal
from basefit.runs.session import Session
from basefit.runs.sweeps.jobs import has_finished_job, place_jobs, require_one_sweep, sweep_to_resume
from basefit.runs.sweeps.launched import run_launched, stop_launched
from basefit.tracking.tracker import tracked_sweep


@dataclass(frozen=True)
class SweptJobs:
    """A sweep's folder and its runs, once every job has ended."""

    path: Path
    runs: tuple[RunFolder, ...]
    skipped: int  # jobs that an earlier start had finished


def run_sweep(plan: Plan, session: Session, resume: bool, finished: Callable[[RunFolder], None]) -> SweptJobs:
    """Runs every job, even if some fail, and calls `finished` with each as it ends."""
    require_one_sweep(plan.jobs)
    first = plan.jobs[0]
    tracker = tracker_for(first)
    outputs, chosen = Path(first.config.outputs), first.hydra.folder
    earlier = sweep_to_resume(plan.jobs, outputs) if resume and (not chosen or first.hydra.dated) else None
    path = earlier or (Path(chosen) if chosen else new_folder(outputs, first.config.name or "sweep"))
    fresh = not path.exists() or not any(path.iterdir())
    with held(path, outputs, "hydra.sweep.dir" if chosen else None):
        if not is_sweep(path):
            require_no_run_files(path, "hydra.sweep.dir")
        elif not resume and has_finished_job(path, outputs):
            raise BasefitError(
                f"hydra.sweep.dir={path} holds a sweep already. Add to it with --resume, "
                "or choose another folder."
            )
        hooks = Hooks(path, sweep=True)
        try:
            with hooks.around_command(plan.jobs), tracked_sweep(tracker, path, finished) as on_end:
                sweep = _run_jobs(path, plan, session, hooks, on_end)
        except BasefitError:
            if fresh and not is_sweep(path):
                shutil.rmtree(path)
            raise
        if refusal := shared_refusal(sweep.runs):
            # One mistake that stops every job is the command's, so it is refused like a lone run's.
            if fresh:
                shutil.rmtree(path, ignore_errors=True)
            raise BasefitError(refusal)
        with suppress(BasefitError, OSError):  # the runs are stored, and `basefit report` names the cause
            write_folder_report(path)
    return sweep


def _run_jobs(
    path: Path, plan: Plan, session: Session, hooks: Hooks, finished: Callable[[RunFolder], None]
) -> SweptJobs:
    stop_launched(path)
    runs, pending = place_jobs(path, plan.jobs, session)
    waiting, done = {placed.place for placed in pending}, itertools.count(1)

    def report(run: RunFolder) -> None:
        finished(run)
        session.progress("jobs", next(done), len(runs))

    session.progress("jobs", 0, len(runs))
    for run in runs:
        if run.path not in waiting:
            report(run)
    if plan.jobs[0].hydra.launcher and pending:
        run_launched(run_hooked, pending, path, hooks, report, session.data)
    else:
        for job, place, number in pending:
            report(run_hooked(job, session, place, number, hooks))
    return SweptJobs(path, tuple(runs), len(runs) - len(pending))
