"""A private Hydra, which leaves a host program's own as it was.

Hydra has no public way to get one, so this file alone uses its private names. pyproject.toml bounds the
versions, and tests/config/test_hydra.py exercises each use.
"""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from importlib.resources import files
from threading import RLock
from typing import Any

import yaml
from hydra import version
from hydra._internal.callbacks import Callbacks as Callbacks
from hydra._internal.config_loader_impl import ConfigLoaderImpl
from hydra._internal.config_search_path_impl import ConfigSearchPathImpl
from hydra._internal.hydra import Hydra
from hydra._internal.sources_registry import SourcesRegistry
from hydra.conf import HydraConf, JobConf, RunDir, SweepDir
from hydra.core.config_loader import ConfigLoader
from hydra.core.config_store import ConfigStore
from hydra.core.plugins import Plugins
from hydra.core.singleton import Singleton
from hydra.core.utils import setup_globals
from hydra.errors import HydraException, MissingConfigException
from hydra.plugins.search_path_plugin import SearchPathPlugin
from omegaconf.basecontainer import BaseContainer
from omegaconf.errors import OmegaConfBaseException

from basefit.config.options import GROUPS, conf_folders, experiment_folders, option_files, unknown_option
from basefit.config.yaml_source import EXPERIMENTS, YamlSource
from basefit.errors import BasefitError

LOGGING = ("job_logging", "hydra_logging")
# The option of a logging group until the user picks one. It holds Hydra's defaults, to be edited.
UNSET = "unset"
_composing = RLock()


@contextmanager
def private_hydra() -> Iterator[None]:
    """Swap in fresh Hydra singletons and OmegaConf resolvers, and restore the host program's afterwards."""
    plugins, hosts_store, hosts_sources = (
        Plugins.instance(),
        ConfigStore.instance(),
        SourcesRegistry.instance(),
    )
    instances, resolvers = Singleton._instances, BaseContainer._resolvers
    Singleton._instances, BaseContainer._resolvers = {Plugins: plugins}, dict(resolvers)  # type: ignore[dict-item]
    try:
        SourcesRegistry.instance().types = dict(hosts_sources.types)
        # Plugins keep their options under `hydra`. The host's other configs must not merge with ours.
        kept = {name: node for name, node in hosts_store.repo.items() if name.startswith("_dummy")}
        ConfigStore.instance().repo = kept | {"hydra": hosts_store.repo["hydra"] | _basefit_defaults()}
        version.setbase("1.3")
        setup_globals()
        yield
    finally:
        Singleton._instances, BaseContainer._resolvers = instances, resolvers


@cache
def default_logging(group: str) -> Any:
    """Hydra's default config for a logging group."""
    return yaml.safe_load(files("hydra.conf").joinpath(f"hydra/{group}/default.yaml").read_bytes())


@cache
def _basefit_defaults() -> dict[str, Any]:
    """Hydra's settings as basefit starts from them: no folder is chosen, and nothing more is written."""
    options = {"launcher": "basic", "sweeper": "basic", "env": "default"} | dict.fromkeys(LOGGING, UNSET)
    groups = dict.fromkeys(("output", "help", "hydra_help", "callbacks")) | options
    root = HydraConf(
        defaults=[{group: option} for group, option in groups.items()],
        run=RunDir(""),
        sweep=SweepDir("", ""),
        job=JobConf(name="basefit"),
        output_subdir=None,
    )
    store = ConfigStore.instance()
    store.store("config", root, "hydra")
    for group in LOGGING:
        store.store(UNSET, default_logging(group), f"hydra/{group}")
    return dict(store.repo["hydra"])


@contextmanager
def config_loader(config_dir: str | None) -> Iterator[ConfigLoader]:
    """Yield Hydra's loader for basefit's search path, and turn its errors into refusals."""
    search_path, (users, shipped) = ConfigSearchPathImpl(), experiment_folders()
    search_path.append("hydra", "pkg://hydra.conf")
    search_path.append(EXPERIMENTS, f"file://{users}")
    for folder in conf_folders(config_dir):
        search_path.append("main", f"file://{folder}")
    search_path.append(EXPERIMENTS, f"file://{shipped}")
    with _composing, private_hydra():
        for plugin in Plugins.instance().discover(SearchPathPlugin):
            plugin().manipulate_search_path(search_path)  # type: ignore[attr-defined]
        search_path.append("schema", "structured://")
        SourcesRegistry.instance().types["file"] = YamlSource
        try:
            yield ConfigLoaderImpl(search_path)
        except (HydraException, OmegaConfBaseException) as error:
            missing = error.missing_cfg_file if isinstance(error, MissingConfigException) else None
            group, _, option = (missing or "").partition("/")
            if group in GROUPS and option:
                raise unknown_option(group, option, list(option_files(group, config_dir))) from None
            cause = str(error).split("\nConfig search path")[0].strip().replace("\t", "  ") or error.__cause__
            raise BasefitError(f"The config cannot be composed: {cause}") from None


def show_info(loader: ConfigLoader, topic: str, config_name: str, overrides: list[str]) -> None:
    """Print what Hydra's `--info` prints."""
    with logging_restored():
        Hydra("basefit", loader).show_info(topic, config_name, overrides)


@contextmanager
def logging_restored() -> Iterator[None]:
    """Restore Python's loggers after the block, since Hydra's changes to them would outlast the run."""

    def loggers() -> list[logging.Logger]:
        named = logging.root.manager.loggerDict.values()
        return [logging.root, *(logger for logger in named if isinstance(logger, logging.Logger))]

    before = {log: (list(log.handlers), log.level, log.disabled, log.propagate) for log in loggers()}
    try:
        yield
    finally:
        for log, state in before.items():
            for handler in set(log.handlers) - set(state[0]):
                handler.close()
            log.handlers, level, log.disabled, log.propagate = state
            log.setLevel(level)
