"""Rows to predict, read a block at a time."""

from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import replace
from functools import cache
from itertools import chain
from pathlib import Path

import pandas as pd

from basefit.config.schema import Config
from basefit.data.names import matches
from basefit.data.reading.decimal import marks_by_column, text_columns, with_file_decimal
from basefit.data.reading.later_decimal import with_table_decimal
from basefit.data.reading.margins import without_empty_rows
from basefit.data.reading.plain import verbatim_columns
from basefit.data.reading.rows import Rows
from basefit.data.reading.source import Source, row_blocks
from basefit.data.reshape import reshaped
from basefit.data.schema import Schema
from basefit.data.steps.apply import has_steps, repeat_steps
from basefit.data.time_of_day import with_time_of_day
from basefit.data.values.durations import read_durations
from basefit.data.values.labels import as_text
from basefit.errors import BasefitError


def read_new_rows(
    source: Source,
    config: Config,
    schema: Schema,
    chunk_rows: int = 100_000,
    notes: list[str] | None = None,
    joined: Mapping[str, pd.DataFrame] | None = None,
    needed: Collection[str] = (),
) -> Iterator[pd.DataFrame]:
    """The rows under the training table's names. Text stays text, for the stored types to read.

    What was skipped or rewritten is added to `notes`. A `needed` column that a step cannot make is refused.
    """
    dataset, notes = config.dataset, [] if notes is None else notes
    known = {*schema.needed, *config.target_columns, *dataset.melt.columns}
    known |= set(filter(None, [dataset.id, dataset.time_of_day]))
    known = known - set(schema.steps.added) | schema.steps.inputs
    blocks = _blocks_like_training(source, config, known)
    elsewhere = cache(lambda: _first_marks(source, config, known))
    frames = (_named(rows, config, schema, known, notes, elsewhere) for rows in blocks)

    def stepped(frame: pd.DataFrame) -> pd.DataFrame:
        done = repeat_steps(frame, config, joined or {}, schema.steps, needed)
        notes.extend(done.notes)
        return done.frame

    frames = (stepped(frame) if has_steps(dataset) and len(frame) else frame for frame in frames)
    first = next(frames)
    reshapes = (*dataset.melt.columns, *dataset.aggregate.functions)
    if reshapes and all(matches(name, first.columns) for name in reshapes):
        first = reshaped(pd.concat([first, *frames], ignore_index=True), config, "position", query=False)[0]
    if first.empty:
        raise BasefitError("There are no rows to predict: the table is empty.")
    for frame in chain([first], frames):
        for start in range(0, len(frame), chunk_rows):
            yield frame.iloc[start : start + chunk_rows].reset_index(drop=True)


def _renamed(rows: Rows, config: Config, known: set[str]) -> tuple[pd.DataFrame, set[str]]:
    """The rows under the table's names, and the columns that the source holds as numbers or times."""
    dataset = config.dataset
    spelled = {found[0]: name for name in known if len(found := matches(name, rows.frame.columns)) == 1}
    renamed = {old: new for old, new in spelled.items() if old not in known}
    if rows.cells and (dataset.id in spelled.values() or config.target.task == "forecast"):
        # An id or a time says which row a prediction is for, so none has to keep another's place.
        rows = without_empty_rows(rows)
    return rows.frame.rename(columns=renamed), {renamed.get(name, name) for name in rows.native}


def _first_marks(source: Source, config: Config, known: set[str]) -> pd.DataFrame | None:
    """What the first block that proves a decimal mark says of each column. It speaks for a long file."""
    if isinstance(source, pd.DataFrame) or not Path(source).expanduser().is_file():
        return None
    for rows in _blocks_like_training(source, config, known):
        frame, native = _renamed(rows, config, known)
        proofs = marks_by_column(frame[text_columns(frame, verbatim_columns(config) | native)])
        if proofs.any(axis=None):
            return proofs
    return None


def _named(
    rows: Rows,
    config: Config,
    schema: Schema,
    known: set[str],
    notes: list[str],
    elsewhere: Callable[[], pd.DataFrame | None],
) -> pd.DataFrame:
    dataset, more = config.dataset, list[str]()
    frame, native = _renamed(rows, config, known)
    if schema.reading == 1:
        frame = _durations_as_seconds(frame, native)
    skipped = verbatim_columns(config) | native
    if not dataset.decimal and schema.reading > 2:
        kinds = schema.types | {target.outcome.column: target.number for target in schema.targets}
        commas = {name: "," for name, kind in kinds.items() if kind and kind.decimal == ","}
        firm = [name for name, (*_, large) in schema.sizes.items() if name in commas and large >= 1000]
        marks = commas | schema.decimal_marks
        frame, more = with_table_decimal(frame, skipped, marks, dataset.na_values, elsewhere, firm)
    elif not dataset.decimal:
        frame, more, _ = with_file_decimal(frame, skipped, new=True, well_formed=schema.reading > 1)
    if dataset.id in frame:
        frame[dataset.id] = as_text(frame[dataset.id])
    notes += [*rows.notes, *more]
    dated = dataset.time in frame and (dataset.time_of_day in frame or dataset.time in schema.needed)
    return with_time_of_day(frame, dataset) if dated else frame


def _durations_as_seconds(frame: pd.DataFrame, native: set[str]) -> pd.DataFrame:
    """Under the first rules of reading, a column stored as durations was one of plain numbers."""
    texts = {name: frame[name] for name in native if name in frame and frame[name].dtype == "str"}
    durations = [name for name, own in texts.items() if own.str.match(r"-?[0-9]+ days ").any()]
    return frame.assign(**{name: read_durations(frame[name]) for name in durations})


def _blocks_like_training(source: Source, config: Config, known: set[str]) -> Iterator[Rows]:
    """New rows may be an ordinary file with a header, or be laid out like the training file."""
    dataset = config.dataset
    plain = replace(dataset, sep=None, header="auto", names=(), sheet=None)
    unlabelled = tuple(name for name in dataset.names if not matches(name, config.target_columns))
    layouts = [plain, dataset, replace(dataset, names=unlabelled)]
    readable, refusals = [], []
    for layout in (layout for at, layout in enumerate(layouts) if layout not in layouts[:at]):
        blocks = row_blocks(source, layout, known)
        try:
            first = next(blocks)
        except BasefitError as refusal:
            refusals.append(refusal)
            continue
        if sum(bool(matches(name, first.frame.columns)) for name in known) >= len(known) / 2:
            return chain([first], blocks)
        readable.append(chain([first], blocks))
    if not readable:
        raise refusals[-1]
    return readable[0]  # the caller names the columns that it lacks
