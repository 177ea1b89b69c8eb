"""Models fitted on another scale of the target: its logarithm, or standard units."""

from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np

from basefit.data.samples import Inputs, Samples
from basefit.models.fitted import Fitted, Wrapper
from basefit.models.quantile import with_quantile_loss
from basefit.models.request import Fit, FitRequest
from basefit.models.spec import BOOSTERS, estimator_path
from basefit.models.units import origin_is_free, unit_is_free

Rows = TypeVar("Rows", bound=Inputs)
TRANSFORMS = {"log": (np.log, np.exp), "log1p": (np.log1p, np.expm1)}
# The exponential of more than this, squared, is no longer a finite error.
LARGEST_LOG = 300.0
# Trees hold targets in 32 bits, or take a gain below a fixed size for none. Within these limits on the
# target's spread, and on its distance from 0 in spreads, neither matters.
SMALLEST_SPREAD, LARGEST_SPREAD, FARTHEST = 1e-2, 1e9, 1e3
TREES = (".DecisionTreeRegressor", ".RandomForestRegressor", ".ExtraTreesRegressor")


@dataclass(frozen=True)
class Transformed(Wrapper):
    """A model of the target's logarithm, which answers in the target's units."""

    transform: str
    lowest: float  # of the train targets: stands in for a naive value that has no logarithm

    def predict(self, inputs: Inputs) -> np.ndarray:
        values = self.inner.predict(on_scale(inputs, self.transform, self.lowest))
        return TRANSFORMS[self.transform][1](np.minimum(values, LARGEST_LOG))


def on_scale(rows: Rows, transform: str, lowest: float) -> Rows:
    """The rows with their target, and any past values of it, under the transform."""
    forward, undefined_to = TRANSFORMS[transform][0], 0 if transform == "log" else -1
    rows = rows.past_on_scale(transform, forward, undefined_to, lowest)
    return replace(rows, y=forward(rows.y)) if isinstance(rows, Samples) else rows


def fit_transformed(request: FitRequest, fit: Fit) -> Fitted:
    """Fits under `target.transform`, and with the quantile loss that the metric asks for."""
    request, transform = with_quantile_loss(request), request.outcome.transform
    if transform is None or request.classes:
        return fit(request)
    lowest = float(request.train.y.min()) if len(request.train) else 1.0
    return Transformed(fit(request.mapped(lambda rows: on_scale(rows, transform, lowest))), transform, lowest)


@dataclass(frozen=True)
class Rescaled(Wrapper):
    """A model whose answers are multiplied by `unit` and moved by `origin`."""

    origin: float
    unit: float

    def predict(self, inputs: Inputs) -> np.ndarray:
        return self.origin + self.unit * self.inner.predict(inputs)


def fit_rescaled(request: FitRequest, fit: Fit) -> Fitted:
    """Fits trees to a very small, large or distant target in standard units, if that changes no meaning.

    The target is not scaled if a parameter is written in its units, such as `reg_alpha`. It is not even
    centred under `base_score` or a loss such as Poisson's.
    """
    path = estimator_path(request.spec, request.outcome) or ""
    if request.classes or not (path in BOOSTERS or path.endswith(TREES)):
        return fit(request)
    middle, spread = float(np.median(request.train.y)), float(request.train.y.std())
    ordinary = SMALLEST_SPREAD <= spread <= LARGEST_SPREAD and abs(middle) <= FARTHEST * spread
    if ordinary or not 0 < spread < np.inf or not origin_is_free(request):
        return fit(request)
    unit = spread if unit_is_free(request) else 1.0
    return Rescaled(fit(request.mapped(lambda rows: replace(rows, y=(rows.y - middle) / unit))), middle, unit)
