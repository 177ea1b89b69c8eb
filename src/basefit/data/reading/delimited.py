"""CSV and its relatives, as blocks of text columns."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import TextIO

import pandas as pd
import pyarrow as pa
from pyarrow import csv as arrow_csv

from basefit.config.schema import Dataset
from basefit.data.reading import header as headers
from basefit.data.reading.dialect import (
    MAX_CELL_LENGTH,
    TOO_LONG,
    Dialect,
    OpenQuote,
    find_dialect,
    usual_width,
)
from basefit.data.reading.plain import trimmed_frame
from basefit.data.reading.ragged import with_even_length, without_footer
from basefit.data.reading.rows import Note, Rows
from basefit.data.reading.text import opened_text
from basefit.errors import BasefitError

BLOCK = 2**23  # characters


@dataclass(frozen=True)
class Layout:
    """What the first lines of a text file show of the rest."""

    dialect: Dialect
    names: list[str]
    named: int  # columns after these have no name, and rows may lack them
    lines_above: int
    notes: list[Note]


def delimited_blocks(path: Path, dataset: Dataset, wanted: Collection[str]) -> Iterator[tuple[Rows, bool]]:
    """Each block of rows, and whether it is the last."""
    with opened_text(path, dataset.encoding) as stream:
        lines = stream.readlines(BLOCK)
        layout = _layout(lines, path, dataset, wanted)
        lines, above, notes = lines[layout.lines_above :], layout.lines_above, layout.notes
        while True:
            later = _after_whole_rows(lines, stream, layout.dialect)
            try:
                frame, more = _parse(lines, layout, above, dataset.ragged, last=not later)
            except OpenQuote as error:
                raise BasefitError(
                    f"A quotation mark on line {error.args[0] + above:,} of {path} is not closed at the end "
                    "of its cell. Mend it, or set dataset.quoted=false if the marks are ordinary characters."
                ) from None
            yield Rows(frame, "line", (*notes, *more), cells=True), not later
            if not later:
                return
            lines, above, notes = later, above + len(lines), []


def _layout(lines: list[str], path: Path, dataset: Dataset, wanted: Collection[str]) -> Layout:
    head, sep = lines[: 10 * headers.rows_searched(dataset)], dataset.sep
    if not any(line.strip("\ufeff \t\r\n") for line in lines):
        raise BasefitError(f"{path} is empty.")
    if head[0].count("\x00") > len(head[0]) / 5:
        raise BasefitError(
            f"{path} is full of zero bytes, like UTF-16. Set dataset.encoding, or check the file."
        )
    head[0] = lines[0] = head[0].removeprefix("\ufeff")
    if any(line.lower().startswith("@relation ") for line in head):
        raise BasefitError(f"{path} is ARFF, which basefit does not read. Save it as CSV, Excel or Parquet.")
    if hint := re.fullmatch(r'"?sep=(.)"?\s*', head[0]):  # Excel's own convention
        head[0], sep = "\n", sep or hint[1]
    dialect = find_dialect(head, sep, dataset, wanted)
    records = list(islice(dialect.records(head), headers.rows_searched(dataset)))
    rows = [cells for cells, _ in records]
    header, first, cells = headers.find_header(rows, dataset, wanted)
    width = usual_width(rows) if cells is None else len(cells)
    named = max(map(headers.trimmed_length, rows[first:] if cells is None else [cells]))
    if named <= len(dataset.names) <= width:
        named = len(dataset.names)
    headers.check_names(dataset, min(named, width))
    names = headers.column_names(cells, width, dataset)
    above = records[first - 1][1] if first else int(bool(hint))
    return Layout(dialect, names, min(named, width), above, headers.skipped_note(rows, header))


def _after_whole_rows(lines: list[str], stream: TextIO, dialect: Dialect) -> list[str]:
    """The next block. A quoted cell that runs into it is moved back to `lines` first."""
    later = stream.readlines(BLOCK)
    if later and dialect.quoted and any('"' in line for line in lines):
        end = next(line for _, line in dialect.records(chain(lines, later)) if line >= len(lines))
        moved = end - len(lines)
        lines += later[:moved]
        later = later[moved:] or stream.readlines(BLOCK)
    return later


def _parse(
    lines: list[str], layout: Layout, above: int, ragged: str, last: bool
) -> tuple[pd.DataFrame, list[Note]]:
    if len(layout.names) == 1:  # in one column, an empty line is a blank cell
        lines = [line if line.strip("\r\n") else f" {line}" for line in lines]
    frame, notes = _read_regular("".join(lines), layout), list[Note]()
    if frame is None:
        ends = list(layout.dialect.records(lines, strict=True))
        starts = [above + 1, *(above + 1 + end for _, end in ends)]
        # A row of nothing but separators is a row, which is owed a prediction.
        rows_at = zip((cells for cells, _ in ends), starts, strict=False)
        records = [(cells, line) for cells, line in rows_at if any(cells) or len(cells) >= layout.named]
        if last and layout.named > 1:
            records, notes = without_footer(records)
        rows, more = with_even_length(records, layout.named, len(layout.names), ragged)
        return trimmed_frame(pd.DataFrame(list(rows.values()), list(rows), layout.names, "str")), notes + more
    if (
        max(map(len, lines)) > MAX_CELL_LENGTH
        and max(t.str.len().max() for _, t in frame.items()) > MAX_CELL_LENGTH
    ):
        raise BasefitError(TOO_LONG)
    numbers = pd.RangeIndex(above + 1, above + 1 + len(lines))
    filled = numbers if len(frame) == len(lines) else numbers[[bool(line.strip("\r\n")) for line in lines]]
    return trimmed_frame(frame.set_axis(filled)), notes


def _read_regular(body: str, layout: Layout) -> pd.DataFrame | None:
    """The rows by Arrow's fast reader; None unless each is one line of the right length."""
    sep, quoted = layout.dialect.sep, layout.dialect.quoted and '"' in body
    if sep == " " or (quoted and f'{sep} "' in body):
        return None
    content = body.encode(errors="backslashreplace")
    try:
        table = arrow_csv.read_csv(
            pa.BufferReader(content),
            arrow_csv.ReadOptions(column_names=layout.names, use_threads=False, block_size=len(content) + 1),
            arrow_csv.ParseOptions(delimiter=sep, quote_char=quoted and '"', newlines_in_values=True),
            arrow_csv.ConvertOptions(column_types=dict.fromkeys(layout.names, pa.large_string())),
        )
    except pa.ArrowInvalid:
        return None
    frame = table.to_pandas()
    # A stray quotation mark swallows the lines after it, which only the strict reader notices.
    swallowed = quoted and len(frame) != len(re.findall(r"[^\r\n]+", body))
    return None if swallowed else frame
