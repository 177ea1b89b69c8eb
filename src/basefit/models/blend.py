"""Weights for a blend's members, from their predictions of rows that they were not fitted on."""

from collections.abc import Sequence

import numpy as np

from basefit.models.statistic import MEDIAN, TargetStatistic

# The pull towards equal weights, worth this many rows. It decides only on tiny tables.
PRIOR_ROWS = 2.0
# Which member forecasts best changes with time, so a forecast's pull does not fade with the rows.
FORECAST_PULL = 0.1


def mix(values: Sequence[np.ndarray], weights: Sequence[float]) -> np.ndarray:
    return np.sum([weight * member for member, weight in zip(values, weights, strict=True) if weight], axis=0)


def equal_weights(members: int) -> tuple[float, ...]:
    return (1 / members,) * members


def blend_weights(
    values: Sequence[np.ndarray],
    y: np.ndarray,
    weight: np.ndarray | None,
    aim: TargetStatistic,
    least: float = 0.0,
    scale: np.ndarray | None = None,
) -> tuple[float, ...]:
    """Shares that sum to one and minimise log loss, or the loss of the aim.

    With a `scale`, as a forecast has, each row's error is measured in its own.
    """
    pull = PRIOR_ROWS / max(len(y), 1)
    if scale is not None and aim.kind != "log_mean":
        own = np.flatnonzero(scale > 0)
        values, weight = (
            [(member - y)[own] / scale[own] for member in values],
            weight if weight is None else weight[own],
        )
        y, aim, pull = np.zeros(len(own)), MEDIAN if aim.kind == "mean" else aim, pull + FORECAST_PULL
    equal = np.array(equal_weights(len(values)))
    if len(values) == 1 or not len(y) or (weight is not None and not weight.any()):
        return equal_weights(len(values))
    from scipy.optimize import minimize

    classes = values[0].ndim == 2
    # Residuals keep their precision on a target far from 0. Logarithms need the values themselves.
    origin = np.zeros(len(y)) if aim.kind == "log_mean" else y
    columns = np.column_stack(
        [member[np.arange(len(y)), y] if classes else member - origin for member in values]
    )

    def loss(shares: np.ndarray) -> float:
        mixed = columns @ shares
        losses = -np.log(np.maximum(mixed, 1e-9)) if classes else aim.losses(y - origin, mixed)
        return float(np.average(losses, weights=weight))

    start = loss(equal)
    if not 0 < start < np.inf:
        return equal_weights(len(values))
    best = minimize(
        lambda shares: loss(shares) / start + pull * np.sum((shares - equal) ** 2),
        equal,
        method="SLSQP",
        bounds=[(0, 1)] * len(equal),
        constraints={"type": "eq", "fun": lambda shares: shares.sum() - 1},
        options={"ftol": 1e-9},
    ).x
    best = np.where(best < min(max(least, 1e-3), best.max()), 0, best)
    return tuple((best / best.sum()).tolist())
