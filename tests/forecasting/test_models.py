import numpy as np
import pandas as pd
import pytest
from statsmodels.tsa.exponential_smoothing.ets import ETSModel
from statsmodels.tsa.forecasting.theta import ThetaModel
from support import quick

from basefit import BasefitError
from basefit.forecasting.models import smoothing
from basefit.forecasting.models.states import States, forecasts

FORECAST = (
    "target=forecast",
    "dataset.time=date",
    "target.column=y",
    "dataset.series=[item]",
    "splitter=auto",
)
WHOLE = (*FORECAST, "splitter.test.size=0", "splitter.folds=2")
SHAPE = np.array([1.3, 0.7, 1.1, 0.9])


def table(series, period="QS", start="2000"):
    frames = [
        pd.DataFrame({"item": name, "date": pd.date_range(start, periods=len(y), freq=period), "y": y})
        for name, y in series.items()
    ]
    return pd.concat(frames, ignore_index=True)


def growing(length, size=1.0, seed=0):
    """A trend, and a season that grows with it."""
    noise = np.random.default_rng(seed).normal(1, 0.01, length)
    return size * (100 + 4 * np.arange(length)) * np.resize(np.roll(SHAPE, seed), length) * noise


def forecast(states, origin, ahead):
    return forecasts([states], np.zeros(len(origin), int), origin, ahead)


def items(length, count=4):
    return {f"i{number}": growing(length, 100.0**number, number) for number in range(count)}


@pytest.mark.slow
@pytest.mark.parametrize("model", ["lightgbm", "linear", "ets", "theta", "blend"])
def test_series_of_any_size_follow_their_trend_and_season(model):
    series = items(44)
    history = table({name: y[:40] for name, y in series.items()})
    found = quick(history, *WHOLE, "target.steps=4", f"model={model}").predictions(history)
    errors = found.y.to_numpy() / np.concatenate([y[40:] for y in series.values()]) - 1
    # The value of a year before is 6% low. Theta takes half of a trend.
    assert np.abs(errors).reshape(4, 4).mean(axis=1).max() < (0.035 if model == "theta" else 0.025)


@pytest.mark.slow
def test_the_unit_of_one_series_changes_no_other_forecast():
    series = items(30)
    runs = [table(series), table(series | {"i0": series["i0"] * 2**20})]
    plain, scaled = (quick(own, *WHOLE, "model=lightgbm").predictions(own).y for own in runs)
    np.testing.assert_allclose(scaled, plain * [2**20, 1, 1, 1], rtol=1e-9)


@pytest.mark.parametrize("kind", ["add", "mul"])
@pytest.mark.parametrize("steps", [12, 30])
def test_ets_gives_statsmodels_own_forecast_from_any_origin(kind, steps):
    y, form = (
        growing(40) / 100,
        {"trend": "add", "damped_trend": True, "seasonal": kind, "seasonal_periods": 4},
    )
    model = ETSModel(y[:steps], kind, **form, **smoothing._first_states(y[:steps], kind, "damped", 4))
    fit = model.fit(disp=False)
    states = States((smoothing._fit_ets(y, steps, kind, "damped", 4)[1],), 4, 1.0)
    np.testing.assert_allclose(forecast(states, np.full(6, steps - 1), np.arange(1, 7)), fit.forecast(6))
    origins = np.arange(4, steps - 1)
    np.testing.assert_allclose(forecast(states, origins, np.ones(len(origins), int)), fit.fittedvalues[5:])


@pytest.mark.parametrize("shift", [0, -200])
def test_theta_gives_statsmodels_own_forecast(shift):
    y = growing(38) + shift
    unit = np.abs(y).mean()
    found = forecast(smoothing.theta(y, 38, 4), np.full(7, 37), np.arange(1, 8))
    np.testing.assert_allclose(found, ThetaModel(y / unit, period=4).fit().forecast(7) * unit)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("asked", "cut"), [(["model=blend"], 27), (["model=ets", "target.transform=log"], 22)]
)
def test_no_value_after_an_origin_changes_a_forecast_from_it(asked, cut):
    frame = table(items(36, 3)).drop(index=[9, 50]).reset_index(drop=True)
    step = (frame.date.dt.year - 2000) * 4 + frame.date.dt.quarter - 1
    altered = frame.assign(y=frame.y.where(step <= cut, frame.y * 50 + 7))
    first, second = (quick(own, *WHOLE, "target.steps=2", *asked).oof for own in (frame, altered))
    known = step[first.row].to_numpy() - first.step <= cut
    assert 0 < known.sum() < len(known)
    pd.testing.assert_frame_equal(
        first[known].drop(columns="y"), second[known].drop(columns="y"), check_exact=True
    )
    assert (first.prediction != second.prediction)[~known].all()


@pytest.mark.slow
@pytest.mark.parametrize("model", ["lightgbm", "theta"])
def test_random_walks_cannot_be_forecast(model):
    walks = np.random.default_rng(0).normal(size=(12, 120)).cumsum(axis=1) * 10.0 ** np.arange(12)[:, None]
    run = quick(table(dict(enumerate(walks)), "MS"), *WHOLE, f"model={model}", "evaluation.metric=mase")
    assert 0.99 < run.scores.val / run.scores.dummy < 1.12


@pytest.mark.parametrize("length", [8, 12, 20])
def test_a_short_history_gets_the_folds_that_fit(length):
    history = table({name: 10.0 * name + np.arange(length) ** 1.1 for name in range(6)}, "YS")
    run = quick(history, *FORECAST, "target.steps=6", "model=lightgbm")
    assert np.isfinite(run.scores.val) and 1 <= len(run.result["folds"]) <= 5
    assert bool(run.result["rows"]["test"]) is (length == 20)
    assert any("no test set" in note for note in run.result["notes"]) is (length < 20)
    for fold in run.splits.filter(like="fold").columns:
        years = history.date.dt.year.groupby(run.splits[fold])
        assert years.min()["val"] - years.max()["train"] >= 6


@pytest.mark.slow
@pytest.mark.parametrize("model", ["lightgbm", "ets"])
def test_a_series_that_is_too_short_falls_back_and_is_counted(model):
    late = table({"new": [5.0, 9.0, 7.0]}, start="2006-10")
    history = pd.concat([table(items(30, 2)), table({"ended": growing(20)}), late], ignore_index=True)
    run = quick(history, *WHOLE, f"model={model}")
    assert any(note.startswith("2 val forecasts of 1 series") for note in run.result["notes"])
    with pytest.warns(UserWarning, match="1 series had too little to go on.*: new"):
        found = run.predictions(history).set_index("item")
    assert found.y["new"] == 7
    assert found.date.astype(str).to_dict() == {"ended": "2005-01-01"} | dict.fromkeys(
        ("i0", "i1", "new"), "2007-07-01"
    )


@pytest.mark.slow
def test_a_forecast_goes_on_from_the_history_that_it_is_given():
    y = growing(61)
    run = quick(table({"a": y[:30]}), *FORECAST, "model=ets")
    found = run.predictions(table({"a": y[:60]}))
    assert str(found.date[0].date()) == "2015-01-01" and found.y[0] == pytest.approx(y[60], rel=0.03)


@pytest.mark.slow
@pytest.mark.parametrize(("floor", "lowest"), [("auto", 0), ("-5", -5), ("null", -np.inf)])
def test_demand_that_was_never_negative_stays_above_its_floor(floor, lowest):
    falling = np.linspace(100, 1, 30) + np.random.default_rng(0).uniform(0, 1, 30)
    history = table({"demand": falling, "profit": falling - 50}, "YS")
    run = quick(history, *WHOLE, "model=ets", "target.steps=4", f"target.floor={floor}")
    found = run.predictions(history, interval=0.5).groupby("item").last()
    free = -12.5
    assert found.y["demand"] == pytest.approx(max(free, lowest), abs=1.5) and found.lower["demand"] >= lowest
    assert found.y["profit"] == pytest.approx(-5 if floor == "-5" else free - 50, abs=1.5)


@pytest.mark.slow
@pytest.mark.parametrize("model", ["lightgbm", "ets", "theta"])
def test_intermittent_demand_is_forecast_near_its_mean(model):
    random = np.random.default_rng(0)
    demand = (random.random((20, 72)) < 0.15) * random.poisson(10, (20, 72))
    history = table(dict(enumerate(demand)) | {99: np.zeros(72)}, "MS")
    with pytest.warns(UserWarning, match="fell back"):
        found = quick(history, *WHOLE, f"model={model}").predictions(history).y.to_numpy()
    assert found[-1] == 0 and found.min() >= 0
    assert found[:-1].mean() == pytest.approx(1.5, rel=0.25)
    assert np.sqrt(np.mean((found[:-1] - 1.5) ** 2)) < 1  # the last known value has 3.7


@pytest.mark.slow
def test_intervals_are_as_wide_as_each_series_needs():
    random = np.random.default_rng(0)
    walks = (50 + random.normal(size=(200, 31)).cumsum(axis=1)) * 10 ** random.uniform(0, 5, (200, 1))
    history = table(dict(enumerate(walks[:, :30])), "YS")
    found = quick(history, *WHOLE, "model=dummy").predictions(history, interval=0.9)
    inside = ((found.lower <= walks[:, 30]) & (walks[:, 30] <= found.upper)).to_numpy()
    small = walks[:, 0] < np.median(walks[:, 0])
    assert 0.82 < inside[small].mean() < 0.97 and 0.82 < inside[~small].mean() < 0.97


def test_what_is_for_forecasts_alone_is_refused_elsewhere():
    frame = table(items(30)).drop(columns="date")
    for asked in ("model=ets", "evaluation.metric=mase", "target.floor=0"):
        with pytest.raises(BasefitError, match="target=forecast"):
            quick(frame, "target.column=y", asked)


def steady(seed, length=48):
    season = 1 + 0.3 * np.sin(np.arange(length) * np.pi / 6)
    return 100 * season * np.random.default_rng(seed).normal(1, 0.03, length)


@pytest.mark.slow
@pytest.mark.parametrize(
    "odd", [np.arange(48) >= 34, np.where(np.arange(48) == 38, 100, 1)], ids=["launch", "outlier"]
)
def test_one_series_that_breaks_leaves_the_intervals_of_the_others_narrow(odd):
    history = table({name: steady(name) for name in range(6)} | {9: steady(9) * odd}, "MS")
    found = quick(history, *WHOLE, "model=dummy").predictions(history, interval=0.9)
    assert (found.upper - found.lower)[:6].max() < 80


@pytest.mark.slow
@pytest.mark.parametrize("model", ["lightgbm", "ets"])
def test_an_outlier_is_named_and_does_not_ruin_its_forecast(model):
    series = {name: steady(name) for name in range(4)}
    series[0][40] *= 100
    history = table(series, "MS")
    run = quick(history, *WHOLE, f"model={model}")
    with pytest.warns(UserWarning, match="1 value far beyond"):
        assert run.predict(history)[0] == pytest.approx(100, rel=0.3)


@pytest.mark.slow
def test_the_test_score_of_theta_is_that_of_predict_from_each_origin():
    history = table({name: steady(name) for name in range(2)}, "MS")
    run = quick(history, *FORECAST, "model=theta", "splitter.folds=2").test()
    sealed = history[run.splits.fold_0 == "test"]
    errors = [
        own.y.to_numpy() - run.predict(history[history.date < date]) for date, own in sealed.groupby("date")
    ]
    assert run.scores.test == pytest.approx(np.sqrt(np.mean(np.square(errors))))


def test_a_step_with_nothing_to_learn_from_carries_the_trend_on():
    history = table({"a": 100.0 + 10 * np.arange(8)}, "YS")
    found = quick(history, *WHOLE, "target.steps=3", "model=lightgbm").predict(history)
    np.testing.assert_allclose(found, [180, 190, 200], rtol=0.03)
