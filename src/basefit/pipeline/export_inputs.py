"""What an export says of its inputs: the settings that predicting reads, and the columns that it takes."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

from basefit.config.schema import Config
from basefit.config.validate import plain
from basefit.data.column_type import ColumnType
from basefit.data.schema import Schema
from basefit.data.steps.apply import PREPARE
from basefit.models.spec import members_of

# They chose the train rows, and may name a place or a person.
UNUSED_KEYS = ("path", "bundled", "test_path", "predict_path", "query")


def portable_config(config: Config) -> dict[str, Any]:
    """No path, address or parameter. Each join keeps the name of its file."""
    dataset = {key: value for key, value in plain(config.dataset).items() if key not in UNUSED_KEYS}
    paths: dict[str, str] = {}
    for number, join in enumerate(dataset["join"].values(), start=1):
        name = Path(join["path"]).name
        join["path"] = name if paths.setdefault(name, join["path"]) == join["path"] else f"{number}-{name}"
    model = {key: getattr(config.model, key) for key in ("name", "per_segment", "calibrate")}
    if len(members := members_of(config.model)) > 1:  # a blend's reasons are on another scale
        model["members"] = {name: {"name": name} for name in members}
    return {"dataset": dataset, "target": plain(config.target), "model": model}


def without_ids(schema: Schema, sources: Iterable[bytes]) -> Schema:
    """A step's type lists every label such as 007, to mend lost zeros. Only labels that matter stay.

    A join matches keys without them, and dataset.prepare is handed every column, ids too.
    """
    code = b"\n".join(sources)

    def kept(step: str, name: str, column: ColumnType) -> ColumnType:
        read = step.startswith("dataset.derive.") or (
            step == PREPARE and (name in schema.needed or name.encode() in code)
        )
        return column if read or not column.codes else replace(column, codes=())

    types = {
        step: {name: kept(step, name, column) for name, column in own.items()}
        for step, own in schema.steps.types.items()
    }
    return replace(schema, steps=replace(schema.steps, types=types))


def labelled_columns(schema: Schema) -> list[str]:
    """Those of which the export keeps the distinct labels."""
    names = [name for name, kind in schema.used.items() if kind == "categorical"]
    names += [name for own in schema.steps.types.values() for name, column in own.items() if column.codes]
    return list(dict.fromkeys([*names, *([schema.segments.column] if schema.segments else [])]))


def input_schema(config: Config, schema: Schema) -> dict[str, Any]:
    """The raw rows' columns, and what is predicted."""
    dataset, plan = config.dataset, schema.forecast
    columns: dict[str, dict[str, Any]] = {}

    def add(name: str, column: ColumnType | None, reader: str) -> None:
        if name not in schema.steps.added:
            entry = columns.setdefault(name, {"name": name, **_spelling(column), "read_by": []})
            entry["read_by"].append(reader)
            if entry["type"] == "numeric" and schema.decimal_marks.get(name) == ",":
                entry["decimal"] = ","

    for step, types in schema.steps.types.items():
        for name, column in types.items():
            add(name, column, step)
    known: dict[str, ColumnType | None] = dict(schema.types)
    if schema.segments:
        known.setdefault(schema.segments.column, schema.segments.type)
    if plan:
        known |= {plan.time: schema.time_type, plan.target: schema.targets[0].number}
    melted = (dataset.melt.name, dataset.melt.value) if dataset.melt.columns else ()
    for name in schema.needed:
        if name not in melted:
            add(name, known.get(name), "model")
    for name in dataset.melt.columns:
        add(name, known.get(dataset.melt.value), "dataset.melt")
    period = [dataset.time] if dataset.aggregate.period and dataset.time else []
    for name in (*dataset.aggregate.by, *period, *dataset.aggregate.functions):
        if name not in melted:
            add(name, known.get(name), "dataset.aggregate")
    if dataset.time_of_day and dataset.time in columns:
        add(dataset.time_of_day, None, "dataset.time_of_day")
    outputs = [
        {"name": own.column, "type": own.kind, **({"classes": own.classes} if own.has_classes else {})}
        for own in (target.outcome for target in schema.targets)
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
