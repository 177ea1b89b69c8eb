from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression
from support import prepared, quick, table

import basefit
from basefit.runs.folder import RunFolder
from basefit.runs.stored import StoredRun

PLAIN = ("model=custom", "model.estimator=sklearn.linear_model.LinearRegression")


def folds(frame, most, *overrides):
    return prepared(
        frame, "target.column=y", "splitter=kfold", f"splitter.max_train={most}", *overrides
    ).split.folds


@pytest.mark.slow
@pytest.mark.parametrize("role", [(), ("dataset.group=shop",), ("dataset.time=day", "splitter=time_series")])
def test_a_larger_limit_keeps_what_a_smaller_one_does_and_val_stays(role):
    frame = table("multiclass").assign(shop=np.arange(300) % 37, day=np.arange(300) // 7)
    limits = (3, 11, 40, 120)
    by_limit = [folds(frame, most, *role) for most in (*limits, "null")]
    for most, (small, large) in zip(limits, pairwise(by_limit), strict=True):
        for own, other in zip(small, large, strict=True):
            assert min(most / 2, len(other.train)) <= len(own.train) <= most
            assert set(own.train) <= set(other.train)
            assert np.array_equal(own.val, other.val)


def test_classes_keep_their_shares_and_a_rare_one_a_row():
    frame = table().assign(y=np.repeat(["a", "b", "c"], [196, 98, 6]))
    for fold in folds(frame, 31):
        assert frame.y[fold.train].value_counts().to_dict() == {"a": 20, "b": 10, "c": 1}


def test_groups_stay_whole():
    frame = table().assign(shop=np.arange(300) % 30)
    for fold in folds(frame, 45, "dataset.group=shop"):
        assert frame.shop[fold.train].value_counts().tolist() == [10] * 4


def test_the_latest_rows_are_kept():
    frame = table().assign(day=np.random.default_rng(0).permutation(300))
    timed = ("dataset.time=day", "splitter=time_series")
    for cut, whole in zip(folds(frame, 20, *timed), folds(frame, "null", *timed), strict=True):
        assert set(cut.train) == set(frame.day[whole.train].nlargest(20).index)


def test_a_run_fits_on_the_stored_rows_and_pairs_with_the_whole_one():
    frame = table("regression").drop(columns="kind")
    whole, cut = quick(frame, *PLAIN), quick(frame, *PLAIN, "splitter.max_train=20")
    for name in ("hash", "val_over_train"):
        assert cut.result["split"][name] == whole.result["split"][name]
    assert cut.result["rows"] == whole.result["rows"] | {"train": 20}
    assert "at most 20 rows" in cut.result["split"]["description"]
    folder, X = RunFolder(cut.path), frame[["a", "b", "c"]]
    assert StoredRun(folder).setup.val_over_train == whole.result["split"]["val_over_train"]
    for number, fold in enumerate(cut.result["folds"]):
        train, val = (folder.splits()[f"fold_{number}"] == part for part in ("train", "val"))
        errors = LinearRegression().fit(X[train], frame.y[train]).predict(X[val]) - frame.y[val]
        assert train.sum() == 20
        assert fold["val"] == pytest.approx(np.sqrt((errors**2).mean()))


def test_the_refit_obeys_the_limit_even_from_the_snapshot():
    frame = table("regression")
    run = quick(
        frame,
        "model=tree",
        "model.params.min_samples_leaf=1",
        "evaluation.predictor=refit",
        "splitter.max_train=8",
    )
    first = run.predict(frame)
    assert len(np.unique(first)) <= 8
    (run.path / "models.pkl").unlink()
    with pytest.warns(UserWarning, match="refitted"):
        assert np.array_equal(basefit.load(run.path).predict(frame), first)


def test_poisoned_test_rows_change_no_val_score():
    frame = table("regression")
    test = prepared(frame, "target.column=y").split.test
    poisoned = frame.copy()
    poisoned.loc[test, ["a", "y"]] = np.random.default_rng(0).normal(1e3, 1, (len(test), 2))
    clean, dirty = (quick(own, "splitter.max_train=50").result["folds"] for own in (frame, poisoned))
    assert pd.DataFrame(clean).equals(pd.DataFrame(dirty))
