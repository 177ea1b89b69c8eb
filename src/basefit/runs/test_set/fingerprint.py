"""A sample of a table's labelled rows, by which the ledger knows them again in another table.

The sample's columns are paired with the table's, and a few of its rows are looked up. That dismisses nearly
all other tables at once. For the rest, `find_rows` decides.
"""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import msgspec
import numpy as np
import pandas as pd

from basefit.formats import StoredFormat
from basefit.runs.test_set.ledger import read_fingerprint
from basefit.splitting.row_codes import row_codes
from basefit.splitting.same_rows.cells import Cells, cells_of, is_number
from basefit.splitting.same_rows.match import TwoTables, find_rows
from basefit.splitting.same_rows.rounding import Rounding, digit_counts, shared_rounding

MAX_COLUMNS, MAX_ROWS = 64, 1000
MAX_CLASSES, MIN_CLASS_ROWS = 200, 20
# Two sides are the same when they share this much of the smaller one.
OVERLAP = 0.5
# So many rows are looked up, each by so many columns, unless that gives too many candidates.
PROBES, ANCHORS, MAX_CANDIDATES = 32, 3, 100_000
# Multiplying by an odd number can be undone. It keeps sealed numbers from the eye, and is no encryption.
SCRAMBLE = 0x9E3779B97F4A7C15


class Fingerprint(msgspec.Struct, frozen=True):
    """A sample of a table's distinct rows, in no order. The label is the last column, and has no name."""

    names: tuple[str, ...]
    cells: bytes
    copies: bytes  # how often each row stands
    share: float  # of the table's distinct rows
    digits: bytes  # the `digit_counts` of each column

    @staticmethod
    def of(names: Sequence[str], values: np.ndarray, copies: np.ndarray, share: float) -> "Fingerprint":
        scrambled = values.astype("<f8").view("<u8") * np.uint64(SCRAMBLE)
        digits = np.array([digit_counts(column) for column in values.T], "<i4")
        return Fingerprint(
            tuple(map(ascii, names)),
            scrambled.tobytes(),
            copies.astype("<i4").tobytes(),
            share,
            digits.tobytes(),
        )

    def values(self) -> np.ndarray:
        plain = np.frombuffer(self.cells, "<u8") * np.uint64(pow(SCRAMBLE, -1, 2**64))
        return plain.view("<f8").reshape(-1, len(self.names) + 1)


@dataclass(frozen=True)
class LabelledRows:
    """A table's features and label, as numbers that are the same in any file format."""

    names: tuple[str, ...]
    columns: Sequence[Cells]  # the label comes last
    copy: Callable[[], np.ndarray | None] = lambda: None  # equal codes for copies; it is seldom needed

    @staticmethod
    def of(frame: pd.DataFrame, targets: Sequence[str]) -> "LabelledRows":
        # Chosen by a hash of the name, so that a wide table keeps its choice as columns come and go.
        chosen = sorted(
            frame.columns.difference(targets), key=lambda n: hashlib.sha256(ascii(n).encode()).digest()
        )
        names = tuple(name for name in frame if name in chosen[:MAX_COLUMNS])
        return LabelledRows(names, [cells_of(frame[name]) for name in (*names, min(targets))])

    def take(self, rows: np.ndarray) -> "LabelledRows":
        return replace(self, columns=[cells.take(rows) for cells in self.columns])

    @cached_property
    def fingerprint(self) -> Fingerprint:
        kinds = row_codes(cells.values.view(np.uint64) for cells in self.columns)
        _, first, copies = np.unique(kinds, return_index=True, return_counts=True)
        kept = np.random.default_rng(0).permutation(len(first))[:MAX_ROWS]
        return Fingerprint.of(self.names, self._values[first[kept]], copies[kept], len(kept) / len(first))

    def are(self, earlier: Fingerprint) -> bool:
        """Whether these are, for the most part, the rows that the fingerprint was taken of."""
        sample, copies, size = earlier.values(), np.frombuffer(earlier.copies, "<i4"), len(self._values)
        # Of the sample's rows, this share can be here at most.
        share = min(1.0, size * earlier.share / copies.sum())
        pairs = self._unchanged(earlier, sample, share)
        if not pairs:
            return False
        sample = np.repeat(sample, copies, axis=0)

        def stacked(old: int, new: int) -> Cells:
            return replace(self.columns[new], values=np.r_[self.columns[new].values, sample[:, old]])

        features, label = [stacked(*pair) for pair in pairs], stacked(-1, -1)
        tables = TwoTables(np.ones(size, int), features, label, copy=self._copy)
        # Whole numbers that repeat may be classes with new names, or a measurement that was rounded.
        classes = self._has_classes and _are_classes(sample[:, -1])
        readings = [replace(tables, has_classes=True, respelt=True)] * classes
        if not classes or shared_rounding(digit_counts(sample[:, -1]), self._digits[-1]).step:
            readings.append(tables)
        needed = max(1, OVERLAP * share * len(sample))
        return any(np.count_nonzero(find_rows(reading).origin) >= needed for reading in readings)

    def same_columns(self, earlier: Fingerprint) -> list[tuple[int, int]]:
        """The places of an earlier column and of one here that seems to hold its values, under any name."""
        rows = np.frombuffer(earlier.copies, "<i4").sum()
        return self._unchanged(earlier, earlier.values(), min(1.0, len(self._values) * earlier.share / rows))

    def _unchanged(self, earlier: Fingerprint, sample: np.ndarray, share: float) -> list[tuple[int, int]]:
        """The pairs of an earlier column and one here on which the probes are found. None if too few are."""
        digits = np.frombuffer(earlier.digits, "<i4").reshape(-1, *self._digits.shape[1:])
        pairs = self._paired(earlier, digits, sample, share)
        if not pairs:
            return []
        # A label of classes may be spelt otherwise, and any other is one more column.
        old, new = np.array(pairs + [(-1, -1)] * (not self._has_classes)).T
        probes = sample[: round(PROBES / share), old]
        reach = _reach(shared_rounding(digits[old], self._digits[new]), probes)
        ranges = [self._range(column, probes[:, at], reach[:, at]) for at, column in enumerate(new)]
        # A changed column finds no row, and a coarse one finds too many.
        sizes = np.array([stop - start for start, stop in ranges])
        anchors = [
            at for at in np.argsort(sizes.sum(axis=1)) if (sizes[at] > 0).mean() >= OVERLAP * share / 2
        ]
        if not anchors or sizes[anchors[0]].sum() > MAX_CANDIDATES:
            return pairs if anchors else []
        anchors = [at for at in anchors[:ANCHORS] if sizes[at].sum() <= MAX_CANDIDATES]
        start, size = np.concatenate([ranges[at][0] for at in anchors]), sizes[anchors].ravel()
        lookup = np.repeat(np.arange(len(size)), size)
        place = np.arange(size.sum()) + (start - np.cumsum(size) + size)[lookup]
        rows, probe = self._order[new[anchors][lookup // len(probes)], place], lookup % len(probes)
        agrees = abs(self._values[rows[:, None], new] - probes[probe]) <= reach[probe]
        best = np.argsort(-agrees.sum(axis=1), kind="stable")
        agrees = agrees[best[np.unique(probe[best], return_index=True)[1]]]
        # A row number or a date is common to many tables, so it is outvoted by the columns that differ.
        agrees = agrees[agrees.sum(axis=1) >= max(len(new) / 2, min(2, len(new)))]
        if len(agrees) < max(1, OVERLAP * share * len(probes) / 2):
            return []
        return [pair for pair, kept in zip(pairs, agrees.mean(axis=0) > OVERLAP, strict=False) if kept]

    def _paired(
        self, earlier: Fingerprint, digits: np.ndarray, sample: np.ndarray, share: float
    ) -> list[tuple[int, int]]:
        """Columns of the same name, and then each that has gone with the new one that holds its values."""
        names, here = earlier.names, {ascii(name): place for place, name in enumerate(self.names)}
        pairs = [(old, here.pop(name)) for old, name in enumerate(names) if name in here]
        gone, come = np.setdiff1d(range(len(names)), [old for old, _ in pairs]), list(here.values())
        if not len(gone) or not come:
            return pairs
        values = sample[: round(PROBES / share), gone]
        rounding = shared_rounding(digits[gone, None], self._digits[come])
        reach = _reach(rounding, values[..., None])
        ranges = (self._range(new, values, reach[..., at]) for at, new in enumerate(come))
        held = np.array([(stop > start).mean(axis=0) for start, stop in ranges]).T
        if not (enough := held >= OVERLAP * share).any():
            return pairs
        from scipy.optimize import linear_sum_assignment

        # Of several columns that hold them, one with the same mean wins, and then one in the same place.
        before, now = sample[:, gone], self._values[:, come]
        mean = np.average(before, axis=0, weights=np.frombuffer(earlier.copies, "<i4"))[:, None]
        apart = abs(mean - now.mean(axis=0)) / (before.std(axis=0)[:, None] + now.std(axis=0) + 1e-12)
        fit = enough * (2 + held - np.sqrt(apart.clip(max=1)) + np.eye(*held.shape) / 20)
        chosen = zip(*linear_sum_assignment(fit, maximize=True), strict=True)
        return pairs + [(int(gone[old]), come[new]) for old, new in chosen if enough[old, new]]

    def _range(self, column: int, values: np.ndarray, reach: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        ordered = self._sorted[column]
        return ordered.searchsorted(values - reach), ordered.searchsorted(values + reach, "right")

    @cached_property
    def _values(self) -> np.ndarray:
        return np.array([cells.values for cells in self.columns]).T

    @cached_property
    def _order(self) -> np.ndarray:
        return np.argsort(self._values.T, axis=1)

    @cached_property
    def _sorted(self) -> np.ndarray:
        return np.take_along_axis(self._values.T, self._order, axis=1)

    @cached_property
    def _digits(self) -> np.ndarray:
        return np.array([digit_counts(cells.values) for cells in self.columns])

    @cached_property
    def _has_classes(self) -> bool:
        return _are_classes(self._values[:, -1])

    @cached_property
    def _copy(self) -> np.ndarray | None:
        return self.copy()


@dataclass(frozen=True)
class StoredLook:
    """A ledger entry, with its fingerprints by the part of the table that each was taken of."""

    entry: Path
    outputs: Path
    rows: LabelledRows  # those that it is about to be compared with
    fingerprints: dict[str, Fingerprint]


LOOK_FORMAT = StoredFormat[StoredLook]("ledger_rows")


def stored_fingerprints(entry: Path, outputs: Path, rows: LabelledRows) -> dict[str, Fingerprint]:
    """The fingerprints beside a ledger entry, to compare with `rows`. Empty if none can be had."""
    look = StoredLook(entry, outputs, rows, decoded(read_fingerprint(entry)))
    return LOOK_FORMAT.upgraded(look).fingerprints


def decoded(content: bytes) -> dict[str, Fingerprint]:
    try:
        return msgspec.msgpack.decode(content, type=dict[str, Fingerprint])
    except msgspec.DecodeError:
        return {}


def _are_classes(labels: np.ndarray) -> bool:
    """Values that seldom repeat could be paired with any others, so they must be equal."""
    return len(pd.unique(labels)) <= min(max(len(labels) / MIN_CLASS_ROWS, 3), MAX_CLASSES)


def _reach(rounding: Rounding, cells: np.ndarray) -> np.ndarray:
    """How far a cell may be from its equal. Single precision alone moves the seventh digit."""
    width = np.where(rounding.step > 0, rounding.width(cells), abs(cells) * 2e-7 * (cells % 1 > 0))
    return np.asarray(0.51 * width * is_number(cells))
