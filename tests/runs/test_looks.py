import shutil
from pathlib import Path

import pandas as pd
import pytest
from support import CASES, checks, quick, saved, table

import basefit


def looks(frame, *overrides):
    return quick(frame, "splitter=holdout", *overrides).test().result["test_looks"]


@pytest.mark.slow
def test_a_given_test_set_keeps_its_count_and_a_fresh_one_starts_anew():
    frame = table()
    held = f"dataset.test_path={saved(frame[200:250], 'held.csv')}"
    assert looks(frame[:200], held) == 1
    shutil.rmtree(basefit.load().path)
    shutil.rmtree("outputs/tables")
    assert looks(frame[1:200], held) == 2
    respelt = frame.assign(y=frame.y.map({0: "stay", 1: "churn"}), ratio=frame.a / frame.b).drop(columns="c")
    respelt[200:250][::-1].to_parquet("held.parquet")
    run = quick(respelt[:200], "dataset.test_path=held.parquet")
    assert run.result["test_looks"] == 2
    assert run.test().result["test_looks"] == 3 and "test_reuse" in checks(run)
    assert looks(frame[:200], f"dataset.test_path={saved(frame[250:], 'fresh.csv')}") == 1


@pytest.mark.slow
def test_a_drawn_test_set_keeps_its_count_in_another_order():
    frame = table("regression")
    assert looks(frame) == 1
    assert looks(frame[1:].sample(frac=1, random_state=0)) == 2
    assert looks(table("regression", seed=1)) == 1


@pytest.mark.slow
def test_later_rows_of_a_series_are_a_fresh_test_set():
    frame = table("regression").assign(day=range(300))
    assert looks(frame[:240], "dataset.time=day") == 1
    assert looks(frame[5:240], "dataset.time=day") == 2
    assert looks(frame, "dataset.time=day") == 1


@pytest.mark.parametrize("keeps_its_run", [True, False])
def test_a_look_without_a_fingerprint_goes_on_counting(keeps_its_run):
    shutil.copytree(CASES / "format-1", "outputs")
    (opened,) = Path("outputs").glob("*-opened-*")
    frame = table(rows=100)
    if not keeps_its_run:
        shutil.rmtree(opened)
        assert looks(frame) == 2
    assert looks(frame[1:]) == (2 if keeps_its_run else 3)


@pytest.mark.slow
def test_tables_that_share_only_their_sorted_labels_share_no_look():
    first, second = (table(seed=seed).assign(y=[0] * 150 + [1] * 150) for seed in (0, 1))
    assert (looks(first), looks(second), looks(first.round(1))) == (1, 1, 2)


@pytest.mark.parametrize("keeps_its_runs", [True, False])
def test_a_look_of_release_0_2_counts_for_the_same_rows_in_another_order(keeps_its_runs):
    shutil.copytree(CASES / "release-0.2.0" / "project", ".", dirs_exist_ok=True)
    if not keeps_its_runs:
        shutil.rmtree("outputs/tables")
    frame = pd.read_csv("plain.csv")[:0:-1].rename(columns={"price": "y"})
    assert looks(frame.round(1) if keeps_its_runs else frame) == 2
