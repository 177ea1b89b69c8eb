"""New rows, a block at a time: read, named, and taken through the table's steps as the run stored them."""

from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import replace
from functools import cache
from itertools import chain
from pathlib import Path

import pandas as pd

from basefit.config.schema import Config
from basefit.data.conditions import beside, counted, ruled_out
from basefit.data.kind import declared_kind
from basefit.data.na_labels import with_na_labels
from basefit.data.names import matches, spellings_of
from basefit.data.query import with_query
from basefit.data.reading.decimal import marks_by_column, text_columns, with_file_decimal
from basefit.data.reading.later_decimal import with_table_decimal
from basefit.data.reading.margins import without_empty_rows
from basefit.data.reading.plain import verbatim_columns
from basefit.data.reading.rows import Rows
from basefit.data.reading.source import Source, read_rows, row_blocks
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


def read_new_rows(
    source: Source,
    config: Config,
    schema: Schema,
    joined: Mapping[str, pd.DataFrame],
    notes: list[str],
    needed: Collection[str] = (),
    scored: bool = False,
) -> Iterator[pd.DataFrame]:
    """The rows under the training table's names. Text stays text, for the stored types to read.

    What was skipped or rewritten is added to `notes`. A `needed` column that a step cannot make is refused.
    The query leaves out rows that are to be `scored`, aggregated or used as history, and marks others.
    """
    dataset, steps = config.dataset, schema.steps
    if isinstance(source, pd.DataFrame):
        source, more = with_na_labels(source, schema, config.target_columns * scored, dataset.na_values)
        notes += more
    known = {*schema.needed, *config.target_columns, *dataset.melt.columns}
    known |= {*dataset.aggregate.by, *dataset.aggregate.functions}
    known |= set(filter(None, [dataset.id, dataset.time_of_day]))
    known = known - set(steps.added) | steps.inputs
    elsewhere = cache(lambda: _first_marks(source, config, known))
    filters = scored or bool(dataset.aggregate.functions) or schema.kind.needs_history

    def stepped(rows: Rows) -> pd.DataFrame:
        if filters and isinstance(source, pd.DataFrame):  # otherwise, each row keeps its place
            rows = without_totals(rows, dataset, known)
        frame = _named(rows, config, schema, known, notes, elsewhere)
        if not len(frame):
            return frame
        done = repeat_steps(frame, config, joined, steps, needed)
        notes.extend(done.notes)
        return done.frame if filters else _marked(done.frame, config, schema)

    blocks = blocks_like_training(source, config, known)
    first = next(blocks)
    frames: Iterator[pd.DataFrame] = filter(len, map(stepped, chain([first], blocks)))
    if (frame := next(frames, None)) is None:
        raise BasefitError("There are no rows to predict: the table is empty.")
    if filters or dataset.melt.columns:
        frame = pd.concat([frame, *frames])
        if filters and dataset.query:
            frame = _counted(frame, config, schema, notes, scored)
        done = reshaped(frame, config, first.place, steps, new=True)
        frame = done.frame
        notes += done.notes
    for block in chain([frame], frames):
        for start in range(0, len(block), CHUNK_ROWS):
            yield block.iloc[start : start + CHUNK_ROWS].reset_index(drop=True)


def _marked(frame: pd.DataFrame, config: Config, schema: Schema) -> pd.DataFrame:
    """An export keeps only the query's scope, since the rest may name ids."""
    query = config.dataset.query or schema.steps.scope
    if not query or QUERY not in schema.steps.types:
        return frame
    return frame.assign(**{OUT_OF_QUERY: ruled_out(frame, query, config, schema.steps)})


def _counted(
    frame: pd.DataFrame, config: Config, schema: Schema, notes: list[str], scored: bool
) -> pd.DataFrame:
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
    notes += more + [f"dataset.query leaves out {(~kept).sum():,} of the {len(frame):,} rows."] * (
        not kept.all()
    )
    by = [found for key in config.dataset.aggregate.by for found in matches(key, frame.columns)]
    if by and not scored and len(lost := frame[by][~beside(kept, frame, by)].drop_duplicates()):
        named = listing((" ".join(map(str, own)) for own in lost.to_numpy()), 4)
        notes.append(f"There is no prediction for {named}, of which dataset.query keeps no row.")
    return frame[kept]


def _renamed(
    rows: Rows, config: Config, known: set[str], others: Collection[str] = ()
) -> tuple[pd.DataFrame, set[str]]:
    """The rows under the table's names, and the columns that the source holds as numbers or times."""
    renamed = spellings_of({*known, *others}, rows.frame.columns)
    has_id = config.dataset.id in {*rows.frame, *renamed.values()}
    if rows.cells and (has_id or declared_kind(config).needs_history or config.dataset.aggregate.functions):
        # An id, a key or a time says which row a prediction is for, so none has to keep another's place.
        rows = without_empty_rows(rows)
    return rows.frame.rename(columns=renamed), {renamed.get(name, name) for name in rows.native}


def _first_marks(source: Source, config: Config, known: set[str]) -> pd.DataFrame | None:
    """What the first block that proves a decimal mark says of each column. It speaks for a long file."""
    if isinstance(source, pd.DataFrame) or not Path(source).expanduser().is_file():
        return None
    for rows in blocks_like_training(source, config, known):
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
    others = {*schema.excluded, *filter(None, [dataset.time])} - set(schema.steps.added)
    frame, native = _renamed(rows, config, known, others)
    if schema.reading.durations_as_seconds:
        frame = _durations_as_seconds(frame, native)
    _refuse_lost_spellings(frame, schema)
    skipped = verbatim_columns(config) | native
    rules = schema.reading
    if dataset.decimal != "." and (
        rules.checks_decimal_comma if dataset.decimal else rules.keeps_decimal_marks
    ):
        kinds = schema.types | {target.outcome.column: target.number for target in schema.targets}
        commas = {name: "," for name, kind in kinds.items() if kind and kind.decimal == ","}
        firm = [name for name, (*_, large) in schema.sizes.items() if name in commas and large >= 1000]
        if dataset.decimal:  # the user's mark holds wherever the sizes allow it
            firm = list(commas := dict.fromkeys(schema.extremes, ","))
            skipped |= set(frame) - set(commas)
        marks = commas | schema.decimal_marks
        frame, more = with_table_decimal(
            frame, skipped, marks, dataset.na_values, elsewhere, firm, schema.extremes
        )
    elif not dataset.decimal:
        frame, more, _ = with_file_decimal(frame, skipped, new=True, well_formed=rules.marks_need_numbers)
    if dataset.id in frame:
        frame[dataset.id] = as_text(frame[dataset.id])
    notes += [*rows.notes, *more]
    dated = dataset.time in frame and (dataset.time_of_day in frame or dataset.time in schema.needed)
    return with_time_of_day(frame, dataset, schema.time_type) if dated else frame


def _refuse_lost_spellings(frame: pd.DataFrame, schema: Schema) -> None:
    for name, column in schema.types.items():
        by_spelling = column.kind == "categorical" and column.codes is None and not column.cased
        is_numeric = name in frame and frame[name].dtype != "str" and frame[name].notna().any()
        if (
            schema.steps.rules.refuses_lost_spellings
            and by_spelling
            and is_numeric
            and name not in schema.steps.added
        ):
            raise BasefitError(
                f"{name!r} holds numbers, but in training it had labels that differ only in spelling, as 1.1 "
                "and 1.10 or 7 and 07 do. Give it as text: pass a CSV file's path, or read it with dtype=str."
            )


def _durations_as_seconds(frame: pd.DataFrame, native: set[str]) -> pd.DataFrame:
    """Under the first rules of reading, a column stored as durations was one of plain numbers."""
    texts = {name: frame[name] for name in native if name in frame and frame[name].dtype == "str"}
    durations = [name for name, own in texts.items() if own.str.match(r"-?[0-9]+ days ").any()]
    return frame.assign(**{name: read_durations(frame[name]) for name in durations})


def blocks_like_training(
    source: Source, config: Config, known: Collection[str], whole: bool = False
) -> Iterator[Rows]:
    """New rows may be an ordinary file with a header, or be laid out like the training file.

    A test set is read `whole`, as the table is, and is first tried in the table's layout.
    """
    dataset = config.dataset
    plain = replace(dataset, sep=None, header="auto", names=(), sheet=None)
    unlabelled = tuple(name for name in dataset.names if not matches(name, config.target_columns))
    layouts = [dataset, plain] if whole else [plain, dataset, replace(dataset, names=unlabelled)]
    readable, refusals = [], []
    for layout in (layout for at, layout in enumerate(layouts) if layout not in layouts[:at]):
        try:
            blocks = iter([read_rows(source, layout, known)]) if whole else row_blocks(source, layout, known)
            first = next(blocks)
        except BasefitError as refusal:
            refusals.append(refusal)
            continue
        if sum(bool(matches(name, first.frame.columns)) for name in known) >= len(known) / 2:
            return chain([first], blocks)
        readable.append(chain([first], blocks))
    if not readable:
        raise refusals[0 if whole else -1]
    return readable[0]  # the caller names the columns that it lacks
