import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import case, prepared, quick, setup_of

import basefit
from basefit import BasefitError

FORECAST = ("target=forecast", "dataset.time=date", "target.column=sales", "splitter=auto")
ICE_CREAM = (*FORECAST, "target.horizon=3", "dataset.known_ahead=[promotion]")
SHOPS = (*FORECAST, "dataset.series=[shop]", "dataset.known_ahead=[promotion]")


def shops(seed, days=150):
    """Shuffled, with a tenth of the days missing."""
    random = np.random.default_rng(seed)
    grid = pd.MultiIndex.from_product(
        [["a", "b"], pd.date_range("2023-01-01", periods=days)], names=["shop", "date"]
    )
    numbers = random.normal(100, 20, (len(grid), 3)).round(2)
    frame = pd.DataFrame(numbers, grid, ["promotion", "weather", "sales"]).reset_index()
    return frame.sample(frac=0.9, random_state=seed, ignore_index=True)


def features(frame, *overrides):
    heads = setup_of(frame, *overrides, "splitter.test.size=0").task.heads
    return [head.samples.X.set_axis(head.samples.row) for head in heads]


@pytest.mark.parametrize("delay", [0, 1])
def test_other_columns_are_used_as_they_stood_then(delay):
    frame, age = case("ice_cream"), 3 + delay
    (X,) = features(frame, *ICE_CREAM, f"target.delay={delay}")
    assert f"sales[t-{age - 1}]" not in X and "yesterday_sales" not in X
    for name, lag in (("sales", age), ("yesterday_sales", age)):
        np.testing.assert_array_equal(X[f"{name}[t-{lag}]"], frame[name].shift(lag)[X.index])
    np.testing.assert_array_equal(X.promotion, frame.promotion[X.index])


def test_lags_and_means_follow_the_calendar_within_a_series():
    frame = shops(0)
    (X,) = features(frame, *SHOPS, "target.horizon=2")
    wide = frame.pivot(index="date", columns="shop", values="sales").asfreq("D")
    place = pd.MultiIndex.from_frame(frame.loc[X.index, ["date", "shop"]])
    expected = {
        "sales[t-2]": wide.shift(2),
        "sales[t-7]": wide.shift(7),
        "sales[last known]": wide.ffill().shift(2),
        "sales[mean of 7 to t-2]": wide.rolling(7, min_periods=1).mean().shift(2),
    }
    for name, values in expected.items():
        np.testing.assert_allclose(X[name], values.stack()[place], err_msg=name)


@pytest.mark.slow
@settings(max_examples=20)
@given(st.integers(0, 999), st.integers(1, 4), st.integers(1, 3), st.integers(0, 2), st.integers(40, 120))
def test_no_feature_changes_with_what_comes_after_its_cut_off(seed, horizon, steps, delay, day):
    frame, cut_off = shops(seed), pd.Timestamp("2023-01-01") + pd.Timedelta(days=day)
    altered = frame.copy()
    altered.loc[frame.date > cut_off, ["sales", "weather"]] *= -7
    asked = (*SHOPS, f"target.horizon={horizon}", f"target.steps={steps}", f"target.delay={delay}")
    for step, (X, other) in enumerate(zip(features(frame, *asked), features(altered, *asked), strict=True)):
        known = frame.date[X.index] <= cut_off + pd.Timedelta(days=horizon + delay + step)
        pd.testing.assert_frame_equal(X[known], other[known], check_exact=True)
        assert not X[~known].equals(other[~known])


def test_no_train_label_lies_after_the_moment_of_a_prediction():
    frame = shops(1)
    split = prepared(frame, *SHOPS, "target.horizon=3", "target.steps=2", "target.delay=1").split
    for fold in split.folds:
        for earlier, later in ((fold.train, fold.val), (fold.val, split.test)):
            assert (frame.date[later].min() - frame.date[earlier].max()).days >= 5


@pytest.mark.slow
@pytest.mark.parametrize("model", ["linear", "lightgbm"])
def test_a_real_pattern_beats_the_dummy_and_a_random_walk_does_not(model):
    result = quick(case("ice_cream"), *ICE_CREAM, f"model={model}").result
    assert result["scores"]["val"] < 0.75 * result["scores"]["dummy"]
    walk = np.random.default_rng(0).normal(size=1500).cumsum()
    frame = pd.DataFrame({"date": pd.date_range("2020", periods=1500), "sales": walk})
    scores = quick(frame, *FORECAST, "target.horizon=3", f"model={model}").result["scores"]
    assert scores["dummy"] == pytest.approx(3**0.5, rel=0.1)
    assert scores["val"] > 0.99 * scores["dummy"]


@pytest.mark.slow
def test_each_step_has_a_score_and_predict_gives_the_next_steps():
    frame = case("ice_cream")
    run = quick(frame[:-20], *FORECAST, "target.steps=7", "dataset.known_ahead=[promotion]")
    assert [head["name"] for head in run.result["heads"]] == list("1234567")
    assert all(head["val"] < head["dummy"] for head in run.result["heads"])
    future = frame[-20:-13]
    found = run.predictions(pd.concat([frame[-90:-20], future.assign(sales=np.nan, yesterday_sales=np.nan)]))
    assert found.date.astype(str).tolist() == future.date.tolist()
    assert np.abs(found.sales.to_numpy() - future.sales).mean() < run.result["scores"]["dummy"]
    assert basefit.load().test().result["scores"]["test"] < run.result["scores"]["dummy"]


def test_a_forecast_is_never_shuffled_and_needs_one_row_a_step():
    with pytest.raises(BasefitError, match="time_series"):
        quick(shops(0), *SHOPS, "splitter=kfold")
    with pytest.raises(BasefitError, match=r"dataset\.series"):
        quick(shops(0), *FORECAST)


@pytest.mark.slow
def test_real_stores_with_missing_days(real_table):
    frame = pd.read_csv(real_table("rossmann_daily_sales"), dtype={"stateholiday": str}, parse_dates=["date"])
    task = setup_of(frame, *FORECAST, "dataset.series=[store]").task
    samples, sales = task.heads[0].samples, frame.set_index(["store", "date"]).sales
    own = frame.iloc[samples.row]
    yesterday = sales.reindex(pd.MultiIndex.from_arrays([own.store, own.date - pd.Timedelta(days=1)]))
    np.testing.assert_array_equal(samples.X["sales[t-1]"], yesterday)
    assert task.schema.used["stateholiday"] == "categorical"


@pytest.mark.slow
def test_days_that_were_exported_twice_count_once():
    frame = shops(0)
    twice = quick(pd.concat([frame, frame[:20]]), *SHOPS).result
    assert twice["folds"] == quick(frame, *SHOPS).result["folds"]
    assert "20 rows left out" in twice["table"]["notes"][0]
