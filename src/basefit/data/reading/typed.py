"""Formats with types: DataFrames and JSON. Arrow and SQL come through a DataFrame."""

import json
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pyarrow as pa

from basefit.config.schema import Dataset
from basefit.data.reading.header import column_names
from basefit.data.reading.plain import cell_text, from_typed, holds_fractions
from basefit.data.reading.rows import Note, Rows
from basefit.data.reading.text import opened_text
from basefit.data.strays import glance
from basefit.data.values.numbers import fits, parts_of
from basefit.errors import BasefitError
from basefit.memory import require_memory

JSON_GROWTH = 5  # bytes of parsed records, at the least, for each byte of text
TIME_INDEXES = (pd.DatetimeIndex, pd.PeriodIndex, pd.TimedeltaIndex)


def frame_rows(frame: pd.DataFrame, wanted: Collection[str] = (), start: int = 0) -> Rows:
    """A DataFrame's rows. A named index, or one of times, is a column, as `to_csv` would write it."""
    index, notes = frame.index, []
    levels = [(name, index.get_level_values(at)) for at, name in enumerate(index.names)]
    given = [
        (name, pd.Series(level.array))
        for name, level in levels
        if (isinstance(level, TIME_INDEXES) if name is None else name not in frame.columns)
    ]
    if given and given[0][0] is None:
        notes.append(Note("The index has no name, so it is the column 'Unnamed: 0'."))
    pairs = [
        pair for name, values in (*given, *frame.items()) for pair in _fields(_label(name), values, wanted)
    ]
    names = column_names([name for name, _ in pairs], len(pairs), Dataset())
    position = pd.RangeIndex(start, start + len(frame))
    stored = {name: values.set_axis(position) for name, (_, values) in zip(names, pairs, strict=True)}
    plain = pd.DataFrame({name: from_typed(values) for name, values in stored.items()}, position, copy=False)
    objects = {name: _stored_values(values) for name, values in stored.items() if values.dtype.kind in "OU"}
    text = {name for name, values in objects.items() if pd.api.types.infer_dtype(values) == "string"}
    native = {
        name for name in names if name not in objects or (name not in text and holds_fractions(objects[name]))
    }
    zones = {_zone_name(values) for values in stored.values() if values.dtype.kind == "M"}
    categories = [name for name in names if _is_category(stored[name]) and look_numeric(plain[name])]
    return Rows(
        plain,
        "position",
        tuple(notes),
        frozenset(native),
        text=frozenset(text),
        zones=frozenset(zones),
        categories=frozenset(categories),
    )


def json_rows(path: Path, encoding: str, wanted: Collection[str]) -> Rows:
    """The rows of a JSON Lines file, or of a JSON list of objects."""
    require_memory(JSON_GROWTH * path.stat().st_size, f"Reading {path}")
    with opened_text(path, encoding) as stream:
        text = stream.read().removeprefix("\ufeff")
    is_list = text.lstrip().startswith("[")
    records, lines = [], list[int]()
    for number, line in enumerate([text] if is_list else _lines(text), start=1):
        try:
            parsed = json.loads(line) if line.strip() else []
        except (ValueError, RecursionError) as error:
            raise BasefitError(f"Line {number:,} of {path} is not a JSON object: {error}.") from None
        records += parsed if isinstance(parsed, list) else [parsed]
        lines += [number] * (len(records) - len(lines))
    if not all(isinstance(record, dict) for record in records):
        raise BasefitError(f"{path} must hold one JSON object for each row.")
    rows = frame_rows(_table_of(records), wanted)
    if len(set(lines)) < len(lines):
        return rows
    return replace(rows, frame=rows.frame.set_axis(lines), place="line")


def _lines(text: str) -> list[str]:
    return text.replace("\r\n", "\n").replace("\r", "\n").split("\n")


def _table_of(records: list[dict[object, object]]) -> pd.DataFrame:
    return pd.DataFrame([{_label(k): v for k, v in record.items()} for record in records], dtype=object)


def _label(name: object) -> str:
    return " ".join(map(_label, name)) if isinstance(name, tuple) else cell_text(name) or ""


def _fields(name: str, values: pd.Series, wanted: Collection[str]) -> list[tuple[str, pd.Series]]:
    """A column of records is one column for each field: `point.x`, `point.y`."""
    if isinstance(values.dtype, pd.SparseDtype):
        return _fields(name, values.sparse.to_dense(), wanted)
    nested = values.dtype == object or isinstance(values.dtype, pd.ArrowDtype)
    present = values.dropna() if nested and name not in wanted else ()
    if not len(present) or not all(isinstance(cell, dict) for cell in present):
        return [(name, values)]
    records = _table_of([cell if isinstance(cell, dict) else {} for cell in values])
    return [pair for field, cells in records.items() for pair in _fields(f"{name}.{field}", cells, wanted)]


def _is_category(values: pd.Series) -> bool:
    if isinstance(values.dtype, pd.ArrowDtype):
        return bool(pa.types.is_dictionary(values.dtype.pyarrow_dtype))
    return isinstance(values.dtype, pd.CategoricalDtype)


def look_numeric(labels: pd.Series) -> bool:
    """Whether a category's labels could be taken for numbers. Dates and prose are read as what they are."""
    if labels.dtype != "str":
        return True
    digits = parts_of(glance(labels.dropna()))["digits"]
    return bool((fits(digits, ".") | fits(digits, ",")).mean() > 1 / 3)


def _stored_values(values: pd.Series) -> pd.Series | pd.Index:
    return values.cat.categories if isinstance(values.dtype, pd.CategoricalDtype) else values


def _zone_name(times: pd.Series) -> str | None:
    return getattr(times.dt.tz, "key", None)
