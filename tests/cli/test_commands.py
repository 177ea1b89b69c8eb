import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from support import FAST, quick, saved, table

import basefit

KNN = ("dataset=iris", "evaluation=quick", "model=knn", "workers=1", "evaluation.metric=accuracy")


@pytest.mark.slow
def test_the_main_job(cli):
    assert cli("run", "-m", *KNN, "model.params.n_neighbors=1,5,60").status == 0
    (ranked,) = cli("compare", "latest", "--json").json["tables"]
    assert [run["val"] for run in ranked["runs"]] == sorted((r["val"] for r in ranked["runs"]), reverse=True)
    opened = cli("test", "latest", "--json").json
    assert (opened["run"], opened["test_looks"]) == (ranked["recommended"], 1)
    after = cli("compare", "latest", "--json").json["tables"][0]["runs"]
    assert [run["run"] for run in after] == [run["run"] for run in ranked["runs"]]
    assert [run["test"] for run in after if run["test"] is not None] == [opened["scores"]["test"]]


@pytest.mark.slow
def test_the_summary_fits_a_screen_and_ends_with_a_command_that_works(cli):
    frame = table().assign(id=range(300), leak=lambda own: own.y, constant=1)
    lines = cli("run", f"dataset.path={saved(frame)}", "target.column=y", "splitter=kfold").out.splitlines()
    assert len(lines) <= 24
    assert max(map(len, lines[:-1])) <= 80
    assert (
        lines[-1] == "basefit run dataset.path=table.csv target.column=y splitter=kfold 'dataset.drop=[leak]'"
    )


def test_json_is_alone_on_standard_output_and_strict(cli):
    ran = cli("--json", "run", *KNN)
    stored = Path(ran.json["run"], "result.json").read_text()
    assert ran.json == json.loads(stored, parse_constant=pytest.fail) == cli("show", "--json").json


def test_failed_jobs_are_listed_and_stop_no_other(cli):
    ran = cli("run", "-m", *KNN, "model.params.n_neighbors=3,0,-1,5")
    assert ran.status == 1
    assert "2 of 4 jobs failed" in ran.err and "Got 0" in ran.err and "Got -1" in ran.err
    compared = cli("compare", "--json").json
    assert (len(compared["tables"][0]["runs"]), len(compared["unfinished"])) == (2, 2)


def test_a_refusal_is_one_message_and_status_2(cli):
    ran = cli("run", "dataset.path=nowhere.csv", "target.column=y")
    assert (ran.status, ran.out) == (2, "")
    assert "nowhere.csv" in ran.err and "Traceback" not in ran.err


@pytest.mark.slow
def test_strict_exits_3_on_an_error(cli):
    source = (f"dataset.path={saved(table().eval('leak = y'))}", "target.column=y", "model=linear")
    assert cli("run", *source, "evaluation.strict=true").status == 3
    assert cli("run", *source, "evaluation.strict=true", "dataset.trusted=[leak]").status == 0


@pytest.mark.slow
def test_runs_of_the_same_moment_get_their_own_folders():
    with ThreadPoolExecutor(4) as pool:
        paths = {run.path for run in pool.map(quick, [table()] * 4)}
    assert len(paths) == len(basefit.compare()) == 4


@pytest.mark.parametrize("words", [["--help"], ["run", "--help"]])
def test_help_lists_the_groups(cli, words):
    assert {"splitter", "repeated_kfold,", "lightgbm,", "iris,"} <= set(cli(*words).out.split())


def test_hydras_own_flags_work(cli):
    assert "n_neighbors: 5" in cli("run", "model=knn", "--cfg", "job").out
    assert not Path("outputs").exists()


@pytest.mark.slow
@pytest.mark.parametrize("words", ["--help", "show", "compare"])
def test_light_commands_import_no_model_library(cli, words):
    cli("run", *FAST, "dataset=iris")
    command = [sys.executable, "-X", "importtime", "-m", "basefit", words]
    imports = subprocess.run(command, capture_output=True, text=True, check=True).stderr.split()
    assert "basefit.cli.main" in imports and not {"sklearn", "lightgbm", "hydra"} & set(imports)


def test_a_files_text_cannot_steer_the_terminal(cli):
    frame = table().rename(columns={"y": "[red]y\x1b[2J"})
    quick(frame, 'target.column="[red]y\x1b[2J"')
    for command in ("show", "compare"):
        shown = cli(command).out
        assert "[red]y" in shown and "\x1b" not in shown
