"""A table and its given test set as they are read, before any step: from a source, or from a snapshot."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import pandas as pd

from basefit.config.schema import Config, Dataset
from basefit.data.names import matches, with_resolved_names
from basefit.data.reading.decimal import DecimalMarks, marks_by_column, text_columns, with_file_decimal
from basefit.data.reading.later_decimal import TableMarks, with_table_decimal
from basefit.data.reading.named import SqlQuery, source_of
from basefit.data.reading.plain import verbatim_columns, with_numbers
from basefit.data.reading.rename import renames_in, require_renamed
from basefit.data.reading.rows import Rows
from basefit.data.reading.sampling import RowSample
from basefit.data.reading.source import Source, blocks_like_table, read_rows
from basefit.data.snapshot import Snapshot, read_snapshot
from basefit.data.steps.runner import has_steps
from basefit.data.table import SHAPING, shaping_of
from basefit.data.time_of_day import with_time_of_day
from basefit.data.values.labels import as_text
from basefit.errors import BasefitError, listing

WRITTEN = " (as written)"  # in a snapshot, ends the name of a column of `SourcePart.written`


@dataclass(frozen=True)
class SourcePart:
    """The rows of the table, or those of its given test set."""

    rows: Rows
    dataset: Dataset  # without the shaping keys that a snapshot has behind it
    # The text of columns that `rows` holds as floats, for the steps: the keys 1.1 and 1.10 differ.
    written: Mapping[str, pd.Series] = field(default_factory=dict)


@dataclass(frozen=True)
class SourceTable:
    """All that is read for a run, but the tables that it joins."""

    name: str
    main: SourcePart
    test: SourcePart | None = None
    decimal_marks: DecimalMarks = field(default_factory=dict)
    # A snapshot that does not say how it was made may end in the rows of dataset.test_path.
    may_hold_test: bool = False


def read_source(config: Config, data: pd.DataFrame | None) -> SourceTable:
    """The DataFrame if there is one, else the files, the query or the bundled table that the config names."""
    dataset = config.dataset
    # A snapshot stands in for whatever its run read, so it also wins over a query.
    if data is None and dataset.path and (snapshot := read_snapshot(dataset.path)):
        source = _from_snapshot(_as_asked(snapshot, config), dataset.path, config)
    else:
        given = source_of(dataset) if data is None else data
        name = str(given) if data is None else "DataFrame"
        rows = read_table_rows(given, config)
        main, marks = _plain(rows, name, config, None)
        source = SourceTable(name, main, decimal_marks=marks)
    if source.test or not dataset.test_path:
        return source
    rows = next(blocks_like_table(dataset.test_path, config, _header_names(config), whole=True))
    test, _ = _plain(rows, dataset.test_path, config, source.decimal_marks)
    return replace(source, test=_with_text_like(test, source))


def read_table_rows(source: Source, config: Config) -> Rows:
    """The rows of a run's table, renamed and sampled as its config asks."""
    sample = RowSample.of(config, by_values=isinstance(source, SqlQuery))
    rows = read_rows(source, config.dataset, _header_names(config), sample)
    require_renamed(rows.frame.columns, config.dataset.rename)
    return rows


def with_columns(frame: pd.DataFrame, columns: Mapping[str, pd.Series]) -> pd.DataFrame:
    """Like `frame.assign`, for any names and without a copy."""
    return pd.DataFrame({**dict(frame.items()), **columns}, frame.index, copy=False) if columns else frame


def _header_names(config: Config) -> list[str]:
    """Names that the file's header must hold, by which it is found."""
    dataset = config.dataset
    return list(dataset.melt.columns) or [n for n in config.target_columns if n not in dataset.derive]


def _plain(
    rows: Rows, name: str, config: Config, table_marks: DecimalMarks | None
) -> tuple[SourcePart, DecimalMarks]:
    """The rows with their numbers as numbers and their time in one column; and their decimal marks.

    A test set is given the `table_marks` of the table that it belongs to.
    """
    if rows.frame.empty:
        raise BasefitError(f"{name} has no rows of data.")
    dataset, columns, is_test = config.dataset, rows.frame.columns, table_marks is not None
    config = with_resolved_names(config, columns, strict=False)
    verbatim, marks = verbatim_columns(config), DecimalMarks()
    if not dataset.decimal and table_marks is not None:
        known = {found: mark for column, mark in table_marks.items() for found in matches(column, columns)}
        rows = with_table_decimal(rows, verbatim, TableMarks(known, dataset.na_values))
    if not dataset.decimal and not table_marks:
        rows, marks = with_file_decimal(rows, verbatim)
    texts = rows.frame
    # A join's key becomes numbers like any column, so that the table is split as it is without the join.
    unjoined = verbatim_columns(replace(config, dataset=replace(config.dataset, join={})))
    rows = with_numbers(rows, unjoined, config.target_columns, dataset.decimal)
    rows = rows.with_frame(with_time_of_day(rows.frame, config.dataset))
    floats = (n for n, values in rows.frame.items() if values.dtype.kind == "f" and texts[n].dtype == "str")
    written = {column: texts[column] for column in floats} if has_steps(dataset) or is_test else {}
    return SourcePart(rows, dataset, written), marks


def _with_text_like(test: SourcePart, source: SourceTable) -> SourcePart:
    """The test set with text wherever the table has text, though it may hold only numbers there.

    They must read as they would among that text: the label 1.10 is not 1.1, and beside 3,5 the number 3.125
    would be read as 3125.
    """
    table, frame = replace(source.main.rows, native=frozenset()), test.rows.frame
    names, texts = text_columns(table, set()), {}
    commas = marks_by_column(table.frame[names if source.decimal_marks else []])[","]
    for name in names:
        for found in (n for n in matches(name, frame.columns) if frame[n].dtype.kind == "f"):
            if commas.get(name):
                texts[found] = as_text(frame[found]).str.replace(".", ",")
            elif found in test.written:
                texts[found] = test.written[found]
    return replace(test, rows=test.rows.with_frame(with_columns(frame, texts)))


def _as_asked(snapshot: Snapshot, config: Config) -> Snapshot:
    """The snapshot after dataset.rename and max_rows, where its own run has not seen to them."""
    frame, end = snapshot.frame, len(snapshot.frame) - snapshot.given_test
    names = {old: new for old, new in renames_in(frame, config.dataset.rename).items() if new not in frame}
    frame = frame.rename(columns=names)
    # Melting multiplies the rows of a sample.
    melted = bool(snapshot.shaping and snapshot.shaping["melt"]["columns"])
    if (sample := RowSample.of(config)) and end > sample.size and not melted:
        (rows,) = sample.drawn([Rows(frame[:end], "position")])
        frame = pd.concat([rows.frame, frame[end:]])
    return replace(snapshot, frame=frame)


def _from_snapshot(snapshot: Snapshot, name: str, config: Config) -> SourceTable:
    """A snapshot's rows and its given test set, with the shaping keys that are still to be applied."""
    asked, blank = shaping_of(config.dataset), shaping_of(Dataset())
    # If it does not say, the config's keys count as done; but a query can be repeated on the same columns.
    only_query = (asked["melt"], asked["aggregate"]) == (blank["melt"], blank["aggregate"])
    done = snapshot.shaping or asked | ({"query": None} if only_query else {})
    applied = SHAPING[: max((at + 1 for at, key in enumerate(SHAPING) if done[key] != blank[key]), default=0)]
    changed = [f"dataset.{key}" for key in applied if asked[key] != done[key]]
    if "melt" in applied:
        changed += [f"dataset.{key}" for key in ("join", "prepare", "derive") if getattr(config.dataset, key)]
    if changed:
        raise BasefitError(
            f"{name} holds the rows as an earlier run shaped them, so {listing(changed)} cannot change. "
            "Run again on the table itself."
        )
    frame, end = snapshot.frame, len(snapshot.frame) - snapshot.given_test
    dataset = with_resolved_names(config, frame.columns, strict=False).dataset
    dataset = replace(dataset, **{key: getattr(Dataset(), key) for key in applied})
    written = {column: frame[column + WRITTEN][:end] for column in frame if column + WRITTEN in frame}
    frame = frame.drop(columns=[column + WRITTEN for column in written])
    rows, test = (Rows(with_time_of_day(part, dataset), "position") for part in (frame[:end], frame[end:]))
    # Given rows stay sealed even where the config no longer names their file.
    keeps_test = snapshot.given_test and asked["test_path"] in (None, done["test_path"])
    return SourceTable(
        name,
        SourcePart(replace(rows, categories=snapshot.categories), dataset, written),
        SourcePart(test, dataset) if keeps_test else None,
        snapshot.decimal_marks,
        may_hold_test=not snapshot.shaping and not keeps_test,
    )
