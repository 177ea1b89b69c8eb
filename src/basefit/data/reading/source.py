"""Any source of rows, as a frame of plain columns."""

import json
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from basefit.config.schema import Dataset
from basefit.data.reading.delimited import read_delimited
from basefit.data.reading.header import column_names
from basefit.data.reading.margins import without_margins
from basefit.data.reading.plain import cell_text, from_typed
from basefit.data.reading.text import UNPACKERS, read_text
from basefit.errors import BasefitError, suggest

BUNDLED = "bundled:"
WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
PARQUET = (".parquet", ".pq")
RECORDS = (".jsonl", ".ndjson", ".json")
Source = str | Path | pd.DataFrame


@dataclass(frozen=True)
class Rows:
    frame: pd.DataFrame
    notes: tuple[str, ...] = ()
    written: bool = False  # numbers were text in the file, so its decimal mark matters


def read_rows(source: Source, dataset: Dataset, wanted: Collection[str]) -> Rows:
    """`wanted` are names that the header is known to hold."""
    if isinstance(source, pd.DataFrame):
        return _from_frame(source)
    if not isinstance(source, str | Path):
        raise BasefitError(f"Rows must be a pandas DataFrame or a path, not a {type(source).__name__}.")
    if str(source).startswith(BUNDLED):
        from basefit.data.bundled import bundled_table

        return _from_frame(bundled_table(str(source).removeprefix(BUNDLED)))
    path = existing_file(source)
    suffix = (path.with_suffix("") if path.suffix.lower() in UNPACKERS else path).suffix.lower()
    try:
        if suffix in PARQUET:
            return _from_frame(_parquet(path))
        if suffix in RECORDS:
            return _from_frame(_records(path, dataset.encoding))
        if suffix in WORKBOOKS:
            from basefit.data.reading.sheets import read_sheet

            frame, notes = read_sheet(path, dataset, wanted)
        else:
            frame, notes = read_delimited(path, dataset, wanted)
    except OSError as error:
        raise BasefitError(f"{path} cannot be read: {error.strerror or error}.") from None
    frame, more = without_margins(frame)
    return Rows(frame, (*notes, *more), written=suffix not in WORKBOOKS)


def existing_file(source: str | Path) -> Path:
    path = Path(source).expanduser()
    if path.is_dir() and path.suffix.lower() not in PARQUET:
        raise BasefitError(f"{path} is a folder. Name a file in it.")
    if not path.exists():
        beside = sorted(p.name for p in path.parent.iterdir() if p.is_file()) if path.parent.is_dir() else []
        raise BasefitError(
            f"There is no file {source}. {suggest(path.name, beside) if beside else ''}".strip()
        )
    return path


def _from_frame(frame: pd.DataFrame) -> Rows:
    named = [name for name in frame.index.names if name is not None and name not in frame.columns]
    frame = (frame.reset_index(named) if named else frame).reset_index(drop=True)
    labels = [" ".join(map(str, n)) if isinstance(n, tuple) else cell_text(n) or "" for n in frame.columns]
    names = column_names(labels, len(labels), Dataset())
    columns = {name: from_typed(values) for name, (_, values) in zip(names, frame.items(), strict=True)}
    return Rows(pd.DataFrame(columns, index=frame.index, copy=False))


def _parquet(path: Path) -> pd.DataFrame:
    try:
        # Folders such as year=2024 above a single file are no columns of it.
        table = pq.read_table(path) if path.is_dir() else pq.ParquetFile(path).read()
        return table.to_pandas(integer_object_nulls=True)
    except pa.ArrowException as error:
        raise BasefitError(f"{path} cannot be read as Parquet: {error}") from None


def _records(path: Path, encoding: str) -> pd.DataFrame:
    text = read_text(path, encoding)
    whole = text.lstrip().startswith("[")
    records = []
    for number, line in enumerate([text] if whole else text.replace("\r", "\n").split("\n"), start=1):
        try:
            parsed = json.loads(line) if line.strip() else []
        except (ValueError, RecursionError) as error:
            raise BasefitError(f"Line {number:,} of {path} is not a JSON object: {error}.") from None
        records += parsed if isinstance(parsed, list) else [parsed]
    if not all(isinstance(record, dict) for record in records):
        raise BasefitError(f"{path} must hold one JSON object for each row.")
    return pd.DataFrame([_flat(record) for record in records], dtype=object)


def _flat(record: dict[str, object], prefix: str = "") -> dict[str, object]:
    flat: dict[str, object] = {}
    for name, value in record.items():
        flat |= _flat(value, f"{prefix}{name}.") if isinstance(value, dict) else {prefix + name: value}
    return flat
