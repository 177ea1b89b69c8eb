"""Which forms of ETS a series gets and how they are weighed, and what Theta makes of a smoothed level."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy import special

from basefit.forecasting.models.states import Components

TRENDS = {"none": 0, "straight": 2, "damped": 3}  # with the parameters that each adds
# Akaike's weights, flattened: a mean of the plausible forms forecasts better than the single best.
AIC_APART = 4.0
# ETS keeps a state for each step of a season. A longer one is taken out beforehand, and stays as it is.
LONGEST_SEASON = 60
FIRST_VALUES = 10


def has_season(steps: int, season: int) -> bool:
    """A season needs two whole seasons of history."""
    return season > 1 and steps >= 2 * season


def ets_forms(y: np.ndarray, season: int) -> list[tuple[str, str, int]]:
    """The kind of error, the trend and the season of each form that these values are enough for."""
    kind = "mul" if (y > 0).all() else "add"
    if has_season(len(y), season):
        forms = [*((kind, trend, season) for trend in TRENDS), (kind, "damped", 1)]
    else:
        forms = [(error, trend, 1) for error in sorted({"add", kind}) for trend in TRENDS]
    return [form for form in forms if form[1] == "none" or len(y) > _parameters(*form[1:])]


def _parameters(trend: str, season: int) -> int:
    return 3 + TRENDS[trend] + (season if season > 1 else 0)


def corrected_aic(log_likelihood: float, steps: int, trend: str, season: int) -> float:
    parameters = _parameters(trend, season)
    # A perfect fit has no likelihood, and beats any other.
    misfit = -2 * min(log_likelihood, 50.0 * steps)
    return misfit + 2 * parameters * (1 + (parameters + 1) / max(steps - parameters - 1, 0.5))


def weighed(fits: Sequence[tuple[float, Components]]) -> tuple[Components, ...]:
    """The models, each with the weight that its AIC earns."""
    weights = special.softmax([-criterion / AIC_APART for criterion, _ in fits]) if fits else []
    return tuple(replace(model, weight=weight) for weight, (_, model) in zip(weights, fits, strict=True))


def theta_model(level: np.ndarray, alpha: float, slope: float, shape: np.ndarray, shares: bool) -> Components:
    """Theta is exponential smoothing with half the slope of the series' line (Hyndman and Billah)."""
    lag = np.cumsum((1 - alpha) ** np.arange(len(level))) - 1
    return Components(1.0, level + lag * slope / 2, np.full(len(level), slope / 2), 1.0, shape, shares)


def unit_of(values: np.ndarray) -> float:
    """The optimisers take steps of a fixed size."""
    return float(np.abs(values).mean()) or 1.0


def above_zero(y: np.ndarray, steps: int) -> np.ndarray:
    """A value of 0 after the fitted steps must not stop a season of shares."""
    return np.maximum(y, 1e-3 * y[:steps].min())
