"""Weights for a blend's members, from their predictions of rows that they were not fitted on."""

from collections.abc import Sequence

import numpy as np

from basefit.models.statistic import MEDIAN, TargetStatistic

# The pull towards equal weights, worth this many rows. It decides only on tiny tables.
PRIOR_ROWS = 2.0
# Rows with a scale follow series through time, where the best member changes. So this pull does not fade.
SCALED_PULL = 0.1


def mix(values: Sequence[np.ndarray], weights: Sequence[float]) -> np.ndarray:
    """The weighted sum of the members' predictions."""
    return np.sum([weight * member for member, weight in zip(values, weights, strict=True) if weight], axis=0)


def equal_weights(members: int) -> tuple[float, ...]:
    """The same share for each member."""
    return (1 / members,) * members


def blend_weights(
    values: Sequence[np.ndarray],
    y: np.ndarray,
    weight: np.ndarray | None,
    statistic: TargetStatistic,
    min_weight: float = 0.0,
    scale: np.ndarray | None = None,
) -> tuple[float, ...]:
    """Shares that sum to one and minimise log loss, or the statistic's loss.

    A share under `min_weight` becomes 0. With a `scale`, each row's error is divided by its entry.
    """
    pull = PRIOR_ROWS / max(len(y), 1)
    if scale is not None and statistic.kind != "log_mean":
        scaled = np.flatnonzero(scale > 0)
        values, weight = (
            [(member - y)[scaled] / scale[scaled] for member in values],
            weight if weight is None else weight[scaled],
        )
        y, statistic, pull = (
            np.zeros(len(scaled)),
            MEDIAN if statistic.kind == "mean" else statistic,
            pull + SCALED_PULL,
        )
    equal = np.array(equal_weights(len(values)))
    if len(values) == 1 or not len(y) or (weight is not None and not weight.any()):
        return equal_weights(len(values))
    from scipy.optimize import minimize

    classes = values[0].ndim == 2
    # Residuals keep their precision on a target far from 0. Logarithms need the values themselves.
    origin = np.zeros(len(y)) if statistic.kind == "log_mean" else y
    columns = np.column_stack(
        [member[np.arange(len(y)), y] if classes else member - origin for member in values]
    )

    def loss(shares: np.ndarray) -> float:
        mixed = columns @ shares
        losses = -np.log(np.maximum(mixed, 1e-9)) if classes else statistic.losses(y - origin, mixed)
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
    best = np.where(best < min(max(min_weight, 1e-3), best.max()), 0, best)
    return tuple((best / best.sum()).tolist())
