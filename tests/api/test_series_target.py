import numpy as np
import pandas as pd
import polars as pl
import pytest
from support import FAST, table

import basefit
from basefit.api.arguments import Call


def given(data, target):
    return Call((), data, target, None, None).session.data


def test_a_series_is_matched_by_labels_that_cannot_have_been_reset():
    frame = table(rows=30).rename(index="r{}".format)
    X = frame.drop(columns="y")
    assert given(X, frame["y"].sample(frac=1, random_state=0)).equals(frame) and "y" not in X
    assert given(frame, frame["y"]).equals(frame)
    assert list(given(X, frame["y"].rename(None))["target"]) == list(frame["y"])
    assert list(given(pl.from_pandas(X), pl.from_pandas(frame)["y"])["y"]) == list(frame["y"])
    repeated = frame.set_axis([1, 2] * 15)
    assert given(repeated.drop(columns="y"), repeated["y"]).equals(repeated)


def test_a_series_that_may_belong_to_other_rows_is_refused():
    frame = table(rows=30)
    shuffled = frame.sample(frac=1, random_state=0)
    for data, target, cause in [
        (shuffled.drop(columns="y"), shuffled["y"].reset_index(drop=True), "another index"),
        (pl.from_pandas(shuffled.drop(columns="y")), shuffled["y"], "another index"),
        (frame.drop(columns="y"), frame["y"][1:], "29 values"),
        (frame, np.log1p(frame["y"]), "give the answer away"),
        ("table.csv", frame["y"], "must be the DataFrame"),
    ]:
        with pytest.raises(basefit.BasefitError, match=cause):
            given(data, target)


def test_a_run_prints_its_summary_and_has_its_importance_as_a_table(cli):
    frame = table(rows=120).rename(columns={"a": "=a", "b": "NA"})
    run = basefit.run(*FAST, data=frame.drop(columns="y"), target=frame["y"])
    pd.testing.assert_frame_equal(run.importance, pd.DataFrame(run.result["importance"]))
    assert list(run.importance["feature"][:2]) == ["=a", "NA"]
    assert str(run).splitlines()[0] == cli("show").out.splitlines()[0]
    assert f"{run.scores.val:.3f}" in str(run) and repr(run).startswith("Run(")
