"""Turning a model's loss to the quantile that the run's metric asks for."""

from dataclasses import replace
from typing import Any

import numpy as np

from basefit.config.schema import Model
from basefit.data.outcome import Outcome
from basefit.models.request import FitRequest
from basefit.models.spec import (
    BOOSTERS,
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
# The parameter for the fewest rows in a leaf, and its value in the model's own file.
LEAF_SIZES = {"lightgbm": ("min_data_in_leaf", None), "xgboost": ("min_child_weight", 2.0)}
ROWS_BEYOND = 3


def with_quantile_loss(request: FitRequest) -> FitRequest:
    """The request as a model other than the dummy should take it."""
    spec, outcome, statistic = request.spec, request.outcome, request.statistic
    if statistic.kind == "log_mean":  # whether to fit on logarithms is for target.transform to say
        return replace(request, statistic=MEAN)
    if statistic.kind != "quantile" or not takes_quantile(spec, outcome):
        return request
    library = BOOSTERS.get(estimator_path(spec, outcome) or "")
    if library is None:  # the ridge, which `penalty` fits
        return replace(request, spec=replace(spec, pick_penalty=True))
    losses: dict[str, dict[str, Any]] = {
        "lightgbm": {"objective": "quantile", "alpha": statistic.quantile},
        "xgboost": {"objective": "reg:quantileerror", "quantile_alpha": statistic.quantile},
        "catboost": {"loss_function": f"Quantile:alpha={statistic.quantile}"},
    }
    spec = replace(spec, regressor_params=losses[library] | spec.regressor_params)
    return replace(request, spec=replace(spec, params=spec.params | _leaf_size(request, library)))


def _leaf_size(request: FitRequest, library: str) -> dict[str, int]:
    """A leaf with no row beyond the quantile falls short of it. A size that the user set stays."""
    if library not in LEAF_SIZES:
        return {}
    name, shipped = LEAF_SIZES[library]
    params = booster_parameters(booster_of(request.spec, request.outcome), request.spec, request.outcome)
    rows = ROWS_BEYOND / min(request.statistic.quantile, 1 - request.statistic.quantile)
    size = max(1, round(min(max(rows, 10), len(request.train) / 10)))
    return {name: size} if params.get(name) == shipped and name not in request.spec.params else {}


def takes_quantile(spec: Model, outcome: Outcome) -> bool:
    """Whether basefit sets this model's loss. It leaves alone one that the user chose."""
    if booster := booster_of(spec, outcome):
        params = booster_parameters(booster, spec, outcome)
        # LightGBM refuses monotone constraints under its quantile loss.
        barred = "monotone_constraints" in params and booster.__name__.endswith("lightgbm")
        return not barred and not {"objective", "loss_function"} & set(params)
    return not spec.estimator and spec.regressor == RIDGE


def has_own_quantile(spec: Model, outcome: Outcome) -> bool:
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
