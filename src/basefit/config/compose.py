"""From a command line to the typed config of each job."""

import copy
import itertools
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import yaml
from hydra._internal.hydra import Hydra
from hydra.types import RunMode
from omegaconf import OmegaConf, open_dict
from omegaconf.errors import OmegaConfBaseException

from basefit.config.hydra_state import config_loader
from basefit.config.options import option_files
from basefit.config.overrides import Setting, parse_override
from basefit.config.schema import Config, Model
from basefit.config.validate import build, plain
from basefit.errors import BasefitError


@dataclass(frozen=True)
class Request:
    overrides: tuple[str, ...]
    multirun: bool = False
    config_dir: str | None = None
    config_name: str = "basefit"

    @property
    def flags(self) -> tuple[str, ...]:
        folder = ("--config-dir", self.config_dir) if self.config_dir else ()
        return folder + (("--config-name", self.config_name) if self.config_name != "basefit" else ())


@dataclass(frozen=True)
class Job:
    config: Config
    overrides: tuple[str, ...]
    flags: tuple[str, ...] = ()


@dataclass(frozen=True)
class Plan:
    jobs: tuple[Job, ...]
    sweep: bool
    launcher: dict[str, Any] | None  # None: run the jobs here, one after another


class _Quoted(str):
    """Text that YAML must not retype."""


class _Dumper(getattr(yaml, "CSafeDumper", yaml.SafeDumper)):  # type: ignore[misc]
    """Writes `_Quoted` text in quotes where a reader could take it for something else."""


_Dumper.add_representer(
    _Quoted,
    lambda dumper, text: dumper.represent_scalar(
        "tag:yaml.org,2002:str", _escape(str(text)), style=None if text.isidentifier() else "'"
    ),
)


def plan(request: Request) -> Plan:
    """Compose and check every job, so that a typo in the last one stops the first."""
    composed: dict[tuple[str, ...], tuple[dict[str, Any], dict[str, Any]]] = {}

    def composition(settings: Sequence[Setting]) -> tuple[dict[str, Any], dict[str, Any]]:
        choices = tuple(setting.text for setting in settings if not setting.path)
        if choices not in composed:
            composed[choices] = _compose(request, choices)
        return composed[choices]

    def axes(texts: Sequence[str], multirun: bool) -> list[list[Setting]]:
        return [parse_override(text, multirun, request.config_dir) for text in texts]

    _, hydra = composition([axis[0] for axis in axes(request.overrides, multirun=True)])
    sweep = request.multirun or hydra["multirun"]
    given = {text.partition("=")[0].lstrip("+") for text in request.overrides}
    from_file = [f"{k}={v}" for k, v in hydra["params"].items() if sweep and k.lstrip("+") not in given]
    jobs = []
    for settings in itertools.product(*axes([*request.overrides, *from_file], sweep)):
        config = _configure(composition(settings)[0], settings)
        texts = [s.text for s in settings if not s.text.lstrip("+").startswith(("hydra.", "hydra/"))]
        jobs.append(Job(config, tuple(texts), request.flags))
    serial = not sweep or hydra["launcher"]["_target_"].endswith("BasicLauncher")
    return Plan(tuple(jobs), sweep, None if serial else hydra["launcher"])


def model_option(name: str) -> Model:
    """A model as its YAML file defines it."""
    files = tuple((path, path.stat().st_mtime_ns) for path in option_files("model").values())
    return _model_option(name, files)


@lru_cache(maxsize=32)
def _model_option(name: str, files: object) -> Model:
    """Composing costs more than a small job's fits, so it is done again only when `files` change."""
    return plan(Request((f"model={name}",))).jobs[0].config.model


def to_yaml(config: Config) -> str:
    """The config as a file that `--config-dir RUN --config-name config` runs again."""
    return yaml.dump(_map_text(plain(config), _Quoted), Dumper=_Dumper, sort_keys=False, allow_unicode=True)


def describe(request: Request, cfg: str | None, package: str | None, info: str | None) -> str:
    """Answer Hydra's `--cfg` and `--info`. Hydra prints its own part."""
    settings = [parse_override(text, True, request.config_dir)[0] for text in request.overrides]
    choices = [setting.text for setting in settings if not setting.path]
    if info or cfg != "job":
        with config_loader(request.config_dir, experiments=True) as loader:
            hydra = Hydra("basefit", loader)
            if info:
                hydra.show_info(info, request.config_name, choices)
                return ""
            hydra.show_cfg(request.config_name, choices, "hydra", None)
    if cfg == "hydra":
        return ""
    text = to_yaml(plan(request).jobs[0].config)
    if not package:
        return text
    part = OmegaConf.select(OmegaConf.create(text), package)
    if part is None:
        raise BasefitError(f"--package {package} is not a part of the config.")
    return str(OmegaConf.to_yaml(part) if OmegaConf.is_config(part) else yaml.safe_dump(part))


def _compose(request: Request, choices: tuple[str, ...]) -> tuple[dict[str, Any], dict[str, Any]]:
    experiments = request.config_name != "basefit" or any("experiment=" in text for text in choices)
    with config_loader(request.config_dir, experiments) as loader:
        composed = loader.load_configuration(
            request.config_name, list(choices), RunMode.RUN, from_shell=False
        )
        hydra = {
            "multirun": composed.hydra.mode == RunMode.MULTIRUN,
            "params": dict(composed.hydra.sweeper.get("params") or {}),
            "launcher": OmegaConf.to_container(composed.hydra.launcher),
        }
        with open_dict(composed):
            del composed["hydra"]
        values: Any = OmegaConf.to_container(composed)
    if "unreadable" in values:
        raise BasefitError(f"The experiment cannot be read. {values['unreadable']}")
    return values, hydra


def _configure(composed: dict[str, Any], settings: Sequence[Setting]) -> Config:
    values = copy.deepcopy(composed)
    interpolates = "${" in repr(values) or any("${" in setting.text for setting in settings)
    for setting in settings:
        if setting.path:
            _assign(values, setting)
    if interpolates:
        try:
            defaults = {
                name: default | (values.get(name) or {})
                if isinstance(default, dict)
                else values.get(name, default)
                for name, default in plain(Config()).items()
            }
            values = OmegaConf.to_container(OmegaConf.create(values | defaults), resolve=True)  # type: ignore[assignment]
        except OmegaConfBaseException as error:
            raise BasefitError(f"The config cannot be resolved: {str(error).splitlines()[0]}") from None
    return build(values)


def _assign(values: dict[str, Any], setting: Setting) -> None:
    *parents, last = setting.path
    for name in parents:
        if not isinstance(values.get(name), dict):
            values[name] = {}
        values = values[name]
    value = _map_text(setting.value, _escape) if setting.literal else copy.deepcopy(setting.value)
    if setting.delete:
        values.pop(last, None)
    elif isinstance(value, dict) and isinstance(values.get(last), dict):
        values[last] |= value
    else:
        values[last] = value


def _escape(text: str) -> str:
    return re.sub(r"(\\*)\$\{", r"\1\1\\${", text)


def _map_text(value: Any, change: Callable[[str], str]) -> Any:
    if isinstance(value, dict):
        return {name: _map_text(item, change) for name, item in value.items()}
    if isinstance(value, list):
        return [_map_text(item, change) for item in value]
    return change(value) if isinstance(value, str) else value
