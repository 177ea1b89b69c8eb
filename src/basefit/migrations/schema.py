"""The schema of a table's columns, which both `models.json` and `export.json` hold.

Each constant lists what a part of it gained, with the values under which earlier runs predict as they did.
"""

from basefit.runs.files import Document

SCHEMA: Document = {"sizes": {}, "filled": [], "reading": 1, "steps": {}, "decimal_marks": {}, "extremes": {}}
COLUMN: Document = {
    "local": True,
    "date_format": None,
    "boolean": False,
    "spellings": [],
    "notation": None,
    "period": None,
    "first_year": None,
    "zones": [],
    "codes": None,
    "cased": False,
    "converts": False,
    "percent": None,
}
TARGET: Document = {"quantiles": [], "cased": False, "aliases": {}}
FORECAST: Document = {"scaled": False, "floor": None, "assumes_usual": False, "many_series": False}
CALENDAR: Document = {"slots": [], "anchor": None, "elapsed": False, "shift": 0}
STEPS: Document = {
    "types": {},
    "made": {},
    "added": [],
    "changed": [],
    "left_out": [],
    "rules": 0,
    "joins": {},
    "aggregation": None,
    "target_sources": [],
    "blank_with": {},
    "filled": [],
    "statistics": {},
    "scope": None,
    "na_labels": {},
    "unmade": {},
    "label_dependence": 0,
}
JOIN: Document = {
    "period": None,
    "zone": None,
    "numeric_keys": False,
    "matched": 0.0,
    "table_age": None,
    "match_age": None,
    "types": {},
}
STEP_RULES = (
    "target_inputs_keep_blanks",
    "refuses_lost_spellings",
    "keys_reshaped_rows",
    "knows_label_dependence",
)
AGGREGATION: Document = {"types": {}, "table_margins": None, "group_margins": None, "closed": []}


def with_every_field(document: Document) -> Document:
    """A file whose `schema` has all the fields that came before format 4 of `models.json`."""
    schema = SCHEMA | document["schema"]
    segments, plan = schema["segments"], schema["forecast"]
    filled = {
        "types": _columns(schema["types"]),
        "targets": [TARGET | target | {"number": _column(target["number"])} for target in schema["targets"]],
        "segments": segments and segments | {"type": _column(segments["type"])},
        "forecast": plan and FORECAST | plan | {"calendar": CALENDAR | plan["calendar"]},
        "time_type": _column(schema["time_type"]),
        "steps": _steps(STEPS | schema["steps"]),
    }
    return document | {"schema": schema | filled}


def with_named_rules(document: Document) -> Document:
    """Rules were recorded as a number, which rose whenever new rows came to be treated differently."""
    schema = document["schema"]
    reading = schema["reading"]
    schema["reading"] = {
        "durations_as_seconds": reading == 1,
        "blanks_error_cells": reading > 1,
        "warns_of_offsets": reading > 1,
        "marks_need_numbers": reading > 1,
        "keeps_decimal_marks": reading > 2,
        "checks_decimal_comma": reading > 3,
    }
    schema["steps"]["rules"] = dict.fromkeys(STEP_RULES, schema["steps"]["rules"] > 0)
    return document


def _steps(steps: Document) -> Document:
    aggregation = steps["aggregation"]
    return steps | {
        "types": {step: _columns(columns) for step, columns in steps["types"].items()},
        "joins": {name: _with_columns(JOIN | join) for name, join in steps["joins"].items()},
        "aggregation": aggregation and _with_columns(AGGREGATION | aggregation),
    }


def _with_columns(record: Document) -> Document:
    return record | {"types": _columns(record["types"])}


def _columns(columns: Document) -> Document:
    return {name: _column(column) for name, column in columns.items()}


def _column(column: Document | None) -> Document | None:
    return column and COLUMN | column
