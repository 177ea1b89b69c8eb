"""Turning a model's loss to the quantile that the run's metric asks for."""

from dataclasses import replace
from typing import Any

import numpy as np

from basefit.config.schema import Model
from basefit.data.outcome import Outcome
from basefit.models.boosters.library import BoosterLibrary
from basefit.models.request import FitRequest
from basefit.models.spec import (
    booster_of,
    booster_parameters,
    estimator_path,
    loss_name,
    parameters,
)
from basefit.models.statistic import MEAN, TargetStatistic

RIDGE = "sklearn.linear_model.Ridge"
# The corner of the pinball loss is rounded over these shares of the typical residual, one after the other.
ROUNDINGS = (0.3, 0.03)
# A leaf should hold about this many rows beyond the quantile.
ROWS_BEYOND = 3


def with_quantile_loss(request: FitRequest) -> FitRequest:
    """The request with the model's loss set to the metric's quantile, if it has one and the model can."""
    spec, outcome, statistic = request.spec, request.outcome, request.statistic
    if statistic.kind == "log_mean":  # whether to fit on logarithms is for target.transform to say
        return replace(request, statistic=MEAN)
    if statistic.kind != "quantile" or not takes_quantile(spec, outcome):
        return request
    library = booster_of(spec, outcome)
    if library is None:  # the ridge, which `penalty` fits
        return replace(request, spec=replace(spec, pick_penalty=True))
    spec = replace(spec, regressor_params=library.quantile_loss(statistic.quantile) | spec.regressor_params)
    return replace(request, spec=replace(spec, params=spec.params | _leaf_size(request, library)))


def _leaf_size(request: FitRequest, library: BoosterLibrary) -> dict[str, int]:
    """A leaf with no row beyond the quantile falls short of it. A size that the user set stays."""
    if library.LEAF_SIZE is None:
        return {}
    name, shipped = library.LEAF_SIZE
    params = booster_parameters(library, request.spec, request.outcome)
    rows = ROWS_BEYOND / min(request.statistic.quantile, 1 - request.statistic.quantile)
    size = max(1, round(min(max(rows, 10), len(request.train) / 10)))
    return {name: size} if params.get(name) == shipped and name not in request.spec.params else {}


def takes_quantile(spec: Model, outcome: Outcome) -> bool:
    """Whether basefit sets this model's loss. It leaves alone one that the user chose."""
    if booster := booster_of(spec, outcome):
        params = booster_parameters(booster, spec, outcome)
        return booster.takes_quantile(params) and not {"objective", "loss_function"} & set(params)
    return not spec.estimator and spec.regressor == RIDGE


def names_a_quantile(spec: Model, outcome: Outcome) -> bool:
    """Whether the user chose a quantile loss or a quantile estimator."""
    named = f"{loss_name(parameters(spec, outcome))} {estimator_path(spec, outcome)}"
    return "quantile" in named.lower()


def move_to_quantile(
    ridge: Any, X: Any, y: np.ndarray, weight: np.ndarray | None, statistic: TargetStatistic
) -> None:
    """Refits a fitted ridge under the pinball loss. `QuantileRegressor` is too slow for large tables."""
    from scipy.optimize import minimize
    from scipy.special import expit

    residuals = y - ridge.predict(X)
    weights = np.ones(len(y)) if weight is None else weight / weight.mean()
    # In units of the typical residual, the penalty weighs about as much as it does in the ridge.
    unit = float(np.average(np.abs(residuals), weights=weights))
    if not unit > 0:
        return
    start = ridge.intercept_ + statistic.best_constant(residuals, weight) * ridge.fit_intercept
    target = (y - start) / unit
    alpha = ridge.alpha * 2 * statistic.quantile * (1 - statistic.quantile)

    def loss(line: np.ndarray, rounding: float) -> tuple[float, np.ndarray]:
        slopes = line[1:]
        missed = target - X @ slopes - line[0]
        losses = statistic.quantile * missed + rounding * np.logaddexp(0, -missed / rounding)
        pull = weights * (expit(-missed / rounding) - statistic.quantile)
        gradient = np.r_[pull.sum() * ridge.fit_intercept, X.T @ pull + alpha * slopes]
        return (weights @ losses + alpha * slopes @ slopes / 2) / len(y), gradient / len(y)

    line = np.r_[0.0, ridge.coef_ / unit]
    bounds = [(None, None), *[(0, None)] * len(ridge.coef_)] if ridge.positive else None
    for rounding in ROUNDINGS:
        line = minimize(loss, line, (rounding,), "L-BFGS-B", True, bounds=bounds, options={"maxiter": 300}).x
    ridge.coef_ = line[1:] * unit
    if ridge.fit_intercept:
        ridge.intercept_ = statistic.best_constant(y - X @ ridge.coef_, weight)
