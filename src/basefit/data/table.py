"""The table that a run sees: read, shaped, and with the config's names resolved against it."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from basefit.config.schema import Config, Dataset
from basefit.config.validate import plain
from basefit.data.given_test import check_test_labels, with_test_rows
from basefit.data.names import with_resolved_names
from basefit.data.reading.decimal import with_file_decimal
from basefit.data.reading.plain import settled, verbatim_columns
from basefit.data.reading.rows import Rows, places
from basefit.data.reading.source import BUNDLED, Source, read_rows
from basefit.data.reshape import reshaped, with_melt_group
from basefit.data.schema import Schema
from basefit.data.snapshot import Snapshot, content_hash, damaged, hashes_of, read_snapshot
from basefit.data.target import TargetType, read_target
from basefit.data.time_of_day import with_time_of_day
from basefit.errors import BasefitError, listing
from basefit.findings import Finding

DEFAULT_TABLE, DEFAULT_TARGET = "breast_cancer", "diagnosis"
# The keys that change a table's rows or columns, in the order in which they apply.
SHAPING = ("time_of_day", "query", "melt", "aggregate")


@dataclass(frozen=True)
class Table:
    frame: pd.DataFrame  # int64, float64 or text; a blank is NaN
    config: Config
    given_test: int  # how many of the last rows come from dataset.test_path
    hash: str
    source: str
    notes: tuple[str, ...] = ()
    findings: tuple[Finding, ...] = ()
    place: str | None = None  # what `lines` count, as in `Rows`; None where rows were combined
    lines: np.ndarray | None = field(default=None, repr=False)
    text_targets: frozenset[str] = frozenset()  # those whose labels were given as text, such as "10"
    stored: Schema | None = None  # what a stored run decided about it, which is never decided again
    base_hash: str | None = None  # of the table before dataset.join, prepare and derive, if they change it
    column_hashes: dict[str, str] = field(default_factory=dict)  # of that table
    joined: dict[str, str] = field(default_factory=dict)  # the hash of each table in dataset.join

    @property
    def snapshot(self) -> Snapshot:
        return Snapshot(self.frame, self.given_test, _shaping(self.config.dataset))

    def where(self, rows: np.ndarray) -> str:
        """The end of a note on these rows, which says where the user finds them."""
        if self.place is None or self.lines is None:
            return ""
        given = rows >= len(self.frame) - self.given_test
        parts = {"": rows[~given], "dataset.test_path ": rows[given]}
        found = (
            file + places(self.place, pd.Index(self.lines[own])) for file, own in parts.items() if len(own)
        )
        return f" ({'; '.join(found)})"

    def target(
        self, name: str, rows: np.ndarray, config: Config | None = None
    ) -> tuple[TargetType, list[str]]:
        """The type of a target as these rows show it, with notes."""
        if self.stored:
            return next(target for target in self.stored.targets if target.outcome.column == name), []
        target, notes = read_target(self.frame[name].iloc[rows], config or self.config)
        return target.with_text_labels() if name in self.text_targets else target, notes


def load_table(config: Config, data: pd.DataFrame | None = None) -> Table:
    dataset, notes = config.dataset, []
    if data is None and not dataset.path and not dataset.bundled:
        notes.append(f"No dataset.path is set, so this runs on the bundled table {DEFAULT_TABLE}.")
        dataset = replace(dataset, bundled=DEFAULT_TABLE, target=dataset.target or (DEFAULT_TARGET,))
        config = replace(config, dataset=dataset)
    name = "DataFrame" if data is not None else dataset.path or f"{BUNDLED}{dataset.bundled}"
    snapshot = read_snapshot(name) if data is None else None
    if snapshot:
        rows, test, findings = _repeated(snapshot, name, config)
    else:
        (rows, findings), test = _shaped(name if data is None else data, name, config), None
    notes += rows.notes
    frame, config = rows.frame, _with_own_zone(config, rows)
    if not config.target_columns:
        raise BasefitError(f"Set target.column to the column to predict. Choose from: {listing(frame, 25)}.")
    resolved = with_resolved_names(with_melt_group(config, frame.columns), frame.columns)
    if test is None and dataset.test_path:
        given = _shaped(dataset.test_path, dataset.test_path, config)[0]
        notes, test = notes + [f"dataset.test_path: {note}" for note in given.notes], given.frame
        # Format 1 kept one file for the same rows, whether or not the last of them were a test set.
        if snapshot and not snapshot.shaping and content_hash(frame[-len(test) :]) == content_hash(test):
            frame = frame[: -len(test)]
    given_test = 0 if test is None else len(test)
    if given_test:
        frame = with_test_rows(frame, test, resolved)
        check_test_labels(frame, given_test, resolved)
    whole_hash, column_hashes = hashes_of(frame)
    return Table(
        frame.reset_index(drop=True),
        resolved,
        given_test,
        whole_hash,
        name.removeprefix(BUNDLED),
        tuple(notes),
        tuple(findings),
        rows.place if dataset.aggregate == Dataset().aggregate else None,
        frame.index.to_numpy(),
        rows.text & set(resolved.target_columns),
        column_hashes=column_hashes,
    )


def stored_table(path: Path, config: Config, given_test: int, source: str, schema: Schema | None) -> Table:
    """A stored run's table, from its snapshot."""
    if not (snapshot := read_snapshot(path)):
        raise damaged(path)
    return Table(snapshot.frame, config, given_test, path.stem, source, stored=schema)


def _shaped(source: Source, name: str, config: Config) -> tuple[Rows, list[Finding]]:
    dataset = config.dataset
    rows = read_rows(source, dataset, dataset.melt.columns or config.target_columns)
    frame, notes = rows.frame, list(rows.notes)
    if frame.empty:
        raise BasefitError(f"{name} has no rows of data.")
    config = with_resolved_names(config, frame.columns, strict=False)
    if not dataset.decimal:
        frame, more = with_file_decimal(frame, verbatim_columns(config) | rows.native)
        notes += more
    frame, more = settled(frame, config, dataset.decimal)
    frame, shaping, findings = reshaped(with_time_of_day(frame, config.dataset), config, rows.place)
    return replace(rows, frame=frame, notes=(*notes, *more, *shaping)), findings


def _repeated(
    snapshot: Snapshot, name: str, config: Config
) -> tuple[Rows, pd.DataFrame | None, list[Finding]]:
    """A snapshot's own rows and its given test set, with the keys applied that are new to it."""
    asked, blank = _shaping(config.dataset), _shaping(Dataset())
    # Format 1 does not say. A query can be repeated, unless other steps have changed the columns since.
    only_query = (asked["melt"], asked["aggregate"]) == (blank["melt"], blank["aggregate"])
    done = snapshot.shaping or asked | ({"query": None} if only_query else {})
    last = max((at + 1 for at, key in enumerate(SHAPING) if done[key] != blank[key]), default=0)
    if changed := [f"dataset.{key}" for key in SHAPING[:last] if asked[key] != done[key]]:
        raise BasefitError(
            f"{name} holds the rows as an earlier run shaped them, so {listing(changed)} cannot change. "
            "Run again on the table itself."
        )
    config = with_resolved_names(config, snapshot.frame.columns, strict=False)
    dataset = replace(config.dataset, **{key: getattr(Dataset(), key) for key in SHAPING[:last]})

    def shaped(frame: pd.DataFrame) -> tuple[pd.DataFrame, list[str], list[Finding]]:
        return reshaped(with_time_of_day(frame, dataset), replace(config, dataset=dataset), "position")

    own = len(snapshot.frame) - snapshot.given_test
    frame, notes, findings = shaped(snapshot.frame[:own])
    # Given rows stay sealed even where the config no longer names their file.
    keeps_test = snapshot.given_test and asked["test_path"] in (None, done["test_path"])
    return (
        Rows(frame, "position", tuple(notes)),
        shaped(snapshot.frame[own:])[0] if keeps_test else None,
        findings,
    )


def _shaping(dataset: Dataset) -> dict[str, Any]:
    return {key: plain(getattr(dataset, key)) for key in (*SHAPING, "test_path")}


def _with_own_zone(config: Config, rows: Rows) -> Config:
    """Text has only offsets, so a zone that the source names for all of its times is kept in the config."""
    zone = next(iter(rows.zones)) if len(rows.zones) == 1 else None
    if config.dataset.timezone or zone in (None, "UTC"):
        return config
    return replace(config, dataset=replace(config.dataset, timezone=zone))
