import lightgbm
import numpy as np
import pandas as pd
import pytest
from statsmodels.tsa.exponential_smoothing.ets import ETSModel
from statsmodels.tsa.forecasting.theta import ThetaModel
from statsmodels.tsa.seasonal import seasonal_decompose
from support import quick

from basefit.forecasting.models import smoothing, together
from basefit.forecasting.models.recursion import Smoothing, _log_likelihoods, fit_smoothings
from basefit.forecasting.models.states import forecasts

SHAPE = np.array([1.3, 0.7, 1.1, 0.9])
FORECAST = ("target=forecast", "dataset.time=date", "target.column=y", "dataset.series=[item]")
FORECAST += ("splitter=auto", "splitter.test.size=0", "splitter.folds=2")


def wandering(length, seed=0):
    random = np.random.default_rng(seed)
    level = 10 + random.normal(0.1, 0.2, length).cumsum()
    return level * np.resize(SHAPE, length) * random.normal(1, 0.03, length)


def next_steps(states, origin, steps=6):
    return forecasts([states], np.zeros(steps, int), np.full(steps, origin), np.arange(1, steps + 1))


@pytest.mark.parametrize("kind", ["add", "mul"])
def test_the_likelihood_is_statsmodels_own_and_the_search_comes_near_its_best(kind):
    y, shape = wandering(50), SHAPE if kind == "mul" else 10 * (SHAPE - 1)
    first = {"initial_level": 10.0, "initial_trend": 0.1, "initial_seasonal": shape}
    model = ETSModel(y[:40], kind, "add", True, kind, 4, "known", **first)
    asked = [Smoothing(y, 40, kind == "mul", "damped", 10.0, 0.1, shape)]
    found = _log_likelihoods(asked, y[:, None, None], np.array([0.4, 0.25, 0.5, 0.9])[:, None, None])
    # statsmodels gives the trend's rate times the level's, and the season's times one less the level's.
    assert found.item() == pytest.approx(model.loglike([0.4, 0.1, 0.3, 0.9]))
    best, (fit,) = model.fit(disp=False), fit_smoothings(asked)
    assert fit.log_likelihood > best.llf - 0.5
    np.testing.assert_allclose(fit.model.level[:40], best.level, rtol=0.02)


@pytest.mark.parametrize("season", [4, 7])
@pytest.mark.parametrize("kind", ["add", "mul"])
def test_the_seasonal_shape_is_that_of_the_classical_decomposition(kind, season):
    y = wandering(31)
    expected = seasonal_decompose(y, kind, period=season).seasonal[:season]
    np.testing.assert_allclose(together.seasonal_shape(y, season, kind == "mul"), expected)


@pytest.mark.parametrize(("shift", "season"), [(0, 4), (-12, 4), (0, 5), (0, 1)])
def test_theta_gives_statsmodels_own_forecast(shift, season):
    y = wandering(38) + shift
    expected = ThetaModel(y, period=season, deseasonalize=season > 1).fit().forecast(6)
    np.testing.assert_allclose(next_steps(together.theta([(y, 38)], season)[0], 37), expected, atol=0.02)


@pytest.mark.parametrize("season", [1, 4, 64])
def test_ets_forecasts_as_it_does_for_few_series(season):
    y = wandering(140) if season > 1 else wandering(140)[::4]
    found, expected = together.ets([(y, len(y))], season)[0], smoothing.ets(y, len(y), season)
    np.testing.assert_allclose(next_steps(found, len(y) - 1), next_steps(expected, len(y) - 1), rtol=0.02)


@pytest.mark.parametrize("method", [together.ets, together.theta])
def test_a_series_gets_the_same_fit_alone_and_among_others(method):
    series = [(wandering(length + 3, length) - 9 * (length % 2), length) for length in (4, 30, 9, 17, 22)]
    series += [(np.r_[wandering(12), 0, 5], 12), (np.full(12, 3.0), 12), (np.zeros(9), 8)]
    origins = np.array([len(y) - 1 for y, _ in series])
    among = forecasts(method(series, 4), np.arange(len(series)), origins, np.ones(len(series), int))
    alone = [next_steps(method([own], 4)[0], len(own[0]) - 1, 1).item() for own in series]
    np.testing.assert_array_equal(among, alone)
    assert np.isfinite(among).all() and among[-2:] == pytest.approx([3, 0])


def shops(count, days=60):
    random = np.random.default_rng(0)
    index = pd.MultiIndex.from_product([range(count), pd.date_range("2024", periods=days)])
    frame = index.to_frame(index=False, name=["item", "date"]).assign(sale=random.random(len(index)) < 0.3)
    return frame.assign(y=(1 + frame.item) * (10 + 10 * frame.sale + random.normal(0, 0.5, len(frame))))


@pytest.mark.slow
@pytest.mark.parametrize(("count", "many"), [(19, False), (20, True)])
def test_many_series_need_no_statsmodels_and_keep_that_for_predict(count, many, monkeypatch):
    calls, theta = [], smoothing.theta
    monkeypatch.setitem(smoothing.METHODS, "theta", lambda *given: calls.append(1) or theta(*given))
    history = shops(count, 16).drop(columns="sale")
    run = quick(history, *FORECAST, "model=theta")
    assert run.predict(history[history.item == 3])[0] == run.predict(history)[3]
    assert bool(calls) is not many


@pytest.mark.slow
def test_a_booster_of_many_series_is_grown_twice_on_each_scale_and_learns_a_covariate(monkeypatch):
    rounds, train = [], lightgbm.train
    monkeypatch.setattr(
        lightgbm, "train", lambda *args, **more: rounds.append(args[2]) or train(*args, **more)
    )
    run = quick(shops(20), *FORECAST, "dataset.known_ahead=[sale]", "model=lightgbm")
    assert run.scores.val < 0.25 * run.scores.dummy
    # Two folds and a refit, of two scales. A fit of one round only checks the parameters.
    assert sum(count > 1 for count in rounds) <= 3 * 2 * 2 and max(rounds) == 100
