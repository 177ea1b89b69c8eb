"""What a `dataset.prepare` function does, found by calling it on parts and shuffles of the rows."""

from collections.abc import Collection, Mapping
from contextlib import suppress

import numpy as np
import pandas as pd

from basefit.data.column_type import ColumnType
from basefit.data.steps.operands import stored_form
from basefit.data.steps.prepare import differences, prepared_columns
from basefit.data.steps.record import Unmade
from basefit.errors import BasefitError, listing
from basefit.findings import Finding

SUBSET_ROWS = 2000
# How many rows are tried alone: at random, for having a blank, and for needing a column that others do not.
LONE_ROWS, LONE_GAPS, LONE_COLUMNS = 3, 10, 30
# A value of each kind, to see whether a function reads a column that the rows lack.
STAND_INS = {"numeric": 1234.5, "datetime": pd.Timestamp("2001-02-03")}


def reads_any(path: str, rows: pd.DataFrame, results: pd.DataFrame, absent: Mapping[str, ColumnType]) -> bool:
    """Whether the function would make something else of these rows if they had the `absent` columns."""
    given = {n: STAND_INS.get(column.kind, True if column.boolean else "?") for n, column in absent.items()}
    with suppress(BasefitError):
        other = prepared_columns(path, rows[:SUBSET_ROWS].assign(**given), ())
        return bool(differences(results[:SUBSET_ROWS], other) or set(other) - {*results, *absent})
    return False


def inputs_of(
    path: str, rows: pd.DataFrame, outputs: list[str], among: Collection[str] | None = None
) -> dict[str, set[str]]:
    """For each output, the columns that change it when they are shuffled.

    Given some to look `among`, their blanks stay in place, so only those count whose values matter.
    """
    random, inputs = np.random.default_rng(0), {name: set[str]() for name in outputs}
    rows = rows.sample(min(len(rows), 10 * SUBSET_ROWS), random_state=0)
    usual = prepared_columns(path, rows, ()).reindex(columns=outputs)
    for name in rows if among is None else among:
        order = np.arange(len(rows))
        moved = order if among is None else order[rows[name].notna()]
        order[moved] = random.permutation(moved)
        with suppress(BasefitError):  # it may refuse rows that make no sense, such as an end before its start
            shuffled = rows.assign(**{name: rows[name].array.take(order)})
            for output in differences(usual, prepared_columns(path, shuffled, ())):
                inputs[output].add(name)
    return inputs


def _trials(rows: pd.DataFrame) -> list[np.ndarray]:
    """Positions of the rows to try together.

    Filling shows only in a row with a blank, and clipping only in one with an extreme. Both may be rare.
    """
    order = np.random.default_rng(0).permutation(len(rows))
    blank = rows.isna().to_numpy()[order]
    gaps = order[np.unique(blank.argmax(axis=0)[blank.any(axis=0)])]  # a row for each column with a blank
    numbers = rows.select_dtypes("number").dropna(axis=1, how="all").reset_index(drop=True)
    extremes = [np.unique(ends) for ends in (numbers.idxmin(), numbers.idxmax())] if numbers.size else []
    alone = dict.fromkeys([*order[-LONE_ROWS:], *gaps[:LONE_GAPS]])
    half = order[: min(SUBSET_ROWS, len(rows) // 2 + 1)]
    return [half, *(np.array([row]) for row in alone), *extremes, *[gaps] * (len(gaps) > LONE_GAPS)]


def try_on_parts(path: str, rows: pd.DataFrame, whole: pd.DataFrame) -> tuple[list[Finding], Unmade]:
    """Runs the function again on parts of the rows. One whose values change with the other rows is refused.

    One that fails there is only warned of: `predict` then refuses such rows. So is one that makes fewer
    columns, unless those would have been 0 or blank for these rows, as with `get_dummies`.
    """
    stored = pd.DataFrame({name: stored_form(values) for name, values in whole.items()})
    unmade: Unmade = {name: 0 if made.isin([0, 1]).all() else None for name, made in stored.items()}
    is_set = pd.DataFrame({n: made.notna() if unmade[n] is None else made == 1 for n, made in stored.items()})
    changed: dict[str, None] = {}
    failures, gaps, varies = [], [], False
    trials = _trials(rows)
    for subset in trials:
        blank = rows.columns[rows.iloc[subset[0]].isna()]
        row = f"one row with no {listing(map(repr, blank), 3)}" if len(blank) else "one row"
        part = row if len(subset) == 1 else "a part of the rows"
        try:
            again = prepared_columns(path, rows.iloc[subset], ())
        except BasefitError as refusal:
            failures.append(f"On {part}, {refusal}")
            continue
        changed |= dict.fromkeys(name for name in differences(whole, again) if name in again)
        lacking = [name for name in whole if name not in again]
        if set(again) - set(whole) or is_set[lacking].iloc[subset].any(axis=None):
            gaps += [f"On {part}, dataset.prepare={path} makes other columns."]
        if lacking and not varies:  # so each column gets a row that needs it
            varies, marks = True, is_set.to_numpy()
            alone = dict.fromkeys([marks.sum(axis=1).argmin(), *marks.argmax(axis=0)])
            trials += [np.array([row]) for row in alone][:LONE_COLUMNS]
    if changed:
        raise BasefitError(
            f"dataset.prepare={path} does not treat each row alone: {listing(map(repr, changed), 4)} changes "
            "with the other rows, or from call to call. So val rows would inform train rows, and `predict` "
            "would get other values. Move that part to model.transformer, which is fitted inside the fold."
        )
    findings = [
        Finding("prepare_across_rows", "warning", (), f"{text} So `predict` may fail too.")
        for text in [*failures, *gaps][:1]
    ]
    return findings, unmade if varies and not gaps else {}
