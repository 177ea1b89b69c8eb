"""From a command line to the typed config of each job."""

import copy
import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import cache, lru_cache
from pathlib import Path
from typing import Any, Protocol

import yaml
from hydra.core.config_loader import ConfigLoader
from hydra.errors import ConfigCompositionException
from hydra.types import RunMode
from omegaconf import OmegaConf

from basefit.config import hydra_settings
from basefit.config.hydra_settings import HydraSettings
from basefit.config.hydra_state import config_loader, show_info
from basefit.config.interpolation import pinned, resolved, with_names_escaped
from basefit.config.model_target import MODEL_KEYS, with_arguments_as_params, without_target
from basefit.config.options import option_files
from basefit.config.overrides import ABLATED, Setting, check_size, key_of, parse_override
from basefit.config.passwords import without_passwords
from basefit.config.schema import Config, Model
from basefit.config.user_code import working_directory_importable
from basefit.config.validate import build, plain, unknown_key
from basefit.config.words import escape, map_text, merge_overrides
from basefit.errors import BasefitError
from basefit.migrations import current_config


class ColumnsOf(Protocol):
    def __call__(self, config: Config, /, features: bool = False) -> Sequence[str]:
        """The names of the columns in a config's table, or of its features."""


@dataclass(frozen=True)
class Request:
    overrides: tuple[str, ...]
    multirun: bool = False
    config_dir: str | None = None
    config_name: str = "basefit"


@dataclass(frozen=True)
class Job:
    config: Config
    overrides: tuple[str, ...]
    base: Request = Request(())  # what else it takes to compose the job again
    hydra: HydraSettings = field(default_factory=HydraSettings)
    dropped_in_files: tuple[str, ...] = ()  # `dataset.drop` before the overrides, which replace the list
    # `tracking.uri` with its password. The config and the overrides lack it, since they are stored and shown.
    tracking_uri: str | None = field(default=None, repr=False)

    @property
    def flags(self) -> tuple[str, ...]:
        folder, name = self.base.config_dir, self.base.config_name
        named = ("--config-name", name) if name != "basefit" else ()
        return (*(("--config-dir", folder) if folder else ()), *named, *self.base.overrides)


@dataclass(frozen=True)
class Plan:
    jobs: tuple[Job, ...]
    sweep: bool


def plan(request: Request, columns_of: ColumnsOf = lambda _, features=False: ()) -> Plan:
    """Compose and check every job, so that a typo in the last one stops the first."""
    with _passwords_hidden(), working_directory_importable(), config_loader(request.config_dir) as loader:
        composer = _Composer(request, loader, columns_of)
        sweep = request.multirun or composer.compose(composer.first())["hydra"]["mode"] == "MULTIRUN"
        jobs = composer.combinations(sweep)
        return Plan(
            tuple(composer.job(job, number if sweep else None) for number, job in enumerate(jobs)), sweep
        )


@contextmanager
def _passwords_hidden() -> Iterator[None]:
    """A refusal quotes the override at fault."""
    try:
        yield
    except BasefitError as error:
        error.args = tuple(without_passwords(error.args))
        raise


class _Composer:
    """Hydra composes each choice of options once. Values are set on a plain copy, which is far quicker."""

    def __init__(self, request: Request, loader: ConfigLoader, columns_of: ColumnsOf) -> None:
        if request.config_dir and not Path(request.config_dir).is_dir():
            raise BasefitError(f"--config-dir {request.config_dir} is not a folder.")
        self.request, self.loader, self.columns_of, self.now = request, loader, columns_of, datetime.now()
        self._load, self._options, self._axis = cache(self._read), cache(self._list), cache(self._parse)

    def first(self) -> list[Setting]:
        """The first value of each override, but of those that pick from the table's columns."""
        texts = [text for text in self.request.overrides if "." not in key_of(text) or "=glob(" not in text]
        return [self._axis(text, True)[0] for text in texts]

    def combinations(self, sweep: bool) -> list[tuple[Setting, ...]]:
        given, jobs = {key_of(text) for text in self.request.overrides}, []
        for settings in self._product(self.request.overrides, sweep):
            hydra = self.compose(settings)["hydra"]
            hydra_settings.check_usable(hydra, self.request.overrides, sweep)
            params = (hydra["sweeper"].get("params") or {}) if sweep else {}
            from_file = [f"{key}={text}" for key, text in params.items() if key_of(key) not in given]
            jobs += [settings + more for more in self._product(from_file, sweep)]
            check_size(len(jobs), "This command")
        return jobs

    def compose(self, settings: Sequence[Setting]) -> dict[str, Any]:
        return self._load(tuple(setting.text for setting in settings if not setting.path))

    def job(self, settings: Sequence[Setting], number: int | None) -> Job:
        composed = self.compose(settings)
        values = copy.deepcopy(composed)
        for setting in settings:
            if setting.path:
                _assign(values, setting)
        texts = tuple(
            without_passwords(s.text) if s.path == ("tracking", "uri") else s.text
            for s in settings
            if not s.is_hydras
        )
        section = hydra_settings.job_section(values.pop("hydra"), texts, number)
        parts = hydra_settings.wanted_parts(section, number is not None)
        kept = [s.text for s in settings if key_of(s.text).startswith(("hydra.searchpath", "hydra.job."))]
        # A command that repeats the job must not ask for the folder that it took.
        kept += [
            f"hydra.{p}.dir="
            for p in ("run", "sweep")
            if (d := composed["hydra"][p]["dir"]) and "%S" not in d
        ]
        if "${" in repr((values, parts)):

            def resolve(columns: Callable[[], Sequence[str]] | None) -> Any:
                return resolved(
                    with_names_escaped(values, columns), section, parts if columns else (), self.now
                )

            final = resolve(cache(lambda: self.columns_of(_built(resolve(None)))))
            texts = tuple(merge_overrides(texts, pinned(values, final)))
            values, parts = final, final["hydra"]
        base = replace(self.request, overrides=tuple(kept), multirun=False)
        launch = hydra_settings.settings_from(parts, section)
        config = _built(values)
        hidden = replace(config.tracking, uri=without_passwords(config.tracking.uri))
        return Job(
            replace(config, tracking=hidden), texts, base, launch, _dropped(composed), config.tracking.uri
        )

    def _product(self, texts: Sequence[str], sweep: bool) -> Iterator[tuple[Setting, ...]]:
        axes, keys = [self._axis(text, sweep) for text in texts], [key_of(text) for text in texts]
        # A key's last override wins, so an earlier one makes no jobs.
        axes = [axis[:1] if keys[at] in keys[at + 1 :] else axis for at, axis in enumerate(axes)]
        check_size(math.prod(map(len, axes)), " ".join(texts))
        return itertools.product(*axes)

    def _parse(self, text: str, multirun: bool) -> list[Setting]:
        def columns() -> list[str]:
            config = self.job(self.first(), None).config
            names = self.columns_of(config, features=key_of(text) == ABLATED)
            return [name for name in names if name not in config.target_columns]

        return parse_override(text, multirun, self._options, columns)

    def _list(self, group: str) -> list[str]:
        paths = [text for text in self.request.overrides if key_of(text) == "hydra.searchpath"]
        return self.loader.get_group_options(group, config_name=self.request.config_name, overrides=paths)

    def _read(self, choices: tuple[str, ...]) -> dict[str, Any]:
        try:
            composed = self.loader.load_configuration(
                self.request.config_name, list(choices), RunMode.RUN, False
            )
        except KeyError as error:
            raise BasefitError(
                f"hydra.job.env_copy names {error}, which is not in the environment."
            ) from None
        except ConfigCompositionException as error:
            if not str(error).startswith("Could not override 'tracking'"):
                raise
            # A root config of the user's own, or a stored one, need not list the group.
            chosen = [text for text in choices if text.startswith("tracking=")]
            if not chosen:
                raise
            return self._read((*(text for text in choices if text not in chosen), f"+{chosen[-1]}"))
        values: Any = OmegaConf.to_container(composed, enum_to_str=True)
        return with_arguments_as_params(current_config(values))


def _built(values: dict[str, Any]) -> Config:
    config: Config = build({name: value for name, value in without_target(values).items() if name != "hydra"})
    return config


def _dropped(values: dict[str, Any]) -> tuple[str, ...]:
    names = values["dataset"].get("drop") if isinstance(values.get("dataset"), dict) else None
    return () if names is None else tuple(map(str, names if isinstance(names, list) else [names]))


def _assign(values: dict[str, Any], setting: Setting) -> None:
    *parents, last = setting.path
    model = values.get("model")
    if parents[:1] == ["model"] and setting.path[1] not in MODEL_KEYS and model and "_target_" in model:
        parents.insert(1, "params")
    for name in parents:
        if not isinstance(values.get(name), dict):
            values[name] = {}
        values = values[name]
    value = copy.deepcopy(setting.value)
    if setting.delete:
        if parents == ["model"] and last not in MODEL_KEYS:
            raise unknown_key(f"model.{last}")
        values.pop(last, None)
    elif isinstance(value, dict) and isinstance(values.get(last), dict):
        values[last] |= value
    else:
        values[last] = value


def model_option(name: str) -> Model:
    """A model as its YAML file defines it."""
    files = tuple((path, path.stat().st_mtime_ns) for path in option_files("model").values())
    return _model_option(name, files)


@lru_cache(maxsize=32)
def _model_option(name: str, files: object) -> Model:
    """Composing costs more than a small job's fits, so it is done again only when `files` change."""
    return plan(Request((f"model={name}",))).jobs[0].config.model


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
    with _passwords_hidden(), working_directory_importable(), config_loader(request.config_dir) as loader:
        composer = _Composer(request, loader, columns_of)
        settings = composer.first()
        if info:
            show_info(loader, info, request.config_name, [s.text for s in settings if not s.path])
            return ""
        values = copy.deepcopy(composer.compose(settings))
    for setting in settings:
        if setting.path and setting.is_hydras:
            _assign(values, setting)
    text = "" if cfg == "job" else yaml.safe_dump({"hydra": values["hydra"]}, sort_keys=False)
    text += "" if cfg == "hydra" else to_yaml(plan(request, columns_of).jobs[0].config)
    if not package or package == "_global_":
        return text
    part = OmegaConf.select(OmegaConf.create(text), package)
    if part is None:
        raise BasefitError(f"--package {package} is not a part of the config.")
    return str(OmegaConf.to_yaml(part) if OmegaConf.is_config(part) else yaml.safe_dump(part))
