"""Which rows count, and what one row describes: query, then melt, then aggregate."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np
import pandas as pd

from basefit.config.schema import Config, Dataset
from basefit.data.aggregate import Aggregation, aggregate_rows
from basefit.data.conditions import counted, label_columns, scope_of
from basefit.data.kind import declared_kind
from basefit.data.names import matches, resolve
from basefit.data.query import queried, with_query
from basefit.data.reading.rows import places
from basefit.data.steps.operands import differing
from basefit.data.steps.record import QUERY, Steps
from basefit.data.steps.runner import Stepped
from basefit.data.values.labels import as_text, label_key
from basefit.errors import BasefitError, count, listing

SOURCE_ROW = "source_row"


def reshaped(frame: pd.DataFrame, config: Config, place: str, steps: Steps, new: bool = False) -> Stepped:
    """The rows, read as `steps` says; and the steps, with what they did not say yet.

    The index goes on naming each row's `place` in its file, unless rows are aggregated.
    `new` rows have been through the query, and may lack the target.
    """
    dataset, notes = _for_new_rows(config, frame.columns) if new else config.dataset, []

    def note(key: str, before: pd.DataFrame, after: pd.DataFrame) -> pd.DataFrame:
        notes.extend([f"dataset.{key} turns {count(len(before), 'row')} into {len(after):,}."] * (not new))
        return after

    whole, decides = frame, QUERY not in steps.types
    are_history = declared_kind(config).needs_history
    if dataset.query:
        decided = with_query(steps, frame, dataset) if decides else steps
        frame = note("query", frame, queried(frame, dataset, decided))
        steps = replace(decided, scope=scope_of(frame, config, decided)) if decides else steps
    if dataset.melt.columns:
        unknown = [name for name in dataset.melt.columns if new and not matches(name, frame.columns)]
        frame = note("melt", frame, melted(frame.assign(**dict.fromkeys(unknown, np.nan)), dataset))
    if dataset.aggregate != Dataset().aggregate:
        stored = steps.aggregation or (Aggregation() if new else None)
        combined, more, settled = aggregate_rows(frame, replace(config, dataset=dataset), stored)
        if (
            new and steps.rules.keys_reshaped_rows and not dataset.aggregate.period
        ):  # in the order of the file, not of time
            keys = _keys(frame, dataset.aggregate.by).unique()
            combined = combined.iloc[np.argsort(keys.get_indexer(_keys(combined, dataset.aggregate.by)))]
        frame, steps = note("aggregate", frame, combined), replace(steps, aggregation=settled)
        if dataset.query and decides and not are_history:
            steps = replace(steps, label_dependence=_label_dependence(whole, config, steps))
        notes += more
    if are_history and (again := frame.duplicated()).any():
        notes.append(
            f"{count(again.sum(), 'row')} left out that repeat another in every column, its time too "
            f"({places(place, frame.index[again])})."
        )
        frame = frame[~again]
    return Stepped(frame, steps, tuple(notes))


def _keys(frame: pd.DataFrame, names: Collection[str]) -> pd.MultiIndex:
    columns = (found for name in names for found in matches(name, frame.columns))
    return pd.MultiIndex.from_arrays([label_key(frame[name]).fillna("") for name in columns])


def _label_dependence(rows: pd.DataFrame, config: Config, steps: Steps) -> float:
    """The share of the aggregated rows that would get other features if no label were known."""
    labels = [name for name in rows if matches(name, label_columns(config, steps))]
    if not set(labels) & set(steps.types[QUERY]):
        return 0
    known, unknown = (
        reshaped(rows[counted(seen, config, steps, True)[0]], config, "", steps, new=True).frame
        for seen in (rows, rows.drop(columns=labels))
    )
    known, unknown = (frame.set_axis(_keys(frame, row_keys(config))) for frame in (known, unknown))
    features = [name for name in known if not matches(name, label_columns(config, steps))]
    differs = [differing(known[name], unknown[name].reindex(known.index)) for name in features]
    return float(np.any(differs, axis=0).mean())


def _for_new_rows(config: Config, columns: pd.Index) -> Dataset:
    """What is left to do. The rows may be melted already, and lack columns that no feature needs."""
    dataset = config.dataset
    melt, plan = dataset.melt, dataset.aggregate
    absent = [name for name in melt.columns if not matches(name, columns)]
    if len(absent) == len(melt.columns) and (melt.name in columns or melt.value in columns):
        melt = Dataset().melt
    elif absent and melt.value not in config.target_columns:
        raise BasefitError(
            f"The rows lack {listing(map(repr, absent))}, which dataset.melt stacks. They have: "
            f"{listing(columns)}."
        )
    names = [*columns, *([melt.name, melt.value, SOURCE_ROW] if melt.columns else [])]
    ordered = plan.period or {"first", "last"} & {
        function for name, function in plan.functions.items() if not matches(name, config.target_columns)
    }
    time = dataset.time if ordered or dataset.time in names else None
    if plan.functions and (
        absent := [name for name in (*plan.by, time) if name and not matches(name, names)]
    ):
        raise BasefitError(
            f"The rows lack {listing(map(repr, absent))}, by which dataset.aggregate combines them. Give the "
            "rows as the training table has them."
        )
    return replace(dataset, query=None, time=time, melt=melt)


def row_keys(config: Config) -> list[str]:
    """The columns that say what a reshaped row is about."""
    dataset = config.dataset
    if dataset.aggregate.functions:
        return [*dataset.aggregate.by, *([str(dataset.time)] if dataset.aggregate.period else [])]
    return [SOURCE_ROW] * (not dataset.id) + [dataset.melt.name] if dataset.melt.columns else []


def with_melt_group(config: Config, columns: pd.Index) -> Config:
    """The config that keeps rows melted from one source row on one side, unless it has a time or a group."""
    dataset = config.dataset
    if not dataset.melt.columns or SOURCE_ROW not in columns:
        return config
    if dataset.group or dataset.time:
        return replace(
            config, dataset=replace(dataset, drop=tuple(dict.fromkeys((*dataset.drop, SOURCE_ROW))))
        )
    return replace(config, dataset=replace(dataset, group=SOURCE_ROW))


def melted(frame: pd.DataFrame, dataset: Dataset) -> pd.DataFrame:
    """The table in long form: a row for each of `dataset.melt.columns` in each source row."""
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
        [*kept, SOURCE_ROW], stacked, "\0name", "\0value", ignore_index=False
    )
    long = long.rename(columns={"\0name": melt.name, "\0value": melt.value}).astype({melt.name: "str"})
    return long.sort_values(SOURCE_ROW, kind="stable")
