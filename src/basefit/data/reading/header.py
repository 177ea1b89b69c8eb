"""Which row holds the column names, and what they are."""

import unicodedata
from collections import Counter
from collections.abc import Collection, Sequence
from itertools import zip_longest

from basefit.config.schema import Dataset
from basefit.data.limits import check_size
from basefit.data.reading.rows import Note
from basefit.data.values.labels import fold
from basefit.errors import BasefitError, count, listing

ROWS_SEARCHED = 100
Grid = Sequence[Sequence[str]]


def filled_cells(row: Sequence[str]) -> int:
    """How many of the row's cells are not blank."""
    return sum(bool(cell.strip()) for cell in row)


def trimmed_length(row: Sequence[str]) -> int:
    """The row's length without its blank end."""
    return next((at for at in range(len(row), 0, -1) if row[at - 1].strip()), 0)


def rows_searched(dataset: Dataset) -> int:
    """How many of the first rows may hold the header."""
    return ROWS_SEARCHED + (dataset.header if isinstance(dataset.header, int) else 0)


def row_with_names(rows: Grid, wanted: Collection[str]) -> int | None:
    """The first row that names most of the wanted columns and is too full to be a title."""
    keys, usual = {fold(name) for name in wanted}, _usual_fill(rows)
    hits = [len(keys & {fold(cell) for cell in row}) * (filled_cells(row) > usual / 2) for row in rows]
    if not any(hits):
        return None
    # A line of settings above the table, such as `target,price`, is narrower than the header.
    best = [at for at, n in enumerate(hits) if n == max(hits)]
    return next((at for at in best if filled_cells(rows[at]) >= usual - 1), best[0])


def find_header(
    rows: Grid, dataset: Dataset, wanted: Collection[str]
) -> tuple[int | None, int, Sequence[str] | None]:
    """The header's position, that of the first row of data, and the header's cells."""
    header = dataset.header
    if isinstance(header, int) and not isinstance(header, bool):
        if header >= len(rows):
            raise BasefitError(
                f"dataset.header={header} is past the end: there are {count(len(rows), 'row')}."
            )
        return header, header + 1, rows[header]
    if header is False or header is None:
        return None, 0, None
    usual = _usual_fill(rows)
    first = next((at for at, row in enumerate(rows) if filled_cells(row) > usual / 2), 0)
    named = row_with_names(rows, dataset.names or wanted)
    if dataset.names and header == "auto":
        repeats = named is not None and len({*map(fold, rows[named])} & {*map(fold, dataset.names)})
        if repeats <= len(dataset.names) / 2:
            return None, 0, None
    at = first if named is None else named
    cells = [cell for cell in rows[at] if cell.strip()]
    if not dataset.names and (len(set(cells)) < len(cells) or (wanted and named is None)):
        # A header of two rows: groups of columns, and under them names that need their group.
        for top in range(max(0, at - 1), min(at + 1, len(rows) - 1)):
            joined = _joined(rows[top], rows[top + 1])
            names_it = row_with_names([joined], wanted) is not None
            if (names_it or (top < at and filled_cells(rows[top]) > 1)) and len(set(joined)) == len(joined):
                return top, top + 2, joined
    return at, at + 1, rows[at]


def _joined(groups: Sequence[str], names: Sequence[str]) -> list[str]:
    """Each name after its group, as in `2023 sales`. A group stands above the first of its columns."""
    group, joined = "", []
    for above, name in zip_longest(groups, names, fillvalue=""):
        group = above.strip() or group
        joined.append(f"{group} {name.strip()}".strip())
    return joined


def column_names(cells: Sequence[str] | None, width: int, dataset: Dataset) -> list[str]:
    """A name for each of `width` columns. Those without one are called `Unnamed: N`."""
    check_size(0, width)
    if dataset.names:
        cells = dataset.names
    elif cells is None:
        cells = [str(at) for at in range(width)]
    names = [" ".join(unicodedata.normalize("NFC", cell).replace("\ufeff", "").split()) for cell in cells]
    names = [name or f"Unnamed: {at}" for at, name in enumerate((names + [""] * width)[:width])]
    if repeated := [name for name, n in Counter(names).items() if n > 1]:
        raise BasefitError(
            f"The header repeats {listing(map(repr, repeated), 5)}. Name every column in dataset.names, with "
            "dataset.header=true to replace the header; if that row is no header, set dataset.header=false."
        )
    return names


def check_names(dataset: Dataset, width: int) -> None:
    """Refuses `dataset.names` unless it has a name for each column."""
    if dataset.names and len(dataset.names) != width:
        raise BasefitError(
            f"dataset.names has {count(len(dataset.names), 'name')} for {count(width, 'column')}."
        )


def skipped_note(rows: Grid, header: int | None) -> list[Note]:
    """A note on the rows above the header, if any has text."""
    above = [" ".join(row).strip() for row in rows[: header or 0] if filled_cells(row)]
    return [Note.quoting("Skipped above the header", listing(map(repr, above), 2))] if above else []


def _usual_fill(rows: Grid) -> int:
    """How many cells a row of data fills: the upper quartile, since titles and gaps fill fewer."""
    fills = sorted(n for n in map(filled_cells, rows) if n)
    return fills[len(fills) * 3 // 4] if fills else 0
