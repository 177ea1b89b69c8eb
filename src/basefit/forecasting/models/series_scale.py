"""One model for series of any size: each row is seen on a scale that its own series' past gives."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd

from basefit.data.samples import Inputs, Samples
from basefit.forecasting.models.anchored import fit_anchored
from basefit.forecasting.models.trial import fit_best, fit_weighted_mean
from basefit.forecasting.origins import origins_of
from basefit.models.fitted import Fact, Fitted, Wrapper
from basefit.models.request import Fit, FitRequest
from basefit.models.scales import Rows
from basefit.models.units import origin_is_free

# The pull of the start's weights towards the latest level, worth this many rows.
PRIOR_ROWS = 5.0
# In the start's fit, an error beyond this quantile counts by its size and not by its square.
LARGE_ERROR, REWEIGHINGS = 0.8, 4
# A short past gives a poor unit, and so a few huge changes. The model sees none beyond this quantile.
MAX_CHANGE_QUANTILE = 0.97


@dataclass(frozen=True)
class OnSeriesScale(Wrapper):
    """Predicts the change from a blend of simple forecasts, or else a multiple of the series' recent size."""

    weights: np.ndarray | None  # of the simple forecasts; None for multiples
    lags: tuple[str, ...]
    built: bool  # whether the model also sees the simple forecasts, and the series' size

    def predict(self, inputs: Inputs) -> np.ndarray:
        start, unit = _start_and_unit(inputs, self.weights)
        return start + unit * self.inner.predict(
            _on_series_scale(inputs, self.weights, self.lags, self.built)
        )

    def facts(self) -> Iterator[Fact]:
        yield "series_scale", "size" if self.weights is None else "change"
        yield from self.inner.facts()


def fit_on_series_scale(request: FitRequest, fit: Fit, given: pd.DataFrame) -> Fitted:
    """Fits the change from a blend of simple forecasts, in units of each series' past.

    With other columns, a second model predicts the value as a multiple of the series' recent size, and the
    two are weighed on the latest train rows. `given` is X as it was before the user's transformer, whose
    output is not rescaled.
    """
    train, origins = request.train, origins_of(request.train)
    # The user's own estimator gets the target as it is, and so does a loss such as Poisson's.
    if request.spec.estimator or not origin_is_free(request):
        return fit(request)
    if not origins.history.scaled:
        return fit_best(request, [partial(fit_anchored, fit=fit), fit])
    kept = (name for name in origins.lags if name in train.X)
    lags = tuple(name for name in kept if given[name].array.equals(train.X[name].array))
    # A covariate, such as a closed shop, may set the value itself, whatever came before.
    changes = (True, False) if origins.covariates else (True,)
    fits = [partial(_fit_scaled, fit=fit, lags=lags, changes=change) for change in changes]
    return fit_weighted_mean(request, fits)


def _fit_scaled(request: FitRequest, fit: Fit, lags: tuple[str, ...], changes: bool) -> Fitted:
    weights = _blend_of_simple_forecasts(request.train) if changes else None
    # A linear model has them in its start already, and would only be unsettled by their likeness.
    built = request.spec.preprocessing not in ("scaled", "robust")
    scaled = request.mapped(lambda rows: _on_series_scale(rows, weights, lags, built))
    if changes and request.statistic.kind != "quantile" and not origins_of(request.train).covariates:
        limit = np.quantile(np.abs(scaled.train.y), MAX_CHANGE_QUANTILE)
        scaled = scaled.mapped(lambda rows: replace(rows, y=np.clip(rows.y, -limit, limit)))
    return OnSeriesScale(fit(scaled), weights, lags, built)


def _simple_forecasts(rows: Inputs) -> np.ndarray:
    assert rows.naive is not None
    origins = origins_of(rows)
    return np.hstack([origins.projections, origins.clipped(rows.naive)])


def _start_and_unit(rows: Inputs, weights: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
    """A series with no unit yet gets 1. Its forecast is the guard's."""
    origins = origins_of(rows)
    if weights is None:
        return np.zeros(len(rows)), np.where(origins.size > 0, origins.size, 1)
    simple = _simple_forecasts(rows)
    start = simple[:, 0] + ((simple[:, 1:] - simple[:, :1]) * weights).sum(axis=1)
    return start, np.nan_to_num(origins.unit, nan=1)


def _on_series_scale(rows: Rows, weights: np.ndarray | None, lags: tuple[str, ...], built: bool) -> Rows:
    origins, (start, unit) = origins_of(rows), _start_and_unit(rows, weights)
    # By position: pandas is slow to look up a list of names, and every fit and forecast comes here.
    place = {name: index for index, name in enumerate(rows.X.columns.tolist())}
    past = rows.X.take([place[name] for name in lags], axis=1).to_numpy(float)
    past = origins.clipped(origins.history.on_scale(past))
    values = ((np.hstack([past, origins.projections]) if built else past) - start[:, None]) / unit[:, None]
    if built:
        size = np.arcsinh(start / unit if weights is not None else np.nan_to_num(origins.unit) / unit)
        values = np.column_stack([values, size])
    names = [*lags, *(origins.built_names if built else ())]
    features = pd.DataFrame(values, rows.X.index, names, copy=False)
    others = rows.X.take([index for name, index in place.items() if name not in names], axis=1)
    scaled = replace(rows, X=pd.concat([others, features], axis=1))
    return replace(scaled, y=(scaled.y - start) / unit) if isinstance(scaled, Samples) else scaled


def _blend_of_simple_forecasts(train: Samples) -> np.ndarray:
    """The weights of all but the first, which takes the rest. Huber's loss, by reweighted least squares."""
    simple, unit = _simple_forecasts(train), origins_of(train).unit
    leads, target = (simple[:, 1:] - simple[:, :1]) / unit[:, None], (train.y - simple[:, 0]) / unit
    given = np.ones(len(train)) if train.weight is None else train.weight / (train.weight.mean() or 1)
    # A row whose simple forecasts differ widely would otherwise decide alone.
    given = given * _damping(np.abs(leads).max(axis=1), 0.99) ** 2
    weights = np.zeros(leads.shape[1])
    for _ in range(REWEIGHINGS):
        weighted = leads.T * given * _damping(np.abs(target - leads @ weights), LARGE_ERROR)
        weights = np.linalg.solve(weighted @ leads + PRIOR_ROWS * np.eye(len(weights)), weighted @ target)
    return weights


def _damping(sizes: np.ndarray, quantile: float) -> np.ndarray:
    limit = np.quantile(sizes, quantile)
    return limit / np.maximum(sizes, limit) if limit > 0 else np.ones(len(sizes))
