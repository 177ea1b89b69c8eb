"""How a text file separates and quotes its cells."""

import csv
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Literal

from basefit.config.schema import Dataset
from basefit.data.reading.header import ROWS_SEARCHED, filled_cells, row_with_names
from basefit.errors import BasefitError

SEPARATORS = (",", ";", "\t", "|")
SEPARATOR_NAMES = {"\\t": "\t", "tab": "\t", "space": " "}
MAX_CELL_LENGTH = 1_000_000
TOO_LONG = (
    f"A cell is longer than the limit of {MAX_CELL_LENGTH:,} characters. Is a quotation mark left open?"
)


class OpenQuote(Exception):
    """A quotation mark that is never closed. The argument is its line."""


@dataclass(frozen=True)
class Dialect:
    """A separator, and whether quotation marks enclose cells."""

    sep: str
    quoted: bool

    def records(self, lines: Iterable[str], strict: bool = False) -> Iterator[tuple[list[str], int]]:
        """Each row's cells, with the line on which it ends."""
        quoting: Literal[0, 3] = csv.QUOTE_MINIMAL if self.quoted else csv.QUOTE_NONE
        reader = csv.reader(lines, delimiter=self.sep, quoting=quoting, skipinitialspace=True, strict=strict)
        csv.field_size_limit(max(csv.field_size_limit(), MAX_CELL_LENGTH))
        line = 0
        try:
            for cells in reader:
                line = reader.line_num
                yield cells, line
        except csv.Error as error:
            raise (BasefitError(TOO_LONG) if "limit" in str(error) else OpenQuote(line + 1)) from None


def usual_width(rows: list[list[str]]) -> int:
    """The commonest length of the rows that are not empty."""
    widths = Counter(len(row) for row in rows if filled_cells(row))
    return widths.most_common(1)[0][0] if widths else 0


def find_dialect(head: list[str], sep: str | None, dataset: Dataset, wanted: Collection[str]) -> Dialect:
    """The separator under which the first lines name the wanted columns and have an even width."""
    if sep is not None:
        sep = SEPARATOR_NAMES.get(sep, sep)
        if len(sep) != 1 or not sep.isascii() or sep in '"\r\n':
            raise BasefitError(f"dataset.sep={sep} must be one plain character, or tab or space.")
        return Dialect(sep, dataset.quoted)

    def fit(dialect: Dialect) -> tuple[bool, bool, bool, float, int]:
        rows = [row for row, _ in islice(dialect.records(head), ROWS_SEARCHED) if filled_cells(row)]
        width, at = usual_width(rows), row_with_names(rows, wanted)
        even = sum(len(row) == width for row in rows) / max(len(rows), 1)
        names_it = at is not None and len(rows[at]) > 1
        return width == len(dataset.names), names_it, width > 1, round(even, 1), width

    seen = [sep for sep in SEPARATORS if any(sep in line for line in head)] or [","]
    dialects = [Dialect(sep, dataset.quoted) for sep in seen]
    return dialects[0] if len(dialects) == 1 else max(dialects, key=fit)
