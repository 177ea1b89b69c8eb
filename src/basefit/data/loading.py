"""From a config to its table: read, stepped, shaped, and with a given test set at its end."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import pandas as pd

from basefit.config.schema import Config, Dataset
from basefit.data.categories import joined_categories
from basefit.data.given_test import check_test_labels, with_test_rows
from basefit.data.na_labels import na_labels
from basefit.data.names import SEVERAL, matches, spellings_of, with_resolved_names
from basefit.data.new_rows import blocks_like_training
from basefit.data.reading.decimal import DecimalMarks, marks_by_column, text_columns, with_file_decimal
from basefit.data.reading.later_decimal import with_table_decimal
from basefit.data.reading.plain import join_keys, settled, verbatim_columns
from basefit.data.reading.rows import Rows
from basefit.data.reading.source import BUNDLED, Source, read_rows
from basefit.data.reshape import reshaped, with_melt_group
from basefit.data.schema import Schema
from basefit.data.snapshot import Snapshot, content_hash, damaged, hashes_of, read_snapshot
from basefit.data.steps.apply import Stepped, has_steps, repeat_steps, take_steps
from basefit.data.steps.joined import JoinedTable
from basefit.data.steps.record import Steps, as_read
from basefit.data.table import SHAPING, Table, shaping_of
from basefit.data.time_of_day import with_time_of_day
from basefit.data.values.labels import as_text
from basefit.errors import BasefitError, listing

DEFAULT_TABLE, DEFAULT_TARGET = "breast_cancer", "diagnosis"
# The test rows of a table.
SealedIn = Callable[[Table], np.ndarray]
# Columns that the table holds as numbers, with the text of their cells: the keys 1.1 and 1.10 differ.
Written = Mapping[str, pd.Series]
WRITTEN = " (as written)"  # ends the name of such a column in a snapshot
SEALED_MARKS = "Numbers that can be read two ways follow the decimal mark that the file or the table shows."


@dataclass(frozen=True)
class _Source:
    """A table as it is read, before any step."""

    name: str
    rows: Rows
    test: Rows | None  # a given test set
    to_do: Dataset  # without the shaping that a snapshot has behind it
    test_to_do: Dataset
    in_doubt: bool = False  # a snapshot of format 1 may end in the rows of dataset.test_path
    written: Written = field(default_factory=dict)
    test_written: Written = field(default_factory=dict)
    decimal_marks: DecimalMarks = field(default_factory=dict)


def load_table(config: Config, data: pd.DataFrame | None = None, sealed_in: SealedIn | None = None) -> Table:
    dataset, notes = config.dataset, []
    if data is None and not dataset.path and not dataset.bundled:
        notes.append(f"No dataset.path is set, so this runs on the bundled table {DEFAULT_TABLE}.")
        dataset = replace(dataset, bundled=DEFAULT_TABLE, target=dataset.target or (DEFAULT_TARGET,))
        config = replace(config, dataset=dataset)
    source = _source(config, data)
    rows, config = source.rows, _with_own_zone(config, source.rows)
    if not config.target_columns:
        raise BasefitError(
            f"Set target.column to the column to predict. Choose from: {listing(rows.frame, 25)}."
        )
    notes += rows.notes
    joined = {name: JoinedTable.read(name, config.dataset) for name in dataset.join}
    frames = {name: other.frame for name, other in joined.items()}
    written = {n: source.written[n] for key in join_keys(dataset) for n in matches(key, source.written)}
    sealed = _sealed_rows(source, config, sealed_in if has_steps(dataset) else None)
    stepped = take_steps(_with(rows.frame, written), config, frames, sealed)
    stepped = _with_numbers(stepped, rows.frame[list(written)])
    notes += [*(note for other in joined.values() for note in other.notes), *stepped.notes]
    if test := source.test:
        names = spellings_of(rows.frame, test.frame)
        # The steps get text, as in `predict`: a label such as 1.10 may be among numbers alone here.
        given = _with(test.frame, source.test_written).rename(columns=names)
        later = repeat_steps(given, config, frames, stepped.steps)
        later = _with_numbers(later, test.frame[list(source.test_written)].rename(columns=names))
        source = replace(source, test=replace(test, frame=later.frame, notes=test.notes + later.notes))
    table = _assembled(source, config, stepped, notes)
    if data is not None and has_steps(dataset):
        start = _with(rows.frame, {name + WRITTEN: texts for name, texts in written.items()})
        table = replace(table, unstepped=start.reset_index(drop=True))
    return replace(table, joined=joined, categories=table.categories | joined_categories(frames, table.steps))


def _with(frame: pd.DataFrame, columns: Mapping[str, pd.Series]) -> pd.DataFrame:
    return pd.DataFrame({**dict(frame.items()), **columns}, frame.index, copy=False) if columns else frame


def _with_numbers(stepped: Stepped, numbers: pd.DataFrame) -> Stepped:
    """Puts numbers back where the steps were given text, so that the table is split as it is without them."""
    own = {
        as_read(name) if as_read(name) in stepped.frame else name: numbers[name]
        for name in numbers
        if name in stepped.frame and name not in stepped.steps.added
    }
    return replace(stepped, frame=_with(stepped.frame, own))


def stored_table(path: Path, config: Config, given_test: int, source: str, schema: Schema | None) -> Table:
    """A stored run's table, from its snapshot."""
    if not (snapshot := read_snapshot(path)):
        raise damaged(path)
    steps = schema.steps if schema else Steps()
    return Table(snapshot.frame, config, given_test, path.stem, source, stored=schema, steps=steps)


def _sealed_rows(source: _Source, config: Config, sealed_in: SealedIn | None) -> np.ndarray:
    """Which rows as read end in the test set. That cannot be known where the steps decide it."""
    index, unnamed = source.rows.frame.index, dict.fromkeys(set(SEVERAL) - {"series"}, ())
    if not sealed_in or (source.test and config.splitter.method != "predefined"):
        return np.zeros(len(index), bool)
    with suppress(BasefitError):
        plain_config = replace(config, dataset=replace(config.dataset, segment=None, **unnamed))  # type: ignore[arg-type]
        base = _assembled(replace(source, test=None), plain_config, Stepped(source.rows.frame), [])
        if base.place and base.lines is not None:
            return np.asarray(index.isin(base.lines[sealed_in(base)]))
    return np.zeros(len(index), bool)


def _assembled(source: _Source, config: Config, stepped: Stepped, notes: list[str]) -> Table:
    rows, dataset = source.rows, config.dataset

    def shaped(frame: pd.DataFrame, to_do: Dataset, place: str, steps: Steps) -> Stepped:
        return reshaped(
            frame, with_resolved_names(replace(config, dataset=to_do), frame.columns, False), place, steps
        )

    steps = replace(stepped.steps, na_labels=na_labels(rows.frame))
    done = shaped(stepped.frame, source.to_do, rows.place, steps)
    frame, steps, notes, given_test = done.frame, done.steps, [*notes, *done.notes], 0
    resolved = with_resolved_names(with_melt_group(config, frame.columns), frame.columns)
    if source.test:
        given = shaped(source.test.frame, source.test_to_do, source.test.place, steps)
        test = given.frame
        notes += [f"dataset.test_path: {note}" for note in (*source.test.notes, *given.notes)]
        if source.in_doubt and content_hash(frame[-len(test) :]) == content_hash(test):
            frame = frame[: -len(test)]
        frame, given_test = with_test_rows(frame, test, resolved), len(test)
        check_test_labels(frame, given_test, resolved)
    base = steps.undone(frame, resolved.target_columns)
    base_hash, column_hashes = hashes_of(base)
    return Table(
        frame.reset_index(drop=True),
        resolved,
        given_test,
        base_hash if base is frame else content_hash(frame),
        source.name.removeprefix(BUNDLED),
        tuple(notes),
        stepped.findings,
        rows.place if dataset.aggregate == Dataset().aggregate else None,
        frame.index.to_numpy(),
        rows.text & set(resolved.target_columns),
        base_hash=None if base is frame else base_hash,
        column_hashes=column_hashes,
        steps=steps,
        prepare_sample=stepped.prepare_sample,
        decimal_marks=source.decimal_marks,
        categories=rows.categories,
    )


def _source(config: Config, data: pd.DataFrame | None) -> _Source:
    dataset = config.dataset
    name = "DataFrame" if data is not None else dataset.path or f"{BUNDLED}{dataset.bundled}"
    if data is None and (snapshot := read_snapshot(name)):
        source = _repeated(snapshot, name, config)
    else:
        rows, written, marks = _read(name if data is None else data, name, config)
        source = _Source(name, rows, None, dataset, dataset, written=written, decimal_marks=marks)
    if source.test is None and dataset.test_path:
        test, written, _ = _read(dataset.test_path, dataset.test_path, config, source.decimal_marks)
        test = _written_like(test, written, source)
        return replace(source, test=test, test_to_do=dataset, test_written=written)
    return source


def _read(
    source: Source, name: str, config: Config, table_marks: DecimalMarks | None = None
) -> tuple[Rows, Written, DecimalMarks]:
    """A test set is given the `table_marks` of the table that it belongs to."""
    dataset = config.dataset
    wanted = dataset.melt.columns or [n for n in config.target_columns if n not in dataset.derive]
    if table_marks is None:
        rows = read_rows(source, dataset, wanted)
    else:
        rows = next(blocks_like_training(source, config, wanted, whole=True))
    frame, notes = rows.frame, list(rows.notes)
    if frame.empty:
        raise BasefitError(f"{name} has no rows of data.")
    config = with_resolved_names(config, frame.columns, strict=False)
    skipped, marks = verbatim_columns(config) | rows.native, DecimalMarks()
    more = list[str]()
    if not dataset.decimal and table_marks is not None:
        spelt = {found: mark for own, mark in table_marks.items() for found in matches(own, frame.columns)}
        frame, more = with_table_decimal(frame, skipped, spelt, dataset.na_values)
    if not dataset.decimal and not table_marks:
        frame, others, marks = with_file_decimal(frame, skipped)
        more += others
    # These notes quote cells, and a test set's are sealed.
    notes += more if table_marks is None else [SEALED_MARKS] * bool(more)
    read, more = settled(frame, replace(config, dataset=replace(config.dataset, join={})), dataset.decimal)
    read = with_time_of_day(read, config.dataset)
    floats = (n for n, values in read.items() if values.dtype.kind == "f" and frame[n].dtype == "str")
    written = {name: frame[name] for name in floats} if has_steps(dataset) or table_marks is not None else {}
    return replace(rows, frame=read, notes=(*notes, *more)), written, marks


def _written_like(test: Rows, written: Written, source: _Source) -> Rows:
    """Where the table holds text, a test set that has only numbers must read as it would among that text.

    The label 1.10 is not 1.1, and beside 3,5 the number 3.125 would be read as 3125.
    """
    own = source.rows.frame
    proofs = marks_by_column(own[text_columns(own, set())] if source.decimal_marks else own[[]])
    texts = {}
    for name in text_columns(own, set()):
        for found in (n for n in matches(name, test.frame.columns) if test.frame[n].dtype.kind == "f"):
            if proofs[","].get(name):
                texts[found] = as_text(test.frame[found]).str.replace(".", ",")
            elif found in written:
                texts[found] = written[found]
    return replace(test, frame=_with(test.frame, texts))


def _repeated(snapshot: Snapshot, name: str, config: Config) -> _Source:
    """A snapshot's own rows and its given test set, with the keys that are still to be applied."""
    asked, blank = shaping_of(config.dataset), shaping_of(Dataset())
    # Format 1 does not say. A query can be repeated, unless other steps have changed the columns since.
    only_query = (asked["melt"], asked["aggregate"]) == (blank["melt"], blank["aggregate"])
    done = snapshot.shaping or asked | ({"query": None} if only_query else {})
    last = max((at + 1 for at, key in enumerate(SHAPING) if done[key] != blank[key]), default=0)
    changed = [f"dataset.{key}" for key in SHAPING[:last] if asked[key] != done[key]]
    if "melt" in SHAPING[:last]:
        changed += [f"dataset.{key}" for key in ("join", "prepare", "derive") if getattr(config.dataset, key)]
    if changed:
        raise BasefitError(
            f"{name} holds the rows as an earlier run shaped them, so {listing(changed)} cannot change. "
            "Run again on the table itself."
        )
    dataset = with_resolved_names(config, snapshot.frame.columns, strict=False).dataset
    to_do = replace(dataset, **{key: getattr(Dataset(), key) for key in SHAPING[:last]})
    own = len(snapshot.frame) - snapshot.given_test
    frame = snapshot.frame
    written = {name: frame[name + WRITTEN][:own] for name in frame if name + WRITTEN in frame}
    frame = frame.drop(columns=[name + WRITTEN for name in written])
    rows, test = (Rows(with_time_of_day(part, to_do), "position") for part in (frame[:own], frame[own:]))
    rows = replace(rows, categories=snapshot.categories)
    # Given rows stay sealed even where the config no longer names their file.
    keeps_test = snapshot.given_test and asked["test_path"] in (None, done["test_path"])
    in_doubt = not snapshot.shaping and not keeps_test
    given = test if keeps_test else None
    return _Source(name, rows, given, to_do, to_do, in_doubt, written, {}, snapshot.decimal_marks)


def _with_own_zone(config: Config, rows: Rows) -> Config:
    """Text has only offsets, so a zone that the source names for all of its times is kept in the config."""
    zone = next(iter(rows.zones)) if len(rows.zones) == 1 else None
    if config.dataset.timezone or zone in (None, "UTC"):
        return config
    return replace(config, dataset=replace(config.dataset, timezone=zone))
