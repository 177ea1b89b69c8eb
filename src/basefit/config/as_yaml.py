"""A config as YAML text: a run's `config.yaml`, and what `--cfg` prints."""

import copy

import yaml
from omegaconf import OmegaConf

from basefit.config.compose import ColumnsOf, Request, open_composer, plan
from basefit.config.hydra_state import show_info
from basefit.config.passwords import without_passwords
from basefit.config.schema import Config
from basefit.config.validate import build, plain
from basefit.config.words import escape, map_text
from basefit.errors import BasefitError


class _Quoted(str):
    """Text that YAML must not retype."""


class _Dumper(getattr(yaml, "CSafeDumper", yaml.SafeDumper)):  # type: ignore[misc]
    """Writes `_Quoted` text in quotes where a reader could take it for something else."""


_Dumper.add_representer(
    _Quoted,
    lambda dumper, text: dumper.represent_scalar(
        "tag:yaml.org,2002:str", escape(str(text)), style=None if text.isidentifier() else "'"
    ),
)


def to_yaml(config: Config) -> str:
    """The config as a file that `--config-dir RUN --config-name config` runs again."""
    return yaml.dump(map_text(plain(config), _Quoted), Dumper=_Dumper, sort_keys=False, allow_unicode=True)


def describe(
    request: Request, cfg: str | None, package: str | None, info: str | None, columns_of: ColumnsOf
) -> str:
    """Answer Hydra's `--cfg` and `--info`. Hydra prints the second itself."""
    with open_composer(request, columns_of, {}) as composer:
        settings = composer.first_settings()
        if info:
            choices = [setting.text for setting in settings if not setting.path]
            show_info(composer.loader.hydra, info, request.config_name, choices)
            return ""
        values = copy.deepcopy(composer.compose(settings))
    for setting in settings:
        if setting.path and setting.configures_hydra:
            setting.apply_to(values)
    text = "" if cfg == "job" else yaml.safe_dump({"hydra": values["hydra"]}, sort_keys=False)
    if cfg != "hydra":
        text += to_yaml(build(without_passwords(plain(plan(request, columns_of).jobs[0].config))))
    if not package or package == "_global_":
        return text
    part = OmegaConf.select(OmegaConf.create(text), package)
    if part is None:
        raise BasefitError(f"--package {package} is not a part of the config.")
    return str(OmegaConf.to_yaml(part) if OmegaConf.is_config(part) else yaml.safe_dump(part))
