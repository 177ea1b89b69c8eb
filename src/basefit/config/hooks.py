"""Hydra around a run, for a config that asks for it: callbacks, logging, variables and `output_subdir`."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, redirect_stderr
from io import StringIO
from pathlib import Path
from typing import Any

from hydra.conf import HydraConf
from hydra.core.hydra_config import HydraConfig
from hydra.core.utils import JobReturn, JobStatus, configure_log, run_job
from hydra.errors import HydraException
from hydra.types import HydraContext, RunMode
from omegaconf import DictConfig, OmegaConf, open_dict
from omegaconf.errors import OmegaConfBaseException

from basefit.config.compose import Job
from basefit.config.hydra_settings import asks_logging
from basefit.config.hydra_state import Callbacks, logging_restored, private_hydra
from basefit.config.passwords import without_passwords
from basefit.config.user_code import working_directory_importable
from basefit.config.validate import plain
from basefit.config.words import escape, map_text
from basefit.errors import BasefitError


class Hooks:
    """Calls the Hydra callbacks of one command. Jobs that configure the same ones share the objects."""

    def __init__(self, folder: Path, sweep: bool) -> None:
        self.folder, self.sweep = folder, sweep
        self.callbacks: dict[str, Callbacks] = {}
        self.returned = JobReturn()

    @contextmanager
    def around_command(self, jobs: Sequence[Job]) -> Iterator[None]:
        """Call the hooks for the start and the end of the run or the sweep."""
        first_jobs = {_callbacks_key(job): job for job in reversed(jobs) if job.hydra.section}
        with ExitStack() as stack:
            started: list[tuple[Callbacks, dict[str, Any]]] = []
            for key, job in reversed(first_jobs.items()):
                config = self._config(job, self.folder, None)
                stack.enter_context(_within_hydra(config))
                with _refusing("hydra.callbacks"):
                    self.callbacks[key] = Callbacks(config)
                if asks_logging(job.hydra.section or {}, "hydra_logging"):
                    with _refusing("hydra.hydra_logging"):
                        configure_log(config.hydra.hydra_logging, config.hydra.verbose)
                started.append((self.callbacks[key], {"config": config, "config_name": job.base.config_name}))
            for callbacks, arguments in started:
                (callbacks.on_multirun_start if self.sweep else callbacks.on_run_start)(**arguments)
            try:
                yield
            finally:
                for callbacks, arguments in reversed(started):
                    if self.sweep:
                        callbacks.on_multirun_end(**arguments)
                    elif self.returned.status != JobStatus.UNKNOWN:
                        callbacks.on_run_end(**arguments, job_return=self.returned)

    def around_job(self, job: Job, place: Path, number: int | None, work: Callable[[], Any]) -> None:
        """Calls `work`. Callbacks see what it returns or raises, and what it raises is raised again."""
        if not job.hydra.section:
            work()
            return
        config = self._config(job, place, number)
        context = HydraContext(None, self.callbacks[_callbacks_key(job)])  # type: ignore[arg-type]
        logs = asks_logging(job.hydra.section, "job_logging")
        with _within_hydra(config), _refusing("hydra.job_logging or hydra.job.env_set"):
            returned = run_job(lambda _: work(), config, "hydra.runtime.output_dir", None, context, logs)
        if not self.sweep:
            self.returned = returned
        if returned.status == JobStatus.FAILED:
            with redirect_stderr(StringIO()):  # Hydra would announce the error first
                returned.return_value  # noqa: B018

    def _config(self, job: Job, place: Path, number: int | None) -> DictConfig:
        """The job's config as Hydra would have composed it, with the folders that are really used."""
        folder = escape(str(self.folder))
        section = dict(job.hydra.section or {})
        section |= {"mode": RunMode.MULTIRUN if self.sweep else RunMode.RUN, "run": {"dir": folder}}
        section["sweep"] = {"dir": folder, "subdir": escape(str(place.relative_to(self.folder)))}
        section["runtime"] = section["runtime"] | {"output_dir": escape(str(place.absolute()))}
        if number is not None:
            section["job"] = section["job"] | {"num": number, "id": str(number)}
        hydra = OmegaConf.structured(HydraConf(defaults=[]))
        with open_dict(hydra):
            hydra.merge_with(without_passwords(section))
        return OmegaConf.create(map_text(without_passwords(plain(job.config)), escape) | {"hydra": hydra})


def _callbacks_key(job: Job) -> str:
    return repr(job.hydra.section and job.hydra.section["callbacks"])


@contextmanager
def _within_hydra(config: DictConfig) -> Iterator[None]:
    with private_hydra(), logging_restored(), working_directory_importable():
        HydraConfig.instance().set_config(config)
        yield


@contextmanager
def _refusing(setting: str) -> Iterator[None]:
    try:
        yield
    except (HydraException, OmegaConfBaseException, ValueError, KeyError, TypeError) as error:
        raise BasefitError(f"{setting} cannot be used: {' '.join(str(error).split())}") from None
