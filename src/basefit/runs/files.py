"""Stored JSON files: strict, numbered by format, and written whole or not at all."""

import json
import math
from collections.abc import Mapping
from dataclasses import asdict, is_dataclass
from functools import cache
from pathlib import Path
from typing import Any

import msgspec

from basefit.errors import BasefitError
from basefit.files import whole_file
from basefit.formats import StoredFormat

Document = dict[str, Any]


def jsonable(value: Any) -> Any:
    """Plain values, with null for an undefined number. An infinite setting, such as a bin edge, is text."""
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else None if math.isnan(value) else str(float(value))
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, Mapping):
        return {str(name): jsonable(item) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [jsonable(item) for item in value]
    if isinstance(value, msgspec.Struct):
        return jsonable(msgspec.to_builtins(value, enc_hook=jsonable))
    if is_dataclass(value) and not isinstance(value, type):
        return jsonable(asdict(value))
    return jsonable(value.tolist()) if hasattr(value, "tolist") else str(value)


def json_line(value: Any) -> str:
    return json.dumps(jsonable(value), allow_nan=False)


def write_text(path: Path, text: str) -> None:
    with whole_file(path) as draft:
        draft.write_text(text, encoding="utf-8", errors="backslashreplace")


def json_text(value: Any) -> str:
    return json.dumps(jsonable(value), allow_nan=False, ensure_ascii=False, indent=1) + "\n"


@cache
def json_format(name: str) -> StoredFormat[Document]:
    """The format of the JSON files of this name. That of `result.json` is in `migrations/result_json.py`."""
    return StoredFormat(name.replace(".", "_"))


def write_json(path: Path, value: Any, kind: str | None = None) -> None:
    """Stores an object under today's format number. `kind` stands in for a file name that varies."""
    stamp = {"format": json_format(kind or path.name).number}
    write_text(path, json_text(stamp | jsonable(value) | stamp))  # the number comes first, and is today's


def read_json(path: Path, kind: str | None = None, remedy: str = "Run it again") -> Document:
    """A file that `write_json` stored, in today's form. One of an unknown format is refused."""
    stored_format = json_format(kind or path.name)
    today = stored_format.number
    try:
        content = json.loads(path.read_bytes())
        if (number := int(content["format"])) <= today:
            return stored_format.upgraded(content, number) | {"format": today}
    except FileNotFoundError:
        raise BasefitError(f"{path.parent} is incomplete: it has no {path.name}. {remedy}.") from None
    except (OSError, ValueError, LookupError, TypeError, AttributeError) as error:
        raise BasefitError(f"{path} is damaged ({error}). {remedy}, or restore the file.") from None
    raise BasefitError(f"{path} has format {number}, newer than this basefit's {today}. Upgrade basefit.")
