"""A fitted series' level, trend and season after each step, from which any origin's forecast follows."""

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

    def forecast(self, origin: np.ndarray, ahead: np.ndarray) -> np.ndarray:
        """NaN if no model could be fitted."""
        total = np.zeros(len(origin)) if self.models else np.full(len(origin), np.nan)
        for model in self.models:
            phi = model.damping
            carried = ahead if phi == 1 else phi * (1 - phi**ahead) / (1 - phi)
            values = model.level[origin] + carried * model.trend[origin]
            seasonal = model.seasonal[np.maximum(origin - -ahead % self.season, 0)]
            total += model.weight * (values * seasonal if model.multiplies else values + seasonal)
        return total * self.unit
