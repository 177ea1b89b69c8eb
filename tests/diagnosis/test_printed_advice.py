"""What is printed, added to the run's own command, gives the score beside it."""

from pathlib import Path

import numpy as np
import pytest
from sklearn.tree import DecisionTreeRegressor
from support import FAST, quick, saved
from support import table as linear_table

import basefit
from basefit.diagnosis import attempts
from basefit.findings import Finding
from basefit.runs.folder import RunFolder
from basefit.views.next_step import next_step

STANDARD = ("evaluation=standard", "splitter=holdout")
SMALL_BLEND = """name: blend
least_weight: 0.3
members:
  line: {regressor: sklearn.linear_model.Ridge}
  tree: {regressor: sklearn.tree.DecisionTreeRegressor, params: {max_depth: 3}}
"""


def write(path, text):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(text)


def assert_tried_as_printed(cli, result):
    tried = [each for each in result["diagnosis"]["tried"] if each["val"] is not None]
    assert len(tried) > 1
    for each in tried:
        words = (*result["flags"], *result["overrides"], *each["overrides"], "evaluation.level=quick")
        assert cli("run", *words, "--json").json["scores"]["val"] == pytest.approx(each["val"], 1e-9), words
    return [each["overrides"] for each in tried]


@pytest.mark.slow
@pytest.mark.parametrize(
    "own",
    [
        (
            "dataset.weight=w",
            "dataset.group=g",
            "model.params.max_depth=2",
            "splitter.max_train=80",
            "seed=3",
        ),
        ("dataset.time=day", "model.per_segment=true", "dataset.segment=kind", "model.name=linear"),
        ("target=forecast", "dataset.time=day", "dataset.drop=[g,w,b,c,kind]", "target.season=1"),
    ],
)
def test_each_change_gives_its_score_with_the_users_own_files(cli, own):
    write(
        "mine/model/linear.yaml", "name: mine\nregressor: sklearn.linear_model.Ridge\nparams: {alpha: 30}\n"
    )
    write("mine/model/lightgbm.yaml", "_target_: sklearn.ensemble.ExtraTreesRegressor\nn_estimators: 5\n")
    frame = linear_table("regression", 200, noise=0.3).assign(day=range(200), w=np.arange(200) % 3 + 1)
    level = frame.y / 3 + ("target=forecast" in own) * (frame.day / 30 - frame.y / 3.2)
    frame = frame.assign(y=np.exp(level), g=np.arange(200) // 4)
    words = (*FAST, *STANDARD, f"dataset.path={saved(frame)}", "target.column=y", "model=tree", *own)
    assert_tried_as_printed(cli, cli("run", "--config-dir", "mine", *words, "--json").json)


@pytest.mark.slow
def test_a_blend_on_repeated_folds_gives_its_score(cli, table, monkeypatch):
    monkeypatch.setattr(attempts, "THOROUGH_MODELS", ("blend",))
    write("conf/model/blend.yaml", SMALL_BLEND)
    write("conf/model/lightgbm.yaml", "name: knn\nregressor: sklearn.neighbors.KNeighborsRegressor\n")
    path = saved(table(lambda x: x[:, 0] + (x[:, 1] > 0), rows=120))
    folds = ("splitter=repeated_kfold", "splitter.folds=3", "splitter.repeats=2", "evaluation=thorough")
    result = cli("run", *FAST, *folds, f"dataset.path={path}", "target.column=y", "--json").json
    assert ["model=blend"] in assert_tried_as_printed(cli, result)


@pytest.mark.slow
def test_a_run_from_python_gets_advice_that_runs(cli):
    path, model = saved(linear_table("regression", 200)), DecisionTreeRegressor(max_depth=1)
    result = basefit.run(*STANDARD, "workers=1", data=path, target="y", model=model).result
    assert any("model.params.max_depth=3" in words for words in assert_tried_as_printed(cli, result))


@pytest.mark.slow
def test_a_comma_in_a_name_is_no_sweep():
    frame = linear_table("regression", 200).rename(columns={"y": "weight, kg"})
    result = quick(frame, *STANDARD, "model=tree", "target.column=weight, kg").result
    assert result["suggestions"][0]["overrides"] == ["model=linear"]


@pytest.mark.parametrize(
    ("own", "advised"),
    [
        ("evaluation=quick", "evaluation=standard"),
        ("evaluation=mine", "evaluation.level=standard"),
        ("evaluation.level=quick", "evaluation.level=standard"),
        ("experiment=fast", "evaluation=standard"),
    ],
)
def test_an_advised_option_takes_effect_and_replaces_no_file_of_the_users(own, advised):
    write("conf/evaluation/mine.yaml", "level: quick\nmetric: mae\n")
    write("experiments/fast.yaml", "evaluation: {level: quick}\n")
    assert quick(linear_table("regression", 150), own).result["diagnosis"]["try_next"] == [advised]


@pytest.mark.slow
def test_wider_folds_keep_the_test_rows_of_the_users_splitter():
    write("conf/splitter/mine.yaml", "method: holdout\ntest: {size: 0.3, seed: 5}\n")
    frame = linear_table("regression", 40)
    first = quick(frame, "splitter=mine").result
    second = quick(frame, "splitter=mine", *first["diagnosis"]["try_next"]).result
    assert second["split"]["method"] == "repeated_kfold"
    assert second["table"]["test_hash"] == first["table"]["test_hash"]


@pytest.mark.slow
def test_a_log_target_that_removes_much_of_the_error_is_a_fault(table):
    frame = table(lambda x: 0.6 * x.sum(axis=1), noise=0.1)
    result = quick(frame.assign(y=np.exp(frame.y)), "evaluation=standard", "splitter.folds=3").result
    assert result["suggestions"][0]["overrides"] == ["target.transform=log"]
    assert result["verdict"] == "underfit"


@pytest.mark.slow
def test_a_change_that_cannot_be_fitted_is_not_said_to_have_been_tried(table, monkeypatch):
    monkeypatch.setattr(attempts, "race", None)
    run = quick(table(lambda x: x.sum(axis=1), rows=300), *STANDARD)
    assert [each["kind"] for each in run.result["diagnosis"]["tried"]] == ["richer_model", "average"]
    assert "was tried, and failed" in (run.path / "run.log").read_text()


@pytest.mark.slow
@pytest.mark.parametrize("tuning", [(), ("tuning=optuna", "tuning.trials=2")])
def test_the_score_beside_a_fix_is_exact_or_called_an_estimate(cli, tuning):
    path = saved(linear_table("regression", 200).eval("refund = 2 * y"))
    words = (*FAST, *STANDARD, f"dataset.path={path}", "target.column=y", *tuning)
    shown, result = cli("run", *words).text, basefit.load().result
    (leak,) = (found for found in result["findings"] if found["check"] == "target_leak")
    assert leak["estimated"] == ("val about" in shown) == bool(tuning)
    if not tuning:
        fixed = cli("run", *words, *leak["fix"], "evaluation=quick", "--json").json
        assert fixed["scores"]["val"] == leak["score_if_fixed"]


@pytest.mark.slow
def test_an_error_without_a_fix_holds_up_the_next_step():
    run = quick(linear_table(rows=80))
    run.test()
    result = RunFolder(run.path).finished
    assert next_step(result)[1][0] == "finalize"
    result.findings += (Finding("check", "error", (), "Something is wrong."),)
    assert next_step(result)[1][0] == "show"
