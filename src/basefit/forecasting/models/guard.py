"""What holds for every forecast: a floor, and a simple forecast where a series' past is too little."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from basefit.data.samples import Inputs
from basefit.forecasting.models.naive import Naive
from basefit.forecasting.origins import origins_of
from basefit.forecasting.projections import WHOLE_TREND
from basefit.models.featureless import is_classical, is_dummy
from basefit.models.fitted import Fact, Fitted, Wrapper
from basefit.models.request import Fit, FitRequest

# Of `Inputs.naive`. It is the last known value where there is no season.
SEASONAL = 1
MIN_VALUES, MIN_TRAIN_ROWS = 4, 3


@dataclass(frozen=True)
class Drift(Fitted):
    """Stands in for a step that has no rows to learn from."""

    def predict(self, inputs: Inputs) -> np.ndarray:
        return origins_of(inputs).projections[:, WHOLE_TREND]

    def facts(self) -> Iterator[Fact]:
        yield "drift", True


@dataclass(frozen=True)
class Guarded(Wrapper):
    """A forecast that keeps to the floor, and falls back to the seasonal value for too short a past."""

    fewest: int  # the known values that a series needs; 0 for a model that needs none

    def predict(self, inputs: Inputs) -> np.ndarray:
        assert inputs.naive is not None
        values = np.where(self.falls_back(inputs), inputs.naive[:, SEASONAL], self.inner.predict(inputs))
        return np.maximum(values, origins_of(inputs).floor)

    def falls_back(self, inputs: Inputs) -> np.ndarray:
        origins = origins_of(inputs)
        return (origins.count < self.fewest) | (np.isnan(origins.unit) & (self.fewest > 0))


def fit_guarded(request: FitRequest, fit: Fit) -> Fitted:
    """Fits on the rows that will not fall back. With too few of them, a simple forecast stands in."""
    origins, spec = origins_of(request.train), request.spec
    if not origins.history.scaled:
        return fit(request)
    # The user's own estimator answers for every row, as it would outside basefit.
    guard = Guarded(Naive(SEASONAL), 0 if is_dummy(spec) or spec.estimator else MIN_VALUES)
    if is_classical(spec):
        return replace(guard, inner=fit(request))
    request = request.mapped(lambda rows: rows.take(np.flatnonzero(~guard.falls_back(rows))))
    weight = request.train.weight
    if (len(request.train) if weight is None else np.count_nonzero(weight)) < MIN_TRAIN_ROWS:
        return guard if is_dummy(spec) else Guarded(Drift(), MIN_VALUES)
    return replace(guard, inner=fit(replace(request, val=request.val or None)))
