"""Parts that the user gives, and the rules that they break. Given parts win, so a breach is reported."""

import numpy as np
import pandas as pd

from basefit.data.kind import declared_kind
from basefit.data.roles import Roles
from basefit.data.table import Table
from basefit.data.values.labels import label_key
from basefit.errors import BasefitError, count, listing
from basefit.findings import Finding, Level
from basefit.splitting.copies import MATERIAL_SHARE, compared_columns
from basefit.splitting.fold import Fold
from basefit.splitting.ordered import Parts
from basefit.splitting.row_codes import row_codes
from basefit.splitting.same_rows.cells import cells_of
from basefit.splitting.same_rows.match import TwoTables, find_rows

# A table that repeats more of its rows than this was doubled or oversampled before it was split.
MAX_NATURAL_SHARE = 1 / 3
STANDARD_ERRORS = 3
# -1 marks rows that are always train, as in scikit-learn's PredefinedSplit.
SPELLINGS = {
    "training": "train",
    "-1": "train",
    "valid": "val",
    "validation": "val",
    "dev": "val",
    "testing": "test",
}


def given_parts(table: Table, rows: np.ndarray) -> pd.Series:
    """Per row: train, val, test or a fold's number."""
    if not (name := table.config.splitter.column):
        raise BasefitError("splitter=predefined needs the column that holds the parts. Set splitter.column.")
    column = table.frame[name].iloc[rows]
    parts = label_key(column).replace(SPELLINGS).mask(rows >= len(table.frame) - table.given_test, "test")
    if (odd := ~parts.str.fullmatch("train|val|test|[0-9]+", na=False)).any():
        raise BasefitError(
            f"splitter.column={name} must hold train, val, test or fold numbers, "
            f"but {count(odd.sum(), 'row')} "
            f"hold {listing(column[odd].astype('str').fillna('nothing').unique(), 5)}. Mend them, "
            "or leave them out with dataset.query."
        )
    return parts


def given_folds(table: Table, rows: np.ndarray) -> tuple[Fold, ...]:
    """The folds that `splitter.column` names."""
    parts, name = given_parts(table, rows), table.config.splitter.column
    held = sorted(set(parts.unique()) - {"train"}, key=lambda part: (len(part), part))
    if not held or parts.nunique() < 2 or ("val" in held and len(held) > 1):
        raise BasefitError(
            f"splitter.column={name} must hold both train and val, or at least two fold numbers. Outside "
            f"the test set it holds {listing(sorted(parts.unique()))}."
        )
    return tuple(Fold(rows[parts != part], rows[parts == part]) for part in held)


def breaches(table: Table, roles: Roles, pairs: list[Parts], held: str) -> list[Finding]:
    """What the `held` rows of each pair share with the rows that are fitted on."""

    def shared(codes: np.ndarray | None) -> int:
        return (
            0 if codes is None else sum(int(np.isin(codes[later], codes[fit]).sum()) for fit, later in pairs)
        )

    findings, config, dataset = list[Finding](), table.config, table.config.dataset
    findings += _copies(table, roles, pairs, held)
    if rows := shared(roles.group):
        message = (
            f"{count(rows, held + ' row')} share their {dataset.group!r} with rows to fit on, "
            f"so the {held} score is not that of new groups."
        )
        findings.append(Finding("group_overlap", "error", (str(dataset.group),), message))
    time = roles.time
    if time is not None and (
        rows := sum(int((time[later] <= time[fit].max()).sum()) for fit, later in pairs)
    ):
        order = repr(dataset.time) if dataset.time else "the file"
        message = (
            f"{count(rows, held + ' row')} are no later in {order} than rows to fit on, "
            f"so the {held} score is not that of the future."
        )
        if (kind := declared_kind(config)).needs_history:
            raise BasefitError(f"{message} A {kind.name} needs later rows: let basefit make the split.")
        findings.append(Finding("time_overlap", "warning", tuple(filter(None, [dataset.time])), message))
    return findings


def _copies(table: Table, roles: Roles, pairs: list[Parts], held: str) -> list[Finding]:
    """A finding on the `held` rows that equal rows to fit on, beyond chance.

    It is an error if the parts overlap. Where the rows to fit on repeat one another as often, repeats are the
    table's nature, and new rows may well have them too.
    """
    name, base, learned = table.config.target_columns[0], table.base, pairs[0][0]
    target = table.target(name, learned)[0]
    label = cells_of(table.frame[name], target.number)
    dataset = table.config.dataset
    unread = (dataset.weight, dataset.group, *dataset.drop)
    features = [cells_of(base[name]) for name in compared_columns(table, learned) if name not in unread]

    def copied(fit: np.ndarray, later: np.ndarray) -> int:
        rows, copy = np.r_[fit, later], None if roles.copy is None else roles.copy[fit]
        columns = [cells.take(rows) for cells in features]
        tables = TwoTables(np.ones(len(fit), int), columns, label.take(rows), not target.number, copy=copy)
        return int(np.count_nonzero(find_rows(tables, edits=False).origin))

    counts = [copied(*pair) for pair in pairs] if features else []
    if not (rows := sum(counts)):
        return []
    share = rows / sum(len(later) for _, later in pairs)
    codes = row_codes(pd.factorize(cells.values)[0] + 1 for cells in (*features, label))
    found = f"{count(rows, held + ' row')} also {'stands' if rows == 1 else 'stand'} among the rows to fit on"
    overlaps = (_overlap(codes[fit], codes[later], n) for (fit, later), n in zip(pairs, counts, strict=True))
    if share > MAX_NATURAL_SHARE or any(overlaps):
        message = f"{found}, so the {held} score is too good. Remove them from one side."
        level: Level = "error" if table.config.splitter.copies == "together" else "warning"
        return [Finding("copies", level, (), message)]
    if share < MATERIAL_SHARE:
        return [Finding("copies", "info", (), f"{found}: too few to move the score.")]
    message = f"{found}, which repeat one another as often. The {held} score holds only if new rows do too."
    return [Finding("copies", "warning", (), message)]


def _overlap(fit: np.ndarray, later: np.ndarray, copied: int) -> bool:
    """Whether later rows equal a row to fit on clearly more often than another row to fit on does.

    The rows that were found to be `copied` include rounded ones, whose codes differ.
    """
    expected = np.mean(np.bincount(fit)[fit] > 1) * len(later)
    # The expected count is itself an estimate, from rows that come in pairs.
    error = np.sqrt(expected * (1 + 2 * len(later) / len(fit)) + 1)
    return bool(max(np.isin(later, fit).sum(), copied) > expected + STANDARD_ERRORS * error)
