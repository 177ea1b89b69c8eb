"""Any source of rows, as a frame of plain columns."""

import json
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from basefit.config.schema import Dataset
from basefit.data.reading.delimited import Block, delimited_blocks
from basefit.data.reading.header import column_names
from basefit.data.reading.margins import without_empty_ends, without_empty_rows, without_margins
from basefit.data.reading.plain import cell_text, from_typed, holds_fractions
from basefit.data.reading.text import UNPACKERS, opened_text
from basefit.errors import BasefitError, suggest

BUNDLED = "bundled:"
WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
PARQUET = (".parquet", ".pq")
RECORDS = (".jsonl", ".ndjson", ".json")
Source: TypeAlias = str | Path | pd.DataFrame


@dataclass(frozen=True)
class Rows:
    frame: pd.DataFrame
    notes: tuple[str, ...] = ()
    native: frozenset[str] = frozenset()  # columns stored as numbers, to which no decimal mark applies
    cells: bool = False  # from a sheet or a text file, where an empty row may be mere spacing


def read_rows(source: Source, dataset: Dataset, wanted: Collection[str]) -> Rows:
    """All of the rows. `wanted` are names that the header is known to hold."""
    blocks = list(row_blocks(source, dataset, wanted, whole=True))
    frame = pd.concat([rows.frame for rows in blocks], ignore_index=True) if blocks[1:] else blocks[0].frame
    unnamed = [name for name in frame if name.startswith("Unnamed: ") and frame[name].isna().all()]
    notes = tuple(note for rows in blocks for note in rows.notes)
    return Rows(frame.drop(columns=unnamed) if unnamed else frame, notes, blocks[0].native)


def row_blocks(
    source: Source, dataset: Dataset, wanted: Collection[str], whole: bool = False
) -> Iterator[Rows]:
    """At least one block. Text files come in several, and so does Parquet unless it is wanted `whole`."""
    if isinstance(source, pd.DataFrame):
        yield _from_frame(source)
    elif not isinstance(source, str | Path):
        raise BasefitError(f"Rows must be a pandas DataFrame or a path, not a {type(source).__name__}.")
    elif str(source).startswith(BUNDLED):
        from basefit.data.bundled import bundled_table

        yield _from_frame(bundled_table(str(source).removeprefix(BUNDLED)))
    else:
        try:
            yield from _file_blocks(existing_file(source), dataset, wanted, whole)
        except OSError as error:
            raise BasefitError(f"{source} cannot be read: {error.strerror or error}.") from None


def _file_blocks(path: Path, dataset: Dataset, wanted: Collection[str], whole: bool) -> Iterator[Rows]:
    suffix = (path.with_suffix("") if path.suffix.lower() in UNPACKERS else path).suffix.lower()
    if suffix in (*PARQUET, *RECORDS):
        for frame in _parquet(path, whole) if suffix in PARQUET else [_records(path, dataset.encoding)]:
            typed = _from_frame(frame)
            # New rows are all predicted, whatever they hold.
            rows, notes = without_empty_rows(typed.frame) if whole else (typed.frame, [])
            yield Rows(rows, tuple(notes), typed.native)
        return
    native = set[str]()
    if suffix in WORKBOOKS:
        from basefit.data.reading.sheets import read_sheet

        frame, notes, native = read_sheet(path, dataset, wanted)
        blocks: Iterable[Block] = [(frame, notes, True)]
    else:
        blocks = delimited_blocks(path, dataset, wanted)
    for at, (frame, notes, last) in enumerate(blocks):
        frame, empty = without_empty_rows(frame) if whole else (without_empty_ends(frame, at == 0, last), [])
        frame, margins = without_margins(frame, top=at == 0, bottom=last)
        yield Rows(frame, (*notes, *empty, *margins), frozenset(native), cells=True)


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
    native = frozenset(
        name
        for name, (_, values) in zip(names, frame.items(), strict=True)
        if values.dtype.kind != "O" or (values.dtype != "str" and holds_fractions(values))
    )
    return Rows(pd.DataFrame(columns, index=frame.index, copy=False), native=native)


def _parquet(path: Path, whole: bool) -> Iterator[pd.DataFrame]:
    try:
        if path.is_dir():
            parts = [pq.read_table(path)]
        else:  # read_table would take a folder such as year=2024 above the file for a column
            file = pq.ParquetFile(path)
            parts = [file.read()] if whole or not file.metadata.num_rows else file.iter_batches()
        for part in parts:
            yield part.to_pandas(integer_object_nulls=True)
    except pa.ArrowException as error:
        raise BasefitError(f"{path} cannot be read as Parquet: {error}") from None


def _records(path: Path, encoding: str) -> pd.DataFrame:
    with opened_text(path, encoding) as stream:
        text = stream.read().removeprefix("\ufeff")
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
