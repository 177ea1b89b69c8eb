"""Rows of a text file that are not all of one length."""

import re
from collections.abc import Callable
from functools import cache

from basefit.data.reading.header import filled_cells, trimmed_length
from basefit.data.reading.rows import Note
from basefit.errors import BasefitError, count, listing

Records = list[tuple[list[str], int]]  # each row's cells, and its line
MAX_FOOTER_LINES = 10


def without_footer(records: Records) -> tuple[Records, list[Note]]:
    """The records without the last ones that are empty or have a single cell."""
    records = records[: next((at for at in range(len(records), 0, -1) if any(records[at - 1][0])), 0)]
    end = len(records)
    while end > max(1, len(records) - MAX_FOOTER_LINES) and len(records[end - 1][0]) == 1:
        end -= 1
    footer = [repr(cells[0]) for cells, _ in records[end:]]
    notes = [Note.quoting(f"Skipped from line {records[end][1]:,}", listing(footer, 2))] if footer else []
    return records[:end], notes


def with_even_length(
    records: Records, named: int, width: int, ragged: str
) -> tuple[dict[int, list[str]], list[Note]]:
    """Rows of `width` cells, by line. One that is longer, or shorter than `named`, goes by `ragged`."""
    rows, odd, clipped = {}, [], []
    ends_blank = _blank_ends([cells for cells, _ in records if len(cells) >= named])
    for cells, line in records:
        too_long = len(cells) > width and trimmed_length(cells) > width
        too_short = len(cells) < named and filled_cells(cells)
        if too_short and ends_blank(cells):
            clipped.append(line)
        elif too_long or too_short:
            if ragged == "refuse" or (too_long and ragged == "pad"):
                raise BasefitError(
                    f"Line {line:,} has {count(len(cells), 'cell')}, "
                    f"and the table has {count(named, 'column')}. "
                    "Mend it, or set dataset.ragged=skip to leave such rows out"
                    f"{'' if too_long else ' or dataset.ragged=pad to fill them with blanks'}. "
                    "If the layout was misread, set dataset.sep or dataset.header."
                )
            odd.append(line)
            if ragged == "skip":
                continue
        rows[line] = cells if len(cells) == width else (cells + [""] * width)[:width]
    notes = [Note(f"{count(len(clipped), 'short row')} read as ending in blank cells.")] if clipped else []
    if odd:
        done = "left out" if ragged == "skip" else "filled with blanks"
        fact = f"{count(len(odd), 'row')} of the wrong length {done}"
        notes.append(Note.quoting(fact, f"line {listing(odd, 5)}"))
    return rows, notes


def _blank_ends(whole: list[list[str]]) -> Callable[[list[str]], bool]:
    """A test for short rows that only lack blank cells at their end, which Excel sometimes leaves off.

    Such a row stops where whole rows often stop, and has its numbers and words where they have theirs.
    """

    @cache
    def stops_by(length: int) -> bool:
        return sum(trimmed_length(row) <= length for row in whole) > 0.05 * len(whole)

    @cache
    def kinds_in(column: int) -> set[bool | None]:
        return {None, *map(_is_number, {row[column] for row in whole})}

    def test(cells: list[str]) -> bool:
        return stops_by(len(cells)) and all(_is_number(cell) in kinds_in(at) for at, cell in enumerate(cells))

    return test


def _is_number(cell: str) -> bool | None:
    return bool(re.fullmatch(r"[-+0-9.,]+", cell.strip())) if cell.strip() else None
