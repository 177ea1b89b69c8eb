"""What an export says of its inputs: the settings that predicting reads, and the columns that it takes."""

import re
import secrets
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from basefit.config.schema import Config
from basefit.config.validate import plain
from basefit.data.column_type import ColumnType
from basefit.data.hidden_labels import hide_labels
from basefit.data.identifiers import is_identifier
from basefit.data.identifying import addresses_and_serials
from basefit.data.reading.files import is_glob
from basefit.data.schema import POOLED, Schema
from basefit.data.steps.prepare import inputs_in, prepared_columns, sample_of
from basefit.data.steps.record import PREPARE, QUERY
from basefit.data.values.labels import key_of
from basefit.errors import BasefitError
from basefit.models.spec import members_of

# They chose the train rows, and may name a place.
UNUSED_KEYS = ("path", "sql", "url", "max_rows", "bundled", "test_path", "predict_path")
MADE_UP_ROWS = 50


def needed_query(config: Config, schema: Schema) -> tuple[Config, Schema]:
    """The config and schema without dataset.query, which may name a person. Only its scope stays.

    An aggregate and a forecast need the whole query, so they keep it.
    """
    if config.dataset.aggregate.functions or schema.kind.needs_history:
        return config, schema
    steps = schema.steps
    types = {step: inputs for step, inputs in steps.types.items() if step != QUERY}
    if scope := steps.scope:
        types[QUERY] = {name: column for name, column in steps.types[QUERY].items() if name in scope}
    steps = replace(steps, types=types, statistics={})
    return replace(config, dataset=replace(config.dataset, query=None)), replace(schema, steps=steps)


def portable_config(config: Config) -> dict[str, Any]:
    """The settings that predicting reads, with no path or parameter. A join keeps its file's name."""
    dataset = {key: value for key, value in plain(config.dataset).items() if key not in UNUSED_KEYS}
    paths: dict[str, str] = {}
    for number, (called, join) in enumerate(dataset["join"].items(), start=1):
        if join["sql"] or is_glob(join["path"]):
            join |= {"path": f"{Path(called).name}{Path(join['path'] or '').suffix or '.parquet'}"}
        del join["sql"], join["url"]
        name = Path(join["path"]).name
        join["path"] = name if paths.setdefault(name, join["path"]) == join["path"] else f"{number}-{name}"
    model = {key: getattr(config.model, key) for key in ("name", "per_segment", "calibrate")}
    if len(members := members_of(config.model)) > 1:  # a blend's reasons are on another scale
        model["members"] = {name: {"name": name} for name in members}
    return {"dataset": dataset, "target": plain(config.target), "model": model}


def expressions(config: Config, schema: Schema) -> dict[str, str]:
    """The user's expressions that an export holds, by config key."""
    derived = {f"dataset.derive.{name}": text for name, text in config.dataset.derive.items()}
    return derived | ({QUERY: query} if (query := config.dataset.query or schema.steps.scope) else {})


def with_known_labels(schema: Schema, known: set[str]) -> Schema:
    """The schema without the labels that no model knows. `known` holds the keys of the others."""

    def pruned(column: ColumnType) -> ColumnType:
        codes = column.codes and tuple(code for code in column.codes if code in known)
        spellings = tuple(label for label in column.spellings if key_of(label) in known)
        return column if column.boolean else replace(column, codes=codes, spellings=spellings)

    if segments := schema.segments:
        if POOLED in known:  # a model may then tell the named segments from the pooled ones
            known = known | set(filter(None, map(key_of, segments.named)))
        named = tuple(label for label in segments.named if key_of(label) in known)
        segments = replace(segments, type=pruned(segments.type), named=named)
    return replace(
        schema, types={name: pruned(kind) for name, kind in schema.types.items()}, segments=segments
    )


def with_hidden_labels(
    config: Config, schema: Schema, table: pd.DataFrame, sources: Iterable[bytes]
) -> tuple[Schema, dict[str, dict[str, Any]]]:
    """The schema without the labels that its steps list, and those that they need in their hidden form."""
    code, salt = b"\n".join(sources), secrets.token_hex(16)

    def is_needed(step: str, name: str) -> bool:
        if step.startswith("dataset.join."):  # it matches keys in any spelling
            return False
        if step != PREPARE or name in schema.needed or name.encode() in code or name not in table:
            return True
        # The function is handed every column. It may read one without its name, but hardly an id.
        values, group = table[name], config.dataset.group
        roles = (*config.dataset.id_columns, group)
        return not (name in roles or is_identifier(values, table.get(group)) or addresses_and_serials(values))

    types, hidden = {}, dict[str, dict[str, Any]]()
    for step, inputs in schema.steps.types.items():
        types[step] = dict(inputs)
        for name, column in inputs.items():
            if (column.spellings or column.codes) and not column.boolean:
                types[step][name] = replace(column, spellings=(), codes=column.codes and ())
                if is_needed(step, name):
                    hidden.setdefault(step, {})[name] = hide_labels(column, salt)
    if aggregation := schema.steps.aggregation:  # it tells codes apart by their values alone
        plain_types = {
            name: replace(kind, codes=kind.codes and ()) for name, kind in aggregation.types.items()
        }
        aggregation = replace(aggregation, types=plain_types)
    return replace(schema, steps=replace(schema.steps, types=types, aggregation=aggregation)), hidden


def made_up_sample(config: Config, sample: Path, labels: set[str]) -> pd.DataFrame | None:
    """A sample for checking dataset.prepare that shows no real row: shuffled, rounded and masked.

    `labels` stay as they are, since the export holds them anyway.
    """
    if not (path := config.dataset.prepare) or not sample.exists():
        return None
    random = np.random.default_rng(0)

    def masked(text: str) -> str:
        return text if key_of(text) in labels else re.sub(r"[^\W\d]", "x", re.sub(r"\d", "1", text[:80]))

    def made_up(values: pd.Series) -> pd.Series:
        values = values.sample(MADE_UP_ROWS, replace=True, random_state=random, ignore_index=True)
        if values.dtype.kind == "f":
            return values.map(lambda number: float(f"{number:.2g}"))
        if values.dtype.kind == "M":
            return values.dt.to_period("M").dt.start_time.astype(values.dtype)
        return values.map(masked, na_action="ignore").astype("str") if values.dtype == "str" else values

    rows = pd.DataFrame(
        {name: made_up(values) for name, values in inputs_in(pd.read_parquet(sample)).items()}
    )
    try:
        return sample_of(rows, prepared_columns(path, rows, ()))
    except BasefitError:  # it refuses rows that make no sense
        return None


def columns_read(config: Config, schema: Schema) -> Iterator[tuple[str, ColumnType | None, str]]:
    """Each column that predicting reads, with its type and its reader. A step may have made it."""
    dataset, plan = config.dataset, schema.history_plan
    for step, types in schema.steps.types.items():
        yield from ((name, column, step) for name, column in types.items())
    known: dict[str, ColumnType | None] = dict(schema.types)
    if schema.segments:
        known.setdefault(schema.segments.column, schema.segments.type)
    if plan:
        known |= {plan.time: schema.time_type, plan.target: schema.targets[0].number}
    melted = (dataset.melt.name, dataset.melt.value) if dataset.melt.columns else ()
    yield from ((name, known.get(name), "model") for name in schema.needed if name not in melted)
    yield from ((name, known.get(dataset.melt.value), "dataset.melt") for name in dataset.melt.columns)
    period = [dataset.time] if dataset.aggregate.period and dataset.time else []
    for name in (*dataset.aggregate.by, *period, *dataset.aggregate.functions):
        if name not in melted:
            yield name, known.get(name), "dataset.aggregate"


def input_schema(config: Config, schema: Schema) -> dict[str, Any]:
    """The content of `input_schema.json`: the columns of raw rows, and what is predicted."""
    dataset, read = config.dataset, list(columns_read(config, schema))
    if any(name == dataset.time for name, _, _ in read):
        read += [(name, None, "dataset.time_of_day") for name in dataset.time_parts]
    columns: dict[str, dict[str, Any]] = {}
    for name, column, reader in read:
        if name not in schema.steps.added:
            entry = columns.setdefault(name, {"name": name, **_spelling(column), "read_by": []})
            entry["read_by"] += [reader] * (reader not in entry["read_by"])
            if entry["type"] == "numeric" and schema.decimal_marks.get(name) == ",":
                entry["decimal"] = ","
    for entry in columns.values():
        entry |= {"optional": True} if entry["read_by"] == [QUERY] and not dataset.query else {}
    outputs = [
        {"name": outcome.column, "type": outcome.kind}
        | ({"classes": outcome.classes} if outcome.has_classes else {})
        for outcome in (target.outcome for target in schema.targets)
    ]
    return {"columns": list(columns.values()), "id": dataset.id, "outputs": outputs}


def _spelling(column: ColumnType | None) -> dict[str, Any]:
    if column is None:
        return {"type": "any"}
    ways = {
        "unit": column.unit,
        "decimal": column.decimal if column.decimal != "." else None,
        "date_format": (column.date_format or column.order) if column.kind == "datetime" else None,
    }
    return {"type": column.kind, **{key: value for key, value in ways.items() if value}}
