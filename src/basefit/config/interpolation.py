"""Resolving `${...}` in a config, except where it is part of a file's or a column's name."""

import os
import re
from collections.abc import Callable, Iterable
from datetime import datetime
from typing import Any

from hydra.core.utils import env_override
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException

from basefit.config.schema import Config
from basefit.config.validate import COLUMN_KEYS, LITERAL_KEYS, plain
from basefit.config.words import escape, map_text, override
from basefit.errors import BasefitError

DEFAULTS = plain(Config())
UNESCAPED = re.compile(r"(?<!\\)\$\{")
# A resolver, a relative key, or one that starts at the config's root.
REFERENCE = re.compile(rf"\$\{{\s*([\w.]+\s*:|\.|({'|'.join(DEFAULTS)}|hydra)\s*[.}}])")
# What differs when a job is run again on its own.
JOB_SPECIFIC = re.compile(r"\$\{hydra[:.](job\.(num|id|override_dirname)|runtime\.output_dir|run\.|sweep\.)")


def pinned(written: Any, value: Any, key: str = "") -> list[str]:
    """Overrides that fix the values which came from a job's folder or number, so that a repeat has them."""
    if isinstance(written, dict):
        return [text for name in written for text in pinned(written[name], value.get(name), f"{key}.{name}")]
    return [override(key[1:], value)] if JOB_SPECIFIC.search(str(written)) else []


def with_names_escaped(values: Any, columns: Callable[[], Iterable[str]] | None, key: str = "") -> Any:
    """Escapes the names of files and columns. Without `columns`, all that could be a column's is escaped."""

    def kept(text: str) -> str:
        if not UNESCAPED.search(text):
            return text
        is_column = key in COLUMN_KEYS and (
            not (columns and REFERENCE.search(text)) or any("${" in c and c in text for c in columns())
        )
        return escape(text) if is_column or os.path.exists(text) else text

    if key in LITERAL_KEYS:
        return map_text(values, kept)
    if not isinstance(values, dict):
        return values
    return {
        name: with_names_escaped(item, columns, f"{key}.{name}".lstrip(".")) for name, item in values.items()
    }


def resolved(values: dict[str, Any], hydra: dict[str, Any], parts: Iterable[str], now: datetime) -> Any:
    """The values with each `${...}` resolved, and these `parts` under `hydra`. It needs a private Hydra."""
    filled = {
        name: default | (values.get(name) or {}) if isinstance(default, dict) else values.get(name, default)
        for name, default in DEFAULTS.items()
    }
    # One moment for all of a command's jobs.
    OmegaConf.register_new_resolver("now", lambda pattern: now.strftime(pattern), replace=True)
    OmegaConf.register_new_resolver("hydra", _hydra_setting, replace=True)
    try:
        tree = OmegaConf.create(values | filled | {"hydra": hydra})
        with env_override({name: str(text) for name, text in _part(tree, "hydra.job.env_set").items()}):
            settings = {part: _part(tree, f"hydra.{part}") for part in parts}
            return {name: _part(tree, name) for name in values | filled} | {"hydra": settings}
    except OmegaConfBaseException as error:
        cause = str(error).splitlines()[0]
        if "issing" in cause and "hydra." in cause:
            cause += ". Only a sweep's job has a number, and only a folder that you set is known so early."
        raise BasefitError(f"{error.full_key or 'The config'} cannot be resolved: {cause}") from None


def _part(tree: DictConfig, key: str) -> Any:
    value = OmegaConf.select(tree, key, throw_on_missing=True)
    return OmegaConf.to_container(value, resolve=True) if OmegaConf.is_config(value) else value


def _hydra_setting(key: str, *, _root_: DictConfig) -> Any:
    if (value := OmegaConf.select(_root_, f"hydra.{key}", default=..., throw_on_missing=True)) is ...:
        raise KeyError(f"Hydra has no setting {key}")
    return os.path.abspath(value) if key == "runtime.output_dir" else value
