"""From a command line to the typed config of each job."""

import copy
import itertools
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import cache, lru_cache
from typing import Any, Protocol

from basefit.config import hydra_settings
from basefit.config.hydra_settings import HydraSettings
from basefit.config.interpolation import pinned, resolved, with_names_escaped
from basefit.config.loader import ROOT_CONFIG, Compositions, Loader, open_loader
from basefit.config.merging import extend_lists
from basefit.config.model_target import without_target
from basefit.config.model_traits import ESTIMATOR_KEYS, TRAITS, with_traits
from basefit.config.options import GROUP_KEYS, is_shipped, option_files
from basefit.config.overrides import ABLATED, Setting, check_size, key_of, parse_override
from basefit.config.partners import with_partners
from basefit.config.passwords import password_set_aside, without_passwords
from basefit.config.schema import Config, Model
from basefit.config.validate import build, plain
from basefit.config.words import escape, map_text, merge_overrides, override

# The keys whose passwords no config or override keeps.
URL_KEYS = (("tracking", "uri"), ("dataset", "url"), ("dataset", "join"))


class ColumnsOf(Protocol):
    def __call__(self, config: Config, /, features: bool = False) -> Sequence[str]:
        """The names of the columns in a config's table, or of its features."""


def _no_columns(config: Config, /, features: bool = False) -> Sequence[str]:
    return ()


@dataclass(frozen=True)
class Request:
    """What a `basefit run` command asks for: its overrides, and Hydra's flags."""

    overrides: tuple[str, ...]
    multirun: bool = False
    config_dir: str | None = None
    config_name: str = ROOT_CONFIG


@dataclass(frozen=True)
class Job:
    """One run to make: its config, and how that was composed."""

    config: Config
    overrides: tuple[str, ...]
    base: Request = Request(())  # what else it takes to compose the job again
    hydra: HydraSettings = field(default_factory=HydraSettings)
    in_files: Mapping[str, Any] = field(default_factory=dict)  # the dataset's keys before the overrides
    kept_from_files: Mapping[str, list[str]] = field(default_factory=dict)  # see `extend_lists`
    options: Mapping[str, Any] = field(default_factory=dict)  # the one chosen in each group
    # `tracking.uri` with its password. The config and the overrides lack it, since they are stored and shown.
    tracking_uri: str | None = field(default=None, repr=False)
    # Shared by the jobs of a command and by their advice.
    compositions: Compositions = field(default_factory=dict, repr=False, compare=False)

    def config_with(self, changes: Sequence[str], columns_of: ColumnsOf) -> Config:
        """The config that this job's command gives with these overrides added."""
        with self._composer(changes, columns_of) as composer:
            return composer.job(composer.lone_settings(), None).config

    def model_option(self, name: str, columns_of: ColumnsOf = _no_columns) -> Model:
        """A model as its file alone defines it, from the folders that this job was composed from."""
        with self._composer((), columns_of) as composer:
            return composer.model_option(name, self.config, composer.compose(composer.lone_settings()))

    @contextmanager
    def _composer(self, changes: Sequence[str], columns_of: ColumnsOf) -> Iterator["Composer"]:
        overrides = (*self.base.overrides, *merge_overrides(self.overrides, changes))
        request = replace(self.base, overrides=overrides)
        with open_composer(request, columns_of, self.compositions) as composer:
            yield composer

    @property
    def flags(self) -> tuple[str, ...]:
        """The words that a command needs before `overrides`, to repeat this job."""
        folder, name = self.base.config_dir, self.base.config_name
        named = ("--config-name", name) if name != ROOT_CONFIG else ()
        return (*(("--config-dir", folder) if folder else ()), *named, *self.base.overrides)


@dataclass(frozen=True)
class Plan:
    """The jobs of one command, and whether they form a sweep."""

    jobs: tuple[Job, ...]
    sweep: bool


def plan(request: Request, columns_of: ColumnsOf = _no_columns) -> Plan:
    """Compose and check every job, so that a typo in the last one stops the first."""
    with open_composer(request, columns_of, {}) as composer:
        sweep = request.multirun or composer.compose(composer.first_settings())["hydra"]["mode"] == "MULTIRUN"
        jobs = composer.combinations(sweep)
        return Plan(
            tuple(composer.job(job, number if sweep else None) for number, job in enumerate(jobs)), sweep
        )


def model_option(name: str) -> Model:
    """`Job.model_option` where there is no job: that of a command without overrides."""
    files = tuple((path, path.stat().st_mtime_ns) for path in option_files("model").values())
    return _cached_model_option(name, files)


@lru_cache(maxsize=32)
def _cached_model_option(name: str, files: object) -> Model:
    return plan(Request((override("model", name),))).jobs[0].model_option(name)


@contextmanager
def open_composer(request: Request, columns_of: ColumnsOf, known: Compositions) -> Iterator["Composer"]:
    """A composer for the request, which reuses the `known` compositions and adds to them."""
    with open_loader(request.config_dir, known) as loader:
        yield Composer(request, loader, columns_of)


class Composer:
    """Makes a request's jobs. Hydra composes their options, and single values are set on a plain copy."""

    def __init__(self, request: Request, loader: Loader, columns_of: ColumnsOf) -> None:
        self.request, self.loader, self.columns_of, self.now = request, loader, columns_of, datetime.now()
        self._options, self._axis = cache(self._list_options), cache(self._parse)

    def first_settings(self) -> list[Setting]:
        """The first value of each override, but of those that pick from the table's columns."""
        texts = [text for text in self.request.overrides if "." not in key_of(text) or "=glob(" not in text]
        return [self._axis(text, True)[0] for text in texts]

    def lone_settings(self) -> list[Setting]:
        """The overrides as those of one job, in which a comma is part of a name."""
        return [self._axis(text, False)[0] for text in self.request.overrides]

    def combinations(self, sweep: bool) -> list[tuple[Setting, ...]]:
        """Each job's settings: the command's sweep, crossed with the one that its experiment lists."""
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
        """What the files give under the options that these settings choose."""
        choices = [setting.text for setting in settings if not setting.path]
        return self.loader.load(self.request.config_name, *choices)

    def job(self, settings: Sequence[Setting], number: int | None) -> Job:
        """The job that these settings make. `number` is its place in a sweep, and None for a lone run."""
        composed = self.compose(settings)
        values = self._file_values(settings, composed)
        in_files = copy.deepcopy(values.get("dataset"))
        for setting in settings:
            if setting.path:
                setting.apply_to(values)
        cleared = {s.path[-1] for s in settings if s.delete and s.path[0] == "dataset"}
        kept_from_files = extend_lists(in_files, values.get("dataset"), cleared)

        overrides = tuple(
            without_passwords(s.text) if s.path[:2] in URL_KEYS else s.text
            for s in settings
            if not s.configures_hydra
        )
        section = hydra_settings.job_section(values.pop("hydra"), overrides, number)
        parts = hydra_settings.parts_to_resolve(section, number is not None)
        if "${" in repr((values, parts)):
            final = self._resolved(values, section, parts)
            overrides = tuple(merge_overrides(overrides, pinned(values, final)))
            values, parts = final, final["hydra"]
        hydra = hydra_settings.settings_from(parts, section)

        config = _build_config(values)
        model = with_partners(config.model, lambda name: self.model_option(name, config, composed))
        tracking = replace(config.tracking, uri=without_passwords(config.tracking.uri))
        return Job(
            config=replace(config, model=with_traits(model), tracking=tracking),
            overrides=overrides,
            base=self._base_request(settings, composed),
            hydra=hydra,
            in_files=in_files or {},
            kept_from_files=kept_from_files,
            options=composed["hydra"]["runtime"]["choices"],
            tracking_uri=config.tracking.uri,
            compositions=self.loader.compositions,
        )

    def model_option(self, name: str, config: Config, composed: dict[str, Any]) -> Model:
        """A model as its file alone defines it. References in it, such as `${seed}`, are to `config`."""
        (choice,) = self._axis(override("model", name), False)
        values = {"model": self.loader.option("model", choice.text.partition("=")[2], composed)}
        if "${" in repr(values):
            values = resolved(map_text(plain(config), escape) | values, composed["hydra"], (), self.now)
        return with_traits(_build_config({"model": values["model"]}).model)

    def _file_values(self, settings: Sequence[Setting], composed: dict[str, Any]) -> dict[str, Any]:
        """A copy of what Hydra composed, corrected where basefit's rules of precedence differ."""
        values, options = copy.deepcopy(composed), composed["hydra"]["runtime"]["choices"]
        if options.get("experiment") and options.get("dataset") not in (None, "file"):
            extend_lists(self.loader.option("dataset", options["dataset"], composed), values.get("dataset"))
        if any(setting.path in [("model", key) for key in ESTIMATOR_KEYS] for setting in settings):
            # The file's traits describe the estimator that is being replaced.
            values["model"] = {k: v for k, v in (values.get("model") or {}).items() if k not in TRAITS}
        for group in {key_of(setting.text) for setting in settings} & GROUP_KEYS.keys() - {"model"}:
            # Hydra lets a key in an experiment or a root file beat the option that the command asks for.
            key, section, name = GROUP_KEYS[group].partition(".")[2], values.get(group), options.get(group)
            if name and isinstance(section, dict) and section.get(key, name) != name:
                if is_shipped(group, name, self.request.config_dir):
                    section[key] = name
                else:
                    section[key] = self.loader.option(group, name, composed).get(key, section[key])
        return values

    def _resolved(self, values: dict[str, Any], section: dict[str, Any], parts: dict[str, Any]) -> Any:
        """The values with each `${...}` resolved. The table is read only if one may be a column's name."""

        def resolve(columns: Callable[[], Sequence[str]] | None) -> Any:
            return resolved(with_names_escaped(values, columns), section, parts if columns else (), self.now)

        return resolve(cache(lambda: self.columns_of(_build_config(resolve(None)))))

    def _base_request(self, settings: Sequence[Setting], composed: dict[str, Any]) -> Request:
        """Hydra's flags and settings that a command needs in order to repeat the job."""
        kept = [s.text for s in settings if key_of(s.text).startswith(("hydra.searchpath", "hydra.job."))]
        for mode in ("run", "sweep"):
            # The repeat must not ask for the folder that the job took, unless that is named by the second.
            if (folder := composed["hydra"][mode]["dir"]) and "%S" not in folder:
                kept.append(f"hydra.{mode}.dir=")
        return replace(self.request, overrides=tuple(kept), multirun=False)

    def _product(self, texts: Sequence[str], sweep: bool) -> Iterator[tuple[Setting, ...]]:
        axes, keys = [self._axis(text, sweep) for text in texts], [key_of(text) for text in texts]
        # A key's last override wins, so an earlier one makes no jobs.
        axes = [axis[:1] if keys[at] in keys[at + 1 :] else axis for at, axis in enumerate(axes)]
        check_size(math.prod(map(len, axes)), " ".join(texts))
        return itertools.product(*axes)

    def _parse(self, text: str, multirun: bool) -> list[Setting]:
        def columns() -> list[str]:
            config = self.job(self.first_settings(), None).config
            names = self.columns_of(config, features=key_of(text) == ABLATED)
            return [name for name in names if name not in config.target_columns]

        return parse_override(text, multirun, self._options, columns)

    def _list_options(self, group: str) -> list[str]:
        paths = [text for text in self.request.overrides if key_of(text) == "hydra.searchpath"]
        return self.loader.hydra.get_group_options(
            group, config_name=self.request.config_name, overrides=paths
        )


def _build_config(values: dict[str, Any]) -> Config:
    config: Config = build({name: value for name, value in without_target(values).items() if name != "hydra"})
    dataset = config.dataset
    joins = {name: replace(join, url=password_set_aside(join.url)) for name, join in dataset.join.items()}
    return replace(config, dataset=replace(dataset, url=password_set_aside(dataset.url), join=joins))
