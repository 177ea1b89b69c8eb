"""The paths in overrides, between the subfolder where they are typed and the project."""

import glob
import os
import re
import shlex
from collections.abc import Callable, Sequence
from contextlib import chdir, suppress
from pathlib import Path
from typing import Any

from basefit.config.overrides import HYDRA_FOLDERS, key_of, parse_override
from basefit.config.project import from_project, from_subfolder, is_in_subfolder, subfolder
from basefit.config.words import spell
from basefit.errors import BasefitError

TABLE = r"dataset\.(join\.[^.]+\.)?"
PATH_KEY = re.compile(rf"{TABLE}(test_|predict_)?path|outputs|{'|'.join(HYDRA_FOLDERS)}")
URL_KEY = re.compile(rf"{TABLE}url|tuning\.storage|tracking\.uri")
SQL_KEY = re.compile(rf"{TABLE}sql")
# A name or a path, told apart by what exists.
MAYBE_PATH_KEYS = ("splitter.test.extends", "model.estimator")
JOINS_KEY = re.compile(r"dataset\.join(\.[^.]+)?")
FILE_URL = re.compile(r"((?:sqlite|duckdb)[^:]*:///)(?!:memory:|file:)(.+)")
FILE_IN_SQL = re.compile(r"'([^']*\.[^'/]+)'")
FOLDER_FLAGS = ("--config-dir", "--outputs")


def overrides_from_project(overrides: Sequence[str], multirun: bool) -> list[str]:
    """The overrides that the user typed, with their paths as seen from the project."""
    return [_moved(text, multirun, subfolder(), from_project) for text in overrides]


def value_from_project(key: str, value: str) -> str:
    """The same for a flag that takes what this config key does."""
    return str(_value(key, value, subfolder(), from_project))


def command_from_subfolder(line: str) -> str:
    """A command of the project, as it must be typed where the user stands."""
    words = shlex.split(line)
    moved = (
        from_subfolder(word) if flag in FOLDER_FLAGS else _moved(word, "-m" in words, Path(), from_subfolder)
        for flag, word in zip(["", *words], words, strict=False)
    )
    return shlex.join(moved)


def _moved(text: str, multirun: bool, start: Path, move: Callable[[str], str]) -> str:
    """The override with `move` applied to its paths, which begin at `start`."""
    key = key_of(text)
    has_paths = key in MAYBE_PATH_KEYS or any(
        k.fullmatch(key) for k in (PATH_KEY, URL_KEY, SQL_KEY, JOINS_KEY)
    )
    if not is_in_subfolder() or not has_paths or text.startswith("~"):
        return text
    with suppress(BasefitError):  # composing refuses it
        with chdir(start):  # for glob(...)
            values = [setting.value for setting in parse_override(text, multirun, lambda _: [], list)]
        moved = [_value(key, value, start, move) for value in values]
        if moved != values or "=glob(" in text:
            return f"{key}={','.join(map(_spelled, moved))}"
    return text


def _value(key: str, value: Any, start: Path, move: Callable[[str], str]) -> Any:
    if isinstance(value, dict):
        return {name: _value(f"{key}.{name}", item, start, move) for name, item in value.items()}
    if not isinstance(value, str) or key == "hydra.sweep.subdir" or value.startswith("bundled:"):
        return value
    if URL_KEY.fullmatch(key) and (url := FILE_URL.fullmatch(value)):
        return url[1] + move(url[2])
    if SQL_KEY.fullmatch(key):

        def literal(found: re.Match[str]) -> str:
            is_file = any(map(os.path.isfile, glob.iglob(str(start / found[1]), recursive=True)))
            return "'" + move(found[1]).replace("'", "''") + "'" if is_file else found[0]

        return FILE_IN_SQL.sub(literal, value)
    is_path = PATH_KEY.fullmatch(key) or key == "tuning.storage"
    return (
        move(value)
        if is_path or (key in MAYBE_PATH_KEYS and "/" in value and (start / value).exists())
        else value
    )


def _spelled(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ",".join(f"{_spelled(name)}:{_spelled(item)}" for name, item in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ",".join(map(_spelled, value)) + "]"
    # Within a mapping, a colon would part a name from its value.
    text = spell(value)
    return f'"{text}"' if ":" in text and not text.startswith('"') else text
