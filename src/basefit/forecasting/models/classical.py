"""`model=ets` and `model=theta`: a model for each series, fitted to its own past alone.

A fit at every origin can be too slow. So a series is fitted again when its history has grown by a factor, and
in between its states follow the values. With many short series the fits are sparse, so val scores are worse
than the forecasts of `predict`, which fits afresh.
"""

from dataclasses import dataclass

import numpy as np

from basefit.data.samples import Inputs
from basefit.forecasting.history import History
from basefit.forecasting.models.states import States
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
        order = usable[np.lexsort((fitted[usable], first[usable]))]
        changes = np.flatnonzero((np.diff(first[order]) != 0) | (np.diff(fitted[order]) != 0)) + 1
        for rows in np.split(order, changes) if len(order) else ():
            states = self._states(history, int(first[rows[0]]), int(fitted[rows[0]]))
            found = states.forecast(known[rows] - 1, ahead[rows])
            values[rows] = np.where(np.isfinite(found), found, values[rows])
        return values

    def _states(self, history: History, first: int, steps: int) -> States:
        def fit() -> States:
            # Only here is statsmodels needed, which is slow to import.
            from basefit.forecasting.models.smoothing import METHODS

            raise_if_stopped()
            last = history.past.newest(
                history.past.key[first] + int(history.refit_growth * steps) + MIN_FITTED
            )
            return METHODS[self.method](history.unbroken(int(last)), steps, history.season)

        return history.remember((self.method, first, steps), fit)


def _fitted_steps(known: np.ndarray, season: int, growth: float) -> np.ndarray:
    """How many of these steps the latest fit has seen. One falls just after two whole seasons."""
    if growth == 1:
        return known
    start = 2 * season + 2
    powers = np.floor(np.log(known / start) / np.log(growth) + 1e-9)
    return np.maximum(np.ceil(start * growth**powers - 1e-9).astype(np.int64), np.minimum(known, MIN_FITTED))
