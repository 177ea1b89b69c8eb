"""`dataset.aggregate`: many rows become one."""

import numpy as np
import pandas as pd

from basefit.config.schema import Dataset
from basefit.config.words import override
from basefit.data.columns import apply_type, infer_type, label_key
from basefit.data.names import resolve
from basefit.data.reading.plain import from_typed
from basefit.errors import BasefitError, count, listing
from basefit.findings import Finding

PERIODS = {"hour": "h", "day": "D", "week": "W", "month": "M", "quarter": "Q", "year": "Y"}
OF_NUMBERS = ("mean", "sum", "min", "max", "median", "std")


def aggregated(frame: pd.DataFrame, dataset: Dataset) -> tuple[pd.DataFrame, list[str], list[Finding]]:
    plan = dataset.aggregate
    by = [resolve(name, frame.columns, "dataset.aggregate.by") for name in plan.by]
    functions = {
        resolve(n, frame.columns, "dataset.aggregate.functions"): f for n, f in plan.functions.items()
    }
    if not functions or not (by or plan.period):
        raise BasefitError(
            "dataset.aggregate needs `functions`, and `by` or `period` to say what one row is."
        )
    if plan.period and not dataset.time:
        raise BasefitError(
            "dataset.aggregate.period needs the column that holds the dates. Set dataset.time."
        )
    shown, keys = {name: frame[name] for name in by}, {name: label_key(frame[name]) for name in by}
    order, notes, findings = frame.index, [], []
    if dataset.time:
        time = resolve(dataset.time, frame.columns, "dataset.time")
        moments = apply_type(infer_type(time, frame[time], dataset, role="time")[0], frame[time])[0]
        order = moments.sort_values(kind="stable").index  # first and last mean in time
        if plan.period:
            if moments.dtype.kind != "M":
                raise BasefitError(f"dataset.aggregate.period needs dates, and {time!r} holds numbers.")
            keys[time] = shown[time] = moments.dt.to_period(PERIODS[plan.period]).dt.start_time
            if {"sum", "count", "nunique"} & set(functions.values()):
                findings = _incomplete(time, moments, keys[time], dataset)
    if both := set(keys) & set(functions):
        raise BasefitError(
            f"{listing(both)} says what one row is, so it cannot have an aggregate function too."
        )
    groups = pd.DataFrame(keys).loc[order].groupby(list(keys), dropna=False, sort=False).ngroup()
    columns = {name: values.loc[order].groupby(groups).first() for name, values in shown.items()}
    for name, function in functions.items():
        operand, more = _operand(name, frame[name], function, dataset)
        grouped = operand.loc[order].groupby(groups)
        notes += more
        columns[name] = grouped.sum(min_count=1) if function == "sum" else grouped.agg(function)
    if gone := [name for name in frame if name not in columns]:
        notes.append(f"Left out, having no aggregate function: {listing(gone, 6)}.")
    return pd.DataFrame({name: from_typed(values) for name, values in columns.items()}), notes, findings


def _operand(name: str, values: pd.Series, function: str, dataset: Dataset) -> tuple[pd.Series, list[str]]:
    if function in ("first", "last"):
        return values, []
    column, notes = infer_type(name, values, dataset)
    typed = apply_type(column, values)[0]
    if function == "sum" and (blank := int(typed.isna().sum())):
        notes.append(
            f"The sums of {name!r} pass over {count(blank, 'missing value')}, and so may be too low."
        )
    if column.boolean and column.kind == "categorical" and function in OF_NUMBERS:
        return (typed == "true").astype(float).where(typed.notna()), notes
    is_end_date = column.kind == "datetime" and function in ("min", "max")
    if function in OF_NUMBERS and column.kind != "numeric" and not is_end_date:
        raise BasefitError(
            f"The {function} of {name!r} needs numbers, and it holds {listing(values.dropna().unique(), 3)}. "
            "Use first, last, count or nunique, or name it in dataset.numeric."
        )
    return typed, notes


def _incomplete(time: str, moments: pd.Series, starts: pd.Series, dataset: Dataset) -> list[Finding]:
    """A first or last period that the table covers only in part has too low a total."""
    periods = moments.groupby(starts)
    spans = periods.max() - periods.min()
    if len(spans) < 4:
        return []
    short = spans.iloc[[0, -1]] < 0.95 * spans.iloc[1:-1].quantile(0.1)
    if not short.any():
        return []
    ends = [str(start).removesuffix(" 00:00:00") for start in spans.index[[0, 1, -1]]]
    kept = np.array([f"`{time}` >= '{ends[1]}'", f"`{time}` < '{ends[2]}'"])[short]
    query = " and ".join([*([f"({dataset.query})"] if dataset.query else []), *kept])
    message = (
        f"The table covers only part of the {dataset.aggregate.period} from "
        f"{' and of that from '.join(np.array(ends[::2])[short])}, so its totals are too low."
    )
    return [Finding("incomplete_period", "warning", (time,), message, (override("dataset.query", query),))]
