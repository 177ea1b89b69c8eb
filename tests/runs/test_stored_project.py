"""A project that release 0.2.0 stored opens whole: its runs, sweep, study, ledger and exports."""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest
from support import CASES

import basefit
from basefit.pipeline.record import versions

STORED = CASES / "release-0.2.0"
EXPECTED = json.loads((STORED / "expected" / "runs.json").read_text())
RUNS, EXPORTS = EXPECTED["runs"], EXPECTED["exports"]
THEN = json.loads((STORED / "project" / RUNS["blend"]["model"] / "result.json").read_text())["versions"]
SAME_LIBRARIES = all(versions().get(name, old) == old for name, old in THEN.items() if name != "basefit")
# Another release of a library may grow other trees from the same rows.
EXACT, CLOSE = 1e-6, 0.25


@pytest.fixture(autouse=True)
def project(own_folder):
    shutil.copytree(STORED / "project", ".", dirs_exist_ok=True)


def assert_predicts(cli, entry, name):
    ran = cli("predict", entry["model"], entry["rows"], "-o", "now.csv", *entry["words"])
    assert ran.status == 0, ran.err
    now, then = pd.read_csv("now.csv"), pd.read_csv(STORED / "expected" / f"{name}.csv")
    if SAME_LIBRARIES:
        pd.testing.assert_frame_equal(now, then, rtol=EXACT)
    assert list(now) == list(then)
    for column in then.select_dtypes("float"):
        assert (now[column] - then[column]).abs().mean() <= CLOSE * then[column].abs().mean()
    return ran.out + ran.err


@pytest.mark.slow
@pytest.mark.parametrize("refitted", [False, True], ids=["loaded", "refitted"])
@pytest.mark.parametrize("name", RUNS)
def test_a_stored_run_predicts_and_tests_as_it_did(cli, name, refitted):
    run = Path(RUNS[name]["model"])
    if refitted:
        (run / "models.pkl").unlink()
    assert cli("show", run, "--full").status == 0
    said = assert_predicts(cli, RUNS[name], name)
    assert ("refitted" in said) == refitted or not SAME_LIBRARIES
    if "test" in RUNS[name]:
        tested = cli("test", run, "--json").json["scores"]["test"]
        assert tested == pytest.approx(RUNS[name]["test"], EXACT if SAME_LIBRARIES else CLOSE)


@pytest.mark.skipif(not SAME_LIBRARIES, reason="an export loads only under its own requirements")
@pytest.mark.parametrize("name", EXPORTS)
def test_a_stored_export_predicts_as_it_did_without_its_project(cli, name):
    shutil.rmtree("outputs")
    for source in ("stores.csv", "stored_steps.py"):
        Path(source).unlink()
    assert_predicts(cli, EXPORTS[name], f"export-{name}")


@pytest.mark.parametrize("name", ["average", "steps", "codes", "copies", "series"])
def test_a_stored_run_is_finalized_and_exported(cli, name):
    assert cli("finalize", RUNS[name]["model"]).status == 0
    assert cli("export", "latest", "-o", "model", "--allow-rows").status == 0
    entry = RUNS[name]
    for model, file in (("latest", "run.csv"), ("model", "export.csv")):
        assert cli("predict", model, entry["rows"], "-o", file, *entry["words"]).status == 0
    pd.testing.assert_frame_equal(pd.read_csv("export.csv"), pd.read_csv("run.csv"))
    if name == "average":
        assert_predicts(cli, entry | {"model": "latest"}, "average-final")


def test_a_stored_look_still_counts(cli):
    assert cli("test", RUNS["knn"]["model"], "--json").json["test_looks"] == 2


def test_a_stored_study_goes_on():
    run = basefit.run("dataset.path=plain.csv", *EXPECTED["study"])
    assert run.result["tuning"]["trials"] == 6


def test_a_stored_sweep_is_ranked():
    ranking = basefit.compare(EXPECTED["sweep"])
    stored = [basefit.load(f"{EXPECTED['sweep']}/{job}").scores.val for job in (1, 0)]
    assert ranking.val.tolist() == pytest.approx(stored)
