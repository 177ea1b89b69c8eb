"""New rows, a block at a time: read, named, and taken through the table's steps as the run stored them."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from functools import cache
from itertools import chain
from pathlib import Path

import pandas as pd

from basefit.config.schema import Config
from basefit.data.conditions import beside, counted, ruled_out
from basefit.data.kind import declared_kind
from basefit.data.na_labels import with_na_labels
from basefit.data.names import matches, resolve, spellings_of
from basefit.data.query import with_query
from basefit.data.reading.decimal import marks_by_column, text_columns, with_rows_decimal
from basefit.data.reading.files import paths_of
from basefit.data.reading.later_decimal import FileProofs, TableMarks, with_table_decimal
from basefit.data.reading.margins import without_empty_rows
from basefit.data.reading.named import Renamed
from basefit.data.reading.plain import verbatim_columns
from basefit.data.reading.rename import renames_in
from basefit.data.reading.rows import Rows
from basefit.data.reading.source import Source, blocks_like_table
from basefit.data.reading.totals import without_totals
from basefit.data.reshape import reshaped
from basefit.data.schema import Schema
from basefit.data.steps.apply import repeat_steps
from basefit.data.steps.record import QUERY
from basefit.data.time_of_day import with_time_of_day
from basefit.data.values.durations import read_durations
from basefit.data.values.labels import as_text
from basefit.errors import BasefitError, count, listing

CHUNK_ROWS = 100_000
# The column that marks the rows to predict which break the query.
OUT_OF_QUERY = "\0query"
# Leads the name of a column's copy that no step or decimal mark has touched.
KEPT = "\0kept "


def read_new_rows(
    source: Source,
    config: Config,
    schema: Schema,
    joined: Mapping[str, pd.DataFrame],
    notes: list[str],
    needed: Collection[str] = (),
    scored: bool = False,
    keep: Collection[str] = (),
) -> Iterator[pd.DataFrame]:
    """The rows under the training table's names. Text stays text, for the stored types to read.

    What was skipped or rewritten is added to `notes`. A `needed` column that a step cannot make is refused.
    The query leaves out rows that are to be `scored`, aggregated or used as history, and marks others.
    Each column to `keep` is copied as text, under its name led by KEPT.
    """
    dataset, steps = config.dataset, schema.steps
    if isinstance(source, pd.DataFrame):
        names = renames_in((name for name in source if isinstance(name, str)), dataset.rename)
        # As objects, since a name may hold a lone surrogate, which pandas' strings cannot.
        renamed = source.set_axis(pd.Index([names.get(name, name) for name in source], object), axis=1)
        labelled, more = with_na_labels(renamed, schema, config.target_columns * scored, dataset.na_values)
        source = labelled.set_axis(source.columns, axis=1)
        notes += more
    known = {*schema.needed, *config.target_columns, *dataset.melt.columns}
    known |= {*dataset.aggregate.by, *dataset.aggregate.functions}
    known |= set(filter(None, [*dataset.id_columns, *dataset.time_parts]))
    known = known - set(steps.added) | steps.inputs
    proofs = cache(lambda: _first_proofs(source, config, known))
    filters = scored or bool(dataset.aggregate.functions) or schema.kind.needs_history

    def stepped(rows: Rows) -> pd.DataFrame:
        if filters and isinstance(source, pd.DataFrame):  # otherwise, each row keeps its place
            rows = without_totals(rows, dataset, known)
        written = rows.frame.filter([found for name in keep for found in matches(name, rows.frame.columns)])
        rows = _like_table(rows, config, schema, known, proofs)
        notes.extend(note.text for note in rows.notes)
        if not len(rows.frame):
            return rows.frame
        done = repeat_steps(rows.frame, config, joined, steps, needed)
        notes.extend(done.notes)
        frame = done.frame if filters else _marked(done.frame, config, schema)
        return frame.assign(**{KEPT + name: _copied(name, written, done.frame) for name in keep})

    blocks = blocks_like_table(source, config, known)
    first = next(blocks)
    frames: Iterator[pd.DataFrame] = filter(len, map(stepped, chain([first], blocks)))
    if (frame := next(frames, None)) is None:
        raise BasefitError("There are no rows to predict: the table is empty.")
    if filters or dataset.melt.columns:
        frame = pd.concat([frame, *frames])
        if filters and dataset.query:
            frame = _in_query(frame, config, schema, notes, scored)
        done = reshaped(frame, config, first.place, steps, new=True)
        frame = done.frame
        notes += done.notes
    for block in chain([frame], frames):
        for start in range(0, len(block), CHUNK_ROWS):
            yield block.iloc[start : start + CHUNK_ROWS].reset_index(drop=True)


def _copied(name: str, written: pd.DataFrame, stepped: pd.DataFrame) -> pd.Series:
    """A column as the rows came with it, or else as a step made it."""
    frame = written if matches(name, written.columns) else stepped
    return as_text(frame[resolve(name, frame.columns, "--keep")])


def _marked(frame: pd.DataFrame, config: Config, schema: Schema) -> pd.DataFrame:
    """The rows with OUT_OF_QUERY. An export has only the query's scope, since the rest may name ids."""
    query = config.dataset.query or schema.steps.scope
    if not query or QUERY not in schema.steps.types:
        return frame
    return frame.assign(**{OUT_OF_QUERY: ruled_out(frame, query, config, schema.steps)})


def _in_query(
    frame: pd.DataFrame, config: Config, schema: Schema, notes: list[str], scored: bool
) -> pd.DataFrame:
    """The rows that the query keeps, with notes on the others."""
    steps, query = schema.steps, config.dataset.query
    if QUERY not in steps.types:  # the run stored none, so these rows decide
        names = [*schema.types, *schema.excluded, *config.target_columns]
        steps = with_query(steps, frame, config.dataset, names)
    kept, more = counted(frame.reset_index(drop=True), config, steps, scored)
    if not kept.any():
        raise BasefitError(
            f"dataset.query={query} keeps none of the {count(len(frame), 'row')}, and the model is made only "
            "for rows that it keeps. For others, run again with another query. If it bounds the time, "
            "name that column in dataset.time."
        )
    notes += more
    if not kept.all():
        notes.append(f"dataset.query leaves out {(~kept).sum():,} of the {len(frame):,} rows.")
    by = [found for key in config.dataset.aggregate.by for found in matches(key, frame.columns)]
    if by and not scored and len(lost := frame[by][~beside(kept, frame, by)].drop_duplicates()):
        named = listing((" ".join(map(str, key)) for key in lost.to_numpy()), 4)
        notes.append(f"There is no prediction for {named}, of which dataset.query keeps no row.")
    return frame[kept]


def _renamed(rows: Rows, config: Config, known: set[str], others: Collection[str] = ()) -> Rows:
    """The rows with their columns named as the table spells them."""
    names, frame = spellings_of({*known, *others}, rows.frame.columns), rows.frame
    has_id = not {*frame, *names.values()}.isdisjoint(config.dataset.id_columns)
    if rows.cells and (has_id or declared_kind(config).needs_history or config.dataset.aggregate.functions):
        # An id, a key or a time says which row a prediction is for, so none has to keep another's place.
        frame = without_empty_rows(rows).frame
    native = frozenset(names.get(name, name) for name in rows.native)
    return replace(rows, frame=frame.rename(columns=names), native=native)


def _first_proofs(source: Source, config: Config, known: set[str]) -> pd.DataFrame | None:
    """`marks_by_column` of the first block that proves a decimal mark, which speaks for a long file."""
    given = source.source if isinstance(source, Renamed) else source
    # A pipe cannot be read twice, and a query should not be.
    if not isinstance(given, str | Path) or not any(map(Path.is_file, paths_of(given))):
        return None
    for block in blocks_like_table(source, config, known):
        rows = _renamed(block, config, known)
        proofs = marks_by_column(rows.frame[text_columns(rows, verbatim_columns(config))])
        if proofs.any(axis=None):
            return proofs
    return None


def _like_table(rows: Rows, config: Config, schema: Schema, known: set[str], proofs: FileProofs) -> Rows:
    """A block as the table was before its steps: in its names, its decimal marks and its column of time."""
    dataset = config.dataset
    others = {*schema.excluded, *filter(None, [dataset.time])} - set(schema.steps.added)
    rows = _renamed(rows, config, known, others)
    if schema.reading.durations_as_seconds:
        rows = _with_durations_as_seconds(rows)
    if schema.steps.rules.refuses_lost_spellings:
        _refuse_lost_spellings(rows.frame, schema)
    rows = _with_decimal(rows, config, schema, proofs)
    frame = rows.frame
    for name in set(dataset.id_columns) & set(frame):
        frame[name] = as_text(frame[name])
    has_parts = all(name in frame for name in dataset.time_parts)
    if dataset.time in frame and (has_parts or dataset.time in schema.needed):
        frame = with_time_of_day(frame, dataset, schema.time_type)
    return rows.with_frame(frame)


def _with_decimal(rows: Rows, config: Config, schema: Schema, proofs: FileProofs) -> Rows:
    """The rows with their ambiguous numbers read as the run's table was."""
    dataset, verbatim, rules = config.dataset, verbatim_columns(config), schema.reading
    if dataset.decimal == "." or (dataset.decimal and not rules.checks_decimal_comma):
        return rows
    if dataset.decimal:  # the user's comma holds in each numeric feature, wherever its sizes allow
        commas = fixed = list(schema.extremes)
        verbatim |= set(rows.frame) - set(commas)
    elif rules.keeps_decimal_marks:
        types = schema.types | {target.outcome.column: target.number for target in schema.targets}
        commas = [name for name, column in types.items() if column and column.decimal == ","]
        fixed = [name for name, (*_, large) in schema.sizes.items() if name in commas and large >= 1000]
    else:
        return with_rows_decimal(rows, verbatim, rules.marks_need_numbers)
    marks = dict.fromkeys(commas, ",") | schema.decimal_marks
    return with_table_decimal(
        rows, verbatim, TableMarks(marks, dataset.na_values, fixed, schema.extremes), proofs
    )


def _refuse_lost_spellings(frame: pd.DataFrame, schema: Schema) -> None:
    for name, column in schema.types.items():
        by_spelling = column.kind == "categorical" and column.codes is None and not column.cased
        is_numeric = name in frame and frame[name].dtype != "str" and frame[name].notna().any()
        if by_spelling and is_numeric and name not in schema.steps.added:
            raise BasefitError(
                f"{name!r} holds numbers, but in training it had labels that differ only in spelling, as 1.1 "
                "and 1.10 or 7 and 07 do. Give it as text: pass a CSV file's path, or read it with dtype=str."
            )


def _with_durations_as_seconds(rows: Rows) -> Rows:
    """The rows with each column that their source stores as durations turned into seconds."""
    frame = rows.frame
    texts = (name for name in rows.native if name in frame and frame[name].dtype == "str")
    durations = [name for name in texts if frame[name].str.match(r"-?[0-9]+ days ").any()]
    return rows.with_frame(frame.assign(**{name: read_durations(frame[name]) for name in durations}))
