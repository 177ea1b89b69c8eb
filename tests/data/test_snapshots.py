"""A run's copy of its table is checked, and repeats the run that made it."""

from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support import quick, saved, table

import basefit
from basefit import BasefitError


def repeat(cli, run, *overrides):
    done = cli("run", "--config-dir", run.path, "--config-name", "config", *overrides)
    assert done.status == 0, done.err
    return basefit.load()


@pytest.mark.slow
@pytest.mark.parametrize("order", [1, -1])
def test_the_same_rows_repeat_with_and_without_a_given_test_set(cli, order):
    frame = table()
    held = saved(frame[250:], "held.csv")
    asked = [(frame,), (frame[:250], f"dataset.test_path={held}")][::order]
    runs = [quick(*own) for own in asked]
    Path(held).unlink()
    for run in runs:
        pd.testing.assert_frame_equal(repeat(cli, run).splits, run.splits)


@pytest.mark.slow
def test_a_repeat_applies_a_new_query_once_and_refuses_to_undo_one(cli):
    frame = table()
    given = quick(frame[:250], f"dataset.test_path={saved(frame[250:], 'held.csv')}")
    rows = repeat(cli, given, "dataset.query=a > 0").result["rows"]
    assert (rows["total"], rows["test"]) == ((frame.a > 0).sum(), (frame.a[250:] > 0).sum())
    queried = quick(frame, "dataset.query=a > a.mean()")
    assert repeat(cli, queried).result["folds"] == queried.result["folds"]
    refused = cli("run", "--config-dir", queried.path, "--config-name", "config", "dataset.query=b > 0")
    assert refused.status == 2 and "dataset.query" in refused.err


def test_a_repeat_takes_a_new_test_file(cli):
    frame = table()
    run = repeat(cli, quick(frame[:250]), f"dataset.test_path={saved(frame[250:], 'held.csv')}")
    assert run.splits.row[run.splits.fold_0 == "test"].tolist() == list(range(250, 300))


@pytest.mark.slow
@pytest.mark.parametrize("harm", ["cut", "edited", "replaced"])
def test_a_harmed_snapshot_is_refused_until_a_new_run_mends_it(harm):
    first = quick(table())
    (path,) = Path("outputs/tables").iterdir()
    stored = pq.read_table(path)
    if harm == "cut":
        path.write_bytes(path.read_bytes()[:500])
    elif harm == "edited":
        pq.write_table(stored.set_column(0, "a", pa.array(table().a * 2)), path)
    else:
        table(seed=1).to_parquet(path)
    with pytest.raises(BasefitError, match="damaged or was changed"):
        basefit.load(first.path).test()
    quick(table())
    assert basefit.load(first.path).test().result["scores"]["test"] > 0.8
