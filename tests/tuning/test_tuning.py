import subprocess

import optuna
import pytest
from optuna.storages import JournalStorage
from optuna.storages.journal import JournalFileBackend
from support import BASEFIT, FAST, quick, saved, table

import basefit
from basefit import BasefitError

TREE = ("model=tree", "tuning=optuna")


def distinct(history):
    return len({tuple(sorted(trial["params"].items())) for trial in history})


@pytest.mark.slow
def test_tuning_starts_from_the_defaults_and_its_overrides_repeat_the_best(cli):
    frame = table("regression")
    result = quick(frame, *TREE, "tuning.trials=12").result
    tuning, scores = result["tuning"], result["scores"]
    assert "corrected for tuning" in cli("show").text
    assert tuning["default"] == quick(frame, "model=tree").result["scores"]["val"]
    assert quick(frame, "model=tree", *tuning["overrides"]).result["scores"]["val"] == scores["val"]
    assert tuning["gain"] == pytest.approx(tuning["default"] - scores["val"]) and tuning["gain"] > 0
    assert scores["val_corrected"] > scores["val"]
    assert tuning["pruned"] > 0


@pytest.mark.slow
def test_a_study_does_not_depend_on_workers():
    first, second = (quick(table(), *TREE, "tuning.trials=8", f"workers={n}").result for n in (1, 3))
    assert first["tuning"]["history"] == second["tuning"]["history"]


@pytest.mark.slow
@pytest.mark.parametrize("storage", ["study.log", "sqlite:///study.db"])
def test_five_trials_and_five_more_are_ten_different_ones(storage):
    for _ in range(2):
        history = quick(table(), *TREE, "tuning.trials=5", f"tuning.storage={storage}").result["tuning"][
            "history"
        ]
    assert distinct(history) == len(history) == 10


@pytest.mark.slow
def test_four_processes_on_one_study_lose_no_trial():
    source = (f"dataset.path={saved(table())}", "target.column=y")
    command = [*BASEFIT, "run", *FAST, *source, *TREE, "tuning.trials=5", "tuning.storage=study.log"]
    children = [subprocess.Popen(command, stdout=subprocess.DEVNULL) for _ in range(4)]
    assert [child.wait() for child in children] == [0] * 4
    study = optuna.load_study(study_name=None, storage=JournalStorage(JournalFileBackend("study.log")))
    assert [trial.state.name in ("COMPLETE", "PRUNED") for trial in study.trials] == [True] * 20


@pytest.mark.slow
def test_nested_tuning_never_sees_the_val_targets():
    frame = table().assign(part=["train", "train", "val"] * 100)
    flipped = frame.assign(y=frame.y.mask(frame.part == "val", 1 - frame.y))
    nested = (*TREE, "tuning.trials=6", "tuning.nested=true", "splitter=predefined", "splitter.column=part")
    first, second = (quick(own, *nested) for own in (frame, flipped))
    assert first.oof.proba_1.equals(second.oof.proba_1)
    assert "val_corrected" not in first.result["scores"]


@pytest.mark.slow
def test_compare_ranks_by_the_corrected_score():
    frame = table(noise=1000)
    tuned = quick(frame, *TREE, "tuning.trials=20").result["scores"]
    quick(frame, "model=dummy")
    row = basefit.compare().set_index("model").loc["tree"]
    assert tuned["val_corrected"] == row.val_corrected < tuned["val"]
    assert abs(row.difference) in (0, pytest.approx(abs(tuned["val_corrected"] - 0.5)))


def test_the_space_can_be_overridden_and_is_checked():
    space = ("tuning.space.max_depth=[2,3]", "tuning.space.min_samples_leaf=null")
    tuning = quick(table(), *TREE, *space).result["tuning"]
    assert (tuning["history"][0]["params"], tuning["stopped_by"]) == ({}, "space")
    assert distinct(tuning["history"]) == 3
    with pytest.raises(BasefitError, match="'max_depth'"):
        quick(table(), *TREE, "tuning.space.max_dept=[2,3]")
