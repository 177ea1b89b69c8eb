import numpy as np
import pandas as pd
import pytest
from support import case, config_of, notes, quick, table

from basefit import BasefitError
from basefit.data.loading import load_table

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
    weekly = ("dataset.aggregate.period=week", "dataset.aggregate.functions={sales:mean,promotion:max}")
    found = load_table(config_of("target.column=sales", "dataset.time=date", *weekly), frame).frame
    expected = (
        frame.set_index(pd.to_datetime(frame.date)).resample("W").agg({"sales": "mean", "promotion": "max"})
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


def test_a_query_matches_labels_in_any_case_and_refuses_a_mismatch_of_types():
    frame = table().assign(zip=["01", "02", "10"] * 100, n=[1, 2] * 150, t=pd.date_range("2021", periods=300))
    mixed = frame.assign(kind=frame.kind.mask(frame.a > 0, frame.kind.str.upper()))
    assert quick(mixed, "dataset.query=kind != 'red'").result["rows"]["total"] == (frame.kind != "red").sum()
    for query, cause in {
        "zip != 10": "in quotes",
        "n != '1'": "without quotes",
        "t > '01/06/2021'": "year first",
    }.items():
        with pytest.raises(BasefitError, match=cause):
            quick(frame, f"dataset.query={query}")


def test_totals_that_lack_days_or_values_are_reported():
    frame = case("ice_cream").astype({"sales": object})
    frame.loc[50, "sales"] = "pending"
    weekly = ("dataset.aggregate.period=week", "dataset.aggregate.functions={sales:sum,promotion:sum}")
    asked = ("target.column=sales", "dataset.time=date", "splitter=auto", *weekly)
    run = quick(frame, *asked)
    assert "pending" in notes(run) and "1 missing value" in notes(run)
    assert "only part of the week" in notes(run) and run.result["rows"]["total"] == 128
