"""Exponential smoothing of many series at once: one loop over time, with an array entry for each try."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from basefit.forecasting.models.states import Components
from basefit.models.interrupt import raise_if_stopped

# Each round tries points around the best so far, within this distance in the unit cube of the parameters.
RADII, POINTS = (0.6, 0.45, 0.33, 0.24, 0.16, 0.1, 0.06, 0.03), 24
# A trend that changes slowly and is hardly damped, as most are.
START = np.array([0.5, 0.1, 0.3, 0.9])
# Multiples of these, modulo 1, fill the cube evenly (Roberts' sequence).
STRIDES = 1.1673039782614187 ** -np.arange(1.0, 5)
# statsmodels' bounds.
MIN_RATE, MIN_DAMPING, MAX_DAMPING = 1e-4, 0.8, 0.98
# So many series keep the arrays in the processor's cache.
CHUNK = 400


@dataclass(frozen=True)
class Smoothing:
    """One form of ETS for one series, with its first states. It is fitted to the first `steps` of `y`."""

    y: np.ndarray
    steps: int
    shares: bool  # whether the errors and the season multiply
    trend: str  # none, straight or damped
    level: float
    slope: float
    shape: np.ndarray  # of the season; empty if it has none


@dataclass(frozen=True)
class SmoothingFit:
    """The best parameters' likelihood and smoothing of the level, and the states over all of the series."""

    log_likelihood: float
    alpha: float
    model: Components


def fit_smoothings(asked: Sequence[Smoothing]) -> list[SmoothingFit]:
    """Fits each by maximum likelihood. No result depends on what else is asked for."""
    alike, fits = defaultdict(list), dict[int, SmoothingFit]()
    for index in sorted(range(len(asked)), key=lambda index: -asked[index].steps):
        alike[asked[index].shares, len(asked[index].shape)].append(index)
    with np.errstate(all="ignore"):
        for indices in alike.values():
            for start in range(0, len(indices), CHUNK):
                chunk = indices[start : start + CHUNK]
                fits.update(zip(chunk, _fit([asked[index] for index in chunk]), strict=True))
    return [fits[index] for index in range(len(asked))]


def _fit(series: Sequence[Smoothing]) -> Iterator[SmoothingFit]:
    """Of series with one season and kind of error, those with the most steps first."""
    y = np.ones((max(len(own.y) for own in series), len(series), 1))
    for index, own in enumerate(series):
        y[: len(own.y), index, 0] = own.y
    offsets = 2 * (np.outer(STRIDES, np.arange(len(RADII) * POINTS)) % 1) - 1
    offsets[:, ::POINTS] = 0
    best = np.tile(START[:, None, None], (1, len(series), 1))
    for radius, around in zip(RADII, np.split(offsets, len(RADII), axis=1), strict=True):
        raise_if_stopped()
        points = np.clip(best + radius * around[:, None], 0, 1)
        likelihoods = _log_likelihoods(series, y, _parameters(series, points))
        best = np.take_along_axis(points, likelihoods.argmax(axis=1)[None, :, None], axis=2)
    alpha, _, _, phi = parameters = _parameters(series, best)
    steps = _steps(series, y, parameters, np.full(len(y), len(series)))
    states = np.array([after for _, *after in steps])[..., 0]
    for index, own in enumerate(series):
        level, trend, seasonal = states[: len(own.y), :, index].T.copy()
        model = Components(1.0, level, trend, phi[index, 0], seasonal, own.shares and len(own.shape) > 0)
        yield SmoothingFit(likelihoods[index].max(), alpha[index, 0], model)


def _parameters(series: Sequence[Smoothing], points: np.ndarray) -> np.ndarray:
    """The rates of the level, the trend and the season, and the damping. Small rates get the finer steps."""
    trend = np.array([[own.trend] for own in series])
    alpha, beta, gamma = np.clip(points[:3] ** 2, MIN_RATE, 1 - MIN_RATE)
    phi = np.where(trend == "damped", MIN_DAMPING + (MAX_DAMPING - MIN_DAMPING) * points[3], 1)
    return np.array([alpha, beta * (trend != "none"), gamma, phi])


def _log_likelihoods(series: Sequence[Smoothing], y: np.ndarray, parameters: np.ndarray) -> np.ndarray:
    """By series and try; minus infinity for one that fails."""
    steps = np.array([own.steps for own in series])
    running = np.searchsorted(-steps, -np.arange(steps[0]))
    squares, log_sizes = np.zeros((2, *parameters.shape[1:]))
    for values, (predicted, *_) in zip(y, _steps(series, y, parameters, running), strict=False):
        count = len(predicted)
        errors = values[:count] - predicted
        if series[0].shares:
            errors /= predicted
            log_sizes[:count] += np.log(np.abs(predicted))
        squares[:count] += errors * errors
    found = -steps[:, None] / 2 * (np.log(2 * np.pi * squares / steps[:, None]) + 1) - log_sizes
    return np.where(np.isnan(found), -np.inf, found)


def _steps(
    series: Sequence[Smoothing], y: np.ndarray, parameters: np.ndarray, running: np.ndarray
) -> Iterator[tuple[np.ndarray, ...]]:
    """For each step, its prediction and then the level, trend and season after it, as statsmodels has them.

    `running` says how many of the series, counted from the first, have that step.
    """
    alpha, beta, gamma, phi = parameters
    level, trend = np.array([[[own.level], [own.slope]] for own in series]).swapaxes(0, 1)
    shape, no_season = list(np.array([own.shape for own in series]).T[:, :, None]), np.zeros_like(level)
    put_in, take_out = (np.multiply, np.divide) if series[0].shares else (np.add, np.subtract)
    for step, count in enumerate(running):
        if count < len(level):
            alpha, beta, gamma, phi = parameters[:, :count]
            level, trend = level[:count], trend[:count]
        values, trend = y[step, :count], phi * trend
        expected = predicted = level + trend
        if shape:
            seasonal = shape[step % len(shape)][:count]
            predicted, change = put_in(expected, seasonal), alpha * (take_out(values, seasonal) - expected)
            level = expected + change
            shape[step % len(shape)] = seasonal = seasonal + gamma * (take_out(values, level) - seasonal)
        else:
            change, seasonal = alpha * (values - expected), no_season
            level = expected + change
        trend = trend + beta * change
        yield predicted, level, trend, seasonal
