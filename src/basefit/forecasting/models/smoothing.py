"""ETS and Theta, from statsmodels. Each is fitted to a series' first `steps` values, and run over all."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import signal, special
from statsmodels.tsa.exponential_smoothing.ets import ETSModel
from statsmodels.tsa.forecasting.theta import ThetaModel
from statsmodels.tsa.seasonal import seasonal_decompose

from basefit.forecasting.models.states import Components, States

TRENDS = {"none": 0, "straight": 2, "damped": 3}  # with the parameters that each adds
# Akaike's weights, flattened: a mean of the plausible forms forecasts better than the single best.
AIC_APART = 4.0
# ETS keeps a state for each step of a season. A longer one is taken out beforehand, and stays as it is.
LONGEST_SEASON = 60
FIRST_VALUES = 10


def ets(values: np.ndarray, steps: int, season: int) -> States:
    """A weighted mean of ETS models with no trend, a straight one and a damped one.

    A season needs two whole seasons of history.
    """
    unit = _unit(values[:steps])
    y, positive = values / unit, bool((values[:steps] > 0).all())
    seasonal = season > 1 and steps >= 2 * season
    if seasonal and season > LONGEST_SEASON:
        shape = np.resize(seasonal_decompose(y[:steps], period=season).seasonal[:season], len(y))
        plain = ets(y - shape, steps, 1)
        models = (replace(model, seasonal=shape / plain.unit) for model in plain.models)
        return States(tuple(models), season, unit * plain.unit)
    kind = "mul" if positive else "add"
    if seasonal:
        forms = [*((kind, trend, season) for trend in TRENDS), (kind, "damped", 1)]
    else:
        forms = [(error, trend, 1) for error in sorted({"add", kind}) for trend in TRENDS]
    fits = [fit for form in forms if (fit := _fit_ets(y, steps, *form))]
    weights = special.softmax([-criterion / AIC_APART for criterion, _ in fits]) if fits else []
    models = (replace(model, weight=weight) for weight, (_, model) in zip(weights, fits, strict=True))
    return States(tuple(models), season, unit)


def _fit_ets(
    y: np.ndarray, steps: int, error: str, trend: str, season: int
) -> tuple[float, Components] | None:
    """One form with its corrected AIC; None if the series is too short for it, or the fit fails."""
    parameters = 3 + TRENDS[trend] + (season if season > 1 else 0)
    spare = steps - parameters - 1
    if spare < 0 and trend != "none":
        return None
    form = {"trend": None if trend == "none" else "add", "damped_trend": trend == "damped"}
    form |= {"seasonal": error, "seasonal_periods": season} if season > 1 else {}  # type: ignore[dict-item]
    with suppress(ValueError, np.linalg.LinAlgError), np.errstate(all="ignore"):
        model = ETSModel(y[:steps], error, **form, **_first_states(y[:steps], error, trend, season))
        found = model.fit(disp=False, return_params=True)
        # A perfect fit has no likelihood, and beats any other.
        criterion = -2 * min(model.loglike(found), 50.0 * steps)
        criterion += 2 * parameters * (1 + (parameters + 1) / max(spare, 0.5))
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
    # The kind of error changes the likelihood alone. A later value of 0 must not stop a season of shares.
    whole = ETSModel(
        np.maximum(y, 1e-3 * y[: model.nobs].min()) if multiplies else y,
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
    unit = _unit(values[:steps])
    y, seasonal = values / unit, season > 1 and steps >= 2 * season
    with suppress(ValueError, np.linalg.LinAlgError), np.errstate(all="ignore"):
        fit = ThetaModel(y[:steps], period=season, deseasonalize=seasonal).fit()
        multiplies = fit.model.method.startswith("mul")
        coming = fit.forecast_components(season)["seasonal"].to_numpy()
        shape = np.resize(np.roll(coming, steps), len(y))
        adjusted, (slope, alpha) = y / shape if multiplies else y - shape, fit.params[["b0", "alpha"]]
        smoothed = signal.lfilter([alpha], [1, alpha - 1], adjusted, zi=[(1 - alpha) * adjusted[0]])[0]
        # Theta is exponential smoothing with half the slope of the series' line (Hyndman and Billah).
        lag = np.cumsum((1 - alpha) ** np.arange(len(y))) - 1
        model = Components(
            1.0, smoothed + lag * slope / 2, np.full(len(y), slope / 2), 1.0, shape, multiplies
        )
        return States((model,), season, unit)
    return States((), season, unit)


def _unit(values: np.ndarray) -> float:
    """The optimisers take steps of a fixed size."""
    return float(np.abs(values).mean()) or 1.0


METHODS = {"ets": ets, "theta": theta}
