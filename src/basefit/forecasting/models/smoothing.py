"""ETS and Theta, from statsmodels. Each is fitted to a series' first `steps` values, and run over all."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import signal
from statsmodels.tsa.exponential_smoothing.ets import ETSModel
from statsmodels.tsa.forecasting.theta import ThetaModel
from statsmodels.tsa.seasonal import seasonal_decompose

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
from basefit.forecasting.models.states import Components, States


def ets(values: np.ndarray, steps: int, season: int) -> States:
    """A weighted mean of ETS models with no trend, a straight one and a damped one."""
    unit = unit_of(values[:steps])
    y = values / unit
    if season > LONGEST_SEASON and has_season(steps, season):
        shape = np.resize(seasonal_decompose(y[:steps], period=season).seasonal[:season], len(y))
        plain = ets(y - shape, steps, 1)
        models = (replace(model, seasonal=shape / plain.unit) for model in plain.models)
        return States(tuple(models), season, unit * plain.unit)
    fits = [fit for form in ets_forms(y[:steps], season) if (fit := _fit_ets(y, steps, *form))]
    return States(weighed(fits), season, unit)


def _fit_ets(
    y: np.ndarray, steps: int, error: str, trend: str, season: int
) -> tuple[float, Components] | None:
    """One form with its corrected AIC; None if the fit fails."""
    form = {"trend": None if trend == "none" else "add", "damped_trend": trend == "damped"}
    form |= {"seasonal": error, "seasonal_periods": season} if season > 1 else {}  # type: ignore[dict-item]
    with suppress(ValueError, np.linalg.LinAlgError), np.errstate(all="ignore"):
        model = ETSModel(y[:steps], error, **form, **_first_states(y[:steps], error, trend, season))
        found = model.fit(disp=False, return_params=True)
        criterion = corrected_aic(model.loglike(found), steps, trend, season)
        if np.isfinite(criterion):
            return criterion, _run_over(y, model, form, found)
    return None


def _first_states(y: np.ndarray, kind: str, trend: str, season: int) -> dict[str, Any]:
    """From the first values. To optimise them too would take ten times as long, and forecast no better."""
    if season > 1 and len(y) >= FIRST_VALUES + season:
        return {"initialization_method": "heuristic"}
    known: dict[str, Any] = {"initialization_method": "known"}
    if season > 1:
        shape = seasonal_decompose(y, kind, period=season).seasonal
        known["initial_seasonal"], y = shape[:season], y / shape if kind == "mul" else y - shape
    if trend == "none":
        return known | {"initial_level": y[:3].mean()}
    slope, level = np.polyfit(np.arange(1, len(y[:FIRST_VALUES]) + 1), y[:FIRST_VALUES], 1)
    return known | {"initial_level": level, "initial_trend": slope}


def _run_over(y: np.ndarray, model: ETSModel, form: dict[str, Any], found: np.ndarray) -> Components:
    multiplies = form.get("seasonal") == "mul"
    first = {"initial_level": model.initial_level, "initial_trend": model.initial_trend}
    if model.has_seasonal:
        first["initial_seasonal"] = model.initial_seasonal
    # The kind of error changes the likelihood alone.
    whole = ETSModel(
        above_zero(y, model.nobs) if multiplies else y,
        "add",
        **form,
        initialization_method="known",
        **first,
    )
    states, none = np.asarray(whole.smooth(found, return_raw=True)[1]), np.zeros(len(y))
    damping = dict(zip(model.param_names, found, strict=True)).get("damping_trend", 1.0)
    trend, seasonal = states[:, 1] if model.has_trend else none, states[:, -1] if model.has_seasonal else none
    return Components(1.0, states[:, 0].copy(), trend.copy(), damping, seasonal.copy(), multiplies)


def theta(values: np.ndarray, steps: int, season: int) -> States:
    """The Theta method. It has no model if the fit fails."""
    unit = unit_of(values[:steps])
    y, seasonal = values / unit, has_season(steps, season)
    with suppress(ValueError, np.linalg.LinAlgError), np.errstate(all="ignore"):
        fit = ThetaModel(y[:steps], period=season, deseasonalize=seasonal).fit()
        multiplies = fit.model.method.startswith("mul")
        coming = fit.forecast_components(season)["seasonal"].to_numpy()
        shape = np.resize(np.roll(coming, steps), len(y))
        adjusted, (slope, alpha) = y / shape if multiplies else y - shape, fit.params[["b0", "alpha"]]
        smoothed = signal.lfilter([alpha], [1, alpha - 1], adjusted, zi=[(1 - alpha) * adjusted[0]])[0]
        return States((theta_model(smoothed, alpha, slope, shape, multiplies),), season, unit)
    return States((), season, unit)


METHODS = {"ets": ets, "theta": theta}
