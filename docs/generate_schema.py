"""Writes the JSON Schema of `result.json`: python docs/generate_schema.py > docs/result.schema.json"""

import json

import msgspec

from basefit.runs.result import RunRecord, RunResult

(finished, any_run), parts = msgspec.json.schema_components([RunResult, RunRecord])
schema = {
    "$schema": "https://json-schema.org/draft/2020-12/schema",
    "title": "basefit result.json",
    "if": {"properties": {"status": {"const": "ok"}}},
    "then": finished,
    "else": any_run,
    "$defs": parts,
}
print(json.dumps(schema, indent=1))
