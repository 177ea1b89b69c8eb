"""Whether a model of numbers would mean the same on a target with another origin or unit."""

from typing import Any

from basefit.models.request import FitRequest
from basefit.models.spec import booster_of, booster_parameters, estimator_path, loss_name, parameters

# Losses of the residual alone, by their names in every library. The first have no size of their own.
SCALE_FREE = {
    *("regression", "regression_l2", "l2", "mean_squared_error", "mse", "l2_root", "rmse"),
    *("root_mean_squared_error", "regression_l1", "l1", "mean_absolute_error", "mae", "quantile"),
    *("reg:squarederror", "reg:linear", "reg:absoluteerror", "reg:quantileerror", "expectile"),
    *("squared_error", "friedman_mse", "absolute_error"),
}
SHIFT_FREE = SCALE_FREE | {
    *("huber", "fair", "reg:pseudohubererror", "logcosh", "lq"),
    *("epsilon_insensitive", "squared_epsilon_insensitive"),
}
IN_TARGET_UNITS = (
    *("lambda_l1", "min_gain_to_split", "max_delta_step", "cegb_penalty_split", "early_stopping_min_delta"),
    *("reg_alpha", "gamma", "min_impurity_decrease", "ccp_alpha"),
)
LOG_LINKED = ("PoissonRegressor", "GammaRegressor", "TweedieRegressor")


def _settings(request: FitRequest) -> dict[str, Any]:
    booster = booster_of(request.spec, request.outcome)
    if booster is None:
        return parameters(request.spec, request.outcome)
    return booster_parameters(booster, request.spec, request.outcome)


def origin_is_free(request: FitRequest) -> bool:
    """Whether adding a constant to the target would only add it to the predictions."""
    params = _settings(request)
    watched = str(params.get("metric", params.get("eval_metric"))).lower()
    return (
        loss_name(params) in SHIFT_FREE
        and not (estimator_path(request.spec, request.outcome) or "").endswith(LOG_LINKED)
        and not any(word in watched for word in ("mape", "percentage", "sle", "poisson", "gamma", "tweedie"))
        and "base_score" not in params
        and not params.get("reg_sqrt")
        and params.get("boost_from_average", True)
    )


def unit_is_free(request: FitRequest) -> bool:
    """Whether multiplying the target by a constant, too, would only multiply the predictions."""
    params = _settings(request)
    return (
        origin_is_free(request)
        and loss_name(params) in SCALE_FREE
        and not any(map(params.get, IN_TARGET_UNITS))
    )
