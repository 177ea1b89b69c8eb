import json
import shutil
import sys
import threading
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import support
from scipy.special import softmax
from sklearn.linear_model import LinearRegression, LogisticRegression
from support import CASES, notes, saved, table

import basefit
from basefit.errors import BasefitError
from basefit.pipeline.stored_runs import finalize_run
from basefit.runs.folder import RunFolder
from basefit.runs.oof import stored_predictions
from basefit.runs.stored import StoredRun

NUMBERS = ["a", "b", "c"]
OLS = ("model=custom", "model.estimator=sklearn.linear_model.LinearRegression")


def quick(frame, *overrides):
    few = () if "splitter=holdout" in overrides else ("splitter.folds=2",)
    return support.quick(frame, *overrides, *few)


def final_of(run):
    return basefit.load(finalize_run(RunFolder(run.path)).path)


def numbers(task="regression", **options):
    return table(task, **options)[[*NUMBERS, "y"]]


def rows_of_test(run):
    return run.splits.row[run.splits.fold_0 == "test"].to_numpy()


def rising(rows=400):
    """The level climbs to 120, and is 100 where the newest 15% begin."""
    day, random = np.arange(rows), np.random.default_rng(0)
    level = np.interp(day, [0, 0.85 * rows, 0.9 * rows], [50, 100, 120])
    dates = pd.date_range("2020-01-01", periods=rows).strftime("%Y-%m-%d")
    return pd.DataFrame({"date": dates, "day": day, "y": level + random.normal(0, 0.5, rows)})


@pytest.mark.parametrize(
    "overrides",
    [
        (),
        ("splitter=repeated_kfold", "splitter.repeats=2", "splitter.max_train=40"),
        ("splitter.test.size=0", "dataset.group=g", "dataset.weight=w"),
        ("dataset.time=t", "splitter=time_series", "splitter.gap=10"),
        ("dataset.time=t", "dataset.group=g", "splitter=holdout"),
    ],
)
def test_it_is_scikit_learn_fitted_on_every_labelled_row(overrides):
    frame = numbers().assign(t=np.arange(300), g=np.arange(300) // 7, w=np.arange(300) % 5)
    frame.loc[[3, 298], "y"] = np.nan
    final = final_of(quick(frame, *OLS, "dataset.features=[a,b,c]", *overrides))
    known = frame.dropna()
    by_hand = LinearRegression().fit(
        known[NUMBERS], known.y, known.w if "dataset.weight=w" in overrides else None
    )
    np.testing.assert_allclose(final.predict(frame), by_hand.predict(frame[NUMBERS]), atol=1e-5)
    assert final.result["final"]["rows"] == 298


def test_a_given_test_file_and_a_log_target_are_fitted_on():
    frame = numbers().assign(y=lambda own: np.exp(own.y / 3))
    given = f"dataset.test_path={saved(frame[200:], 'test.csv')}"
    final = final_of(quick(frame[:200], *OLS, given, "target.transform=log"))
    by_hand = LinearRegression().fit(frame[NUMBERS], np.log(frame.y)).predict(frame[NUMBERS])
    # Undoing the log may scale all predictions alike.
    assert np.ptp(np.log(final.predict(frame)) - by_hand) < 1e-5
    assert (final.result["final"]["rows"], final.result["final"]["test_rows"]) == (300, 100)


def test_with_a_time_max_train_stays_a_window_that_ends_at_the_newest_row():
    frame = numbers().assign(t=np.arange(300)[::-1])
    timed = ("dataset.features=[a,b,c]", "dataset.time=t", "splitter=time_series", "splitter.max_train=60")
    final = final_of(quick(frame, *OLS, *timed))
    by_hand = LinearRegression().fit(frame[NUMBERS][:60], frame.y[:60]).predict(frame[NUMBERS])
    np.testing.assert_allclose(final.predict(frame), by_hand, atol=1e-5)
    facts = final.result["final"]
    assert (facts["start"], facts["end"]) == ("240", "299") and "max_train" in facts["notes"][0]


def test_a_rising_series_is_predicted_at_its_newest_level(cli):
    frame = rising()
    run = quick(
        frame, "model=lightgbm", "dataset.time=date", "splitter=time_series", "dataset.features=[day]"
    )
    tomorrow = saved(pd.DataFrame({"date": ["2021-02-04"], "day": [400]}))
    stale = cli("predict", run.path, tomorrow, "-o", "stale.csv")
    assert f"no row after {frame.date[339]}" in stale.err and "newest 60 rows (15%)" in stale.err
    assert cli(*stale.err.split("basefit ")[-1].split()).status == 0
    fresh = cli("predict", "latest", tomorrow, "-o", "fresh.csv")
    assert (fresh.status, fresh.err) == (0, "")
    assert pd.read_csv("stale.csv").y[0] < 101 and pd.read_csv("fresh.csv").y[0] == pytest.approx(
        120, abs=1.5
    )


@pytest.mark.parametrize(
    "overrides", [(), ("dataset.time=a", "splitter=time_series", "splitter.test.size=0")]
)
def test_a_model_that_has_the_newest_rows_or_no_time_is_not_called_old(cli, overrides):
    run = quick(table(), *overrides)
    assert "finalize" not in cli("predict", run.path, saved(table()), "-o", "out.csv").err


@pytest.mark.slow
def test_a_forecast_is_that_of_a_run_with_no_test_set():
    frame, ahead = rising()[["date", "y"]], ("target=forecast", "target.steps=2", "dataset.time=date")
    run, unsealed = (
        quick(frame, *ahead, "splitter=time_series", f"splitter.test.size={size}") for size in (0.15, 0)
    )
    final = final_of(run)
    np.testing.assert_allclose(final.predict(frame), unsealed.predict(frame))
    with pytest.warns(UserWarning, match="finalize"):
        assert not np.allclose(final.predict(frame), run.predict(frame))


@pytest.mark.slow
@pytest.mark.parametrize(
    "overrides",
    [
        ("target.column=[y,z]",),
        ("dataset.segment=kind", "model.per_segment=true", "dataset.derive.d=a * b"),
        ("model=lightgbm", "model.seeds=2", "splitter=holdout"),
    ],
)
def test_it_is_the_refit_of_a_run_with_no_test_set(overrides):
    frame = table("regression").assign(z=lambda own: own.y + own.c * own.a)
    frame = frame if "[y,z]" in overrides[0] else frame.drop(columns="z")
    unsealed = quick(frame, *overrides, "splitter.test.size=0", "evaluation.predictor=refit")
    np.testing.assert_allclose(final_of(quick(frame, *overrides)).predict(frame), unsealed.predict(frame))


def test_tuned_parameters_and_the_threshold_are_the_validated_ones():
    frame = numbers("binary")
    own = ("model=custom", "model.estimator=sklearn.linear_model.LogisticRegression", "model.params.C=1e-5")
    space = "+model.space={C:{low:0.01,high:0.1}}"
    run = quick(
        frame,
        *own,
        "tuning=optuna",
        "tuning.trials=3",
        space,
        "evaluation.metric=log_loss",
        "evaluation.threshold=f1",
    )
    strength, cut = run.result["tuning"]["params"]["C"], run.result["threshold"]
    assert strength >= 0.01 and abs(cut - 0.5) > 0.01
    by_hand = LogisticRegression(C=strength).fit(frame[NUMBERS], frame.y).predict_proba(frame[NUMBERS])[:, 1]
    answers = final_of(run).predictions(frame, proba=True)
    np.testing.assert_allclose(answers.proba_1, by_hand, atol=1e-4)
    assert answers.y.tolist() == (answers.proba_1 >= cut).tolist()


def test_the_calibration_is_the_validated_one():
    frame = numbers("binary")
    shrunk = (
        "model=custom",
        "model.estimator=sklearn.linear_model.LogisticRegression",
        "model.params.C=0.01",
    )
    run = quick(frame, *shrunk, "model.calibrate=true")
    (own,) = run.result["model_details"]["calibration"]
    raw = LogisticRegression(C=0.01).fit(frame[NUMBERS], frame.y).predict_proba(frame[NUMBERS])
    by_hand = softmax(own["slope"] * np.log(raw + own["floor"]) + own["offsets"], axis=1)[:, 1]
    assert np.abs(by_hand - raw[:, 1]).max() > 0.1
    np.testing.assert_allclose(final_of(run).predictions(frame, proba=True).proba_1, by_hand, atol=1e-3)


BLEND = (
    "model=custom",
    "+model.members={line:{estimator:sklearn.linear_model.LinearRegression},"
    "near:{estimator:sklearn.neighbors.KNeighborsRegressor}}",
)


@pytest.mark.parametrize("outputs", [["y"], ["y", "z"]])
def test_a_blend_keeps_its_validated_weights(outputs):
    frame = numbers().assign(y=lambda own: own.y + own.a * own.b, z=lambda own: own.y + 0.5 * own.b**2)
    frame = frame[[*NUMBERS, *outputs]]
    run = quick(frame, *BLEND, f"target.column=[{','.join(outputs)}]", "evaluation.predictor=refit")
    final = final_of(run)
    for validated, whole, name in zip(run._predictor.models, final._predictor.models, outputs, strict=True):
        assert 0.05 < validated.weights[0] < 0.95 and whole.weights == pytest.approx(validated.weights)
        inputs = StoredRun(RunFolder(run.path)).setup.task.heads[0].samples.inputs
        by_hand = LinearRegression().fit(frame[NUMBERS], frame[name]).predict(inputs.X)
        np.testing.assert_allclose(whole.members[0].predict(inputs), by_hand, atol=1e-5)


def with_late_class(task):
    frame = table(task).assign(t=np.arange(300), y=lambda own: own.y.astype(str))
    frame.loc[270:, ["kind", "y"]] = "violet", "late"
    return frame


LATE = ("dataset.time=t", "splitter=time_series", "dataset.features=[a,b,kind]")


def test_a_class_and_a_category_of_the_sealed_rows_alone_are_learned(cli):
    frame = with_late_class("multiclass")
    run = quick(frame, *LATE, "model.calibrate=true")
    final = final_of(run)
    answers = final.predictions(frame, proba=True)
    assert (answers.y[270:] == "late").all() and (answers.y[:270] != "late").all()
    np.testing.assert_allclose(answers.filter(like="proba_").sum(axis=1), 1, atol=1e-6)
    assert final.result["final"]["added_classes"] == ["late"]
    assert "never validated: 30 rows" in cli("show", final.path).text
    pd.testing.assert_frame_equal(final.slices("kind"), run.slices("kind"))
    assert len(stored_predictions(RunFolder(final.path))[0][0].outcome.classes) == 3
    assert StoredRun(RunFolder(final.path)).setup.task.schema.outcomes[0].classes == ("low", "mid", "top")


def test_a_third_class_is_left_out_of_a_binary_model():
    frame = with_late_class("binary")
    final = final_of(quick(frame, *LATE))
    assert set(map(str, final.predict(frame[:270]))) == {"0", "1"}
    assert final.result["final"]["rows"] == 270 and "Left out" in final.result["final"]["notes"][0]


def test_a_model_that_cannot_be_loaded_is_refitted_on_all_rows_without_its_parent():
    frame = with_late_class("multiclass")
    run = quick(frame, *LATE)
    final = final_of(run)
    before = final.predictions(frame, proba=True)
    shutil.rmtree(run.path)
    (final.path / "models.pkl").unlink()
    Path("outputs").rename("moved")
    with pytest.warns(UserWarning, match="refitted"):
        after = basefit.load("latest", "moved").predictions(frame, proba=True)
    pd.testing.assert_frame_equal(after, before)


def test_its_intervals_are_as_wide_as_its_parents_without_the_parent():
    frame = numbers()
    run = quick(frame)
    final, before = final_of(run), run.predictions(frame, interval=0.9)
    shutil.rmtree(run.path)
    after = final.predictions(frame, interval=0.9)
    np.testing.assert_allclose(after.upper - after.lower, before.upper - before.lower, rtol=0.05)


@pytest.mark.slow
def test_every_output_marks_the_scores_as_the_parents(cli):
    run = quick(table(), "evaluation=standard", "name=churn")
    assert cli("test", "churn").out.splitlines()[-1].startswith("basefit finalize ")
    parent = {path.name: path.read_bytes() for path in run.path.iterdir()}
    ran = cli("finalize", "churn")
    assert len(ran.out.splitlines()) <= 24 and ran.out.splitlines()[-1].startswith("basefit predict ")
    for phrase in ("no score of its own", "the parent's val", "Test the parent's", "basefit export"):
        assert phrase in ran.text
    assert parent == {path.name: path.read_bytes() for path in run.path.iterdir()}
    final, scores = basefit.load("churn-final"), basefit.load("churn").result["scores"]
    shutil.rmtree(run.path)
    for page in ((final.path / "report.html").read_text(), final._repr_html_()):
        assert "no score of its own" in page and "Parent&#39;s val" in page
    shown = cli("show", "--json").json
    assert shown["scores"] == scores and shown["final"]["scores_of"] == "parent"
    assert shown["final"]["parent_id"] == run.path.name != shown["id"]
    assert "predictions of the parent" in cli("slice", "latest", "kind").text


def test_it_is_neither_ranked_nor_tested_nor_finalized_again(cli):
    run = quick(table())
    final = cli("finalize", "latest", "--json").json["run"]
    compared = cli("compare", "--json").json
    (ranked,) = compared["tables"]
    assert [own["run"] for own in compared["final"]] == [final] and not compared["unfinished"]
    assert [Path(own["run"]).name for own in ranked["runs"]] == [run.path.name]
    assert "Not ranked: 1 run" in cli("compare").text
    for words in (
        ("test", final),
        ("finalize", final),
        ("compare", "--diff", final, run.path),
        ("compare", "--baseline", final),
    ):
        refused = cli(*words)
        assert refused.status == 2 and "is final" in refused.err
    quick(table())
    gate = cli("compare", "latest", final, "--baseline", run.path, "--fail-if-worse")
    assert gate.status == 2 and "its status is final" in gate.err


def test_the_ledger_records_it_as_no_look(cli):
    run = quick(table())
    final = final_of(run)
    (entry,) = Path("outputs/ledger").rglob("*.json")
    assert Path(json.loads(entry.read_text())["run"]).name == final.path.name
    assert not list(Path("outputs").glob("ledger/*/[!.]*.json"))  # where earlier releases count looks
    later = quick(table(), "model=tree")
    assert later.result["test_looks"] == 0 and "no look at a score" in cli("show", "--full").text
    assert run.test().result["test_looks"] == 1


@pytest.mark.slow
def test_the_same_rows_are_known_in_a_longer_table_and_other_rows_are_not():
    final_of(quick(table()))
    assert "final run" in notes(quick(pd.concat([table(), table(rows=5, seed=1)])))
    assert "final run" not in notes(quick(table(seed=2)))


@pytest.mark.slow
def test_a_sweep_gives_its_recommended_run(cli):
    sweep = basefit.sweep("model=dummy,linear", "evaluation=quick", "workers=1", data=table(), target="y")
    shown = cli("finalize", sweep.path, "--pick", "best", "--json").json
    assert (shown["model"], shown["sweep"]) == ("linear", None)


def test_predict_path_is_predicted_by_the_final_model():
    frame = numbers()
    final = final_of(quick(frame, f"dataset.predict_path={saved(frame[NUMBERS][:9])}"))
    np.testing.assert_allclose(pd.read_csv(final.path / "predictions.csv").y, final.predict(frame[:9]))
    assert notes(final).count("predictions.csv") == 1


def test_a_refusal_leaves_no_folder_and_no_entry(cli):
    frame = rising()
    frame.loc[399, "y"] = -5
    run = quick(frame, "dataset.time=date", "splitter=time_series", "target.transform=log")
    run.oof.to_csv("oof.csv", index=False)
    assert cli("score", run.path, "oof.csv").status == 0
    before = sorted(Path("outputs").rglob("*"))
    with pytest.raises(BasefitError, match="needs values above 0"):
        final_of(run)
    assert "no model to fit" in cli("finalize", "latest").err
    assert sorted(Path("outputs").rglob("*")) == before


def test_a_run_of_the_first_format_can_be_finalized():
    shutil.copytree(CASES / "format-1-models", "old")
    parent = RunFolder(min(Path("old").rglob("result.json")).parent)
    final = finalize_run(parent).finished
    assert final.final.test_rows == final.rows.test and final.final.rows > final.rows.train
    assert ("other versions" in " ".join(final.final.notes)) == (final.versions != parent.finished.versions)


SLOW_TO_IMPORT = """
import threading
import time

from sklearn.linear_model import LinearRegression

IMPORTED_BY = threading.current_thread()
time.sleep(0.3)


class Line(LinearRegression):
    pass
"""


@pytest.mark.slow
def test_outputs_that_are_fitted_side_by_side_find_a_model_that_is_not_yet_imported():
    Path("slow_to_import.py").write_text(SLOW_TO_IMPORT)
    frame = numbers().assign(z=lambda own: own.a - own.b)
    asked = ("target=multioutput", "target.column=[y,z]", "model=custom", "workers=2")
    run = quick(frame, *asked, "model.estimator=slow_to_import.Line")
    del sys.modules["slow_to_import"]  # as in the new process of a command
    final = final_of(run)
    assert sys.modules.pop("slow_to_import").IMPORTED_BY is threading.current_thread()
    by_hand = LinearRegression().fit(frame[NUMBERS], frame[["y", "z"]]).predict(frame[NUMBERS])
    np.testing.assert_allclose(final.predict(frame), by_hand, atol=1e-4)
