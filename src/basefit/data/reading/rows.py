"""Rows as they come out of any format."""

from dataclasses import dataclass, field

import pandas as pd

from basefit.errors import listing


@dataclass(frozen=True)
class Rows:
    frame: pd.DataFrame  # its index is each row's place in the source
    place: str  # what the index counts: a text file's "line", a sheet's "row", or the "position" from 0
    notes: tuple[str, ...] = ()
    native: frozenset[str] = frozenset()  # columns stored as numbers, to which no decimal mark applies
    cells: bool = False  # from a sheet or a text file, where an empty row may be mere spacing
    text: frozenset[str] = frozenset()  # columns stored as text by a format that has types
    zones: frozenset[str | None] = field(default_factory=frozenset)  # of the columns stored as times
    categories: frozenset[str] = frozenset()  # columns stored as categories, whose labels look like numbers


def places(place: str, numbers: pd.Index | pd.Series) -> str:
    """Where the user finds these rows: `lines 4, 17`."""
    distinct = numbers.unique()
    return f"{place}{'s' * (len(distinct) > 1)} {listing(distinct, 5)}"
