"""Hydra's composition of config files, as plain values."""

import copy
import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from hydra.core.config_loader import ConfigLoader
from hydra.errors import ConfigCompositionException
from hydra.types import RunMode
from omegaconf import OmegaConf

from basefit.config.hydra_state import config_loader
from basefit.config.model_target import with_arguments_as_params
from basefit.config.passwords import without_passwords
from basefit.config.user_code import working_directory_importable
from basefit.errors import BasefitError

ROOT_CONFIG = "basefit"
# What Hydra composed, by the root config's name and the options chosen.
Compositions = dict[tuple[str, ...], dict[str, Any]]


class Loader:
    """Composes each choice of options once, since composing costs more than a small fit."""

    def __init__(self, hydra: ConfigLoader, compositions: Compositions) -> None:
        self.hydra, self.compositions = hydra, compositions

    def load(self, root: str, *choices: str) -> dict[str, Any]:
        """A root config's values under these `GROUP=OPTION` choices. They are shared: copy to change."""
        key = (root, *choices)
        if key not in self.compositions:
            self.compositions[key] = self._compose(root, *choices)
        return self.compositions[key]

    def option(self, group: str, name: str, composed: dict[str, Any]) -> Any:
        """The values in one option's file alone, found on the search path of `composed`."""
        folders = composed["hydra"]["searchpath"]
        paths = [f"hydra.searchpath={json.dumps(folders, ensure_ascii=False)}"] if folders else []
        quoted = name if name.isidentifier() or name.startswith("'") else f"'{name}'"
        return copy.deepcopy(self.load(ROOT_CONFIG, f"{group}={quoted}", *paths).get(group))

    def _compose(self, root: str, *choices: str) -> dict[str, Any]:
        try:
            composed = self.hydra.load_configuration(root, list(choices), RunMode.RUN, False)
        except KeyError as error:
            raise BasefitError(
                f"hydra.job.env_copy names {error}, which is not in the environment."
            ) from None
        except RecursionError:
            raise BasefitError("The config cannot be composed: a file builds on itself.") from None
        except ConfigCompositionException as error:
            # A root config of the user's, or a stored one, need not list the tracking group.
            chosen = [text for text in choices if text.startswith("tracking=")]
            if not (chosen and str(error).startswith("Could not override 'tracking'")):
                raise
            return self._compose(root, *(text for text in choices if text not in chosen), f"+{chosen[-1]}")
        values: Any = OmegaConf.to_container(composed, enum_to_str=True)
        return with_arguments_as_params(values)


@contextmanager
def open_loader(config_dir: str | None, compositions: Compositions) -> Iterator[Loader]:
    """A loader for the usual folders and `config_dir`. Errors raised meanwhile have passwords hidden."""
    try:
        if config_dir and not Path(config_dir).is_dir():
            raise BasefitError(f"--config-dir {config_dir} is not a folder.")
        with working_directory_importable(), config_loader(config_dir) as hydra:
            yield Loader(hydra, compositions)
    except BasefitError as error:
        error.args = tuple(without_passwords(error.args))
        raise
