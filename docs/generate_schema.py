"""Writes the JSON Schema of `result.json`: python docs/generate_schema.py > docs/result.schema.json"""

import json

import msgspec

from basefit.runs.part import FEATURE_FIELDS
from basefit.runs.result import RunRecord, RunResult

keys = FEATURE_FIELDS.entries
(finished, any_run, *of_features), parts = msgspec.json.schema_components(
    [RunResult, RunRecord, *(key.type for key in keys)]
)
# The features' fields stand beside the core's.
fields = parts["RunResult"]["properties"]
del fields["parts"]
fields |= {key.name: described for key, described in zip(keys, of_features, strict=True)}
schema = {
    "$schema": "https://json-schema.org/draft/2020-12/schema",
    "title": "basefit result.json",
    "if": {"properties": {"status": {"const": "ok"}}},
    "then": finished,
    "else": any_run,
    "$defs": parts,
}
print(json.dumps(schema, indent=1))
