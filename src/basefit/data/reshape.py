"""Which rows count, and what one row describes: query, then melt, then aggregate."""

from dataclasses import replace

import numpy as np
import pandas as pd

from basefit.config.schema import Config, Dataset
from basefit.data.aggregate import aggregated
from basefit.data.names import resolve
from basefit.data.query import queried
from basefit.data.reading.rows import places
from basefit.data.values.labels import as_text
from basefit.errors import BasefitError, count, listing
from basefit.findings import Finding

SOURCE_ROW = "source_row"


def reshaped(
    frame: pd.DataFrame, config: Config, place: str, query: bool = True
) -> tuple[pd.DataFrame, list[str], list[Finding]]:
    """The index goes on naming each row's `place` in its file, unless rows are aggregated."""
    dataset, notes = config.dataset, []
    findings: list[Finding] = []

    def note(key: str, before: pd.DataFrame, after: pd.DataFrame) -> pd.DataFrame:
        notes.append(f"dataset.{key} turns {count(len(before), 'row')} into {len(after):,}.")
        return after

    if query and dataset.query:
        frame = note("query", frame, queried(frame, dataset))
    if dataset.melt.columns:
        frame = note("melt", frame, melted(frame, dataset))
    if dataset.aggregate != Dataset().aggregate:
        combined, more, findings = aggregated(frame.reset_index(drop=True), dataset)
        frame = note("aggregate", frame, combined)
        notes += more
    if config.target.task == "forecast" and (again := frame.duplicated()).any():
        notes.append(
            f"{count(again.sum(), 'row')} left out that repeat another in every column, its time too "
            f"({places(place, frame.index[again])})."
        )
        frame = frame[~again]
    return frame, notes, findings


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
        [*kept, SOURCE_ROW], stacked, "\0name", "\0value", ignore_index=False
    )
    long = long.rename(columns={"\0name": melt.name, "\0value": melt.value}).astype({melt.name: "str"})
    return long.sort_values(SOURCE_ROW, kind="stable")
