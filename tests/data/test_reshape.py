import numpy as np
import pandas as pd
import pytest
from support import case, config_of, quick, table

from basefit import BasefitError
from basefit.data.table import load_table

MELT = ("dataset.melt.columns=[Preference 1,Preference 2]", "target.column=value", "target=regression")


def users(number):
    scores = np.random.default_rng(0).normal(size=(number, 3)).round(3)
    return pd.DataFrame(scores, columns=["age", "Preference 1", "Preference 2"])


def test_melted_rows_of_one_user_stay_together():
    splits = quick(users(7), *MELT).splits.drop(columns="row").to_numpy()
    assert len(splits) == 14
    assert (splits[::2] == splits[1::2]).all()


def test_wide_rows_are_melted_again_to_be_predicted():
    run = quick(users(60), *MELT)
    long = users(60).melt("age", ignore_index=False).sort_index(kind="stable")
    assert np.array_equal(run.predict(users(60)), run.predict(long))


def test_weekly_means_equal_pandas():
    frame = case("ice_cream")
    weekly = ("dataset.aggregate.period=week", "dataset.aggregate.functions={sales:mean,promotion:sum}")
    found = load_table(config_of("target.column=sales", "dataset.time=date", *weekly), frame).frame
    expected = (
        frame.set_index(pd.to_datetime(frame.date)).resample("W").agg({"sales": "mean", "promotion": "sum"})
    )
    assert found[["sales", "promotion"]].to_numpy() == pytest.approx(expected.to_numpy())


def test_a_query_keeps_the_rows_that_pandas_keeps():
    frame, query = table(), "a > -0.5 and kind != 'red'"
    assert quick(frame, f"dataset.query={query}").result["folds"] == quick(frame.query(query)).result["folds"]


@pytest.mark.parametrize(
    ("query", "cause"), [("a > 99", "none of"), ("aa > 1", "columns are"), ("a", "true or")]
)
def test_a_query_that_cannot_serve_is_refused(query, cause):
    with pytest.raises(BasefitError, match=cause):
        quick(table(), f"dataset.query={query}")
