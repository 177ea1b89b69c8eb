"""Models fitted on another scale of the target: its logarithm, standard units, or a step from the past."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any, TypeVar

import numpy as np

from basefit.data.samples import Inputs, Samples
from basefit.models.dummy import NAIVE_NAMES, best_naive, mean_error
from basefit.models.fitted import Fitted
from basefit.models.quantile import aimed
from basefit.models.request import FitRequest
from basefit.models.spec import BOOSTERS, estimator_path
from basefit.models.units import origin_is_free, unit_is_free
from basefit.splitting.inner import inner_split

Rows = TypeVar("Rows", bound=Inputs)
Fit = Callable[[FitRequest], Fitted]
TRANSFORMS = {"log": (np.log, np.exp), "log1p": (np.log1p, np.expm1)}
# The exponential of more than this, squared, is no longer a finite error.
LARGEST_LOG = 300.0
TRIAL_ROWS = 20_000
# Trees hold targets in 32 bits, or take a gain below a fixed size for none. Within these limits on the
# target's spread, and on its distance from 0 in spreads, neither matters.
SMALLEST_SPREAD, LARGEST_SPREAD, FARTHEST = 1e-2, 1e9, 1e3
TREES = (".DecisionTreeRegressor", ".RandomForestRegressor", ".ExtraTreesRegressor")


@dataclass(frozen=True)
class Wrapper(Fitted):
    inner: Fitted

    def importance(self) -> dict[str, float] | None:
        return self.inner.importance()

    def unseen_rows(self, inputs: Inputs) -> dict[str, np.ndarray]:
        return self.inner.unseen_rows(inputs)

    def facts(self) -> Iterator[tuple[str, Any]]:
        return self.inner.facts()


@dataclass(frozen=True)
class Transformed(Wrapper):
    transform: str
    lowest: float  # of the train targets: stands in for a naive value that has no logarithm

    def predict(self, inputs: Inputs) -> np.ndarray:
        values = self.inner.predict(_on_scale(inputs, self.transform, self.lowest))
        return TRANSFORMS[self.transform][1](np.minimum(values, LARGEST_LOG))


def _on_scale(rows: Rows, transform: str, lowest: float) -> Rows:
    forward = TRANSFORMS[transform][0]
    if rows.naive is not None:
        defined = rows.naive > (0 if transform == "log" else -1)
        rows = replace(rows, naive=forward(np.where(defined, rows.naive, lowest)))
    return replace(rows, y=forward(rows.y)) if isinstance(rows, Samples) else rows


def fit_transformed(request: FitRequest, fit: Fit) -> Fitted:
    request, transform = aimed(request), request.outcome.transform
    if transform is None or request.classes:
        return fit(request)
    lowest = float(request.train.y.min())
    return Transformed(
        fit(request.mapped(lambda rows: _on_scale(rows, transform, lowest))), transform, lowest
    )


@dataclass(frozen=True)
class Rescaled(Wrapper):
    origin: float
    unit: float

    def predict(self, inputs: Inputs) -> np.ndarray:
        return self.origin + self.unit * self.inner.predict(inputs)


def fit_rescaled(request: FitRequest, fit: Fit) -> Fitted:
    """Trees get a very small, large or distant target in standard units, if that changes no meaning."""
    path = estimator_path(request.spec, request.outcome) or ""
    if request.classes or not (path in BOOSTERS or path.endswith(TREES)):
        return fit(request)
    middle, spread = float(np.median(request.train.y)), float(request.train.y.std())
    ordinary = SMALLEST_SPREAD <= spread <= LARGEST_SPREAD and abs(middle) <= FARTHEST * spread
    if ordinary or not 0 < spread < np.inf or not origin_is_free(request):
        return fit(request)
    unit = spread if unit_is_free(request) else 1.0
    return Rescaled(fit(request.mapped(lambda rows: replace(rows, y=(rows.y - middle) / unit))), middle, unit)


@dataclass(frozen=True)
class Anchored(Wrapper):
    """Predicts the step from a naive forecast, so that trees can follow a series beyond its past range."""

    column: int
    relative: tuple[str, ...]

    def predict(self, inputs: Inputs) -> np.ndarray:
        assert inputs.naive is not None
        step = self.inner.predict(_from_anchor(inputs, self.column, self.relative))
        return inputs.naive[:, self.column] + step

    def facts(self) -> Iterator[tuple[str, Any]]:
        yield "anchor", NAIVE_NAMES[self.column]
        yield from self.inner.facts()


def _from_anchor(rows: Rows, column: int, relative: tuple[str, ...]) -> Rows:
    assert rows.naive is not None
    anchor, X = rows.naive[:, column], rows.X.copy(deep=False)
    for name in relative:
        X[name] = X[name].to_numpy() - anchor
    rows = replace(rows, X=X)
    return replace(rows, y=rows.y - anchor) if isinstance(rows, Samples) else rows


def _fit_anchored(request: FitRequest, fit: Fit) -> Fitted:
    column = best_naive(request.train, request.aim).column
    assert request.train.naive is not None
    numbers = request.train.X.select_dtypes("float")
    # Lags and rolling means move with the anchor. As steps from it they stay in range too.
    follows = numbers.sub(request.train.naive[:, column], axis=0).var() < 0.5 * numbers.var()
    relative = tuple(numbers.columns[follows.to_numpy()])
    return Anchored(fit(request.mapped(lambda rows: _from_anchor(rows, column, relative))), column, relative)


def fit_forecast(request: FitRequest, fit: Fit) -> Fitted:
    """Directly or from an anchor, whichever does better on the latest train rows."""
    train = request.train
    if train.naive is None or train.time is None or request.classes:
        return fit(request)
    # The user's own estimator gets the target as it is, and so does a loss such as Poisson's.
    if request.spec.estimator or not origin_is_free(request):
        return fit(request)
    recent = train.take(np.sort(np.argsort(train.time, kind="stable")[-TRIAL_ROWS:]))
    split = inner_split(recent, 0.25, request.seed, classes=False, gap=request.gap)
    if split is not None:
        trial, held = replace(request, train=recent.take(split[0]), val=None), recent.take(split[1])
        direct, anchored = (
            mean_error(held, model.predict(held), request.aim)
            for model in (fit(trial), _fit_anchored(trial, fit))
        )
        if direct < anchored:
            return fit(request)
    return _fit_anchored(request, fit)
