"""CSV and its relatives, as columns of text."""

import csv
import io
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from functools import cache
from itertools import islice
from pathlib import Path

import pandas as pd
import pyarrow as pa
from pyarrow import csv as arrow_csv

from basefit.config.schema import Dataset
from basefit.data.reading import header as headers
from basefit.data.reading.plain import trimmed
from basefit.data.reading.text import read_text
from basefit.errors import BasefitError, count, listing

SEPARATORS = (",", ";", "\t", "|")
SPELLED = {"\\t": "\t", "tab": "\t", "space": " "}
LONGEST_CELL = 1_000_000
HEAD = 4_000_000  # characters in which to look for the header


@dataclass(frozen=True)
class Dialect:
    sep: str
    quoted: bool

    def records(self, text: str, strict: bool = False) -> Iterator[tuple[list[str], int, int]]:
        """Each row's cells, with the line and the offset at which it ends."""
        stream = io.StringIO(text, newline="")
        quoting = csv.QUOTE_MINIMAL if self.quoted else csv.QUOTE_NONE
        reader = csv.reader(
            iter(stream.readline, ""),
            delimiter=self.sep,
            quoting=quoting,
            skipinitialspace=True,
            strict=strict,
        )
        limit, line = csv.field_size_limit(HEAD), 0
        try:
            for cells in reader:
                line = reader.line_num
                yield cells, line, stream.tell()
        except csv.Error as error:
            if "limit" in str(error):
                raise BasefitError(
                    f"A cell is longer than the limit of {LONGEST_CELL:,} characters."
                ) from None
            raise _OpenQuote(line + 1) from None
        finally:
            csv.field_size_limit(limit)


class _OpenQuote(Exception):
    pass


def read_delimited(path: Path, dataset: Dataset, wanted: Collection[str]) -> tuple[pd.DataFrame, list[str]]:
    text, sep = read_text(path, dataset.encoding), dataset.sep
    if not text.strip():
        raise BasefitError(f"{path} is empty.")
    if text.count("\x00", 0, 1000) > len(text[:1000]) / 5:
        raise BasefitError(
            f"{path} is not {dataset.encoding} text: it is full of zero bytes. Set dataset.encoding."
        )
    if hint := re.match(r'"?sep=(.)"?\s*?(\r\n|\r|\n)', text):  # Excel's own convention
        text, sep = "\n" + text[hint.end() :], sep or hint[1]
    dialect = _dialect(text[:HEAD], sep, dataset, wanted)
    head = list(islice(dialect.records(text[:HEAD]), headers.ROWS_SEARCHED + int(_number(dataset.header))))
    rows = [cells for cells, _, _ in head]
    header, first = headers.find_header(rows, dataset, wanted)
    _, lines_above, offset = head[first - 1] if first else ([], 0, 0)
    named = _reach(rows[header]) if header is not None else _usual_width(rows)
    if header is None and dataset.names and max(map(_reach, rows)) <= len(dataset.names) <= named:
        named = len(dataset.names)
    width = max(named, len(rows[header])) if header is not None else named
    headers.check_names(dataset, named)
    names = headers.column_names(None if header is None else rows[header], width, dataset)
    body, notes = text[offset:], headers.skipped_note(rows, header)
    del text
    frame = _regular(body, dialect, width)
    if frame is None:
        try:
            frame, more = _irregular(body, dialect, (named, width), dataset.ragged, lines_above)
        except _OpenQuote as error:
            raise BasefitError(
                f"A quotation mark on line {error.args[0] + lines_above:,} of {path} is not closed at the end of "
                "its cell. Mend it, or set dataset.quoted=false if the marks are ordinary characters."
            ) from None
        notes += more
    columns = {name: trimmed(frame[at]) for name, at in zip(names, frame, strict=True)}
    for name, texts in columns.items():
        if texts.str.len().max() > LONGEST_CELL:
            raise BasefitError(f"A cell of {name!r} is longer than the limit of {LONGEST_CELL:,} characters.")
    return pd.DataFrame(columns, copy=False), notes


def _number(header: object) -> int:
    return header if isinstance(header, int) else 0


def _reach(cells: list[str]) -> int:
    """The row's length without its blank end."""
    return next((at for at in range(len(cells), 0, -1) if cells[at - 1].strip()), 0)


def _usual_width(rows: list[list[str]]) -> int:
    widths = Counter(len(row) for row in rows if headers.filled(row))
    return widths.most_common(1)[0][0] if widths else 0


def _dialect(head: str, sep: str | None, dataset: Dataset, wanted: Collection[str]) -> Dialect:
    if sep is not None:
        sep = SPELLED.get(sep, sep)
        if len(sep) != 1 or not sep.isascii() or sep in '"\r\n':
            raise BasefitError(f"dataset.sep={sep} must be one plain character, or tab or space.")
        return Dialect(sep, dataset.quoted)

    def merit(dialect: Dialect) -> tuple[bool, bool, bool, float, int]:
        rows = [
            row for row, _, _ in islice(dialect.records(head), headers.ROWS_SEARCHED) if headers.filled(row)
        ]
        width = _usual_width(rows)
        even = sum(len(row) == width for row in rows) / max(len(rows), 1)
        at = headers.row_naming(rows, wanted)
        return (
            width == len(dataset.names),
            at is not None and len(rows[at]) > 1,
            width > 1,
            round(even, 1),
            width,
        )

    return max((Dialect(sep, dataset.quoted) for sep in SEPARATORS if sep in head or sep == ","), key=merit)


def _regular(body: str, dialect: Dialect, width: int) -> pd.DataFrame | None:
    """The rows, read quickly; None unless each is one line of the right length."""
    if dialect.sep == " " or (dialect.quoted and f'{dialect.sep} "' in body[:HEAD]):
        return None
    names = [str(at) for at in range(width)]
    try:
        table = arrow_csv.read_csv(
            pa.BufferReader(body.encode()),
            arrow_csv.ReadOptions(column_names=names, use_threads=False, block_size=2**24),
            arrow_csv.ParseOptions(
                delimiter=dialect.sep, quote_char='"' if dialect.quoted else False, newlines_in_values=True
            ),
            arrow_csv.ConvertOptions(column_types=dict.fromkeys(names, pa.large_string()), check_utf8=False),
        )
    except pa.ArrowInvalid:
        return None
    frame = table.to_pandas()
    # A stray quotation mark swallows the lines after it, which only the strict reader notices.
    swallowed = '"' in body and any(texts.str.contains("[\r\n]").any() for _, texts in frame.items())
    return None if swallowed else frame


def _irregular(
    body: str, dialect: Dialect, widths: tuple[int, int], ragged: str, lines_above: int
) -> tuple[pd.DataFrame, list[str]]:
    named, width = widths
    records = [(cells, line) for cells, line, _ in dialect.records(body, strict=True) if any(cells)]
    footer = []
    while named > 1 and len(records) > 1 and len(records[-1][0]) == 1 and len(footer) < 10:
        footer.append(records.pop()[0][0])
    notes = [f"Skipped below the table: {listing(map(repr, footer[::-1]), 2)}."] * bool(footer)
    rows, odd, clipped = [], [], []
    ends_blank = _blank_ends([cells for cells, _ in records if len(cells) >= named])
    for cells, line in records:
        too_long = len(cells) > width and _reach(cells) > width
        too_short = len(cells) < named and headers.filled(cells)
        if too_short and ends_blank(cells):
            clipped.append(line + lines_above)
        elif too_long or too_short:
            if ragged == "refuse" or (too_long and ragged == "pad"):
                raise BasefitError(
                    f"Line {line + lines_above:,} has {count(len(cells), 'cell')}, and the table has "
                    f"{count(named, 'column')}. Mend it, or set dataset.ragged=skip to leave such rows out"
                    f"{'' if too_long else ' or dataset.ragged=pad to fill them with blanks'}. If the layout "
                    "was misread, set dataset.sep or dataset.header."
                )
            odd.append(line + lines_above)
            if ragged == "skip":
                continue
        rows.append(cells if len(cells) == width else (cells + [""] * width)[:width])
    if clipped:
        notes.append(f"Cells missing from the end of line {listing(clipped, 3)} are read as blank.")
    if odd:
        done = "left out" if ragged == "skip" else "filled with blanks"
        notes.append(f"{count(len(odd), 'row')} of the wrong length {done}: line {listing(odd, 5)}.")
    return pd.DataFrame(rows, columns=range(width), dtype="str"), notes


def _blank_ends(whole: list[list[str]]) -> Callable[[list[str]], bool]:
    """A test for short rows that only lack blank cells at their end, which Excel sometimes leaves off.

    Such a row stops where whole rows often stop, and has its numbers and words where they have theirs.
    """
    sample = whole[:: max(1, len(whole) // 1000)]

    @cache
    def stops_by(length: int) -> bool:
        return sum(_reach(row) <= length for row in sample) > 0.1 * len(sample)

    @cache
    def kinds_in(column: int) -> set[bool | None]:
        return {_is_number(row[column]) for row in sample}

    return lambda cells: (
        stops_by(len(cells)) and all(_is_number(c) in kinds_in(at) for at, c in enumerate(cells))
    )


def _is_number(cell: str) -> bool | None:
    return bool(re.fullmatch(r"[-+0-9.,]+", cell.strip())) if cell.strip() else None
