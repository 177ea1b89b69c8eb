"""Running a sweep's jobs through one of Hydra's launcher plugins."""

import copy
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hydra.conf import HydraConf, JobConf, SweepDir
from hydra.core.plugins import Plugins
from hydra.types import HydraContext
from omegaconf import DictConfig, OmegaConf

from basefit.config.hydra_state import Callbacks, logging_restored, private_hydra
from basefit.config.words import escape


@dataclass(frozen=True)
class _NumberedJobs:
    """The launcher's task and its config loader. The jobs are composed already, so each is just a number."""

    work: Callable[[int], None]

    def __call__(self, config: DictConfig) -> None:
        self.work(int(config.job))

    def load_sweep_config(self, master_config: DictConfig, sweep_overrides: list[str]) -> DictConfig:
        config = copy.deepcopy(master_config)
        config.merge_with_dotlist(sweep_overrides)
        return config


def launch(launcher: dict[str, Any], work: Callable[[int], None], jobs: int, folder: Path) -> None:
    """Call `work(0)` to `work(jobs - 1)` wherever the launcher puts them; its own files go in `folder`."""
    hydra = HydraConf(
        sweep=SweepDir(escape(str(folder.resolve())), "${hydra.job.num}"),
        job=JobConf(name="basefit", chdir=False),
        hydra_logging={"root": None},
        job_logging={"root": None},
        launcher=launcher,
        output_subdir=None,
    )
    config, task = OmegaConf.create({"job": 0, "hydra": hydra}), _NumberedJobs(work)
    with private_hydra(), logging_restored():
        context = HydraContext(config_loader=task, callbacks=Callbacks())  # type: ignore[arg-type]
        try:
            plugin = Plugins.instance().instantiate_launcher(context, task, config)
            for returned in plugin.launch([[f"job={number}"] for number in range(jobs)], 0):
                returned.return_value  # noqa: B018  (raises what the job raised)
        except KeyboardInterrupt:
            if "Slurm" in launcher["_target_"]:
                _cancel_on_slurm(folder)
            raise


def _cancel_on_slurm(folder: Path) -> None:
    """Hydra keeps the submitted jobs to itself, but submitit names a file after each."""
    import submitit

    for array in {path.name.partition("_")[0] for path in folder.rglob("*_submitted.pkl")}:
        submitit.SlurmJob(folder, array).cancel(check=False)
