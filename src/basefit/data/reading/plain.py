"""The one form that every format is read into: int64 or float64 where nothing is lost, else text."""

import datetime as dt
import re
from collections.abc import Collection, Iterable
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from basefit.config.schema import Config, Dataset
from basefit.data.reading.rows import Note, Rows
from basefit.data.values import numbers
from basefit.data.values.labels import NO_NUMBER, are_versions, as_text, fold, per_distinct, spelled_as
from basefit.errors import listing

MONTH_DOT_YEAR = re.compile(r"0[1-9]\.[0-9]{4}")
LOSES_DIGITS = r"^[+-]?(?:0[0-9]+|[0-9]{16,})$"  # leading zeros, or more digits than a float holds


def join_keys(dataset: Dataset) -> set[str]:
    """The key columns of all joins, by their names in the main table."""
    return {entry.partition("=")[0].strip() for join in dataset.join.values() for entry in join.by}


def verbatim_columns(config: Config) -> set[str]:
    """The columns whose spelling matters, because they hold names, keys or times."""
    dataset = config.dataset
    named = (
        *dataset.id_columns,
        dataset.group,
        dataset.time,
        *dataset.time_parts,
        dataset.segment,
        *dataset.series,
        *dataset.categorical,
        *dataset.text,
        *join_keys(dataset),
    )
    return {name for name in named if name and name not in config.target_columns}


def _trimmed(texts: pd.Series) -> pd.Series:
    cells = pc.utf8_trim_whitespace(pa.array(texts))
    return pd.Series(pc.if_else(pc.equal(cells, ""), None, cells), texts.index, "str")


def trimmed_frame(frame: pd.DataFrame) -> pd.DataFrame:
    """Columns of text without the space around each cell. An empty cell is NaN."""
    return pd.DataFrame({name: _trimmed(texts) for name, texts in frame.items()}, frame.index, copy=False)


def cell_text(cell: object) -> str | None:
    """One cell of a sheet, a record or a column of objects, as a text file would hold it."""
    if isinstance(cell, str):  # no file can hold a lone surrogate
        return cell if cell.isascii() else cell.encode(errors="backslashreplace").decode()
    if (
        cell is None
        or cell is pd.NA
        or cell is pd.NaT
        or (isinstance(cell, float | Decimal) and cell != cell)
    ):
        return None
    if isinstance(cell, dt.datetime):
        return cell.isoformat(" ").removesuffix(" 00:00:00")
    if isinstance(cell, dt.timedelta | np.ndarray):
        return str(cell.tolist() if isinstance(cell, np.ndarray) else pd.Timedelta(cell))
    return cell.decode(errors="backslashreplace") if isinstance(cell, bytes) else str(cell)


def holds_fractions(cells: Iterable[object]) -> bool:
    """Whether a cell is a number with decimals, whose point says nothing of how text beside it is written."""
    return any(isinstance(cell, float | Decimal) and float(cell) % 1 > 0 for cell in cells)


def from_typed(values: pd.Series) -> pd.Series:
    """A column of any pandas type, as int64, float64 or text."""
    if isinstance(values.dtype, pd.CategoricalDtype):
        values = values.astype(object)
    kind = values.dtype.kind
    if kind in "iu" and len(values.dropna()):
        largest = max(int(values.max()), -int(values.min()))
        if not values.hasnans and largest < 2**63:
            return values.astype(np.int64)
        values = values.astype(object)
    elif kind == "f":
        single = values.dtype.itemsize < 8  # through text, so that 0.1 stays 0.1
        floats = values.to_numpy(np.float32 if single else float, na_value=np.nan)
        exact = pa.array(floats).cast(pa.string()).cast(pa.float64()).to_numpy() if single else floats
        return pd.Series(exact, index=values.index)
    elif kind in "mMb":
        return per_distinct(values, _texts)
    return _trimmed(values.astype("str") if isinstance(values.dtype, pd.StringDtype) else _texts(values))


def _texts(values: pd.Series) -> pd.Series:
    return pd.Series([cell_text(cell) for cell in values.tolist()], index=values.index, dtype="str")


def as_numbers(texts: pd.Series, decimal: str | None = None) -> pd.Series:
    """Text as numbers if all of it is plain numbers or missing; else unchanged."""
    if texts.dtype != "str":
        return texts
    cells = pa.array(texts)
    head = filter(None, cells[:20].to_pylist())
    if not all(re.fullmatch(numbers.PLAIN, text) or fold(text) in NO_NUMBER for text in head):
        return texts
    if any(MONTH_DOT_YEAR.fullmatch(text or "") for text in cells[:200].to_pylist()):
        return texts  # 03.2021 is a month
    if decimal == "," and texts.str.contains(".", regex=False).any():
        return texts
    try:
        floats = pc.cast(cells, pa.float64()).to_numpy(zero_copy_only=False)
    except pa.ArrowInvalid:
        floats = numbers.plain_numbers(texts).to_numpy()
        words = texts[np.isnan(floats)].dropna()
        if np.isnan(floats).all() or not spelled_as(words, NO_NUMBER).all():
            return texts
    whole = floats == np.floor(floats)
    if not whole.any():
        return pd.Series(floats, index=texts.index)
    if whole.all() and texts.str.fullmatch(r"0|-?[1-9][0-9]{0,17}").all():
        return pd.Series(pc.cast(cells, pa.int64()).to_numpy(), index=texts.index)
    if pc.any(pc.match_substring_regex(cells.filter(whole), LOSES_DIGITS)).as_py():
        return texts
    return pd.Series(floats, index=texts.index)


def with_numbers(
    rows: Rows, verbatim: Collection[str], targets: Collection[str], decimal: str | None
) -> Rows:
    """The rows with `as_numbers` applied to each column, and a note on the words that became missing.

    Versions and `verbatim` columns become numbers only if they are whole ones, which loses no spelling.
    """
    columns, words = {}, dict[str, list[str]]()
    for name, texts in rows.frame.items():
        values = as_numbers(texts, decimal)
        if texts.dtype == "str" and values.dtype.kind == "f":
            blank = np.isnan(values.to_numpy())
            lost = texts[blank].dropna().unique() if blank.any() else ()
            if name in verbatim or are_versions(texts):
                values, lost = texts, ()
            elif name in targets and not texts[values.notna()].str.contains("[.eEiI]").any():
                values = as_text(values)  # whole labels stay whole beside blanks
            for word in lost:
                words.setdefault(word, []).append(name)
        columns[name] = values
    names = list(dict.fromkeys(name for names in words.values() for name in names))
    note = Note(
        f"Among numbers, {', '.join(words)} is read as missing: in {listing(map(repr, names), 4)}.",
        "Among numbers, some cells are not read as they are written.",
    )
    return rows.with_frame(pd.DataFrame(columns, rows.frame.index, copy=False), *([note] if words else []))
