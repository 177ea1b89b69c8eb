"""From `result.json` to the type of its run, and back."""

from typing import Any

import msgspec

from basefit.runs.external_run import ExternalRun
from basefit.runs.files import Document, jsonable
from basefit.runs.final_run import FinalRun
from basefit.runs.part import FEATURE_FIELDS
from basefit.runs.result import PreparedRun, RunRecord, RunResult


def record_from_json(document: Document) -> RunRecord:
    """A run in any state, with every field checked against its type."""
    record = msgspec.convert(document, _type_of(document))
    if isinstance(record, RunResult):
        core_fields = type(record).__struct_encode_fields__
        record.parts = _feature_fields({key: document[key] for key in document if key not in core_fields})
    return record


def record_to_json(record: RunRecord) -> Document:
    document: Document = jsonable(record)
    parts = document.pop("parts", {})
    return document | parts


def _type_of(document: Document) -> type[RunRecord]:
    if document.get("status") != "ok":
        return PreparedRun if "table" in document else RunRecord
    if document.get("final"):
        return FinalRun
    return ExternalRun if document.get("external") else RunResult


def _feature_fields(fields: Document) -> dict[str, Any]:
    """A field that no feature declares is kept as it is, so that saving the result again loses nothing."""
    typed = dict(fields)
    for key in FEATURE_FIELDS.entries:
        if fields.get(key.name) is not None:
            try:
                typed[key.name] = msgspec.convert(fields[key.name], key.type)
            except msgspec.ValidationError as error:
                raise ValueError(f"{key.name}: {error}") from None
    return typed
