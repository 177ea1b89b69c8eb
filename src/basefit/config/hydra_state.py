"""A private Hydra config loader, which leaves a host program's own Hydra as it was."""

from collections.abc import Iterator
from contextlib import contextmanager
from threading import RLock

import yaml
from hydra import version
from hydra._internal.config_loader_impl import ConfigLoaderImpl
from hydra._internal.config_search_path_impl import ConfigSearchPathImpl
from hydra.core.config_store import ConfigStore
from hydra.core.plugins import Plugins
from hydra.errors import HydraException
from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException

from basefit.config.options import conf_folders, option_files
from basefit.errors import BasefitError

_singletons = RLock()


@contextmanager
def config_loader(config_dir: str | None, experiments: bool = False) -> Iterator[ConfigLoaderImpl]:
    """Yield a loader, and turn its errors into refusals."""
    search_path = ConfigSearchPathImpl()
    search_path.append("hydra", "pkg://hydra.conf")
    for folder in conf_folders(config_dir):
        search_path.append("main", f"file://{folder}")
    search_path.append("schema", "structured://")
    with _singletons:
        Plugins.instance()
        store, base = ConfigStore.instance(), version.VersionBase.instance()
        hosts_experiments, hosts_base = store.repo.pop("experiment", None), base.getbase()
        try:
            version.setbase("1.3")
            if experiments:
                _register_experiments(store, config_dir)
            yield ConfigLoaderImpl(search_path)
        except (HydraException, OmegaConfBaseException, yaml.YAMLError, UnicodeDecodeError) as error:
            cause = str(error).split("\nConfig search path")[0].strip()
            raise BasefitError(f"The config cannot be composed: {cause}") from None
        finally:
            base.version_base = hosts_base
            store.repo.pop("experiment", None)
            if hosts_experiments is not None:
                store.repo["experiment"] = hosts_experiments


def _register_experiments(store: ConfigStore, config_dir: str | None) -> None:
    # Hydra looks for a group in a folder of the same name, and this one is called experiments/.
    for name, path in option_files("experiment", config_dir).items():
        try:
            node = OmegaConf.load(path)
        except (yaml.YAMLError, OmegaConfBaseException, UnicodeDecodeError) as error:
            # A broken file must stop only the run that asks for it.
            node = OmegaConf.create({"unreadable": f"{path}: {error}".replace("${", "$ {")})
        store.store(name=name, node=node, group="experiment", package="_global_")
