"""Runs that differ in their features: pairing them, saying what changed, and ablations."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from support import FAST, quick, saved, table

import basefit
from basefit.cli.main import main


def tables(cli, *words):
    ran = cli("compare", *words, "--json")
    assert ran.status == 0, ran.err
    return ran.json["tables"]


def labels(found):
    return {run["label"] for run in found["runs"]}


def edit(run, change):
    path = Path(run) / "result.json"
    result = json.loads(path.read_text())
    change(result)
    path.write_text(json.dumps(result))


@pytest.mark.slow
def test_frames_with_other_columns_pair_and_say_which(cli):
    frame = table("regression")
    first = quick(frame)
    quick(frame.assign(ab=frame.a * frame.b))
    last = quick(frame.assign(b=frame.b**2).drop(columns="c"))
    (found,) = tables(cli)
    assert labels(found) == {"linear", "linear with ab added", "linear with c removed, with b changed"}
    assert all(run["paired"] for run in found["runs"])
    assert found["recommended"].endswith(first.path.name)
    assert len(tables(cli, "--average", "seed")[0]["runs"]) == 3
    assert cli("compare", "--baseline", first.path, "--fail-if-worse").status == 3
    assert cli("compare", "--diff", first.path, last.path, "--json").json["diff"]["second"]["paired"]


def test_a_long_name_and_its_path_stay_indented(cli):
    frame = table("regression", 60)
    runs = [quick(frame), quick(frame, f"dataset.derive.{'long_' * 12}name=a * b + a / (abs(c) + 1)")]
    lines = cli("compare", *(run.path for run in runs)).out.splitlines()
    places = [next(at for at, line in enumerate(lines) if run.path.name in line) for run in runs]
    assert all(line[0] in " >" for line in lines[min(places) : max(places) + 2])


@pytest.mark.slow
def test_unrelated_tables_with_the_same_labels_do_not_pair(cli):
    common = {"y": np.repeat([0, 1], 150), "id": range(300), "one": 1}
    runs = [quick(table(seed=seed).assign(**common)) for seed in (0, 1)]
    assert len({(run.result["table"]["target_hash"], run.result["table"]["test_hash"]) for run in runs}) == 1
    assert [found["apart"] for found in tables(cli)] == [[], ["data"]]


@pytest.mark.slow
def test_other_weights_under_one_name_are_set_apart(cli):
    for weights in ([1, 2], [2, 1]):
        quick(table().assign(w=weights * 150), "dataset.weight=w")
    assert [found["apart"] for found in tables(cli)] == [[], ["weights"]]


def test_a_column_that_moves_the_test_rows_is_named_as_the_cause(cli):
    frame = table("regression")
    frame = pd.concat([frame, frame[:60]], ignore_index=True)
    quick(frame, "splitter.test.extends=none")
    # Rows that differ in one column alone would still be copies.
    z, w = np.random.default_rng(1).normal(size=(2, len(frame)))
    quick(frame.assign(z=z, w=w), "splitter.test.extends=none")
    first, second = tables(cli)
    assert second["apart"] == ["test rows"]
    assert "exact copies" in second["notes"][0] and not first["notes"]


@pytest.mark.slow
def test_a_run_of_an_earlier_release_pairs_with_new_runs(cli):
    def as_released(result):
        del result["table"]["columns"], result["config"]["splitter"]["max_train"]
        for key in ("without", "join", "prepare", "derive"):
            del result["config"]["dataset"][key]

    frame = table()
    edit(quick(frame), as_released)
    quick(frame)
    quick(frame.assign(z=frame.c**2))
    (found,) = tables(cli)
    assert found["differs"] == ["columns.added"]


def test_the_commit_shows_where_it_differs(cli):
    first, second = quick(table()), quick(table())
    for run in (first, second):
        edit(run, lambda result: result.update(git={"commit": "a" * 40, "dirty": False}))
    assert "aaaaaaa" not in cli("compare").out
    edit(second, lambda result: result.update(git={"commit": "b" * 40, "dirty": True}))
    assert "commit bbbbbbb (dirty)" in cli("compare").text
    assert f"{'b' * 40} (dirty)" in cli("show", "--full").text


@pytest.fixture(scope="module")
def ablation(tmp_path_factory):
    folder = tmp_path_factory.mktemp("ablation")
    path = saved(table("regression"), folder / "table.csv")
    swept = ("model=linear,tree", "dataset.without=[],a,c,[a,b]", f"hydra.sweep.dir={folder / 'sweep'}")
    fixed = [word for word in FAST if not word.startswith("model=")]
    assert (
        main(["run", "-m", *fixed, f"dataset.path={path}", "target.column=y", f"outputs={folder}", *swept])
        == 0
    )
    return folder / "sweep"


def test_a_columns_worth_is_the_corrected_paired_difference(cli, ablation):
    (found,) = tables(cli, ablation)
    by_model = {own["label"]: own for own in found["ablations"]}
    assert set(by_model) == {"linear", "tree"}
    both, a, c = by_model["linear"]["columns"]
    assert [own["columns"] for own in (both, a, c)] == [["a", "b"], ["a"], ["c"]]
    assert (a["effect"], c["effect"]) == ("helps", "little")
    full, without = ([fold["val"] for fold in basefit.load(ablation / job).result["folds"]] for job in "01")
    losses = np.subtract(without, full)
    half = stats.t.ppf(0.975, 4) * losses.std(ddof=1) * np.sqrt(1 / 5 + 1 / 4)
    assert a["interval"] == pytest.approx([losses.mean() - half, losses.mean() + half])


def test_leaving_a_column_out_is_recommended_for_a_tie(cli, ablation):
    (found,) = tables(cli, ablation)
    assert found["runs"][0]["label"] == "linear without c"
    assert found["recommended"] == found["runs"][0]["run"] == str(basefit.load(ablation).path)


def test_the_ablation_is_in_every_output(cli, ablation):
    shown = cli("compare", ablation, "--markdown", "out.md").text
    cli("report", ablation, "-o", "out.html")
    for text in (shown, Path("out.md").read_text(), Path("out.html").read_text()):
        assert "What each column is worth to linear" in text and "stand in for each other" in text


def test_an_ablation_with_no_full_run_says_what_it_is_measured_against(cli, ablation):
    (found,) = tables(cli, ablation / "1", ablation / "2")
    (own,) = found["ablations"]
    assert (own["complete"], own["without"], own["columns"][0]["columns"]) == (False, ["c"], ["a"])
    assert any("add []" in note for note in found["notes"])


@pytest.mark.slow
def test_a_run_is_found_by_its_name(cli):
    older, newer = quick(table(), "name=my try"), quick(table(), "name=my try", "seed=1")
    other = quick(table(), "name=features")
    Path("features").mkdir()
    shown = cli("show", "my try", "--json")
    assert shown.json["id"] == newer.result["id"] and "2 runs or sweeps are named my try" in shown.err
    assert basefit.load("features").path == other.path
    assert len(basefit.compare(["my try", "features"])) == 2
    assert "Did you mean 'features'?" in cli("test", "feature").err
    shutil.rmtree(newer.path)
    (other.path / "result.json").write_text("{")
    assert basefit.load("my try").path == older.path


@pytest.mark.slow
def test_a_sweep_and_its_jobs_are_found_by_name(cli):
    for names in ("name=both", "name=one,two"):
        cli("run", "-m", *FAST, f"dataset.path={saved(table())}", "target.column=y", names, "seed=0,1")
    assert len(tables(cli, "both")[0]["runs"]) == 2
    assert basefit.load("one").path.name == "1"


def ratio_table(seed=0, rows=400):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(random.uniform(1, 5, (rows, 4)).round(4), columns=["debt", "income", "p", "q"])
    return frame.assign(y=frame.debt / frame.income + random.normal(0, 0.3, rows))


def test_deriving_the_true_ratio_is_better_and_deriving_noise_is_not(cli):
    quick(ratio_table(), "name=plain")
    quick(ratio_table(), "dataset.derive.r=debt / income")
    quick(ratio_table(), "name=noise", "dataset.derive.r=p / q")
    compared = cli("compare", "--baseline", "plain", "--json").json
    (found,) = compared["tables"]
    relations = {run["run"]: run["relation"] for run in compared["baseline"]["runs"]}
    assert {run["label"]: relations.get(run["run"]) for run in found["runs"]} == {
        "linear with r = debt / income": "better",
        "noise: linear with r = p / q": "tie",
        "plain: linear": None,
    }
    assert found["recommended"] == found["runs"][0]["run"]
    assert "plain" in tables(cli, "noise", "plain")[0]["recommended"]


@pytest.mark.slow
def test_a_changed_joined_file_and_an_edited_function_are_named(cli, monkeypatch):
    frame = table("regression")
    for sizes in ([1, 2, 3], [3, 1, 9]):
        saved(pd.DataFrame({"kind": ["red", "green", "blue"], "size": sizes}), "kinds.csv")
        quick(frame, "dataset.join.kinds={path:kinds.csv,by:[kind]}")
    Path("own_steps.py").write_text("POWER = 2\ndef add(rows):\n    return rows.assign(z=rows.a ** POWER)\n")
    quick(frame, "dataset.prepare=own_steps.add")
    # As in a notebook: the function changes, and no file does.
    monkeypatch.setattr("own_steps.POWER", 3)
    quick(frame, "dataset.prepare=own_steps.add")
    (found,) = tables(cli)
    assert labels(found) == {
        "linear joined to kinds (kinds.csv)",
        "linear joined to kinds (kinds.csv), after the file of kinds changed (version 2)",
        "linear prepare=own_steps.add",
        "linear prepare=own_steps.add after prepare was edited (version 2)",
    }


def test_a_leak_marks_only_the_runs_whose_column_has_the_same_formula(cli):
    leak = {"check": "target_leak", "level": "error", "columns": ["r"], "message": "", "fix": []}
    edit(quick(ratio_table(), "dataset.derive.r=p / q"), lambda result: result.update(findings=[leak]))
    quick(ratio_table(), "dataset.derive.r=p/q", "name=same")
    quick(ratio_table(), "dataset.derive.r=p * q", "name=other")
    errors = {run["name"]: run["errors"] for run in tables(cli)[0]["runs"]}
    assert (errors["same"], errors["other"]) == (["target_leak"], [])


def test_a_leak_marks_an_unaudited_run_that_reads_it_through_a_formula(cli):
    leak = {"check": "target_leak", "level": "error", "columns": ["p"], "message": "", "fix": []}
    edit(quick(ratio_table()), lambda result: result.update(findings=[leak]))
    quick(ratio_table(), "dataset.drop=[p]", "dataset.derive.r=p * 2", "name=through")
    quick(ratio_table(), "dataset.drop=[p]", "dataset.derive.r=q * 2", "name=without")
    errors = {run["name"]: run["errors"] for run in tables(cli)[0]["runs"]}
    assert (errors["through"], errors["without"]) == (["target_leak"], [])


def test_a_resumed_sweep_still_offers_the_features_of_its_earlier_start(cli):
    words = (
        "run",
        "-m",
        *FAST,
        f"dataset.path={saved(ratio_table())}",
        "target.column=y",
        "hydra.sweep.dir=s",
    )
    cli(*words, "dataset.derive.r=debt / income")
    cli(*words, "dataset.derive.r=p / q", "--resume")
    assert basefit.load("s").result["config"]["dataset"]["derive"] == {"r": "debt / income"}
