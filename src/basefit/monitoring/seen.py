"""Which new rows are rows of a run's own table."""

import numpy as np
import pandas as pd

from basefit.data.columns import label_key
from basefit.data.table import Table
from basefit.splitting.same_rows.cells import Cells, cells_of
from basefit.splitting.same_rows.match import FoundRows, TwoTables, find_rows

LEARNED, SEALED = 1, 2


def seen_rows(own: Table, part: np.ndarray, copy: np.ndarray | None, new: Table) -> FoundRows:
    """`part` is LEARNED or SEALED for each of the run's rows that it used, and `copy` its codes of copies."""
    schema, config, used, old, now = new.stored, new.config, np.flatnonzero(part), own.base, new.base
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
    return find_rows(tables)
