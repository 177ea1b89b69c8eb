"""Projects that releases stored open whole: their runs, sweep, study, ledger and exports."""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest
from support import CASES

import basefit
from basefit.runs.versions import versions

STORED = CASES / "release-0.2.0"
RELEASES = {
    folder.name: json.loads((folder / "expected" / "runs.json").read_text())
    for folder in sorted(CASES.glob("release-*"))
}
EXPECTED = RELEASES[STORED.name]
RUNS = EXPECTED["runs"]
THEN = json.loads((STORED / "project" / RUNS["blend"]["model"] / "result.json").read_text())["versions"]
SAME_LIBRARIES = all(versions().get(name, old) == old for name, old in THEN.items() if name != "basefit")
# Another release of a library may grow other trees from the same rows.
EXACT, CLOSE = 1e-6, 0.25


@pytest.fixture
def release():
    return STORED.name


@pytest.fixture(autouse=True)
def project(own_folder, release):
    shutil.copytree(CASES / release / "project", ".", dirs_exist_ok=True)


def every(kind):
    return [(release, name) for release, expected in RELEASES.items() for name in expected[kind]]


def assert_predicts(cli, entry, name, release=STORED.name):
    ran = cli("predict", entry["model"], entry["rows"], "-o", "now.csv", *entry["words"])
    assert ran.status == 0, ran.err
    now, then = pd.read_csv("now.csv"), pd.read_csv(CASES / release / "expected" / f"{name}.csv")
    if SAME_LIBRARIES:
        pd.testing.assert_frame_equal(now, then, rtol=EXACT)
    assert list(now) == list(then)
    for column in then.select_dtypes("float"):
        assert (now[column] - then[column]).abs().mean() <= CLOSE * then[column].abs().mean()
    return ran.out + ran.err


@pytest.mark.slow
@pytest.mark.parametrize("refitted", [False, True], ids=["loaded", "refitted"])
@pytest.mark.parametrize(("release", "name"), every("runs"))
def test_a_stored_run_predicts_and_tests_as_it_did(cli, release, name, refitted):
    entry = RELEASES[release]["runs"][name]
    run = Path(entry["model"])
    if refitted:
        (run / "models.pkl").unlink()
    assert cli("show", run, "--full").status == 0
    said = assert_predicts(cli, entry, name, release)
    assert ("refitted" in said) == refitted or not SAME_LIBRARIES
    if "test" in entry:
        tested = cli("test", run, "--json").json["scores"]["test"]
        assert tested == pytest.approx(entry["test"], EXACT if SAME_LIBRARIES else CLOSE)


@pytest.mark.skipif(not SAME_LIBRARIES, reason="an export loads only under its own requirements")
@pytest.mark.parametrize(("release", "name"), every("exports"))
def test_a_stored_export_predicts_as_it_did_without_its_project(cli, release, name):
    shutil.rmtree("outputs")
    for source in ("stores.csv", "stored_steps.py"):
        Path(source).unlink()
    assert_predicts(cli, RELEASES[release]["exports"][name], f"export-{name}", release)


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
