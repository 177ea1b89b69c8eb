"""Runs that earlier commits stored, models and all, stay what they were."""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest
from support import CASES

import basefit
from basefit.runs.versions import versions

STORED = CASES / "format-1-models"
EXPECTED = {
    f"{folder.name}/{name}": entry | {"folder": folder, "predicted": folder / "expected" / f"{name}.csv"}
    for folder in sorted(CASES.glob("format-*-models"))
    for name, entry in json.loads((folder / "expected" / "runs.json").read_text()).items()
}
# Another release of a library may grow other trees from the same rows.
EXACT, CLOSE = 1e-6, 0.25


def copied(name):
    """The run's folder in `outputs`, and its result as it was stored."""
    run = Path("outputs") / EXPECTED[name]["run"]
    for folder in (run, Path("outputs/tables")):
        shutil.copytree(EXPECTED[name]["folder"] / folder, folder)
    result = json.loads((run / "result.json").read_text())
    if result["model"] in ("xgboost", "catboost"):
        pytest.importorskip(result["model"])
    return run, result


def same_libraries(result):
    """basefit's own version is no excuse for other numbers."""
    return all(versions().get(n, old) == old for n, old in result["versions"].items() if n != "basefit")


def assert_predicts_as_it_did(cli, name, run, result):
    """Returns what the command said."""
    proba = ["--proba"] * (result["task"] in ("binary", "multiclass"))
    ran = cli("predict", run, EXPECTED[name]["folder"] / EXPECTED[name]["rows"], "-o", "now.csv", *proba)
    assert ran.status == 0, ran.err
    now, then = pd.read_csv("now.csv"), pd.read_csv(EXPECTED[name]["predicted"])
    if same_libraries(result):
        pd.testing.assert_frame_equal(now, then, rtol=EXACT)
    else:
        assert list(now) == list(then)
        for column in then.select_dtypes("number"):
            assert (now[column] - then[column]).abs().mean() <= CLOSE * then[column].abs().mean()
    return ran.out + ran.err


def assert_tests_as_it_did(cli, name, run, result):
    ran = cli("test", run, "--json")
    assert ran.status == 0, ran.err
    opened = basefit.load(run).result
    tolerance = EXACT if same_libraries(result) else CLOSE
    assert opened["scores"] == pytest.approx(result["scores"] | {"test": EXPECTED[name]["test"]}, tolerance)
    assert (opened["features"], opened["test_looks"]) == (result["features"], 1)
    return " ".join(opened["notes"])


@pytest.mark.slow
@pytest.mark.parametrize("name", EXPECTED)
def test_a_stored_model_predicts_and_tests_as_it_did(cli, name):
    run, result = copied(name)
    assert cli("show", run, "--full").status == 0
    assert cli("show", run, "--json").json["scores"] == result["scores"]
    said = assert_predicts_as_it_did(cli, name, run, result), assert_tests_as_it_did(cli, name, run, result)
    if same_libraries(result):
        assert "refitted" not in " ".join(said)


@pytest.mark.slow
@pytest.mark.parametrize("name", EXPECTED)
def test_a_refit_keeps_the_types_and_numbers_that_the_run_was_made_with(cli, name):
    run, result = copied(name)
    (run / "models.pkl").unlink()
    with pytest.warns(UserWarning, match="refitted"):
        schema = basefit.load(run)._predictor.schema
    assert {"used": schema.used, "excluded": schema.excluded} == result["features"]
    assert "refitted" in assert_predicts_as_it_did(cli, name, run, result)
    assert "refitted" in assert_tests_as_it_did(cli, name, run, result)


def test_stored_runs_are_ranked_by_their_stored_scores(cli):
    shutil.copytree(STORED / "outputs", "outputs")
    compared = cli("compare", "--json").json
    ranked = {Path(run["run"]).name: run["val"] for table in compared["tables"] for run in table["runs"]}
    results = {
        path.parent.name: json.loads(path.read_text()) for path in STORED.glob("outputs/*/result.json")
    }
    assert len(results) == 15 and not compared["unfinished"]
    assert ranked == pytest.approx({name: result["scores"]["val"] for name, result in results.items()})
