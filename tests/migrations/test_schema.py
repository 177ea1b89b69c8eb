"""The schema in `models.json` and `export.json`."""

import json
from pathlib import Path

import pytest
from support import CASES

from basefit.data.reading.rules import ReadingRules
from basefit.data.schema import Schema
from basefit.data.steps.record import StepRules
from basefit.runs.files import jsonable, read_json

FILES = sorted([*CASES.rglob("models.json"), *CASES.rglob("export.json")])


def test_a_stored_schema_gets_every_field_from_a_migration_and_none_from_a_default():
    """If this fails, a field is new. Give earlier runs its value in migrations/schema.py."""
    assert len(FILES) > 50
    for path in FILES:
        schema = read_json(path)["schema"]
        assert jsonable(Schema.from_json(schema).to_json()) == schema, path


@pytest.mark.parametrize(
    ("reading", "rules", "unlike_today"),
    [
        (4, 1, set()),
        (3, 1, {"checks_decimal_comma"}),
        (2, 1, {"checks_decimal_comma", "keeps_decimal_marks"}),
        (1, 0, {*vars(ReadingRules()), *vars(StepRules())}),
    ],
)
def test_numbered_rules_become_named_ones(reading, rules, unlike_today):
    stored = json.loads(next(CASES.glob("release-0.3.0/**/models.json")).read_text())
    stored["schema"]["reading"], stored["schema"]["steps"]["rules"] = reading, rules
    Path("models.json").write_text(json.dumps(stored))
    schema = Schema.from_json(read_json(Path("models.json"))["schema"])
    then, today = vars(schema.reading) | vars(schema.steps.rules), vars(ReadingRules()) | vars(StepRules())
    assert {name for name in today if then[name] != today[name]} == unlike_today
