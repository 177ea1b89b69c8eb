"""The table that a run sees: read, shaped, and with the config's names resolved against it."""

import hashlib
from dataclasses import dataclass, replace

import pandas as pd

from basefit.config.schema import Config
from basefit.data.names import matches, with_resolved_names
from basefit.data.reading.decimal import with_file_decimal
from basefit.data.reading.plain import as_numbers, settled, verbatim_columns
from basefit.data.reading.source import BUNDLED, Source, read_rows
from basefit.data.reshape import SOURCE_ROW, reshaped, with_melt_group
from basefit.data.values.labels import as_text
from basefit.errors import BasefitError, listing
from basefit.findings import Finding

DEFAULT_TABLE, DEFAULT_TARGET = "breast_cancer", "diagnosis"


@dataclass(frozen=True)
class Table:
    frame: pd.DataFrame  # int64, float64 or text; a blank is NaN
    config: Config
    given_test: int  # how many of the last rows come from dataset.test_path
    hash: str
    source: str
    notes: tuple[str, ...] = ()
    findings: tuple[Finding, ...] = ()


def load_table(config: Config, data: pd.DataFrame | None = None) -> Table:
    from basefit.data.snapshot import read_snapshot

    dataset, notes, findings = config.dataset, [], list[Finding]()
    if data is None and not dataset.path and not dataset.bundled:
        notes.append(f"No dataset.path is set, so this runs on the bundled table {DEFAULT_TABLE}.")
        dataset = replace(dataset, bundled=DEFAULT_TABLE, target=dataset.target or (DEFAULT_TARGET,))
        config = replace(config, dataset=dataset)
    name = "DataFrame" if data is not None else dataset.path or f"{BUNDLED}{dataset.bundled}"
    if data is None and (stored := read_snapshot(name)):
        frame, given_test = stored
    else:
        frame, own, findings = _shaped(name if data is None else data, name, config)
        notes, given_test = notes + own, 0
        if dataset.test_path:
            test, own, _ = _shaped(dataset.test_path, dataset.test_path, config)
            notes += [f"dataset.test_path: {note}" for note in own]
            frame, given_test = _joined(frame, test, config), len(test)
    if not config.target_columns:
        raise BasefitError(f"Set target.column to the column to predict. Choose from: {listing(frame, 25)}.")
    config = with_resolved_names(with_melt_group(config, frame.columns), frame.columns)
    return Table(
        frame,
        config,
        given_test,
        content_hash(frame),
        name.removeprefix(BUNDLED),
        tuple(notes),
        tuple(findings),
    )


def content_hash(frame: pd.DataFrame) -> str:
    """The same for the same values, in whatever format and under whatever roles they were read."""
    digest = hashlib.sha256()
    for name, values in frame.items():
        values = as_numbers(values)
        exact = values.dtype == "str" or (values.dtype.kind == "i" and values.abs().max() > 2**53)
        values = values if exact else values.astype(float) + 0.0
        digest.update(f"{name}\0".encode())
        digest.update(pd.util.hash_pandas_object(values, index=False).to_numpy().tobytes())
    return digest.hexdigest()[:16]


def _shaped(source: Source, name: str, config: Config) -> tuple[pd.DataFrame, list[str], list[Finding]]:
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
    frame, shaping, findings = reshaped(frame, config)
    return frame, notes + more + shaping, findings


def _joined(frame: pd.DataFrame, test: pd.DataFrame, config: Config) -> pd.DataFrame:
    found = {name: matches(name, test.columns) for name in frame}
    dropped = {column for name in config.dataset.drop for column in matches(name, frame.columns)}
    if absent := [name for name in frame if len(found[name]) != 1 and name not in dropped]:
        raise BasefitError(
            f"dataset.test_path lacks {listing(map(repr, absent))}. "
            "It needs the target and every column that "
            "is not in dataset.drop; rows without labels belong in dataset.predict_path."
        )
    columns = {}
    for name, values in frame.items():
        later = test[found[name][0]] if found[name] else values[:0].reindex(test.index)
        if name == SOURCE_ROW and config.dataset.melt.columns:
            later = later + values.max() + 1
        if (values.dtype == "str") != (later.dtype == "str"):
            values, later = as_text(values), as_text(later)
        columns[name] = pd.concat([values, later], ignore_index=True)
    return pd.DataFrame(columns, copy=False)
