"""Strict JSON files, which appear whole or not at all."""

import json
import math
from collections.abc import Mapping
from dataclasses import asdict, is_dataclass
from pathlib import Path
from typing import Any

import msgspec

from basefit.errors import BasefitError
from basefit.files import whole_file
from basefit.migrations import FORMATS

FORMAT = FORMATS["result.json"]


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


def write_json(path: Path, value: Any) -> None:
    write_text(path, json.dumps(jsonable(value), allow_nan=False, ensure_ascii=False, indent=1) + "\n")


def read_json(path: Path) -> dict[str, Any]:
    """A file of a format that this release knows, or a refusal that says what is wrong with it."""
    try:
        content = json.loads(path.read_bytes())
        version = int(content["format"])
    except FileNotFoundError:
        raise BasefitError(f"{path.parent} is incomplete: it has no {path.name}. Run it again.") from None
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise BasefitError(f"{path} is damaged ({error}). Run it again, or restore the file.") from None
    if version > (newest := FORMATS.get(path.name, FORMATS["ledger"])):
        raise BasefitError(
            f"{path} has format {version}, newer than this basefit's {newest}. Upgrade basefit."
        )
    return dict(content)
