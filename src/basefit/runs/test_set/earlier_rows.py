"""Which rows of today's table an earlier run learned from or sealed, and which columns were renamed since."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from basefit.data.exclusion import Exclusion
from basefit.data.snapshot import hashes_of
from basefit.data.table import Table
from basefit.runs.folder import RunFolder
from basefit.runs.stored import StoredRun
from basefit.runs.test_set.fingerprint import LabelledRows
from basefit.splitting.copies import find_copies
from basefit.splitting.growth import LEARNED, SEALED
from basefit.splitting.row_codes import row_codes
from basefit.splitting.same_rows.cells import Cells, cells_of, single_precision
from basefit.splitting.same_rows.chance import FRESH
from basefit.splitting.same_rows.match import TwoTables, find_rows, with_same_ids
from basefit.splitting.seal import unlabelled

# A column's new name is believed if it agrees with this share of the rows that were found.
MIN_AGREEMENT = 0.98


@dataclass(frozen=True)
class EarlierRows:
    origin: np.ndarray  # for each of today's rows: FRESH, LEARNED or SEALED
    renamed: dict[str, str]  # today's name, by the earlier one

    @property
    def count(self) -> int:
        return int(np.count_nonzero(self.origin))


@dataclass(frozen=True)
class TodaysRows:
    """A table, to be compared with those of earlier runs. Nothing is learned from its rows here."""

    table: Table

    def in_run(self, folder: RunFolder, screened: bool) -> EarlierRows:
        """What the run made of these rows. Unless the table was only appended to, that needs its snapshot.

        With `screened`, a table that is not for the most part the same is dismissed at once.
        """
        stored = StoredRun(folder)
        return self._appended(stored) or self._matched(stored, screened)

    @cached_property
    def _rows(self) -> LabelledRows:
        return LabelledRows.of(self.table.base, self.table.config.target_columns)

    def _appended(self, stored: StoredRun) -> EarlierRows | None:
        """The answer where the table begins with the run's, which the hashes of its columns show."""
        result, base = stored.folder.finished, self.table.base
        size, before = result.rows.total, result.table.columns
        if size > len(base) or not before:
            return None
        now = hashes_of(base.iloc[:size])[1]
        kept = {name for name in before if now.get(name) == before[name]}
        come = {now[name]: name for name in now if name not in before}
        renamed = {name: come[cells] for name, cells in before.items() if name not in now and cells in come}
        targets = {head.column for head in result.heads}
        # Unrelated tables may share their row numbers and sorted labels, but not most of their features.
        features = [name for name in result.features.used if name in before and name not in targets]
        same = kept | renamed.keys()
        if not targets <= same or 2 * len(same.intersection(features)) <= len(features):
            return None
        origin = np.full(len(base), FRESH, np.int8)
        origin[:size] = parts_of(self.table, stored.test_rows)[:size]
        return EarlierRows(origin, renamed)

    def _matched(self, stored: StoredRun, screened: bool) -> EarlierRows:
        old_table, result, new = stored.table, stored.folder.finished, self._rows
        part, dataset = parts_of(old_table, stored.test_rows), old_table.config.dataset
        used = np.flatnonzero(part)
        old = LabelledRows.of(old_table.base, old_table.config.target_columns).take(used)
        nothing = EarlierRows(np.full(len(self.table.frame), FRESH, np.int8), {})
        if screened and not new.are(old.fingerprint):
            return nothing

        def stacked(before: int, now: int) -> Cells:
            cells = old.columns[before]
            return replace(cells, values=np.r_[cells.values, new.columns[now].values])

        pairs = [(at, new.names.index(name)) for at, name in enumerate(old.names) if name in new.names]
        cells, label, renamed = {old.names[at]: stacked(at, to) for at, to in pairs}, stacked(-1, -1), {}
        for before, now in new.same_columns(old.fingerprint):
            name, column = old.names[before], stacked(before, now)
            if name not in cells and _holds_old_values(column, [*cells.values(), label], len(used)):
                cells[name], renamed[name] = column, new.names[now]
        declared = [cells[name] for name in dataset.id_columns if cells.keys() >= set(dataset.id_columns)]
        ids = [
            cells.pop(name)
            for name, reason in result.features.excluded.items()
            if reason in (Exclusion.ID, Exclusion.IDENTIFIER) and name in cells
        ]
        time = cells.pop(dataset.time or "", None)
        if not (cells or time):
            return nothing
        classes = result.heads[0].outcome.has_classes
        respelt = classes and not np.isin(old.columns[-1].values, new.columns[-1].values).all()
        copy = find_copies(old_table, used).codes
        tables = TwoTables(part[used], list(cells.values()), label, classes, time, ids, copy, respelt)
        origin = _with_corrected_labels(tables, find_rows(tables).origin)
        # It does no harm to keep a row on a side, so the ids need not match in most rows.
        for key in [[column] for column in ids] + [declared] * (len(declared) > 1):
            origin = with_same_ids(tables, origin, key, min_found=0)
        return EarlierRows(origin.astype(np.int8), renamed | self._renamed_target(old_table, used, origin))

    def _renamed_target(self, old: Table, used: np.ndarray, origin: np.ndarray) -> dict[str, str]:
        """The target's new name, if the old one is gone and the new one holds the same kind of labels."""
        (before, *others), now = old.config.target_columns, self.table.config.target_columns[0]
        if others or before in self.table.frame or now in old.frame or not origin.any():
            return {}
        labels = cells_of(self.table.frame[now][origin != FRESH]).values
        known = np.isin(labels, cells_of(old.frame[before].iloc[used]).values)
        return {before: now} if known.mean() >= MIN_AGREEMENT else {}


def parts_of(table: Table, test: np.ndarray) -> np.ndarray:
    """LEARNED or SEALED for each row with a label. One that is labelled only later is as good as new."""
    part = np.where(unlabelled(table), FRESH, LEARNED)
    part[test] = SEALED
    return part


def _holds_old_values(column: Cells, others: list[Cells], size: int) -> bool:
    """Whether the rows that are equal in the `others` are equal in this column too."""

    def found(columns: list[Cells]) -> int:
        codes = row_codes(single_precision(cells.values).view(np.uint64) for cells in columns)
        return int(np.isin(codes[:size], codes[size:]).sum())

    return found([column, *others]) >= MIN_AGREEMENT * found(others) > 0


def _with_corrected_labels(tables: TwoTables, origin: np.ndarray) -> np.ndarray:
    """A row whose label has changed is new evidence to `evaluate`, but it keeps its side of the seal."""
    size, left = len(tables.part), np.flatnonzero(origin == FRESH)
    if not len(left):
        return origin
    rows = np.r_[:size, size + left]
    features, time = [cells.take(rows) for cells in tables.features], tables.time and tables.time.take(rows)
    origin = origin.copy()
    origin[left] = find_rows(TwoTables(tables.part, features, time=time, copy=tables.copy)).origin
    return origin
