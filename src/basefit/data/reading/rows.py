"""What every reader returns: the rows, and notes on what was skipped or rewritten."""

from dataclasses import dataclass, replace
from typing import Self

import pandas as pd

from basefit.errors import listing


@dataclass(frozen=True)
class Note:
    """A sentence on something that a reader skipped, or read in another way than it is written."""

    text: str
    redacted: str | None = None  # what stands in for a `text` that quotes cells
    column: str | None = None  # if it is about one alone

    @classmethod
    def quoting(cls, fact: str, cells: str) -> Self:
        """A note that ends in the cells that it is about."""
        return cls(f"{fact}: {cells}.", f"{fact}.")

    @property
    def without_cells(self) -> str:
        """The sentence for rows that are sealed."""
        return self.redacted or self.text


@dataclass(frozen=True)
class Rows:
    """Rows of a source, with what its format says about their columns."""

    frame: pd.DataFrame  # its index is each row's place in the source
    place: str  # what the index counts: a text file's "line", a sheet's "row", or the "position" from 0
    notes: tuple[Note, ...] = ()
    native: frozenset[str] = frozenset()  # columns stored as numbers, to which no decimal mark applies
    cells: bool = False  # from a sheet or a text file, where an empty row may be mere spacing
    text: frozenset[str] = frozenset()  # columns stored as text by a format that has types
    zones: frozenset[str | None] = frozenset()  # of the columns stored as times
    categories: frozenset[str] = frozenset()  # columns stored as categories, whose labels look like numbers
    file: str = ""  # which file of a folder or a glob they are from

    def with_frame(self, frame: pd.DataFrame, *notes: Note) -> Self:
        """These rows after a change, with the notes on that change added."""
        return replace(self, frame=frame, notes=(*self.notes, *notes))


def places(place: str, numbers: pd.Index | pd.Series) -> str:
    """Where the user finds these rows: `lines 4, 17`."""
    distinct = numbers.unique()
    return f"{place}{'s' * (len(distinct) > 1)} {listing(distinct, 5)}"
