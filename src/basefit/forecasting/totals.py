"""Totals by period as a forecast's history: an empty period is 0, and an unfinished one is still to come."""

from dataclasses import replace

import numpy as np
import pandas as pd

from basefit.data.period_totals import MIN_WHOLE_PERIODS, PeriodTotals
from basefit.data.periods import PERIODS, PERIODS_A_WEEK, coverage, period_numbers, unfinished
from basefit.errors import count

MAX_PLAIN_GAP = 400  # periods; a yearly order leaves shorter ones


def totals_as_history(totals: PeriodTotals, values: pd.Series) -> pd.DataFrame:
    """The aggregated rows, given the target's `values` in the source rows."""
    target, known = str(values.name), totals.source_times.where(values.notna())
    table, starts, period = totals.table, totals.starts, totals.period
    # The rows of the times to come have no target, and so no count of it either.
    coming = ~(starts <= known.max()).to_numpy()
    if coming.any():
        table = table.assign(**{target: table[target].mask(coming)})
    if coming.all():
        return table
    series = coverage(known, totals.source_groups, period)
    partial = totals.partial_rows(known)
    edges = starts[partial]
    partial |= unfinished(series[series["whole_periods"] >= MIN_WHOLE_PERIODS], totals.groups, starts)
    zeros = _rows_of_zeros(totals, ~coming)
    zeros = zeros[~zeros[totals.time].isin(edges)]
    if len(zeros):
        totals.notes.append(
            f"{count(len(zeros), period)} with no rows, so a total of 0. If a total is unknown, "
            f"give its {period} a row with {target!r} blank."
        )
    # Where coming rows complete the last period, they say what is known ahead of it.
    planned = partial & (starts >= starts[~coming].max()).to_numpy() & bool(known.isna().any())
    kept = replace(totals, table=table.assign(**{target: table[target].mask(planned)}))
    if planned.any():
        totals.notes.append(f"{totals.describe_partial(planned)}, so it is still to be forecast.")
    rows = pd.concat([kept.without(partial & ~planned), zeros])
    return rows.sort_values(totals.time, kind="stable", ignore_index=True)


def _rows_of_zeros(totals: PeriodTotals, past: np.ndarray) -> pd.DataFrame:
    """Rows for the empty periods. Other columns carry on, since a blank would give the 0 away."""
    time, table = totals.time, totals.table[past].assign(**{"\0group": totals.groups[past]})
    groups, starts = _empty_periods(totals.groups[past], table[time], totals.period, totals.closed)
    wanted = pd.DataFrame({"\0group": groups, time: starts.astype(table[time].dtype)})
    found = pd.merge_asof(wanted.sort_values(time), table, on=time, by="\0group")
    return found[list(totals.table)].assign(**dict.fromkeys(totals.columns, 0))


def _empty_periods(
    groups: np.ndarray, starts: pd.Series, period: str, closed: tuple[int, ...]
) -> tuple[np.ndarray, pd.Series]:
    """The groups and starts of the periods that have no row, within each group's life.

    A group lives on to the table's end, unless it has by then been silent for longer than ever before.
    A long gap that is most of its life follows a stray date, such as 1970-01-01, and stays a gap.
    """
    rows = pd.DataFrame({"group": groups, "number": period_numbers(starts, period)}).sort_values("number")
    numbers = rows.groupby("group")["number"]
    gaps = -numbers.diff(-1) - 1
    life = numbers.transform("max") - numbers.transform("min")
    gaps = gaps.mask((gaps > life / 2) & (gaps > MAX_PLAIN_GAP), 0)
    silence = rows["number"].max() - rows["number"]
    gaps = gaps.fillna(silence.where(silence <= gaps.groupby(rows["group"]).transform("max"), 0))
    sizes = gaps.to_numpy(np.int64)
    empty = np.arange(sizes.sum()) + np.repeat(rows["number"].to_numpy() + 1 - sizes.cumsum() + sizes, sizes)
    is_open = ~np.isin(empty % PERIODS_A_WEEK.get(period, 1), closed)
    found = pd.PeriodIndex.from_ordinals(empty[is_open], freq=PERIODS[period]).start_time
    return np.repeat(rows["group"].to_numpy(), sizes)[is_open], pd.Series(found)
