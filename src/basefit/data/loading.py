"""From a config to its `Table`: read, taken through the steps, reshaped, and with its given test set."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from basefit.config.schema import Config, Dataset
from basefit.data.categories import joined_categories
from basefit.data.given_test import check_test_labels, with_test_rows, without_cells
from basefit.data.na_labels import na_labels
from basefit.data.names import LIST_KEYS, matches, spellings_of, with_resolved_names
from basefit.data.reading.named import BUNDLED, source_of
from basefit.data.reading.plain import join_keys
from basefit.data.reading.rows import Rows
from basefit.data.reshape import reshaped, with_melt_group
from basefit.data.schema import Schema
from basefit.data.snapshot import content_hash, damaged, hashes_of, read_snapshot
from basefit.data.source_table import WRITTEN, SourcePart, SourceTable, read_source, with_columns
from basefit.data.steps.apply import repeat_steps
from basefit.data.steps.fit import fit_steps
from basefit.data.steps.joined import JoinedTable
from basefit.data.steps.record import Steps, as_read
from basefit.data.steps.runner import Stepped, has_steps
from basefit.data.table import Table
from basefit.errors import BasefitError, listing

DEFAULT_TABLE, DEFAULT_TARGET = "breast_cancer", "diagnosis"
# Gives the positions of a table's test rows.
SealedIn = Callable[[Table], np.ndarray]


def load_table(config: Config, data: pd.DataFrame | None = None, sealed_in: SealedIn | None = None) -> Table:
    """The table of a config, or of `data`. `sealed_in` keeps its test rows from having a say in the steps."""
    dataset, notes = config.dataset, []
    if data is None and not dataset.path and not source_of(dataset):
        notes.append(f"No dataset.path is set, so this runs on the bundled table {DEFAULT_TABLE}.")
        dataset = replace(dataset, bundled=DEFAULT_TABLE, target=dataset.target or (DEFAULT_TARGET,))
        config = replace(config, dataset=dataset)
    source = read_source(config, data)
    rows, config = source.main.rows, _with_source_zone(config, source.main.rows)
    if not config.target_columns:
        raise BasefitError(
            f"Set target.column to the column to predict. Choose from: {listing(rows.frame, 25)}."
        )
    joined = {name: JoinedTable.read(name, config.dataset) for name in dataset.join}
    others = {name: other.frame for name, other in joined.items()}
    written = source.main.written
    keys = {name: written[name] for key in join_keys(dataset) for name in matches(key, written)}
    sealed = _sealed_rows(source, config, sealed_in if has_steps(dataset) else None)
    stepped = fit_steps(with_columns(rows.frame, keys), config, others, sealed)
    stepped = _with_numbers_back(stepped, rows.frame[list(keys)])
    notes += [note.text for note in rows.notes]
    notes += [*(note for other in joined.values() for note in other.notes), *stepped.notes]
    test = _stepped_test(source.test, rows, config, others, stepped.steps) if source.test else None
    table = _assembled(source, config, replace(stepped, notes=tuple(notes)), test)
    if data is not None and has_steps(dataset):
        start = with_columns(rows.frame, {name + WRITTEN: texts for name, texts in keys.items()})
        table = replace(table, unstepped=start.reset_index(drop=True))
    return replace(table, joined=joined, categories=table.categories | joined_categories(others, table.steps))


def stored_table(path: Path, config: Config, given_test: int, source: str, schema: Schema | None) -> Table:
    """A stored run's table, from its snapshot."""
    if not (snapshot := read_snapshot(path)):
        raise damaged(path)
    steps = schema.steps if schema else Steps()
    return Table(snapshot.frame, config, given_test, path.stem, source, stored=schema, steps=steps)


def _with_source_zone(config: Config, rows: Rows) -> Config:
    """The config with the zone that the source names for all of its times, since text has only offsets."""
    zone = next(iter(rows.zones)) if len(rows.zones) == 1 else None
    if config.dataset.timezone or zone in (None, "UTC"):
        return config
    return replace(config, dataset=replace(config.dataset, timezone=zone))


def _sealed_rows(source: SourceTable, config: Config, sealed_in: SealedIn | None) -> np.ndarray:
    """Which rows of the source end in the test set; none, where that depends on the steps."""
    frame = source.main.rows.frame
    if sealed_in and (not source.test or config.splitter.method == "predefined"):
        # These keys may name a column that a step makes, and have no say in the split.
        unset = dict.fromkeys(set(LIST_KEYS) - {"series"}, ())
        without_steps = replace(config, dataset=replace(config.dataset, segment=None, **unset))  # type: ignore[arg-type]
        with suppress(BasefitError):
            base = _assembled(source, without_steps, Stepped(frame), None)
            if base.place and base.lines is not None:
                return np.asarray(frame.index.isin(base.lines[sealed_in(base)]))
    return np.zeros(len(frame), bool)


def _stepped_test(
    test: SourcePart, table: Rows, config: Config, others: Mapping[str, pd.DataFrame], steps: Steps
) -> Stepped:
    """The given test set after the table's steps, with notes that quote none of its cells."""
    frame = test.rows.frame
    names = spellings_of(table.frame, frame)
    # The steps get text, as in `predict`: a label such as 1.10 may be among numbers alone here.
    texts = with_columns(frame, test.written).rename(columns=names)
    stepped = repeat_steps(texts, config, others, steps, sealed=True)
    stepped = _with_numbers_back(stepped, frame[list(test.written)].rename(columns=names))
    on_reading = dict.fromkeys(note.without_cells for note in test.rows.notes)
    return replace(stepped, notes=(*on_reading, *stepped.notes))


def _with_numbers_back(stepped: Stepped, numbers: pd.DataFrame) -> Stepped:
    """Puts numbers back where the steps were given text, so that the table is split as it is without them."""
    restored = {
        as_read(name) if as_read(name) in stepped.frame else name: numbers[name]
        for name in numbers
        if name in stepped.frame and name not in stepped.steps.added
    }
    return replace(stepped, frame=with_columns(stepped.frame, restored))


def _assembled(source: SourceTable, config: Config, main: Stepped, test: Stepped | None) -> Table:
    """The `Table` of these rows: each part reshaped, the test set put last, and the names resolved."""

    def shaped(frame: pd.DataFrame, part: SourcePart, steps: Steps) -> Stepped:
        named = with_resolved_names(replace(config, dataset=part.dataset), frame.columns, strict=False)
        return reshaped(frame, named, part.rows.place, steps)

    rows = source.main.rows
    done = shaped(main.frame, source.main, replace(main.steps, na_labels=na_labels(rows.frame)))
    frame, steps, notes, given_test = done.frame, done.steps, [*main.notes, *done.notes], 0
    resolved = with_resolved_names(with_melt_group(config, frame.columns), frame.columns)
    if source.test and test:
        given = shaped(test.frame, source.test, steps)
        given_test = len(given.frame)
        notes += [f"dataset.test_path: {without_cells(note)}" for note in (*test.notes, *given.notes)]
        if source.may_hold_test and content_hash(frame[-given_test:]) == content_hash(given.frame):
            frame = frame[:-given_test]
        frame = with_test_rows(frame, given.frame, resolved)
        check_test_labels(frame, given_test, resolved)
    base = steps.undone(frame, resolved.target_columns)
    base_hash, column_hashes = hashes_of(base)
    return Table(
        frame=frame.reset_index(drop=True),
        config=resolved,
        given_test=given_test,
        hash=base_hash if base is frame else content_hash(frame),
        source=source.name.removeprefix(BUNDLED),
        notes=tuple(notes),
        findings=main.findings,
        place=rows.place if config.dataset.aggregate == Dataset().aggregate else None,
        lines=frame.index.to_numpy(),
        text_targets=rows.text & set(resolved.target_columns),
        base_hash=None if base is frame else base_hash,
        column_hashes=column_hashes,
        steps=steps,
        prepare_sample=main.prepare_sample,
        decimal_marks=source.decimal_marks,
        categories=rows.categories,
    )
