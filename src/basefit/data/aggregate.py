"""`dataset.aggregate`: many rows become one."""

from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from basefit.config.schema import Config, Dataset
from basefit.data.column_type import ColumnType, apply_type
from basefit.data.inference import infer_type
from basefit.data.kind import declared_kind
from basefit.data.missing_codes import type_for_summing
from basefit.data.names import matches, resolve
from basefit.data.period_totals import PeriodTotals
from basefit.data.periods import PERIODS, Margins, closed_slots, coverage
from basefit.data.reading.plain import from_typed
from basefit.data.values.labels import label_key
from basefit.errors import BasefitError, count, listing

OF_NUMBERS = ("mean", "sum", "min", "max", "median", "std")
TOTALS = ("sum", "count", "nunique")


@dataclass(frozen=True)
class Aggregation:
    """What the training rows settled. It is stored with the run, so that new rows are aggregated alike."""

    types: dict[str, ColumnType] = field(default_factory=dict)
    table_margins: Margins | None = None  # None: no period is left out or added
    group_margins: Margins | None = None  # those of a sparse value of `by`
    closed: tuple[int, ...] = ()  # as in `closed_slots`

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        types = {name: ColumnType.from_json(fields) for name, fields in stored["types"].items()}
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
    kind = declared_kind(config)
    if kind.needs_history and plan.period:  # each series has its own totals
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
        periods = PeriodTotals(
            table,
            totals,
            time,
            plan.period,
            groups=pd.Series(groups).groupby(rows).first().to_numpy(),
            source_times=moments,
            source_groups=groups,
            table_margins=settled.table_margins,
            group_margins=settled.group_margins,
            closed=settled.closed,
            are_new=bool(stored),
            notes=notes,
        )
        table = _without_low_totals(periods, config, operands)
    return pd.DataFrame({name: from_typed(values) for name, values in table.items()}), notes, settled


def _without_low_totals(
    periods: PeriodTotals, config: Config, operands: dict[str, pd.Series]
) -> pd.DataFrame:
    """A period that is covered in part loses its totals, or its row if the target is one of them."""
    kind, functions = declared_kind(config), config.dataset.aggregate.functions
    if summed := [n for n, f in functions.items() if f in TOTALS and matches(n, config.target_columns)]:
        given = matches(summed[0], operands)
        return kind.target_totals(periods, operands[given[0]].rename(given[0]) if given else None)
    partial = periods.partial_rows(periods.source_times)
    return periods.without(partial) if partial.all() and not kind.needs_history else periods.blanked(partial)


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
