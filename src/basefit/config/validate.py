"""Checking plain values against the schema and building the typed config from them, and the way back."""

import math
import operator
from collections.abc import Mapping
from dataclasses import Field, asdict, fields, is_dataclass
from typing import Any

from basefit.config.schema import (
    LITERAL_KINDS,
    MAX_FITS,
    MODEL_METHODS,
    Config,
    Dataset,
    Evaluation,
    Join,
    Model,
    Splitter,
)
from basefit.config.words import parse_words, spell
from basefit.errors import BasefitError, suggest

BOUNDS = {
    "low": (operator.ge, "at least"),
    "high": (operator.le, "at most"),
    "above": (operator.gt, "above"),
    "below": (operator.lt, "below"),
}
EXPECTED = {
    "int": "a whole number",
    "float": "a number",
    "bool": "true or false",
    "text": "one value",
    "names": "a name or a list such as [a,b]",
    "stratify": "auto, false or a list of columns",
    "header": "a row number from 0, or false",
    "floor": "a number, auto, or null for no floor",
    "selection": "a number of columns from 1 up, auto, or null for all",
    "mapping": "a mapping such as {name:value}",
    "functions": "a mapping such as {sales:sum}",
    "expressions": "a mapping of names to expressions, as in 'dataset.derive.bmi=kg / m ** 2'",
    "renames": "a mapping such as {old:new}",
    "summaries": "a mapping such as {amount:[sum,count]}",
    "joins": "a mapping of names to tables, as in 'dataset.join.stores={path:stores.csv,by:[store]}'",
    "bins": "a mapping such as {income:[0,3,inf]} or {income:5}",
}


def section_of(entry: Field[Any]) -> Any:
    """The dataclass that a field nests, or None for a plain key."""
    return entry.type if is_dataclass(entry.type) else None


def all_keys(section: Any = Config, prefix: str = "") -> dict[str, Field[Any]]:
    """The fields of a section and of those nested in it, by dotted key."""
    found: dict[str, Field[Any]] = {}
    for entry in fields(section):
        if section_of(entry):
            found |= all_keys(entry.type, f"{prefix}{entry.name}.")
        else:
            found[prefix + entry.name] = entry
    return found


KEYS = all_keys()
LITERAL_KEYS = {name for name, entry in KEYS.items() if entry.metadata["kind"] in LITERAL_KINDS}
# Keys that may hold a column's name, or a value from one.
COLUMN_KEYS = {
    name
    for name in LITERAL_KEYS
    if name.startswith(("dataset.", "target.", "splitter.", "evaluation.slices"))
    and not name.endswith(
        ("path", "sql", "url", "bundled", "timezone", "encoding", "sep", "sheet", "date_format", "prepare")
    )
}


def unknown_key(name: str) -> BasefitError:
    """The error for a key that the schema lacks, with the likeliest one meant."""
    keys = list(KEYS)
    same_ending = [key for key in keys if key.rpartition(".")[2] == name.rpartition(".")[2]]
    siblings = [key for key in keys if key.startswith(name.partition(".")[0] + ".")]
    hint = f"Did you mean {' or '.join(same_ending)}?" if same_ending else suggest(name, siblings or keys)
    return BasefitError(f"{name} is not a config key. {hint}")


def build(values: Any, section: Any = Config, prefix: str = "") -> Any:
    """A frozen `section` from plain values, or a refusal that names the key."""
    known = {entry.name: entry for entry in fields(section)}
    if not isinstance(values, Mapping):
        raise BasefitError(f"{prefix[:-1]}={values!r} must be a mapping with the keys {', '.join(known)}.")
    checked, values = {}, _with_time_of_day(values) if section is Dataset else values
    values = with_method(values) if section is Model else values
    for name, value in values.items():
        if name not in known:
            if section is Join:
                raise BasefitError(f"{prefix}{name} is not a key of a join. {suggest(str(name), known)}")
            raise unknown_key(f"{prefix}{name}")
        entry = known[name]
        if section_of(entry):
            checked[name] = build({} if value is None else value, entry.type, f"{prefix}{name}.")
        else:
            checked[name] = _checked(prefix + name, value, entry)
    if section is Evaluation and "=" in (checked.get("threshold") or ""):
        # A constraint is kept by single models. Their mean is less extreme, and would miss it.
        checked.setdefault("predictor", "refit")
    if section is Dataset:
        ids = tuple(dict.fromkeys(checked.get("id") or ()))
        checked["id"] = ids if len(ids) > 1 else next(iter(ids), None)
    built = section(**checked)
    if section is Splitter and built.folds * (built.repeats or 1) > MAX_FITS:
        raise BasefitError(
            f"splitter.folds={built.folds} times splitter.repeats={built.repeats} must be at most "
            f"{MAX_FITS:,}."
        )
    return built


def with_method(model: Mapping[str, Any]) -> Mapping[str, Any]:
    """A model's keys, with `method` set if its name is that of a method, as in a blend's `ets: {}`."""
    return {"method": model["name"], **model} if model.get("name") in MODEL_METHODS else model


def _with_time_of_day(values: Mapping[str, Any]) -> Mapping[str, Any]:
    time = values.get("time")
    parts = parse_words(time) if isinstance(time, str) else time
    if isinstance(parts, list | tuple) and len(parts) == 2:
        return {**values, "time": parts[0], "time_of_day": parts[1]}
    if isinstance(parts, list | tuple) and len(parts) > 2:
        return {**values, "time": parts[0], "time_of_day": spell(parts[1:])}
    return values


def plain(config: Any) -> Any:
    """The config as dicts and lists that `build` reads back, fit for YAML."""
    if is_dataclass(config) and not isinstance(config, type):
        return plain(asdict(config))
    if isinstance(config, Mapping):
        return {name: plain(value) for name, value in config.items()}
    return [plain(item) for item in config] if isinstance(config, list | tuple) else config


def _checked(name: str, value: Any, entry: Field[Any]) -> Any:
    kind = entry.metadata["kind"]
    if value is None and entry.default is None:
        return None
    if kind == "choice":
        choices = entry.metadata["choices"]
        if value not in choices:
            options = [str(option).lower() for option in choices]
            raise BasefitError(f"{name}={value} is not an option. {suggest(str(value), options)}")
        return value
    try:
        value = _converted(kind, value)
    except (TypeError, ValueError, OverflowError):
        raise BasefitError(f"{name}={value!r} must be {EXPECTED[kind]}.") from None
    for bound, (holds, words) in BOUNDS.items():
        if bound in entry.metadata and not holds(value, entry.metadata[bound]):
            raise BasefitError(f"{name}={value} must be {words} {entry.metadata[bound]}.")
    return value


def _converted(kind: str, value: Any) -> Any:
    match kind, value:
        case "bool", bool():
            return value
        case "bool", "true" | "false":  # from the environment
            return value == "true"
        case "int", int() | float() | str() if not isinstance(value, bool) and float(value).is_integer():
            return int(value)
        case "float", int() | float() | str() if not isinstance(value, bool) and math.isfinite(float(value)):
            return float(value)
        case "text", str() | int() | float():
            return str(value)
        case "floor", None | "auto":
            return value
        case "floor", _:
            return _converted("float", value)
        case "selection", "auto":
            return value
        case "selection", False:
            return None
        case "selection", _ if _converted("int", value) >= 1:
            return _converted("int", value)
        case "header", None | False:
            return False
        case "header", True | "auto":
            return "auto"
        case "header", int() if value >= 0:
            return value
        case "stratify", True | "auto" | "true":
            return True
        case "stratify", None | False | "false" | []:
            return False
        case "names", None:
            return ()
        case "names" | "stratify", _:
            items = value if isinstance(value, list | tuple) else [value]
            return tuple("null" if item is None else _converted("text", item) for item in items)
        case "mapping" | "functions" | "bins" | "expressions" | "joins" | "summaries" | "renames", None:
            return {}
        # In these, `null` takes out an entry that a config file gives.
        case "expressions" | "renames", Mapping():
            return {str(name): _converted("text", item) for name, item in value.items() if item is not None}
        case "summaries", Mapping():
            return {str(name): _converted("names", item) for name, item in value.items() if item is not None}
        case "joins", Mapping() if all(isinstance(item, Mapping | None) for item in value.values()):
            given = {str(name): item for name, item in value.items() if item is not None}
            return {name: build(item, Join, f"dataset.join.{name}.") for name, item in given.items()}
        case "mapping", Mapping():
            return {str(name): item for name, item in value.items()}
        case "functions", Mapping():
            return {str(name): _converted("text", item) for name, item in value.items()}
        case "bins", Mapping():
            return {
                str(name): [float(edge) for edge in bins]
                if isinstance(bins, list)
                else _converted("int", bins)
                for name, bins in value.items()
            }
        case "bins", int() | str() | list():
            return _converted("bins", {"*": value})
    raise TypeError(kind)
