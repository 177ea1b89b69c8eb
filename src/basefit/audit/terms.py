"""Sparse regression: the few columns of which a target is a linear function, despite blanks and outliers."""

from dataclasses import dataclass

import numpy as np

MAX_TRIED = 40
MAX_TERMS = 15
MAX_PAIRED = 600
MIN_ROWS_PER_TERM = 5
OUTLIER_SHARE = 0.03  # the share of rows that may break the formula


@dataclass(frozen=True)
class Terms:
    """A linear fit on a few columns: their indices, their weights, and the variance that it leaves."""

    chosen: list[int]
    weights: np.ndarray
    unexplained: float
    fixed_offsets: bool  # most rows miss by one of a few amounts, such as a fee


def find_terms(X: np.ndarray, y: np.ndarray, max_unexplained: float) -> Terms | None:
    """The fewest columns that leave less than `max_unexplained` of the target's variance, if any do."""
    X, y = X[np.isfinite(y)], y[np.isfinite(y)]
    if len(y) < 20 or y.min() == y.max() or np.abs(y).max() > 1e100:
        return None
    X = np.where(np.abs(X) > 1e100, np.nan, X)
    blank = np.isnan(X)
    filled = np.where(blank, np.where(blank, 0, X).sum(axis=0) / np.maximum((~blank).sum(axis=0), 1), X)
    tried = forward_selection(filled, y)
    if not tried:
        return None
    # A blank part either counted as 0 in the total, or was lost afterwards.
    attempts = [(np.nan_to_num(X), tried)]
    if blank[:, tried].any():
        attempts.append((X, [index for index in tried if blank[:, index].mean() < 0.3]))
        attempts.append((X, [index for index in tried[:4] if blank[:, index].mean() < 0.7]))
    fits = [
        terms for values, chosen in attempts if (terms := trimmed_fit(values, y, chosen, max_unexplained))
    ]
    return min(fits, key=lambda terms: terms.unexplained, default=None)


def forward_selection(X: np.ndarray, y: np.ndarray) -> list[int]:
    """Greedy least squares, begun from the best pair: a difference shows in neither of its parts."""
    X = X - X.mean(axis=0)
    X /= np.maximum(np.linalg.norm(X, axis=0), 1e-300)
    residuals = y - y.mean()
    start = best_pair(X, residuals)
    chosen: list[int] = []
    basis, free = np.empty((len(y), 0)), (X**2).sum(axis=0)
    while len(chosen) < min(MAX_TRIED, len(y) // MIN_ROWS_PER_TERM) and free.max() > 1e-12:
        gain = np.where(free > 1e-12, (residuals @ X) ** 2 / np.maximum(free, 1e-12), -1)
        pick = start.pop() if start else int(gain.argmax())
        if free[pick] <= 1e-12:
            continue
        direction = X[:, pick] - basis @ (X[:, pick] @ basis)
        direction /= max(np.linalg.norm(direction), 1e-300)
        basis = np.column_stack([basis, direction])
        residuals = residuals - direction * (direction @ residuals)
        free = free - (direction @ X) ** 2
        free[pick] = 0
        chosen.append(pick)
    return chosen


def best_pair(X: np.ndarray, y: np.ndarray) -> list[int]:
    """The two columns that explain most together. `X` must be centred and of unit norm."""
    X = X[:, :MAX_PAIRED]
    alone, between = y @ X, X.T @ X
    determinant = 1 - between**2
    together = (alone[:, None] ** 2 + alone**2 - 2 * np.outer(alone, alone) * between) / np.maximum(
        determinant, 1e-12
    )
    best = np.where(determinant > 1e-12, together, -1).argmax()
    return [int(index) for index in np.unravel_index(best, between.shape)]


def trimmed_fit(X: np.ndarray, y: np.ndarray, chosen: list[int], max_unexplained: float) -> Terms | None:
    """Drop the outliers, then every column that the fit can spare."""
    X = X[:, chosen]
    complete = np.flatnonzero(np.isfinite(X).all(axis=1))
    if not chosen or len(complete) < max(20, MIN_ROWS_PER_TERM * len(chosen)):
        return None
    X, y = X[complete], y[complete]
    inliers = np.ones(len(y), dtype=bool)
    # Outliers drag the first fits far off, so the bar rises as they are shed.
    for allowed in (np.inf, 30 * max_unexplained, 15 * max_unexplained, 10 * max_unexplained):
        residuals = np.abs(least_squares(X, y, inliers)[1])
        inliers = residuals <= np.quantile(residuals, 1 - OUTLIER_SHARE)
        if (
            y[inliers].min() == y[inliers].max()
            or np.mean(residuals[inliers] ** 2) > allowed * y[inliers].var()
        ):
            return None
    kept = backward_elimination(X[inliers], y[inliers])
    weights, residuals = least_squares(X[:, kept], y, inliers)
    # The variance is taken without the target's extremes, which would flatter any fit.
    spread = np.clip(y[inliers], *np.quantile(y[inliers], [0.01, 0.99])).var()
    unexplained = float(np.mean(residuals[inliers] ** 2) / max(spread, 1e-300))
    if unexplained > max_unexplained or not 0 < len(kept) <= MAX_TERMS:
        return None
    return Terms(
        [chosen[index] for index in kept], weights, unexplained, has_fixed_offsets(X[:, kept], y, weights)
    )


def least_squares(X: np.ndarray, y: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Least squares on some rows: the weights, and every row's residual."""
    X, y = X - X[rows].mean(axis=0), y - y[rows].mean()
    scale = np.maximum(X[rows].std(axis=0), 1e-100)
    weights = np.linalg.lstsq(X[rows] / scale, y[rows], rcond=1e-10)[0] / scale
    return weights, y - X @ weights


def backward_elimination(X: np.ndarray, y: np.ndarray) -> list[int]:
    """Remove the least useful column for as long as that does not double the error."""
    both = np.column_stack([X, y])
    both = (both - both.mean(axis=0)) / np.maximum(both.std(axis=0), 1e-100)
    small = np.linalg.qr(both, mode="r") / np.sqrt(len(y))  # the same least squares, in a few rows
    kept = list(range(X.shape[1]))
    while kept:
        inverse = np.linalg.pinv(small[:, kept], rcond=1e-10)
        weights = inverse @ small[:, -1]
        error = np.sum((small[:, -1] - small[:, kept] @ weights) ** 2)
        cost = weights**2 / np.maximum((inverse**2).sum(axis=1), 1e-300)
        if cost.min() > error + 1e-12:
            break
        kept.pop(int(cost.argmin()))
    return kept


def has_fixed_offsets(X: np.ndarray, y: np.ndarray, weights: np.ndarray) -> bool:
    """Whether the plain sum or difference misses most rows by one of three amounts."""
    residuals = np.round((y - X @ np.sign(weights)) / y.std(), 7)
    common = np.sort(np.unique(residuals, return_counts=True)[1])[-3:].sum()
    # Whole-number targets repeat their misses by chance, so the misses must repeat far more.
    return bool(common > max(0.5 * len(y), 3 * np.sort(np.unique(y, return_counts=True)[1])[-3:].sum()))
