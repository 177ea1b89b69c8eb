"""Normalised conformal prediction intervals, from out-of-fold errors.

Each error is divided by its expected size, from a fit that saw neither the row nor its group (error_size.py).
For a level of 0.9, the lowest and the highest 5% of these scores are left out. The ends of the rest, times a
new row's expected size, are its distances to `lower` and `upper`. With weights, the level is a share of the
weight.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd
from scipy import special

from basefit.data.samples import Head, Inputs, Samples
from basefit.errors import BasefitError, count
from basefit.evaluation.intervals import resampling_units
from basefit.models.scales import LARGEST_LOG, TRANSFORMS, on_scale
from basefit.uncertainty.error_size import Factors, cross_fit, design_effect, log_sizes
from basefit.uncertainty.point_masses import PointMasses, find_point_masses

# A level between two of these is served by the higher.
LEVELS = np.concatenate([np.arange(1, 1000) / 1000, np.arange(9991, 10_000) / 10_000])
CROSS_FIT_PARTS = 5
TOLERANCE = 1e-9
MIN_LATE_ROWS, MIN_ROWS_FOR_90 = 200, 19
MIN_EXACT_SHARE = 0.1  # of rows with no error, from which they are left out of the model of error size
MAX_SERIES_ERROR_RATIO = 6  # to the scaled error of the median series; above it, a series is left out


def error_unit(inputs: Inputs, transform: str | None) -> np.ndarray:
    """What each row's error is measured in, on the transform's scale, before anything is learned of it."""
    origins = inputs.origins
    if origins is None:
        return np.ones(len(inputs))
    if transform:
        origins = on_scale(inputs, transform, 1.0).origins
        assert origins
    return origins.error_unit


@dataclass(frozen=True)
class PredictionIntervals:
    """One head's fitted prediction intervals. It holds no train row, so that it can be exported."""

    transform: str | None
    floor: float  # that the target was never below
    factors: Factors  # by which a row's errors are larger than a typical row's
    levels: np.ndarray  # all that the errors can vouch for
    below: np.ndarray  # by level: how far a typical row's interval reaches from its prediction
    above: np.ndarray
    # For a refusal: the head that limits the levels, its errors, and their effective sample size.
    subject: str
    rows: int
    worth: float
    # For each level that the run tried: the share covered, if that was too few beyond noise.
    shortfalls: dict[float, float | None] = field(default_factory=dict)
    masses: PointMasses | None = None
    mass_levels: np.ndarray | None = None  # by level: the one that `masses` are asked for

    def around(self, inputs: Inputs, values: np.ndarray, level: float) -> tuple[np.ndarray, np.ndarray]:
        """The lower and upper ends, in the target's units. The prediction lies between them."""
        if not self.reaches(level):
            raise BasefitError(self._refusal(level))
        at = np.searchsorted(self.levels, level - TOLERANCE)
        size = error_unit(inputs, self.transform) * np.exp(log_sizes(self.factors, inputs, values))
        middle = _on_scale(values, self.transform)
        lower, upper = middle - size * self.below[at], middle + size * self.above[at]
        if self.transform:
            lower, upper = (TRANSFORMS[self.transform][1](np.minimum(e, LARGEST_LOG)) for e in (lower, upper))
        if self.masses and self.mass_levels is not None:
            lowest, highest = self.masses.ends(values, self.mass_levels[at])
            lower, upper = np.minimum(lower, lowest), np.maximum(upper, highest)
        # A prediction below the floor may be a trend that has broken through it.
        by_series = inputs.origins.interval_floor if inputs.origins else None
        floor = self.floor if by_series is None else by_series
        lower = np.where(values < floor, lower, np.maximum(lower, floor))
        return np.minimum(lower, values), np.maximum(upper, values)

    def reaches(self, level: float) -> bool:
        """Whether there were enough independent errors for an interval of this level."""
        return bool(len(self.levels)) and level - TOLERANCE <= self.levels[-1]

    def _refusal(self, level: float) -> str:
        if level - TOLERANCE > LEVELS[-1]:
            return f"The interval {level} is too close to 1. The highest level is {LEVELS[-1]:g}."
        served = LEVELS[np.searchsorted(LEVELS, level - TOLERANCE)]
        needed, effective = math.ceil((1 + served) / (1 - served) - 1e-6), int(self.worth + TOLERANCE)
        have = f"this run has {self.rows:,}"
        if effective < self.rows:
            have += f", which their groups, times or weights make worth {effective:,}"
        way_out = f"Ask for {self.levels[-1]:g} or less, or run" if len(self.levels) else "Run"
        return (
            f"An interval of {level:g} for {self.subject} needs the errors of "
            f"{count(needed, 'independent val row')}, and {have}. {way_out} again with more val rows."
        )


def fit_intervals(
    subject: str, head: Head, samples: Samples, values: np.ndarray, seed: int = 0
) -> PredictionIntervals:
    """Fit a head's intervals on one held-out prediction of each of these rows, whose weights are above 0."""
    transform, none = head.outcome.transform, np.zeros(0)
    if samples.origins and len(samples):
        kept = _representative_forecasts(samples, _scaled_errors(samples, values, transform))
        samples, values = samples.take(kept), values[kept]
    if len(samples) < 2:
        return PredictionIntervals(
            transform, -np.inf, {}, none, none, none, subject, len(samples), len(samples)
        )
    errors = _scaled_errors(samples, values, transform)
    weight, clusterings = row_weights(samples), _clusterings(samples)
    # Exact hits would shrink the expected size to nothing, and one miss among them would then seem vast.
    exact = np.abs(errors) <= TOLERANCE * np.abs(errors).mean()
    sized = weight * ~exact if exact.mean() >= MIN_EXACT_SHARE else weight
    factors, row_log_sizes = cross_fit(samples, values, errors, sized, _parts(samples, seed), clusterings)
    scores = errors / np.exp(row_log_sizes)
    # Rows may err alike in direction, or only in size.
    ranks = (pd.Series(x).rank().to_numpy() for x in (scores, np.abs(scores)))
    effective_rows = 2 / sum(1 / independent_rows(x, samples) for x in ranks)
    if samples.origins:
        # A short history would otherwise get no interval of 0.9. It gets the range of its errors.
        series = len(np.unique(samples.origins.series))
        effective_rows = max(effective_rows, min(len(samples), max(series, MIN_ROWS_FOR_90)))
    levels = LEVELS[(effective_rows - 1) / (effective_rows + 1) >= LEVELS - TOLERANCE]
    below, above = _half_widths(scores, weight, effective_rows, levels)
    floor = 0.0 if head.samples.y.min() >= 0 else -np.inf
    intervals = PredictionIntervals(
        transform, floor, factors, levels, below, above, subject, len(samples), effective_rows
    )
    if not len(levels) or not (masses := find_point_masses(samples.y, values, weight)):
        return intervals
    # Reaching for the masses covers more rows, so a lower level is enough. Only half of that is taken: the
    # mean of the fold models lies nearer a mass than each of them did, and so further from the other rows.
    by_error = np.where(scores < 0, np.searchsorted(below, -scores), np.searchsorted(above, scores))
    by_mass = np.searchsorted(levels, masses.level_that_reaches(values, samples.y), side="right")
    enough = _conformal_quantiles(np.minimum(by_error, by_mass), weight, effective_rows, levels)
    asked = np.arange(len(levels))
    at = np.minimum((enough + asked + 1) // 2, asked)
    return replace(intervals, below=below[at], above=above[at], masses=masses, mass_levels=levels[at])


def _scaled_errors(samples: Samples, values: np.ndarray, transform: str | None) -> np.ndarray:
    return (_on_scale(samples.y, transform) - _on_scale(values, transform)) / error_unit(samples, transform)


def _representative_forecasts(samples: Samples, errors: np.ndarray) -> np.ndarray:
    """The positions of the forecasts whose errors say how new ones will err."""
    assert samples.origins and samples.time is not None
    kept = np.arange(len(samples))
    if len(kept) >= 2 * MIN_LATE_ROWS:  # early folds had less history to go on
        kept = np.flatnonzero(samples.time >= np.median(samples.time))
    # A launch or an outlier breaks with its own series' past, and says nothing of the others.
    series = samples.origins.series[kept]
    squares = pd.Series(errors[kept] ** 2).groupby(series).mean()
    usual = squares[squares > 0].quantile(0.5, interpolation="lower")
    return kept[~np.isin(series, squares.index[squares > MAX_SERIES_ERROR_RATIO**2 * usual])]


def with_common_levels(heads: Sequence[PredictionIntervals], steps: bool) -> tuple[PredictionIntervals, ...]:
    """The heads' intervals, limited to the levels that all serve, so that one offered by a refusal works."""
    weakest = min(heads, key=lambda head: head.worth)
    below = np.array([head.below[: len(weakest.levels)] for head in heads])
    above = np.array([head.above[: len(weakest.levels)] for head in heads])
    if steps:
        # A later step knows no more than an earlier one, so where it erred less, that was luck.
        below, above = np.maximum.accumulate(below), np.maximum.accumulate(above)
    limits = {name: getattr(weakest, name) for name in ("levels", "subject", "rows", "worth")}
    return tuple(replace(head, below=below[i], above=above[i], **limits) for i, head in enumerate(heads))


def row_weights(samples: Samples) -> np.ndarray:
    """The rows' weights, scaled to a mean of 1."""
    return np.ones(len(samples)) if samples.weight is None else samples.weight / samples.weight.mean()


def independent_rows(values: np.ndarray, samples: Samples) -> float:
    """The effective sample size: how many independent rows of equal weight tell as much about the mean."""
    weight = row_weights(samples)
    effect = design_effect(values, weight, _clusterings(samples))
    if samples.group is not None:
        # A few groups may be alike by chance (Korn and Graubard). At worst, each is worth one row.
        totals = np.bincount(pd.factorize(samples.group)[0], weight)
        doubt = (special.stdtrit(max(len(totals) - 1, 1), 0.975) / special.ndtri(0.975)) ** 2
        effect = max(effect, min(1 + (effect - 1) * doubt, totals @ totals / (weight @ weight)))
    return float(weight.sum() ** 2 / (weight @ weight) / effect)


def _clusterings(samples: Samples) -> list[np.ndarray]:
    """Codes of each kind that ties rows together: groups, stretches of time, and copies."""
    alone = (replace(samples, group=None, copy=None), replace(samples, time=None))
    return [pd.factorize(codes)[0] for codes in map(resampling_units, alone) if codes is not None]


def _parts(samples: Samples, seed: int) -> np.ndarray:
    """Each row's part for cross-fitting: whole groups or copies at random, or unbroken stretches of time."""
    units = resampling_units(samples)
    names, codes = np.unique(samples.row if units is None else units, return_inverse=True)
    if samples.time is None or samples.group is not None:
        codes = np.random.default_rng(seed).permutation(len(names))[codes]
    return codes * CROSS_FIT_PARTS // len(names)


def _on_scale(values: np.ndarray, transform: str | None) -> np.ndarray:
    if transform is None:
        return np.asarray(values, float)
    # A naive forecast from new rows can be a value that has no logarithm.
    lowest = np.nextafter(0.0 if transform == "log" else -1.0, 1.0)
    return np.asarray(TRANSFORMS[transform][0](np.maximum(values, lowest, dtype=float)))


def _half_widths(
    scores: np.ndarray, weight: np.ndarray, effective_rows: float, levels: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """By level, the distances below and above the prediction.

    Both tails leave out the same share, unless the interval would then miss its own prediction.
    """
    new_row = 1 / (effective_rows + 1)
    under, over = (np.average(side, weights=weight) for side in (scores < 0, scores > 0))
    left_below = np.clip((1 - levels) / 2, under - levels, 1 - over)
    left_below = np.clip(left_below, new_row, 1 - levels - new_row)
    below = _conformal_quantiles(-scores, weight, effective_rows, 1 - left_below)
    above = _conformal_quantiles(scores, weight, effective_rows, left_below + levels)
    return np.maximum(below, 0), np.maximum(above, 0)


def _conformal_quantiles(
    scores: np.ndarray, weight: np.ndarray, effective_rows: float, levels: np.ndarray
) -> np.ndarray:
    """Weighted quantiles that count the new row too, as if it erred most: that makes them conformal."""
    order = np.argsort(scores, kind="stable")
    shares = np.cumsum(weight[order]) / weight.sum() * (1 - 1 / (effective_rows + 1))
    return np.asarray(scores[order][np.minimum(np.searchsorted(shares, levels - TOLERANCE), len(order) - 1)])
