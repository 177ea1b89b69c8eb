"""The groups of later rows: those that the model knows, and those that the file does not name."""

import numpy as np

from basefit.data.table import Table
from basefit.data.values.labels import label_key
from basefit.errors import count
from basefit.monitoring.later_rows import LaterRows
from basefit.runs.stored import StoredRun


def in_known_groups(stored: StoredRun, later: Table, scored: np.ndarray) -> np.ndarray:
    """Which of the scored rows belong to a group that the model learned from."""
    dataset = stored.table.config.dataset
    if not dataset.group or dataset.melt.columns:
        return np.zeros(len(scored), bool)
    learned = stored.setup.task.heads[0].samples.row
    rows = np.union1d(learned, stored.parts[1]) if stored.folder.finished.learned_from_test_rows else learned
    groups = label_key(stored.table.frame[dataset.group].iloc[rows]).dropna()
    return label_key(later.frame[dataset.group].iloc[scored]).isin(groups).to_numpy()


def known_groups_note(stored: StoredRun, rows: int) -> list[str]:
    note = (
        f"The run learned from the {stored.table.config.dataset.group!r} of {count(rows, 'scored row')}. "
        "Val was scored on new groups, so those rows can make the verdict worse, but never better."
    )
    return [note] if rows else []


def unnamed_group_size(stored: StoredRun, later: LaterRows) -> float:
    """How many later rows may be of one group, where the file does not name their groups; otherwise 1.

    It is taken to be the size of the run's own groups.
    """
    name, group = stored.table.config.dataset.group, stored.setup.task.heads[0].samples.group
    if group is None or later.frame[name].notna().any():
        return 1.0
    return float(min(np.bincount(group)[group].mean(), len(later.rows)))
