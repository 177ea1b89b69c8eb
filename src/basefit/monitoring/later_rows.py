"""Rows that came after a run, read as `predict` reads them, but with their labels and roles."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from basefit.config.schema import Dataset
from basefit.data.given_test import MAX_UNKNOWN, bare_label
from basefit.data.missing_codes import missing_labels
from basefit.data.new_rows import read_new_rows
from basefit.data.reading.source import Source
from basefit.data.roles import Roles, read_roles
from basefit.data.schema import TREATMENT, Schema, inputs_for, require_columns, typed_features
from basefit.data.steps.operands import refuse_unreadable
from basefit.data.table import Table
from basefit.data.target import TargetType
from basefit.data.values.labels import NO_NUMBER, TRUTH, as_text, spelled_as, value_key
from basefit.errors import BasefitError, count, listing


@dataclass(frozen=True)
class LaterRows:
    table: Table  # these rows; after the run's table, if they need it as their history
    rows: np.ndarray  # their positions in it
    roles: Roles
    labelled: np.ndarray  # for each of `rows`
    notes: tuple[str, ...]
    # With a history: for each of `rows`, the row of the run's table with its series and time, or -1.
    replaces: np.ndarray | None = None

    @property
    def frame(self) -> pd.DataFrame:
        return self.table.frame.iloc[self.rows]


def read_later_rows(
    source: Source, run_table: Table, schema: Schema, joined: Mapping[str, pd.DataFrame]
) -> LaterRows:
    config, notes = run_table.config, list[str]()
    needed = () if schema.kind.needs_history else schema.needed
    frame = pd.concat(read_new_rows(source, config, schema, joined, notes, needed, True), ignore_index=True)
    for target in schema.targets:
        frame[target.outcome.column] = _labels(frame, target, config.dataset, notes)
    filled = frame[list(config.target_columns)].notna()
    labelled = filled.any(axis=1).to_numpy()
    if labelled.any() and not filled.any().all():
        raise BasefitError(
            f"The rows have no label in {listing(map(repr, filled.columns[~filled.any()]))}, and the run's "
            "score is over all of its outputs. Add those labels, or take out the others for the drift alone."
        )
    if plan := schema.history_plan:
        require_columns(schema.needed if labelled.any() else (plan.time, *plan.series), frame)
        schema = replace(schema, types={name: kind for name, kind in schema.types.items() if name in frame})
    notes += _reading_notes(schema, frame)
    frame = _with_roles(frame, config.dataset, labelled)
    if plan:
        appended = plan.append_rows(schema, run_table, frame)
        table, taken = appended.table, appended.taken
        rows = np.arange(len(table.frame) - len(taken), len(table.frame))
        notes += appended.notes
        return LaterRows(table, rows, read_roles(table), labelled[taken], tuple(notes), appended.replaces)
    undated = config.dataset.time and config.dataset.time not in frame
    table = replace(run_table, frame=frame, given_test=0, stored=schema)
    timeless = replace(config, dataset=replace(config.dataset, time=None))
    roles = read_roles(replace(table, config=timeless) if undated else table)
    if undated:
        roles = replace(roles, time=np.arange(len(frame)))
        notes.append(f"The rows lack {config.dataset.time!r}, so they are taken to be in the order of time.")
    return LaterRows(table, np.arange(len(frame)), roles, labelled, (*notes, *roles.notes))


def _labels(frame: pd.DataFrame, target: TargetType, dataset: Dataset, notes: list[str]) -> pd.Series:
    """Numbers, or classes in the run's spelling; blank where a row has no label."""
    name, outcome = target.outcome.column, target.outcome
    if name not in frame:
        return pd.Series(np.nan, frame.index)
    column = frame[name] if target.number else _respelt(frame[name], target, dataset)
    values = target.values(column, dataset)
    unread = np.isnan(values) if target.number else ~(values >= 0)
    blank = unread & (missing_labels(column, dataset) | spelled_as(column, NO_NUMBER))
    blank |= np.isnan(values) & outcome.has_classes  # such as -999, which is no new class
    if (odd := unread & ~blank).any():
        # A class may well be new, but a third value of a binary target is another spelling.
        extends, given = outcome.kind == "multiclass", (~blank).sum()
        examples = listing(map(repr, as_text(column[odd]).unique()), 4)
        if odd.sum() == given or odd.sum() > max(1, (0.5 if extends else MAX_UNKNOWN) * given):
            raise BasefitError(
                f"{name!r} holds {examples} in {count(int(odd.sum()), 'row')}, where the run knows "
                f"{listing(map(repr, outcome.names), 6) or 'numbers'}. Write the labels as the training "
                "table does, and leave blank those that are not known yet."
            )
        treated = "a class that the run never saw, counted as errors" if extends else "left unscored"
        notes.append(f"{name!r} holds {examples} in {count(int(odd.sum()), 'row')}: {treated}.")
        blank |= odd & (not extends)
    return pd.Series(values, frame.index) if target.number else column.mask(blank)


def _respelt(column: pd.Series, target: TargetType, dataset: Dataset) -> pd.Series:
    """`Yes` for 1, or `>50K.` for `>50K`: what can mean only one of the run's classes becomes that class."""

    def meaning(text: str) -> str:
        key = value_key(bare_label(value_key(text.strip())) or "0")
        return TRUTH.get(key, key) if target.outcome.is_binary else key

    classes = {meaning(name): name for name in target.outcome.names}
    texts, unknown = as_text(column), target.values(column, dataset) == -1
    if len(classes) < len(target.outcome.names) or not unknown.any():
        return texts
    spelling = {text: classes.get(meaning(text), text) for text in texts[unknown].unique()}
    return texts.mask(unknown, texts.map(spelling))


def _reading_notes(schema: Schema, frame: pd.DataFrame) -> list[str]:
    problems = (typed_features if schema.kind.needs_history else inputs_for)(schema, frame)[1]
    for (name, problem), rows in problems.items():
        if problem == "unreadable":
            refuse_unreadable(name, schema.used[name], rows, int(frame[name].count()))
    return [f"{name!r}: {count(n, 'value')} {TREATMENT[what]}." for (name, what), n in problems.items()]


def _with_roles(frame: pd.DataFrame, dataset: Dataset, labelled: np.ndarray) -> pd.DataFrame:
    if dataset.group and dataset.group not in frame:
        frame[dataset.group] = np.nan
    if name := dataset.weight:
        if labelled.any() and name not in frame:
            raise BasefitError(
                f"The val score is weighted by {name!r}, which the rows lack. Add it, so that the two agree."
            )
        # A row that is not scored needs no weight.
        weights = frame.get(name, pd.Series(1, frame.index))
        frame[name] = weights.where(labelled, weights[labelled].iloc[0]) if labelled.any() else 1
    return frame
