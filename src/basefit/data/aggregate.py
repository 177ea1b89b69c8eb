"""`dataset.aggregate`: many rows become one."""

from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from basefit.config.schema import Config, Dataset
from basefit.data.columns import ColumnType, apply_type, infer_type, label_key
from basefit.data.missing_codes import type_for_summing
from basefit.data.names import matches, resolve
from basefit.data.periods import PERIODS, Margins, closed_slots, coverage, empty_periods, unfinished
from basefit.data.reading.plain import from_typed
from basefit.errors import BasefitError, count, listing

OF_NUMBERS = ("mean", "sum", "min", "max", "median", "std")
TOTALS = ("sum", "count", "nunique")
MIN_WHOLE_PERIODS = 3  # to tell what is usual for one series
MIN_GROUPS = 20  # for new rows to cover their periods as densely as the whole table did


@dataclass(frozen=True)
class Aggregation:
    """What the training rows settled. Runs that were stored without it take every period as it stands."""

    types: dict[str, ColumnType] = field(default_factory=dict)
    table_margins: Margins | None = None  # None: no period is left out or added
    group_margins: Margins | None = None  # those of a sparse value of `by`
    closed: tuple[int, ...] = ()  # as in `closed_slots`

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        types = {name: ColumnType.from_json(fields) for name, fields in stored.get("types", {}).items()}
        others: dict[str, Any] = {key: tuple(v) for key, v in stored.items() if isinstance(v, list | tuple)}
        return cls(types, **others)


def aggregate_rows(
    frame: pd.DataFrame, config: Config, stored: Aggregation | None = None
) -> tuple[pd.DataFrame, list[str], Aggregation]:
    """One row for each value of `by` and period, with notes.

    New rows come with what was `stored`, and may lack columns that have a function.
    """
    dataset, plan, frame = config.dataset, config.dataset.aggregate, frame.reset_index(drop=True)
    if not stored and (not plan.functions or not (plan.by or plan.period)):
        raise BasefitError(
            "dataset.aggregate needs `functions`, and `by` or `period` to say what one row is."
        )
    if plan.period and not dataset.time:
        raise BasefitError(
            "dataset.aggregate.period needs the column that holds the dates. Set dataset.time."
        )
    by = [resolve(name, frame.columns, "dataset.aggregate.by") for name in plan.by]
    if config.target.task == "forecast" and plan.period:  # each series has its own totals
        apart = (name for name in dataset.series if not matches(name, [*by, *plan.functions]))
        by += [resolve(name, frame.columns, "dataset.series") for name in apart]
    functions = {
        resolve(name, frame.columns, "dataset.aggregate.functions"): function
        for name, function in plan.functions.items()
        if not stored or matches(name, frame.columns)
    }
    types, notes = dict(stored.types if stored else {}), list[str]()
    shown, keys = {name: frame[name] for name in by}, {name: label_key(frame[name]) for name in by}
    order = frame.index
    if dataset.time:
        time = resolve(dataset.time, frame.columns, "dataset.time")
        if time not in types:
            types[time] = infer_type(time, frame[time], dataset, role="time")[0]
        moments = apply_type(types[time], frame[time])[0]
        order = moments.sort_values(kind="stable").index  # first and last mean in time
        if plan.period:
            if moments.dtype.kind != "M":
                raise BasefitError(f"dataset.aggregate.period needs dates, and {time!r} holds numbers.")
            keys[time] = shown[time] = moments.dt.to_period(PERIODS[plan.period]).dt.start_time
    if both := set(keys) & set(functions):
        raise BasefitError(
            f"{listing(both)} says what one row is, so it cannot have an aggregate function too."
        )
    rows = pd.DataFrame(keys).loc[order].groupby(list(keys), dropna=False, sort=False).ngroup()
    columns = {name: values.loc[order].groupby(rows).first() for name, values in shown.items()}
    operands = {name: _operand(frame[name], f, dataset, types, notes) for name, f in functions.items()}
    for name, function in functions.items():
        grouped = operands[name].loc[order].groupby(rows)
        columns[name] = grouped.sum(min_count=1) if function == "sum" else grouped.agg(function)
    if not stored and (gone := [name for name in frame if name not in columns]):
        notes.append(f"Left out, having no aggregate function: {listing(gone, 6)}.")
    table, settled = pd.DataFrame(columns), replace(stored or Aggregation(), types=types)
    totals = [name for name, function in functions.items() if function in TOTALS]
    if plan.period and totals and moments.notna().any() and (not stored or stored.table_margins):
        groups = _group_codes(keys, by, len(frame))
        if not stored:
            settled = _with_margins(settled, moments, groups, plan.period)
        periods = _Periods(table, time, plan.period, pd.Series(groups).groupby(rows).first().to_numpy())
        summed = [n for n, f in plan.functions.items() if f in TOTALS and matches(n, config.target_columns)]
        is_forecast, are_new = config.target.task == "forecast", bool(stored)
        if not (is_forecast and summed):
            partial = periods.cut_short(moments, groups, settled, are_new)
            blanks = not summed and (is_forecast or not partial.all())
            table = periods.blanked(partial, totals, notes) if blanks else periods.whole(partial, notes)
        elif found := matches(summed[0], functions):
            known = moments.where(operands[found[0]].notna())
            table = periods.as_history(known, groups, settled, are_new, found[0], totals, notes)
    return pd.DataFrame({name: from_typed(values) for name, values in table.items()}), notes, settled


def _operand(
    values: pd.Series, function: str, dataset: Dataset, types: dict[str, ColumnType], notes: list[str]
) -> pd.Series:
    """The values that the function works on. A type that is not in `types` yet is added."""
    name = str(values.name)
    if function in ("first", "last"):
        return values
    if is_new := name not in types:
        types[name], more = type_for_summing(name, values, dataset)
        notes += more
    column = types[name]
    typed, unreadable, _ = apply_type(column, values)
    if unreadable and not is_new:
        notes.append(f"{name!r}: {count(unreadable, 'value')} cannot be read as in training.")
    if function == "sum" and 0 < (blank := int(typed.isna().sum())) < len(typed):
        notes.append(
            f"The sums of {name!r} pass over {count(blank, 'missing value')}, and so may be too low."
        )
    if column.boolean and column.kind == "categorical" and function in OF_NUMBERS:
        return (typed == "true").astype(float).where(typed.notna())
    is_end_date = column.kind == "datetime" and function in ("min", "max")
    if function in OF_NUMBERS and column.kind != "numeric" and not is_end_date:
        raise BasefitError(
            f"The {function} of {name!r} needs numbers, and it holds {listing(values.dropna().unique(), 3)}. "
            "Use first, last, count or nunique, or name it in dataset.numeric."
        )
    return typed


def _group_codes(keys: dict[str, pd.Series], by: list[str], rows: int) -> np.ndarray:
    if not by:
        return np.zeros(rows, np.int64)
    return np.asarray(pd.DataFrame(keys).groupby(by, dropna=False, sort=False).ngroup())


def _with_margins(settled: Aggregation, moments: pd.Series, groups: np.ndarray, period: str) -> Aggregation:
    def widest(codes: np.ndarray) -> Margins:
        limits = coverage(moments, codes, period)[["max_lead", "max_tail"]]
        lead, tail = limits.fillna(np.finfo(np.float32).max).quantile(0.9, interpolation="higher")
        return float(lead), float(tail)

    closed = closed_slots(moments, period)
    return Aggregation(settled.types, widest(np.zeros_like(groups)), widest(groups), closed)


@dataclass(frozen=True)
class _Periods:
    """The aggregated rows of a table that has totals by period."""

    table: pd.DataFrame
    time: str
    period: str
    groups: np.ndarray  # each row's value of `by`

    def cut_short(
        self, moments: pd.Series, groups: np.ndarray, settled: Aggregation, are_new: bool
    ) -> np.ndarray:
        """The rows whose period began before the source rows do, or ends after them."""
        covered = coverage(moments, np.zeros_like(groups), self.period)
        few = are_new and groups.max() + 1 < MIN_GROUPS and covered["whole_periods"].max() < MIN_WHOLE_PERIODS
        margins = settled.group_margins if few else settled.table_margins
        for limit, usual in zip(("max_lead", "max_tail"), margins or (), strict=True):
            covered[limit] = usual if few else np.fmax(covered[limit], usual)
        if not are_new and covered["first"].equals(covered["last"]):
            return np.zeros(len(self.table), bool)  # every row is of the same stretch of time
        return unfinished(covered, np.zeros_like(self.groups), self.table[self.time])

    def whole(self, partial: np.ndarray, notes: list[str]) -> pd.DataFrame:
        if partial.all():
            raise BasefitError(
                f"{self._only_part(partial)}, so the totals of dataset.aggregate would be too low. Give the "
                f"rows of a whole {self.period}."
            )
        if partial.any():
            notes.append(f"{self._only_part(partial)}. Such totals would be too low, and are left out.")
        return self.table[~partial].reset_index(drop=True)

    def blanked(self, partial: np.ndarray, totals: list[str], notes: list[str]) -> pd.DataFrame:
        if not partial.any():
            return self.table
        notes.append(f"{self._only_part(partial)}, so there {listing(map(repr, totals))} is left blank.")
        return self.table.assign(**{name: self.table[name].mask(partial) for name in totals})

    def as_history(
        self,
        known: pd.Series,
        groups: np.ndarray,
        settled: Aggregation,
        are_new: bool,
        target: str,
        totals: list[str],
        notes: list[str],
    ) -> pd.DataFrame:
        """For a forecast of a total. `known` has the times of the source rows that give the target."""
        starts = self.table[self.time]
        # The rows of the times to come have no target, and so no count of it either.
        coming = ~(starts <= known.max()).to_numpy()
        table = self.table.assign(**{target: self.table[target].mask(coming)}) if coming.any() else self.table
        if coming.all():
            return table
        series = coverage(known, groups, self.period)
        partial = self.cut_short(known, groups, settled, are_new)
        edges = starts[partial]
        partial |= unfinished(series[series["whole_periods"] >= MIN_WHOLE_PERIODS], self.groups, starts)
        zeros = self._zeros(~coming, totals, settled.closed)
        zeros = zeros[~zeros[self.time].isin(edges)]
        if len(zeros):
            notes.append(
                f"{count(len(zeros), self.period)} with no rows, so a total of 0. If a total is unknown, "
                f"give its {self.period} a row with {target!r} blank."
            )
        # Where coming rows complete the last period, they say what is known ahead of it.
        planned = partial & (starts >= starts[~coming].max()).to_numpy() & bool(known.isna().any())
        kept = replace(self, table=table.assign(**{target: table[target].mask(planned)}))
        if planned.any():
            notes.append(f"{self._only_part(planned)}, so it is still to be forecast.")
        rows = pd.concat([kept.whole(partial & ~planned, notes), zeros])
        return rows.sort_values(self.time, kind="stable", ignore_index=True)

    def _zeros(self, past: np.ndarray, totals: list[str], closed: tuple[int, ...]) -> pd.DataFrame:
        """Rows for the empty periods. Other columns carry on, since a blank would give the 0 away."""
        table = self.table[past].assign(**{"\0group": self.groups[past]})
        groups, starts = empty_periods(self.groups[past], table[self.time], self.period, closed)
        wanted = pd.DataFrame({"\0group": groups, self.time: starts.astype(table[self.time].dtype)})
        found = pd.merge_asof(wanted.sort_values(self.time), table, on=self.time, by="\0group")
        return found[list(self.table)].assign(**dict.fromkeys(totals, 0))

    def _only_part(self, rows: np.ndarray) -> str:
        starts = self.table[self.time][rows].drop_duplicates().astype("str")
        return f"The rows cover only part of the {self.period} from {listing(starts, 3)}"
