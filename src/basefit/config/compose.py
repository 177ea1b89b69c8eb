"""From a command line to the typed config of each job."""

import copy
import itertools
import json
import math
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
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
from basefit.config.merging import kept_names, merged, names_in
from basefit.config.model_target import MODEL_KEYS, with_arguments_as_params, without_target
from basefit.config.model_traits import ESTIMATOR_KEYS, TRAITS, with_traits
from basefit.config.options import GROUP_KEYS, is_shipped, option_files
from basefit.config.overrides import ABLATED, Setting, check_size, key_of, parse_override
from basefit.config.passwords import without_passwords
from basefit.config.schema import Config, Model
from basefit.config.user_code import working_directory_importable
from basefit.config.validate import build, plain, unknown_key
from basefit.config.words import escape, map_text, merge_overrides, override
from basefit.errors import BasefitError


class ColumnsOf(Protocol):
    def __call__(self, config: Config, /, features: bool = False) -> Sequence[str]:
        """The names of the columns in a config's table, or of its features."""


@dataclass(frozen=True)
class Request:
    overrides: tuple[str, ...]
    multirun: bool = False
    config_dir: str | None = None
    config_name: str = "basefit"


# What Hydra composed, by the root config's name and the options chosen.
Compositions = dict[tuple[str, ...], dict[str, Any]]


@dataclass(frozen=True)
class Job:
    config: Config
    overrides: tuple[str, ...]
    base: Request = Request(())  # what else it takes to compose the job again
    hydra: HydraSettings = field(default_factory=HydraSettings)
    in_files: Mapping[str, Any] = field(default_factory=dict)  # the dataset's keys before the overrides
    kept_from_files: Mapping[str, list[str]] = field(default_factory=dict)  # see `kept_names`
    options: Mapping[str, Any] = field(default_factory=dict)  # the one chosen in each group
    # `tracking.uri` with its password. The config and the overrides lack it, since they are stored and shown.
    tracking_uri: str | None = field(default=None, repr=False)
    # Shared by the jobs of a command and by their advice, since composing costs more than a small fit.
    compositions: Compositions = field(default_factory=dict, repr=False, compare=False)

    def config_with(self, changes: Sequence[str], columns_of: ColumnsOf) -> Config:
        """The config of the command that is printed for these changes."""
        with self._composer(changes, columns_of) as composer:
            return composer.job(composer.lone(), None).config

    def model_option(self, name: str, columns_of: ColumnsOf) -> Model:
        """A model as its file alone defines it, from the folders that this job was composed from."""
        with self._composer((), columns_of) as composer:
            return composer.model_option(name, self.config, composer.compose(composer.lone()))

    @contextmanager
    def _composer(self, changes: Sequence[str], columns_of: ColumnsOf) -> Iterator["_Composer"]:
        overrides = (*self.base.overrides, *merge_overrides(self.overrides, changes))
        with _composing(replace(self.base, overrides=overrides), columns_of, self.compositions) as composer:
            yield composer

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
    with _composing(request, columns_of, {}) as composer:
        sweep = request.multirun or composer.compose(composer.first())["hydra"]["mode"] == "MULTIRUN"
        jobs = composer.combinations(sweep)
        return Plan(
            tuple(composer.job(job, number if sweep else None) for number, job in enumerate(jobs)), sweep
        )


@contextmanager
def _composing(request: Request, columns_of: ColumnsOf, known: Compositions) -> Iterator["_Composer"]:
    """A refusal quotes the override at fault, so its passwords are hidden."""
    try:
        with working_directory_importable(), config_loader(request.config_dir) as loader:
            yield _Composer(request, loader, columns_of, known)
    except BasefitError as error:
        error.args = tuple(without_passwords(error.args))
        raise


class _Composer:
    """Hydra composes each choice of options once. Values are set on a plain copy, which is far quicker."""

    def __init__(
        self, request: Request, loader: ConfigLoader, columns_of: ColumnsOf, known: Compositions
    ) -> None:
        if request.config_dir and not Path(request.config_dir).is_dir():
            raise BasefitError(f"--config-dir {request.config_dir} is not a folder.")
        self.request, self.loader, self.columns_of, self.now = request, loader, columns_of, datetime.now()
        self.known, self._options, self._axis = known, cache(self._list), cache(self._parse)

    def first(self) -> list[Setting]:
        """The first value of each override, but of those that pick from the table's columns."""
        texts = [text for text in self.request.overrides if "." not in key_of(text) or "=glob(" not in text]
        return [self._axis(text, True)[0] for text in texts]

    def lone(self) -> list[Setting]:
        """The overrides as those of one job, in which a comma is part of a name."""
        return [self._axis(text, False)[0] for text in self.request.overrides]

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
        return self._load(
            self.request.config_name, *(setting.text for setting in settings if not setting.path)
        )

    def job(self, settings: Sequence[Setting], number: int | None) -> Job:
        composed = self.compose(settings)
        values, options = copy.deepcopy(composed), composed["hydra"]["runtime"]["choices"]
        if options.get("experiment") and options.get("dataset") not in (None, "file"):
            _keep_names(self._option("dataset", options["dataset"], composed), values.get("dataset"))
        in_files = copy.deepcopy(values.get("dataset"))
        if any(setting.path in [("model", key) for key in ESTIMATOR_KEYS] for setting in settings):
            # The file's traits are those of its own estimator.
            values["model"] = {k: v for k, v in (values.get("model") or {}).items() if k not in TRAITS}
        for group in {key_of(setting.text) for setting in settings} & GROUP_KEYS.keys() - {"model"}:
            # Hydra lets a key in an experiment or a root file beat the option that the command asks for.
            key, section, name = GROUP_KEYS[group].partition(".")[2], values.get(group), options.get(group)
            if name and isinstance(section, dict) and section.get(key, name) != name:
                shipped = is_shipped(group, name, self.request.config_dir)
                section[key] = name if shipped else self._option(group, name, composed).get(key, section[key])
        for setting in settings:
            if setting.path:
                _assign(values, setting)
        cleared = {s.path[-1] for s in settings if s.delete and s.path[0] == "dataset"}
        kept_from_files = _keep_names(in_files, values.get("dataset"), cleared)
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
        uri = config.tracking.uri
        hidden = replace(config.tracking, uri=without_passwords(uri))
        config = replace(config, tracking=hidden, model=self._resolved_model(config, composed))
        return Job(config, texts, base, launch, in_files or {}, kept_from_files, options, uri, self.known)

    def model_option(self, name: str, config: Config, composed: dict[str, Any]) -> Model:
        """References in its file, such as `${seed}`, are to `config`."""
        (choice,) = self._axis(override("model", name), False)
        values = {"model": self._option("model", choice.text.partition("=")[2], composed)}
        if "${" in repr(values):
            values = resolved(map_text(plain(config), escape) | values, composed["hydra"], (), self.now)
        return with_traits(_built({"model": values["model"]}).model)

    def _resolved_model(self, config: Config, composed: dict[str, Any]) -> Model:
        """With all that a later fit needs, so that no file is read again. A stored config has it already."""
        model, partners = config.model, {}
        for name in model.average_with:
            if name not in model.partners:
                partner = self.model_option(name, config, composed)
            elif isinstance(model.partners[name], dict) and "name" in model.partners[name]:
                partner = build(model.partners[name], Model, "model.")
            else:
                raise BasefitError(
                    f"model.partners.{name} is filled in from that model's file. To average with other "
                    "settings, write them in conf/model/NAME.yaml and set model.average_with=[NAME]."
                )
            if partner.average_with or partner.calibrate:
                raise BasefitError(
                    f"model.average_with names {name}, whose file sets average_with or calibrate. These "
                    "apply to the average as a whole: set them on the run's own model."
                )
            partners[name] = plain(partner)
        return with_traits(replace(model, partners=partners))

    def _option(self, group: str, name: str, composed: dict[str, Any]) -> Any:
        """The values of one option, without what an experiment or an override makes of them."""
        folders = composed["hydra"]["searchpath"]
        paths = [f"hydra.searchpath={json.dumps(folders, ensure_ascii=False)}"] if folders else []
        quoted = name if name.isidentifier() or name.startswith("'") else f"'{name}'"
        return copy.deepcopy(self._load(Request.config_name, f"{group}={quoted}", *paths).get(group))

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

    def _load(self, *names: str) -> dict[str, Any]:
        if names not in self.known:
            self.known[names] = self._read(*names)
        return self.known[names]

    def _read(self, root: str, *choices: str) -> dict[str, Any]:
        try:
            composed = self.loader.load_configuration(root, list(choices), RunMode.RUN, False)
        except KeyError as error:
            raise BasefitError(
                f"hydra.job.env_copy names {error}, which is not in the environment."
            ) from None
        except RecursionError:
            raise BasefitError("The config cannot be composed: a file builds on itself.") from None
        except ConfigCompositionException as error:
            if not str(error).startswith("Could not override 'tracking'"):
                raise
            # A root config of the user's own, or a stored one, need not list the group.
            chosen = [text for text in choices if text.startswith("tracking=")]
            if not chosen:
                raise
            return self._read(root, *(text for text in choices if text not in chosen), f"+{chosen[-1]}")
        values: Any = OmegaConf.to_container(composed, enum_to_str=True)
        return with_arguments_as_params(values)


def _built(values: dict[str, Any]) -> Config:
    config: Config = build({name: value for name, value in without_target(values).items() if name != "hydra"})
    return config


def _keep_names(earlier: Any, dataset: Any, cleared: Collection[str] = ()) -> dict[str, list[str]]:
    """Puts back into the dataset's lists what an earlier file gave them, and returns that."""
    if not (isinstance(earlier, dict) and isinstance(dataset, dict)):
        return {}
    kept = {key: names for key, names in kept_names(earlier, dataset).items() if key not in cleared}
    dataset |= {key: [*names, *names_in(dataset[key])] for key, names in kept.items()}
    return kept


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
    elif parents[:1] == ["dataset"]:  # a join that is given another path keeps its time
        values[last] = merged(values.get(last), value)
    elif isinstance(value, dict) and isinstance(values.get(last), dict):
        values[last] |= value
    else:
        values[last] = value


def model_option(name: str) -> Model:
    """A model as its file defines it, among the shipped ones and those under the working directory."""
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
    with _composing(request, columns_of, {}) as composer:
        settings = composer.first()
        if info:
            show_info(composer.loader, info, request.config_name, [s.text for s in settings if not s.path])
            return ""
        values = copy.deepcopy(composer.compose(settings))
    for setting in settings:
        if setting.path and setting.is_hydras:
            _assign(values, setting)
    text = "" if cfg == "job" else yaml.safe_dump({"hydra": values["hydra"]}, sort_keys=False)
    if cfg != "hydra":
        text += to_yaml(build(without_passwords(plain(plan(request, columns_of).jobs[0].config))))
    if not package or package == "_global_":
        return text
    part = OmegaConf.select(OmegaConf.create(text), package)
    if part is None:
        raise BasefitError(f"--package {package} is not a part of the config.")
    return str(OmegaConf.to_yaml(part) if OmegaConf.is_config(part) else yaml.safe_dump(part))
