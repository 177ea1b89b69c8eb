"""Labelled rows that came after a forecast's run, set after its table so that they have a past."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from basefit.data.column_type import apply_type
from basefit.data.given_test import with_test_rows
from basefit.data.plan import AppendedRows
from basefit.data.schema import Schema
from basefit.data.table import Table
from basefit.errors import BasefitError, count

if TYPE_CHECKING:
    from basefit.forecasting.plan import ForecastPlan


def append_rows(plan: ForecastPlan, schema: Schema, table: Table, rows: pd.DataFrame) -> AppendedRows:
    """Where both have a step of a series, the later row wins, unless it has no value of the target."""
    whole, notes = _stacked(plan, schema, table, rows), []
    times, y, key = plan.timeline(schema, whole)
    dated, is_new = times.notna().to_numpy(), np.arange(len(whole)) >= len(table.frame)
    new = np.flatnonzero(dated & is_new & ~whole.assign(new_=is_new).duplicated().to_numpy())
    if lost := len(rows) - len(new):
        notes.append(f"{count(lost, 'row')} left out that repeat another or have no {plan.time!r}.")
    if not len(new) or pd.Index(key[new]).has_duplicates:
        raise BasefitError(
            f"Give one row for each series and step of {plan.calendar}, with its time in {plan.time!r}."
        )
    known = np.flatnonzero(dated & ~is_new & ~np.isnan(y))
    replaces = pd.Series(known, key[known]).groupby(level=0).first().reindex(key[new], fill_value=-1)
    whole.loc[new, plan.target] = np.where(np.isnan(y[new]) & (replaces >= 0), y[replaces], y[new])
    kept = np.flatnonzero(dated & ~is_new & ~np.isin(key, key[new]))
    steps = plan.calendar.steps(times[dated])
    earlier, later = np.unique(steps[~is_new[dated]]), steps[is_new[dated]]
    if (jump := later.min() - earlier[-1]) > np.diff(earlier).max():
        notes.append(
            f"The rows start {count(int(jump), 'step')} after the run's table ends, so their first forecasts "
            "lack a recent past and may score worse. Add the rows in between."
        )
    longer = replace(table, frame=whole.iloc[np.r_[kept, new]].reset_index(drop=True), stored=schema)
    return AppendedRows(longer, new - len(table.frame), replaces.to_numpy(), notes)


def _stacked(plan: ForecastPlan, schema: Schema, table: Table, rows: pd.DataFrame) -> pd.DataFrame:
    dataset = table.config.dataset
    named = (*schema.needed, dataset.weight, dataset.group)
    columns = [name for name in table.frame if name in named and name in rows]
    past, rows = table.frame[columns].copy(), rows[columns].copy()
    # Each side is read alone, since one may write 1,5 where the other holds 1.5.
    for name, column in {**schema.types, plan.target: schema.targets[0].number}.items():
        if column and column.kind == "numeric":
            past[name], rows[name] = apply_type(column, past[name])[0], apply_type(column, rows[name])[0]
    return with_test_rows(past, rows, table.config).reset_index(drop=True)
