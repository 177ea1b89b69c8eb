"""ETS and Theta for a table of many series, which are fitted together.

statsmodels takes one series at a time, and spends most of a short one's fit on setting it up.
"""

from collections.abc import Sequence
from dataclasses import replace
from itertools import islice

import numpy as np

from basefit.forecasting.models.forms import (
    FIRST_VALUES,
    LONGEST_SEASON,
    above_zero,
    corrected_aic,
    ets_forms,
    has_season,
    theta_model,
    unit_of,
    weighed,
)
from basefit.forecasting.models.recursion import Smoothing, fit_smoothings
from basefit.forecasting.models.states import States

# A series' values, and how many of the first it is fitted to.
Series = tuple[np.ndarray, int]
FIRST_SEASONS = 5
# Theta's test for a season: chi-squared with one degree of freedom, at 10%.
SEASON_CRITICAL = 2.7055
NO_SHAPE = np.zeros(0)


def ets(series: Sequence[Series], season: int) -> list[States]:
    """For each series, a weighted mean of ETS models with no trend, a straight one and a damped one."""
    prepared = []
    for values, steps in series:
        unit = unit_of(values[:steps])
        y, fixed = values / unit, None
        if season > LONGEST_SEASON and has_season(steps, season):
            fixed = np.resize(seasonal_shape(y[:steps], season, shares=False), len(y))
        forms = _smoothings(y, steps, season) if fixed is None else _smoothings(y - fixed, steps, 1)
        prepared.append((unit, fixed, forms))
    fits, states = iter(fit_smoothings([form for *_, forms in prepared for form in forms])), []
    for unit, fixed, forms in prepared:
        models = [
            (
                corrected_aic(fit.log_likelihood, form.steps, form.trend, len(form.shape)),
                fit.model if fixed is None else replace(fit.model, seasonal=fixed),
            )
            for form, fit in zip(forms, islice(fits, len(forms)), strict=True)
            if fit.log_likelihood > -np.inf
        ]
        states.append(States(weighed(models), season, unit))
    return states


def _smoothings(y: np.ndarray, steps: int, season: int) -> list[Smoothing]:
    """Each form, with first states from the first values."""
    smoothings, shape = [], NO_SHAPE
    for error, trend, period in ets_forms(y[:steps], season):
        shares, first = error == "mul", y[: min(steps, FIRST_VALUES + period - 1)]
        if period > 1:
            if not len(shape):
                shape = seasonal_shape(y[: min(steps, FIRST_SEASONS * period)], period, shares)
            first = _adjusted(first, shape, shares)
        level, slope = (first[: max(period, 3)].mean(), 0.0) if trend == "none" else _line(first)
        values, own_shape = (above_zero(y, steps) if shares else y, shape) if period > 1 else (y, NO_SHAPE)
        smoothings.append(Smoothing(values, steps, shares, trend, level, slope, own_shape))
    return smoothings


def theta(series: Sequence[Series], season: int) -> list[States]:
    """For each series, the Theta method."""
    prepared, smoothings = [], []
    for values, steps in series:
        unit = unit_of(values[:steps])
        y, shares = values / unit, bool((values[:steps] > 0).all())
        shape = np.full(season, float(shares))
        if has_season(steps, season) and _repeats(y[:steps], season):
            shape = seasonal_shape(y[:steps], season, shares)
        adjusted = _adjusted(y, shape, shares)
        prepared.append((unit, _line(adjusted[:steps])[1], np.resize(shape, len(y)), shares))
        smoothings.append(Smoothing(adjusted, steps, False, "none", adjusted[0], 0.0, NO_SHAPE))
    return [
        States((theta_model(fit.model.level, fit.alpha, slope, shape, shares),), season, unit)
        for fit, (unit, slope, shape, shares) in zip(fit_smoothings(smoothings), prepared, strict=True)
    ]


def seasonal_shape(y: np.ndarray, season: int, shares: bool) -> np.ndarray:
    """The classical decomposition: each place's mean departure from a centred moving average."""
    window = np.convolve(np.ones(season), np.ones(1) if season % 2 else np.full(2, 0.5)) / season
    level = np.convolve(y, window, "valid")
    steps = season // 2 + np.arange(len(level))
    departures = y[steps] / level if shares else y[steps] - level
    shape = np.bincount(steps % season, departures) / np.bincount(steps % season)
    return np.asarray(shape / shape.mean() if shares else shape - shape.mean())


def _adjusted(y: np.ndarray, shape: np.ndarray, shares: bool) -> np.ndarray:
    return y / np.resize(shape, len(y)) if shares else y - np.resize(shape, len(y))


def _line(y: np.ndarray) -> tuple[float, float]:
    """The least-squares line's value one step before the first, and its slope."""
    middle = (len(y) + 1) / 2
    steps = np.arange(1, len(y) + 1) - middle
    slope = steps @ y / (steps @ steps)
    return y.mean() - slope * middle, slope


def _repeats(y: np.ndarray, season: int) -> bool:
    """Whether the autocorrelation over a season is beyond noise, given those over fewer steps."""
    centred = y - y.mean()
    products = np.correlate(np.append(centred, np.zeros(season)), centred, "valid")
    return bool(len(y) * products[-1] ** 2 > SEASON_CRITICAL * (products[:-1] @ products[:-1]))


METHODS = {"ets": ets, "theta": theta}
