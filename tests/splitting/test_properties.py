import numpy as np
import pandas as pd
import pytest
from hypothesis import given, reject, settings
from hypothesis import strategies as st
from support import prepared

from basefit import BasefitError

SHUFFLED = ["holdout", "kfold", "repeated_kfold", "shuffle"]


def drawn(rows, seed, classes=2, groups=20, times=30):
    random = np.random.default_rng(seed)
    return pd.DataFrame(
        {
            "x": random.normal(size=rows),
            "y": random.permutation(np.arange(rows) % classes),
            "g": random.integers(groups, size=rows),
            "t": random.integers(times, size=rows),
        }
    )


def split_of(frame, *overrides):
    try:
        split = prepared(frame, "target.column=y", *overrides).split
    except BasefitError:
        reject()
    for fold in split.folds:
        sets = np.concatenate([fold.train, fold.val, split.test])
        assert len(fold.train) and len(fold.val) and len(split.test)
        assert len(set(sets)) == len(sets)
    return split


@pytest.mark.slow
@settings(max_examples=30)
@given(st.integers(30, 500), st.integers(2, 6), st.sampled_from(SHUFFLED), st.integers(0, 99))
def test_every_row_is_used_and_classes_are_even(rows, classes, splitter, seed):
    frame = drawn(rows, seed, classes)
    split = split_of(frame, f"splitter={splitter}", f"seed={seed}", "target=multiclass")
    assert len(split.test) == -(-rows * 15 // 100)
    for fold in split.folds:
        assert len(fold.train) + len(fold.val) + len(split.test) == rows
        for held in (fold.val, split.test):
            assert np.ptp(np.bincount(frame.y[held], minlength=classes)) <= 2


@pytest.mark.slow
@settings(max_examples=30)
@given(st.integers(40, 400), st.integers(7, 80), st.sampled_from(SHUFFLED), st.integers(0, 99))
def test_no_group_is_on_two_sides(rows, groups, splitter, seed):
    frame = drawn(rows, seed, groups=groups)
    split = split_of(frame, f"splitter={splitter}", "dataset.group=g", f"seed={seed}")
    for fold in split.folds:
        sides = [set(frame.g[part]) for part in (fold.train, fold.val, split.test)]
        assert sum(map(len, sides)) == frame.g.nunique()


@pytest.mark.slow
@settings(max_examples=40)
@given(
    st.integers(80, 400),
    st.integers(12, 200),
    st.sampled_from(["holdout", "time_series", "auto"]),
    st.integers(0, 2),
    st.booleans(),
    st.integers(0, 99),
)
def test_train_comes_before_val_and_val_before_test(rows, times, splitter, gap, grouped, seed):
    frame = drawn(rows, seed, groups=rows // 3, times=times)
    step = frame.t.rank(method="dense")
    roles = ("dataset.time=t", *(["dataset.group=g"] * grouped))
    split = split_of(frame, f"splitter={splitter}", f"splitter.gap={gap}", *roles)
    for fold in split.folds:
        assert step[fold.train].max() + gap < step[fold.val].min()
        assert step[fold.val].max() + gap < step[split.test].min()
        sides = [set(frame.g[part]) for part in (fold.train, fold.val, split.test)]
        assert not grouped or sum(map(len, sides)) == len(set.union(*sides))


@pytest.mark.slow
@settings(max_examples=20)
@given(st.integers(60, 300), st.integers(1, 40), st.sampled_from(SHUFFLED), st.integers(0, 99))
def test_no_copy_leaves_its_original(rows, copies, splitter, seed):
    once = drawn(rows, seed)
    frame = pd.concat([once, once.sample(copies, replace=True, random_state=seed)], ignore_index=True)
    split = split_of(frame, f"splitter={splitter}")
    for fold in split.folds:
        assert sum(frame.x[part].nunique() for part in (fold.train, fold.val, split.test)) == rows
