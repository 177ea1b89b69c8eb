import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support import checks, quick, saved, table

import basefit

HASHED = ("dataset.id=id", "splitter.test.method=hash")
# These describe the whole table or the process.
BOOKKEEPING = ("run", "id", "created", "timings", "table", "split")


def with_ids(task):
    frame = table(task, 400).assign(id=[f"c{n}" for n in range(400)])
    return frame.assign(leak=frame.a + frame.b, blanks=frame.c.mask(frame.a > 1) ** 2)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("task", "overrides"),
    [
        ("binary", ["model=lightgbm", "evaluation=standard", "evaluation.threshold=f1"]),
        ("multiclass", ["model=blend", "evaluation=standard"]),
        ("regression", ["model=tree", "evaluation=thorough", "tuning=optuna", "tuning.trials=3"]),
    ],
)
def test_garbage_in_the_test_rows_changes_nothing_else(task, overrides):
    frame = with_ids(task)
    common = (*HASHED, "dataset.path=table.csv", "splitter.folds=3", *overrides)
    saved(frame)
    clean = quick(None, *common)
    sealed, garbage = (clean.splits.fold_0 == "test").to_numpy(), frame.astype(str)
    for name in frame.columns.drop("id"):
        garbage.loc[sealed, name] = np.resize(["junk", "1e9", "-7", "2020-01-01"], sealed.sum())
    saved(garbage)
    spoilt = quick(None, *common)
    for result in (clean.result, spoilt.result):
        for name in ("study", "storage", "resume"):
            result.get("tuning", {}).pop(name, None)
    for name in set(clean.result) - set(BOOKKEEPING):
        assert spoilt.result[name] == clean.result[name], name
    pd.testing.assert_frame_equal(spoilt.oof, clean.oof, check_exact=True)
    assert np.array_equal(spoilt.predict(frame), clean.predict(frame))


@pytest.mark.slow
@pytest.mark.parametrize("model", ["lightgbm", "blend", "linear", "extra_trees"])
def test_no_val_target_reaches_the_model_of_its_own_fold(model):
    frame = table(rows=400).assign(part=np.resize(["train", "train", "train", "val"], 400))
    frame["town"] = np.random.default_rng(0).integers(90, size=400).astype(str) + np.array("t")
    flipped = frame.assign(y=frame.y.mask(frame.part == "val", 1 - frame.y))
    common = (f"model={model}", "splitter=predefined", "splitter.column=part", "evaluation.threshold=f1")
    first, second = (quick(own, *common).oof.drop(columns="y") for own in (frame, flipped))
    pd.testing.assert_frame_equal(first, second, check_exact=True)


def test_opening_scores_the_sealed_rows_and_logs_one_look():
    from sklearn.metrics import roc_auc_score

    frame = table()
    run = quick(frame)
    assert (run.result["scores"]["test"], run.result["test_looks"]) == (None, 0)
    sealed = frame[run.splits.fold_0 == "test"]
    by_hand = roc_auc_score(sealed.y, run.estimator.predict_proba(sealed)[:, 1])
    result = run.test().test().result
    assert result["scores"]["test"] == pytest.approx(by_hand, abs=1e-12)
    assert result["gaps"]["val_test"] == pytest.approx(result["scores"]["val"] - by_hand)
    assert result["test_interval"][0] < by_hand < result["test_interval"][1]
    assert result["test_looks"] == 1
    assert "test_reuse" not in checks(run)


@pytest.mark.slow
def test_looks_outlast_a_new_name_column_or_seed():
    frame = table()
    quick(None, f"dataset.path={saved(frame)}").test()
    again = quick(None, f"dataset.path={saved(frame.drop(columns='c'), 'b.csv')}", "splitter.test.seed=1")
    assert "test_reuse" in checks(again.test())
    final = quick(frame, "evaluation=final")
    assert final.result["test_looks"] == 3
    assert "3 looks" in next(f["message"] for f in final.result["findings"] if f["check"] == "test_reuse")


@pytest.mark.slow
def test_the_test_set_opens_after_the_source_has_gone_and_outputs_has_moved():
    frame = table()
    expected = quick(frame, "outputs=elsewhere").test().result["scores"]["test"]
    quick(None, f"dataset.path={saved(frame)}")
    Path("table.csv").unlink()
    shutil.move("outputs", "moved")
    assert basefit.load(outputs="moved").test().result["scores"]["test"] == expected
