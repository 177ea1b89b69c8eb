"""Which rows count, and what one row describes: query, then melt, then aggregate."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd

from basefit.config.schema import Config, Dataset
from basefit.data.columns import apply_type, infer_type, label_key
from basefit.data.names import resolve
from basefit.data.reading.plain import as_numbers, from_typed
from basefit.data.values.labels import as_text
from basefit.errors import BasefitError, count, listing

SOURCE_ROW = "source_row"
PERIODS = {"hour": "h", "day": "D", "week": "W", "month": "M", "quarter": "Q", "year": "Y"}
OF_NUMBERS = ("mean", "sum", "min", "max", "median", "std")


def reshaped(frame: pd.DataFrame, config: Config, query: bool = True) -> tuple[pd.DataFrame, list[str]]:
    dataset, notes = config.dataset, []
    steps = (
        ("query", queried, query and dataset.query),
        ("melt", melted, dataset.melt.columns),
        ("aggregate", aggregated, dataset.aggregate != Dataset().aggregate),
    )
    for key, step, asked in steps:
        if asked:
            before, frame = frame, step(frame, dataset).reset_index(drop=True)
            gone = [name for name in before if name not in frame] if key == "aggregate" else []
            without = f" Left out, having no function: {listing(gone, 6)}." * bool(gone)
            notes.append(f"dataset.{key} turns {count(len(before), 'row')} into {len(frame):,}.{without}")
    if config.target.task == "forecast" and (again := frame.duplicated()).any():
        notes.append(
            f"{count(again.sum(), 'row')} left out that repeat another in every column, its time too."
        )
        frame = frame[~again].reset_index(drop=True)
    return frame, notes


def with_melt_group(config: Config, columns: pd.Index) -> Config:
    """Rows melted from one source row stay on one side, unless time or a wider group says otherwise."""
    dataset = config.dataset
    if not dataset.melt.columns or SOURCE_ROW not in columns:
        return config
    if dataset.group or dataset.time:
        return replace(
            config, dataset=replace(dataset, drop=tuple(dict.fromkeys((*dataset.drop, SOURCE_ROW))))
        )
    return replace(config, dataset=replace(dataset, group=SOURCE_ROW))


def queried(frame: pd.DataFrame, dataset: Dataset) -> pd.DataFrame:
    query = str(dataset.query)
    if re.search(r"@|__", re.sub(r"`[^`]*`|'[^']*'|\"[^\"]*\"", "", query)) and "__" not in "".join(frame):
        raise BasefitError(f"dataset.query={query} may use columns and plain values only.")
    used = {name: _comparable(name, values, dataset) for name, values in frame.items() if name in query}
    try:
        keep = pd.DataFrame(used, index=frame.index).eval(
            query, engine="python", local_dict={}, global_dict={}
        )
    except Exception as error:  # the expression is the user's, and may raise anything
        raise BasefitError(
            f"dataset.query={query} cannot be evaluated: {error}. Put text in quotes, and a name with spaces "
            f"in backticks. The columns are: {listing(frame.columns, 25)}."
        ) from None
    if not isinstance(keep, pd.Series) or keep.dtype.kind != "b":
        raise BasefitError(f"dataset.query={query} must be true or false for each row, as in age > 30.")
    if not keep.any():
        raise BasefitError(f"dataset.query={query} keeps none of the {count(len(frame), 'row')}.")
    return frame[keep.fillna(False).to_numpy(bool)]


def _comparable(name: str, values: pd.Series, dataset: Dataset) -> pd.Series:
    """Numbers and dates as such; labels as they are written."""
    column = infer_type(name, values, dataset, role="time" if name == dataset.time else "feature")[0]
    if values.dtype != "str":
        return values.mask(apply_type(column, values)[0].isna()) if dataset.na_values else values
    if column.kind in ("numeric", "datetime"):
        return apply_type(column, values)[0]
    if set(label_key(values).dropna().unique()) <= {"true", "false"}:
        return label_key(values).map({"true": True, "false": False}).astype("boolean")
    return as_numbers(values)


def melted(frame: pd.DataFrame, dataset: Dataset) -> pd.DataFrame:
    melt = dataset.melt
    stacked = [resolve(name, frame.columns, "dataset.melt.columns") for name in melt.columns]
    kept = [name for name in frame if name not in stacked]
    if clash := {melt.name, melt.value, SOURCE_ROW} & set(kept) or {melt.name} & {melt.value}:
        raise BasefitError(
            f"dataset.melt would make a second column called {listing(clash)}. Set dataset.melt.name or "
            "dataset.melt.value, or rename the column."
        )
    if any(frame[name].dtype == "str" for name in stacked):
        frame = frame.assign(**{name: as_text(frame[name]) for name in stacked})
    long = frame.assign(**{SOURCE_ROW: np.arange(len(frame))}).melt(
        [*kept, SOURCE_ROW], stacked, "\0name", "\0value"
    )
    long = long.rename(columns={"\0name": melt.name, "\0value": melt.value}).astype({melt.name: "str"})
    return long.sort_values(SOURCE_ROW, kind="stable")


def aggregated(frame: pd.DataFrame, dataset: Dataset) -> pd.DataFrame:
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
    order = frame.index
    if dataset.time:
        time = resolve(dataset.time, frame.columns, "dataset.time")
        moments = apply_type(infer_type(time, frame[time], dataset, role="time")[0], frame[time])[0]
        order = moments.sort_values(kind="stable").index  # first and last mean in time
        if plan.period:
            if moments.dtype.kind != "M":
                raise BasefitError(f"dataset.aggregate.period needs dates, and {time!r} holds numbers.")
            keys[time] = shown[time] = moments.dt.to_period(PERIODS[plan.period]).dt.start_time
    if both := set(keys) & set(functions):
        raise BasefitError(
            f"{listing(both)} says what one row is, so it cannot have an aggregate function too."
        )
    groups = pd.DataFrame(keys).loc[order].groupby(list(keys), dropna=False, sort=False).ngroup()
    columns = {name: values.loc[order].groupby(groups).first() for name, values in shown.items()}
    for name, function in functions.items():
        grouped = _operand(name, frame[name], function, dataset).loc[order].groupby(groups)
        columns[name] = grouped.sum(min_count=1) if function == "sum" else grouped.agg(function)
    return pd.DataFrame({name: from_typed(values) for name, values in columns.items()})


def _operand(name: str, values: pd.Series, function: str, dataset: Dataset) -> pd.Series:
    if function in ("first", "last"):
        return values
    column = infer_type(name, values, dataset)[0]
    typed = apply_type(column, values)[0]
    if column.boolean and function in OF_NUMBERS:
        return (label_key(values).isin(["true", "yes", "t", "y", "1"])).astype(float).where(typed.notna())
    is_end_date = column.kind == "datetime" and function in ("min", "max")
    if function in OF_NUMBERS and column.kind != "numeric" and not is_end_date:
        raise BasefitError(
            f"The {function} of {name!r} needs numbers, and it holds {listing(values.dropna().unique(), 3)}. "
            "Use first, last, count or nunique, or name it in dataset.numeric."
        )
    return typed
