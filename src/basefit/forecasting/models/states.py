"""A fitted series' level, trend and season after each step, from which any origin's forecast follows."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Components:
    """One model's level, trend and season after each step, and its weight among the models."""

    weight: float
    level: np.ndarray
    trend: np.ndarray
    damping: float
    seasonal: np.ndarray
    multiplies: bool


@dataclass(frozen=True)
class States:
    """The weighted mean of several models, in `unit`s."""

    models: tuple[Components, ...]
    season: int
    unit: float


def forecasts(fits: Sequence[States], which: np.ndarray, origin: np.ndarray, ahead: np.ndarray) -> np.ndarray:
    """Each row's forecast by the fit `which`, from the step `origin`; NaN if that fit has no model."""
    counts = np.array([len(fit.models) for fit in fits])
    total = np.where(counts[which] > 0, 0.0, np.nan)
    a_season_before = np.maximum(origin - -ahead % fits[0].season, 0)
    # All fits' first models at once, then their second ones: a loop over the fits would be the slow part.
    for rank in range(counts.max()):
        models = [fit.models[rank] for fit in fits if len(fit.models) > rank]
        rows = np.flatnonzero(counts[which] > rank)
        own = (np.cumsum(counts > rank) - 1)[which[rows]]
        start = np.cumsum([0, *(len(model.level) for model in models)])[own]
        weight, phi, multiplies = np.array([(m.weight, m.damping, m.multiplies) for m in models]).T[:, own]
        carried, damped = ahead[rows].astype(float), phi != 1
        carried[damped] = phi[damped] * (1 - phi[damped] ** carried[damped]) / (1 - phi[damped])
        level = np.concatenate([model.level for model in models])[start + origin[rows]]
        trend = np.concatenate([model.trend for model in models])[start + origin[rows]]
        seasonal = np.concatenate([model.seasonal for model in models])[start + a_season_before[rows]]
        values = level + carried * trend
        total[rows] += weight * np.where(multiplies, values * seasonal, values + seasonal)
    return total * np.array([fit.unit for fit in fits])[which]
