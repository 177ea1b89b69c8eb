"""`model=ets` and `model=theta`: a model for each series, fitted to its own past alone.

A fit at every origin can be too slow. So a series is fitted again when its history has grown by a factor, and
in between its states follow the values. With many short series the fits are sparse, so val scores are worse
than the forecasts of `predict`, which fits afresh.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from basefit.data.samples import Inputs
from basefit.forecasting.history import History
from basefit.forecasting.models import together
from basefit.forecasting.models.states import States, forecasts
from basefit.forecasting.origins import origins_of
from basefit.models.fitted import Fitted
from basefit.models.interrupt import raise_if_stopped

MIN_FITTED = 4


@dataclass(frozen=True)
class Classical(Fitted):
    """ETS or Theta. It learns nothing from the train rows, so one serves every fold and step."""

    method: str

    def predict(self, inputs: Inputs) -> np.ndarray:
        origins = origins_of(inputs)
        assert inputs.naive is not None
        history, values = origins.history, inputs.naive[:, 1].copy()
        key, first = history.past.key, history.first[origins.position]
        known, ahead = key[origins.position] - key[first] + 1, origins.key - key[origins.position]
        fitted = _fitted_steps(known, history.season, history.refit_growth)
        usable = np.flatnonzero((fitted >= MIN_FITTED) & ~np.isnan(origins.unit))
        if len(usable):
            base = int(fitted.max()) + 1
            pairs, which = np.unique(first[usable] * base + fitted[usable], return_inverse=True)
            names = [(self.method, pair // base, pair % base) for pair in pairs.tolist()]
            fits = history.remember_all(names, lambda new: self._fit(history, new))
            found = forecasts(fits, which, known[usable] - 1, ahead[usable])
            values[usable] = np.where(np.isfinite(found), found, values[usable])
        return values

    def _fit(self, history: History, names: Sequence[tuple[str, int, int]]) -> list[States]:
        """Each name holds the position of a series' first value, and the steps to fit."""
        series, past = [], history.past
        for _, first, steps in names:
            last = past.newest(past.key[first] + int(history.refit_growth * steps) + MIN_FITTED)
            series.append((history.unbroken(int(last)), steps))
        if history.many_series:
            return together.METHODS[self.method](series, history.season)
        # Only here is statsmodels needed, which is slow to import.
        from basefit.forecasting.models.smoothing import METHODS

        fits = []
        for values, steps in series:
            raise_if_stopped()
            fits.append(METHODS[self.method](values, steps, history.season))
        return fits


def _fitted_steps(known: np.ndarray, season: int, growth: float) -> np.ndarray:
    """How many of these steps the latest fit has seen. One falls just after two whole seasons."""
    if growth == 1:
        return known
    start = 2 * season + 2
    powers = np.floor(np.log(known / start) / np.log(growth) + 1e-9)
    return np.maximum(np.ceil(start * growth**powers - 1e-9).astype(np.int64), np.minimum(known, MIN_FITTED))
