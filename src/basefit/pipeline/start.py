"""Starting a job: in the folder that its config chose, and with the hooks that it asks Hydra for."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from basefit.config.compose import Job
from basefit.config.hooks import Hooks
from basefit.errors import BasefitError, RunFailed
from basefit.pipeline.run import run_job
from basefit.pipeline.tracked import tracker_for
from basefit.runs.activity import LOCK
from basefit.runs.finding import link_folder
from basefit.runs.folder import RESULT, SWEEP, RunFolder, is_run, is_sweep, new_folder
from basefit.runs.overwriting import RUN_FILES, STORES
from basefit.runs.session import Session
from basefit.runs.user_code.copies import CODE

WRITTEN = [name for name in (*RUN_FILES, "predictions.csv") if name != LOCK]


def run_alone(job: Job, session: Session) -> RunFolder:
    """A run that is no part of a sweep."""
    tracker = tracker_for(job)
    if not job.hydra.folder and not job.hydra.section and not tracker:
        return run_job(job, session)
    config, chosen = job.config, job.hydra.folder
    place = Path(chosen) if chosen else new_folder(Path(config.outputs), config.name or config.model.name)
    with held(place, Path(config.outputs), "hydra.run.dir" if chosen else None), tracker or nullcontext():
        _clear(place)
        hooks = Hooks(place, sweep=False)
        try:
            with hooks.around_command([job]):
                return run_hooked(job, session, place, None, hooks)
        finally:
            if not chosen and not is_run(place):
                shutil.rmtree(place, ignore_errors=True)
            elif tracker and is_run(place):
                tracker.run(RunFolder(place))


def run_hooked(job: Job, session: Session, place: Path, number: int | None, hooks: Hooks) -> RunFolder:
    def work() -> object:
        run = run_job(job, session, place, number)
        if run.record.status != "ok":
            raise RunFailed(run.record.error)
        return run.result

    with suppress(RunFailed):  # the folder records it
        hooks.around_job(job, place, number, work)
    return RunFolder(place)


@contextmanager
def held(place: Path, outputs: Path, setting: str | None) -> Iterator[None]:
    """Keeps other commands out of a folder. One that a `setting` chose is checked and linked."""
    real, home = place.resolve(), outputs.resolve()
    stores = (home / name for name in STORES)
    if setting and (home.is_relative_to(real) or any(map(real.is_relative_to, stores))):
        raise BasefitError(
            f"{setting}={place} would mix a run with the files in {outputs}. Name a folder of its own."
        )
    made = [path for path in (place, *place.parents) if not path.exists()]
    place.mkdir(parents=True, exist_ok=True)
    try:
        with FileLock(place / LOCK, blocking=False):
            try:
                with link_folder(place, outputs) if setting else nullcontext():
                    yield
            finally:
                if not is_run(place) and not is_sweep(place):
                    with suppress(OSError):
                        (place / LOCK).unlink(missing_ok=True)
                        for path in made:
                            path.rmdir()
    except Timeout:
        raise BasefitError(f"{place} is still running. Wait for it, or stop it first.") from None


def require_no_run_files(place: Path, setting: str) -> None:
    for name in (*WRITTEN, CODE):
        if (place / name).exists():
            what = {RESULT: "a run", SWEEP: "a sweep"}.get(name, name)
            raise BasefitError(
                f"{setting}={place} holds {what} already, which is left alone. Choose another folder."
            )


def _clear(place: Path) -> None:
    """Only a run that failed or was killed gives up its folder. Its study may still be resumed."""
    unfinished = False
    with suppress(BasefitError):
        unfinished = RunFolder(place).record.status != "ok"
    if not unfinished:
        require_no_run_files(place, "hydra.run.dir")
    for name in set(WRITTEN) - {"study.log", RESULT}:
        (place / name).unlink(missing_ok=True)
