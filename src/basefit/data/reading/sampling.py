"""`dataset.max_rows`: a sample that is drawn while the source is read.

Each row has a hash, and the sample is the rows with the lowest. So it does not depend on the order or the
size of the blocks, and rows that share a hash stay together. When the table grows, some rows give way to new
ones, but an old row that was passed over never comes in.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from basefit.config.schema import Config
from basefit.data.kind import declared_kind
from basefit.data.names import matches
from basefit.data.reading.hashing import row_hashes
from basefit.data.reading.rows import Note, Rows
from basefit.errors import BasefitError, listing

# Equal rows share a hash. With more of them, the sample would hold a few kinds of row and miss the others.
MAX_EQUAL_SHARE = 0.05
Hashed = tuple[Rows, np.ndarray]


@dataclass
class RowSample:
    """One draw of at most `size` rows. A row is hashed by its `keys`, or else by its place in its file."""

    size: int
    keys: tuple[str, ...] = ()
    kept_whole: str | None = None  # the config key that names the `keys`, unless they are mere ids
    by_values: bool = False  # a query's rows have no place, so their values stand in for it
    seen: int = 0
    limit: int = 2**64 - 1  # the highest hash that may still be in the sample
    _equal: int = 0

    @classmethod
    def of(cls, config: Config, by_values: bool = False) -> Self | None:
        """The sample that the config asks for, if any."""
        dataset = config.dataset
        if not dataset.max_rows:
            return None
        key, names = "dataset.group", tuple(filter(None, [dataset.group]))
        if dataset.aggregate.functions:
            key, names = "dataset.aggregate.by", _widest(names, dataset.aggregate.by)
        elif declared_kind(config).needs_history:
            key, names = "dataset.series", _widest(names, dataset.series)
        elif not names:
            return cls(dataset.max_rows, dataset.id_columns, None, by_values)
        return cls(dataset.max_rows, names, key, by_values)

    def drawn(self, blocks: Iterable[Rows]) -> list[Rows]:
        """Each block with only its rows of the sample. Twice the sample is held at the most."""
        held, count, seen = list[Hashed](), 0, 0
        for rows in blocks:
            held.append(self._within_limit(rows, self._hashes(rows)))
            count, seen = count + len(held[-1][1]), seen + len(rows.frame)
            if count > 2 * self.size:
                held = self._cut(held)
                count = sum(len(hashes) for _, hashes in held)
        held, self.seen = self._cut(held), max(self.seen, seen)
        if self.seen > self.size:
            self._check([hashes for _, hashes in held])
        return [rows for rows, _ in held]

    def notes(self, rows: int) -> list[Note]:
        whole = f", with all rows of each {listing(map(repr, self.keys))}" * bool(self.kept_whole)
        note = Note(f"dataset.max_rows: this is a sample of {rows:,} of the {self.seen:,} rows{whole}.")
        return [note] * (self.seen > self.size)

    def _hashes(self, rows: Rows) -> np.ndarray:
        frame = rows.frame
        found = [column for name in self.keys for column in matches(name, frame.columns)[:1]]
        if self.kept_whole and len(found) < len(self.keys) and len(frame):
            absent = next(name for name in self.keys if not matches(name, frame.columns))
            raise BasefitError(
                f"dataset.max_rows samples by {self.kept_whole}, and {absent!r} is no column of "
                f"{rows.file or 'the source'}. If a step makes it, make it in dataset.sql instead."
            )
        if self.kept_whole and not self.keys:
            return np.zeros(len(frame), np.uint64)
        keys = frame[found if len(found) == len(self.keys) else []]
        keyless = keys.isna().all(axis=1).to_numpy() if keys.shape[1] else np.ones(len(frame), bool)
        hashes = row_hashes(keys)
        if self.by_values and keyless.any():
            hashes[keyless] = row_hashes(frame[keyless])
            self._equal += int(keyless.sum()) - len(pd.unique(hashes[keyless]))
        elif keyless.any():
            file = pd.util.hash_array(np.array([rows.file], object))
            hashes[keyless] = pd.util.hash_array(frame.index.to_numpy(np.uint64)[keyless] + file)
        return hashes

    def _cut(self, held: list[Hashed]) -> list[Hashed]:
        hashes = np.concatenate([hashes for _, hashes in held])
        if len(hashes) > self.size:
            self.limit = int(np.partition(hashes, self.size)[self.size]) - 1
        return [self._within_limit(*block) for block in held]

    def _within_limit(self, rows: Rows, hashes: np.ndarray) -> Hashed:
        kept = hashes <= self.limit
        return (rows, hashes) if kept.all() else (rows.with_frame(rows.frame[kept]), hashes[kept])

    def _check(self, drawn: list[np.ndarray]) -> None:
        hashes, subject = np.concatenate(drawn), f"dataset.max_rows={self.size}"
        if self.kept_whole and not self.keys:
            raise BasefitError(
                f"{subject} would leave holes in the one series that the {self.seen:,} rows make. Set "
                f"{self.kept_whole}, or read fewer dates with dataset.sql."
            )
        repeats = 0 if self.keys else len(hashes) - len(pd.unique(hashes))
        if self._equal > MAX_EQUAL_SHARE * self.seen or repeats > MAX_EQUAL_SHARE * len(hashes):
            raise BasefitError(
                f"{subject} tells a query's rows apart by their values, and many are equal. Select the "
                "table's key too, and name it in dataset.id."
            )
        if not len(hashes):
            raise BasefitError(
                f"{subject} is fewer than the rows of one {listing(map(repr, self.keys))}, which stay "
                "together. Raise it."
            )


def _widest(group: tuple[str, ...], keys: tuple[str, ...]) -> tuple[str, ...]:
    """A group that is one of the keys holds whole series, or whole rows of an aggregate."""
    return group if group and matches(group[0], keys) else keys
