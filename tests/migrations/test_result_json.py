"""What earlier releases left out of `result.json`, or should not have put in."""

import json
from pathlib import Path

import pytest
from support import CASES

from basefit.runs.files import read_json

FIRST_RELEASE = sorted(CASES.glob("format-1*/**/result.json"))


def upgraded(stored):
    Path("result.json").write_text(json.dumps(stored))
    return read_json(Path("result.json"))


@pytest.fixture
def stored():
    return json.loads(FIRST_RELEASE[0].read_text())


def test_notes_on_test_rows_lose_their_cells(stored):
    sealed = "'a: b' has 2 values among the sealed rows that cannot be read as a number, treated as missing"
    given = "dataset.test_path: 'a' has 2 codes for missing"
    stored["table"] |= {"sealed_notes": [f"{sealed}: secret."], "notes": [f"{given}, such as secret."]}
    stored["notes"] = [f"{given}: secret.", "A note on train rows: kept."]
    result = upgraded(stored)
    assert (result["table"]["sealed_notes"], result["table"]["notes"]) == ([f"{sealed}."], [f"{given}."])
    assert result["notes"] == [f"{given}.", "A note on train rows: kept."]


def test_the_notes_on_a_runs_files_are_found_by_their_words(stored):
    assert "file_notes" not in upgraded(stored)
    stored["notes"] = ["On the model.", "predictions.csv holds 5 rows.", "A column of those rows is blank."]
    assert upgraded(stored)["file_notes"] == [1, 2]


def test_a_forecast_has_its_dummy_as_its_naive_score():
    forecasts = [result for result in map(read_json, FIRST_RELEASE) if result["task"] == "forecast"]
    assert forecasts
    for head in (head for result in forecasts for head in result["heads"]):
        assert list(head["naive"].values()) == [head["dummy"]]


def test_a_binary_run_has_its_threshold_rule_and_the_metrics_that_depend_on_it():
    results = list(map(read_json, FIRST_RELEASE))
    decisions = [result["decision"] for result in results if result["task"] == "binary"]
    assert {decision["rule"] for decision in decisions} == {"default", "f1"}
    assert all("f1" in decision["metrics"] and "roc_auc" not in decision["metrics"] for decision in decisions)
    assert not any("decision" in result for result in results if result["task"] == "regression")
