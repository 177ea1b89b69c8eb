"""An edit to `dataset.sql`. Both runs read today's query, so the gate cannot see what the edit costs."""

from collections.abc import Mapping

import numpy as np

from basefit.config.schema import Dataset
from basefit.data.table import Table
from basefit.runs.stored import StoredRun
from basefit.splitting.row_codes import row_codes
from basefit.splitting.same_rows.cells import cells_of, single_precision

# A column is another one if fewer than this share of the known rows still have their value in it.
MIN_KEPT = 0.5


def query_edited(then: Dataset, now: Dataset) -> bool:
    return (then.sql or "").split() != (now.sql or "").split()


def redefined_features(champion: StoredRun, today: Table, renamed: Mapping[str, str]) -> list[str]:
    """The champion's features that now hold other values, in rows known by their id or their other cells."""
    old, new, result = champion.table.base, today.base, champion.folder.finished
    cells = {
        name: np.r_[cells_of(old[name]).values, cells_of(new[renamed.get(name, name)]).values]
        for name in old
        if renamed.get(name, name) in new
    }

    def known_rows(names: list[str]) -> int:
        codes = row_codes(single_precision(cells[name]).view(np.uint64) for name in names)
        return int(np.isin(codes[: len(old)], codes[len(old) :]).sum())

    def is_redefined(name: str) -> bool:
        keys = ids or [other for other in cells if other != name]
        # A few rows may be equal by chance.
        known = known_rows(keys) if keys else 0
        return known > MIN_KEPT * min(len(old), len(new)) and known_rows([*keys, name]) < MIN_KEPT * known

    ids = [name for name in result.config.dataset.id_columns if name in cells]
    return [name for name in result.features.used if name in cells and is_redefined(name)]
