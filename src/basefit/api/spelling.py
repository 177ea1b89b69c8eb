"""Python values as overrides that read back as they were, so that a run's command repeats it."""

import os
import re
import sys
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd

from basefit.config.options import GROUPS
from basefit.config.overrides import HYDRA_FOLDERS, key_of
from basefit.config.schema import LITERAL_KINDS
from basefit.config.validate import KEYS
from basefit.config.words import escape, spell
from basefit.errors import BasefitError

FUNCTION_KEYS = ("dataset.prepare", "model.transformer", "evaluation.metric", "evaluation.metrics")
CLASS_KEYS = ("model.estimator", "model.classifier", "model.regressor")
# Names that can stand in a dotted key, and text that Hydra's grammar reads as text without quotes.
KEY_PART = re.compile(r"[^.=]+")
BARE = re.compile(r"(?!(?:true|false|null|none|inf|nan)$)[a-z_][\w.]*", re.ASCII | re.IGNORECASE)


def leaves(values: Mapping[Any, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Each setting under its dotted key. A mapping stays whole where a dot could not part its names."""
    for name, value in values.items():
        key = f"{prefix}{name}"
        if not isinstance(value, Mapping):
            yield key, value
        elif not _kind(key) or (value and all(isinstance(n, str) and KEY_PART.fullmatch(n) for n in value)):
            yield from leaves(value, f"{key}.")
        else:
            yield key, value


def override_of(key: str, values: Iterable[Any]) -> str:
    """The override that sets a key to a value, or sweeps it over several."""
    if "=" in key:
        raise BasefitError(
            f"{key!r} is no config key. Write the value apart, or a name with = in a nested dict."
        )
    return f"{key}={','.join(_spelt(key_of(key), value) for value in values)}"


def dotted_path(named: Any) -> str | None:
    """The shortest import path of a function or a class, which is its public one; None if it has none."""
    parts, name = str(getattr(named, "__module__", "")).split("."), getattr(named, "__name__", "")
    modules = (".".join(parts[:end]) for end in range(1, len(parts) + 1))
    return next(
        (f"{module}.{name}" for module in modules if getattr(sys.modules.get(module), name, None) is named),
        None,
    )


def _kind(key: str) -> str | None:
    """The kind of value that a config key holds, or that of the key that it lies within."""
    return next(
        (entry.metadata["kind"] for name, entry in KEYS.items() if f"{key}.".startswith(f"{name}.")), None
    )


def _spelt(key: str, value: Any) -> str:
    value, kind = _plain(key, value), _kind(key)
    if isinstance(value, list | dict) and (key in GROUPS or kind == "text") and key != "dataset.time":
        raise BasefitError(
            f"{key} takes one value, not {value!r}. To try several, use basefit.sweep(grid=...)."
        )
    as_words = kind in LITERAL_KINDS or key in ("dataset.decimal", *GROUPS, *HYDRA_FOLDERS)
    return _words(value) if as_words else _typed(key, value)


def _plain(key: str, value: Any) -> Any:
    if isinstance(value, np.generic | np.ndarray | pd.Index | pd.Series):
        value = value.tolist()
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, Mapping):
        return {_plain(key, name): _plain(key, item) for name, item in value.items()}
    if isinstance(value, list | tuple | range):
        return [_plain(key, item) for item in value]
    if key in FUNCTION_KEYS + CLASS_KEYS and callable(value) and (path := dotted_path(value)):
        return path
    if key in FUNCTION_KEYS:
        does = "returns the transformer" if key == "model.transformer" else "does this"
        raise BasefitError(
            f"{key} is {value!r}, which no dotted path names. Write a function that {does} with def, "
            "at the top level of a module or a notebook, and pass that."
        )
    fix = (
        "Pass an estimator as model=."
        if key.startswith("model")
        else "Give text, a number, a list or a dict."
    )
    if key.startswith("dataset.") and key.endswith("path"):
        fix = "Write the table to a file, and give its path."
    raise BasefitError(f"{key} cannot hold a {type(value).__name__}. {fix}")


def _words(value: Any, in_mapping: bool = False) -> str:
    """A value in the grammar of config/words.py."""
    if isinstance(value, dict):
        pairs = (f"{_word(str(name), True)}:{_words(item, True)}" for name, item in value.items())
        return "{" + ",".join(pairs) + "}"
    if isinstance(value, list):
        return "[" + ",".join(_words(item, in_mapping) for item in value) + "]"
    return _word(escape(value), in_mapping) if isinstance(value, str) else spell(value)


def _word(text: str, in_mapping: bool) -> str:
    word = spell(text)
    return f'"{word}"' if in_mapping and ":" in word and word == text else word


def _typed(key: str, value: Any) -> str:
    """A value in Hydra's grammar."""
    if isinstance(value, dict):
        for name in value:
            if isinstance(name, str) and not re.fullmatch(r"[\w.+\-/%$*@?| ]+", name, re.ASCII):
                raise BasefitError(f"{key} cannot hold the name {name!r} beside these others. Rename it.")
        pairs = (f"{spell(name)}:{_typed(key, item)}" for name, item in value.items())
        return "{" + ",".join(pairs) + "}"
    if isinstance(value, list):
        return "[" + ",".join(_typed(key, item) for item in value) + "]"
    if value == "None":  # which is read as null, even in quotes
        raise BasefitError(f"{key} cannot hold the text 'None'. Pass None itself, or an estimator as model=.")
    if not isinstance(value, str) or BARE.fullmatch(value):
        return spell(value)
    # Only the backslashes before a quote, the closing one too, are escapes.
    return '"' + re.sub(r'(\\*)("|\Z)', lambda m: m[1] * 2 + m[2].replace('"', '\\"'), escape(value)) + '"'
