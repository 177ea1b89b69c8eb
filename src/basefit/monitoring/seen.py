"""Which later rows were already in a run's table."""

import numpy as np
import pandas as pd

from basefit.data.table import Table
from basefit.data.values.labels import label_key
from basefit.monitoring.later_rows import LaterRows
from basefit.runs.stored import StoredRun
from basefit.runs.test_set.earlier_rows import parts_of
from basefit.splitting.same_rows.cells import Cells, cells_of
from basefit.splitting.same_rows.chance import FRESH
from basefit.splitting.same_rows.match import FoundRows, TwoTables, find_rows, with_same_ids

# So many sealed rows among fresh ones may be the source's own repeats, and are no look at the test set.
MAX_STRAY_SEALED_ROWS = 2


def seen_by_run(stored: StoredRun, later: LaterRows) -> FoundRows:
    """For each later row, whether it is fresh, or one that the run learned from or sealed.

    A forecast's rows are matched by series and time, and others by their cells. A row with another time
    or another numeric label is fresh, unless `dataset.id` shows it to be an old one that was edited.
    """
    table, part = stored.table, parts_of(stored.table, stored.test_rows)
    if later.replaces is not None:
        origin = np.where(later.replaces < 0, FRESH, part[later.replaces])
        return FoundRows(origin, np.zeros(len(origin), bool))
    return _matched(table, part, stored.seal.roles.copy, later.table)


def sealed_rows_by_chance(stored: StoredRun, rows: int) -> float:
    """The most sealed rows to expect among fresh ones: a source that repeats its rows repeats these too."""
    codes, sealed = stored.seal.roles.copy, len(stored.parts[1])
    repeated = 0 if codes is None else pd.Series(codes).duplicated(keep=False).mean()
    expected = repeated * rows * sealed / len(stored.table.frame)
    return float(min(2 * expected + MAX_STRAY_SEALED_ROWS, sealed / 2, rows / 2))


def _matched(table: Table, part: np.ndarray, copy: np.ndarray | None, new: Table) -> FoundRows:
    """`part` is LEARNED or SEALED for each of the run's rows that it used, and `copy` its codes of copies."""
    schema, config, used, old, now = new.stored, new.config, np.flatnonzero(part), table.base, new.base
    assert schema
    target, time = schema.targets[0], config.dataset.time
    types = {name: kind for name, kind in schema.types.items() if name not in schema.steps.changed}

    def stacked(name: str) -> Cells:
        kind = target.number if name == target.outcome.column else types.get(name)
        # A class stays a name even if it reads as a date or an amount.
        is_class = name == target.outcome.column and not kind
        sides = [
            label_key(side).astype(object) if is_class else side for side in (old[name].iloc[used], now[name])
        ]
        cells = [cells_of(side, kind) for side in sides]
        return Cells(np.concatenate([side.values for side in cells]), cells[0].free_text)

    cells = {name: stacked(name) for name in old if name in now and pd.notna(now[name]).any()}
    ids = config.dataset.id_columns
    key = [cells[name] for name in ids if cells.keys() >= set(ids)]
    label, when = cells.pop(target.outcome.column, None), cells.pop(time or "", None)
    read = {*schema.types, *schema.steps.inputs}.difference(config.target_columns)
    tables = TwoTables(
        part[used],
        [values for name, values in cells.items() if name in read],
        label,
        target.outcome.has_classes,
        when,
        [values for name, values in cells.items() if name not in read],
        None if copy is None else copy[used],
    )
    if not (tables.features or when):
        return FoundRows(np.zeros(len(now), int), np.zeros(len(now), bool))
    found = find_rows(tables)
    origin = with_same_ids(tables, found.origin, key)
    return FoundRows(origin, found.edited | ((found.origin == FRESH) & (origin != FRESH)))
