"""Running a sweep's jobs through one of Hydra's launcher plugins."""

import logging
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hydra._internal.callbacks import Callbacks
from hydra.core.hydra_config import HydraConfig
from hydra.core.plugins import Plugins
from hydra.types import HydraContext, RunMode
from omegaconf import DictConfig, open_dict

from basefit.config.hydra_state import config_loader


@dataclass(frozen=True)
class _Numbered:
    work: Callable[[int], None]

    def __call__(self, config: DictConfig) -> None:
        self.work(int(config.job))


def launch(launcher: dict[str, Any], work: Callable[[int], None], jobs: int, folder: Path) -> None:
    """Call `work(0)` to `work(jobs - 1)` wherever the launcher puts them; its own files go in `folder`.

    The jobs are composed already, so Hydra is given an empty config and a number for each.
    """
    quiet = ["hydra/job_logging=none", "hydra/hydra_logging=none", "hydra.output_subdir=null"]
    settings = [*quiet, "hydra.job.chdir=false", "hydra.job.name=basefit"]
    hosts_config, disabled = HydraConfig.instance().cfg, logging.root.manager.disable
    with config_loader(None) as loader:
        config = loader.load_configuration(None, settings, RunMode.MULTIRUN, from_shell=False)
        with open_dict(config):
            config.hydra.launcher = launcher
            config.hydra.sweep.dir = str(folder.resolve())
        in_folder: Any = _InFolder(loader, config.hydra.sweep.dir)
        context = HydraContext(config_loader=in_folder, callbacks=Callbacks(config))
        try:
            HydraConfig.instance().set_config(config)
            plugin = Plugins.instance().instantiate_launcher(context, _Numbered(work), config)
            for returned in plugin.launch([[f"+job={number}"] for number in range(jobs)], 0):
                returned.return_value  # noqa: B018  (raises what the job raised)
        except KeyboardInterrupt:
            if "Slurm" in launcher["_target_"]:
                _cancel_on_slurm(folder)
            raise
        finally:
            HydraConfig.instance().cfg = hosts_config
            logging.disable(disabled)


def _cancel_on_slurm(folder: Path) -> None:
    """Hydra keeps the submitted jobs to itself, but submitit names a file after each."""
    import submitit

    for array in {path.name.partition("_")[0] for path in folder.rglob("*_submitted.pkl")}:
        submitit.SlurmJob(folder, array).cancel(check=False)


@dataclass(frozen=True)
class _InFolder:
    """A config loader whose jobs keep their files in the sweep's folder."""

    loader: Any
    folder: str

    def load_sweep_config(self, master_config: DictConfig, sweep_overrides: list[str]) -> Any:
        config = self.loader.load_sweep_config(master_config, sweep_overrides)
        config.hydra.sweep.dir = self.folder
        return config
