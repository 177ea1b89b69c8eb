"""A model of how large a row's error will be: a product of smooth factors, one for each chosen covariate.

It reads no text, and sees a combination of columns only through the prediction.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import special

from basefit.data.samples import Inputs, kind_of

Covariate = tuple[str, str]  # a column of X (or none), and what is read from it
Knots = np.ndarray | tuple[str, ...]  # numbers to interpolate between, or labels
# Each covariate's knots, and the log of its factor at each. The last factor is for a blank or another label.
Factors = dict[Covariate, tuple[Knots, np.ndarray]]

PREDICTION, LOG_PREDICTION, SEGMENT = ("", "prediction"), ("", "log prediction"), ("", "segment")
DATE_PARTS = ("days", "hour", "day_of_week", "month")
PARTS_OF_KIND = {"numeric": ("number",), "categorical": ("label",), "datetime": DATE_PARTS, "text": ()}
MAX_COLUMNS, MAX_COVARIATES = 200, 6
ROWS_PER_KNOT, MAX_KNOTS, MIN_LABEL_ROWS, MAX_LABELS = 100, 7, 15, 40
# The chance that a fit selects a covariate when none is informative.
ALPHA = 0.05
# A factor is drawn to 1 as if by this many more rows.
PRIOR_ROWS = 2.0
# Square roots of errors are fitted, and clipped at this many times the expected one, against outliers.
MAX_RATIO = 3.0
# Where errors are all 0, the expected root stops at this share of the mean one.
MIN_ROOT = 1e-3
MAX_ROUNDS = 30


def design_effect(values: np.ndarray, weight: np.ndarray, clusterings: Iterable[np.ndarray]) -> float:
    """How many times the variance of the values' mean exceeds that of independent rows; at least 1."""
    terms = weight * (values - np.average(values, weights=weight))
    apart, effects = float(terms @ terms), [1.0]
    for codes in clusterings:
        totals, sums = np.bincount(codes, weight), np.bincount(codes, terms)
        if np.count_nonzero(totals) < 2:
            effects.append(float(totals @ totals / (weight @ weight)))
        elif apart > 0:
            # A cluster pulls the mean to itself, and so hides that share of its own distance.
            together = sums**2 @ (1 / np.maximum(1 - totals / totals.sum(), 1e-12))
            effects.append(min(float(together / apart), float(totals @ totals / (weight @ weight))))
    return max(effects)


def log_sizes(factors: Factors, inputs: Inputs, values: np.ndarray) -> np.ndarray:
    """The log of each row's expected error, over that of a typical row."""
    total = np.zeros(len(values))
    for covariate, (knots, logs) in factors.items():
        total += _KnotPositions(knots, _values_of(covariate, inputs, values)).of(logs)
    return total


def cross_fit(
    inputs: Inputs,
    values: np.ndarray,
    errors: np.ndarray,
    weight: np.ndarray,
    part: np.ndarray,
    clusterings: Sequence[np.ndarray],
) -> tuple[Factors, np.ndarray]:
    """The mean of one fit without each part, and each row's log size by the fit that did not see it."""
    roots, parts = np.sqrt(np.abs(errors)), np.unique(part)
    out_of_part = np.zeros(len(errors))
    if len(np.unique(part[weight > 0])) < 2 or not roots.any():
        return {}, out_of_part
    roots = np.maximum(roots / roots.mean(), MIN_ROOT)
    columns = {covariate: _values_of(covariate, inputs, values) for covariate in _covariates(inputs, values)}
    positions = {covariate: _KnotPositions(_knots(column), column) for covariate, column in columns.items()}
    mean: dict[Covariate, np.ndarray] = {}
    for held in parts:
        seen = weight * (part != held)
        fitted = _fit(positions, roots, seen * (seen > 0).sum() / seen.sum(), clusterings)
        for covariate, logs in fitted.items():
            by_row = positions[covariate].of(logs)
            typical = np.average(by_row, weights=weight)
            out_of_part += (by_row - typical) * (part == held)
            mean[covariate] = mean.get(covariate, 0) + (logs - typical) / len(parts)
    factors = {covariate: (positions[covariate].knots, logs) for covariate, logs in mean.items()}
    if LOG_PREDICTION in factors:
        factors[LOG_PREDICTION] = _extrapolated(*factors[LOG_PREDICTION])
    return factors, out_of_part


@dataclass(frozen=True)
class _KnotPositions:
    """The rows' positions among a covariate's knots, for a piecewise linear factor."""

    knots: Knots
    column: pd.Series

    @cached_property
    def place(self) -> np.ndarray:
        """Between two knots it is a fraction. A blank or another label comes after the last."""
        if isinstance(self.knots, tuple):
            labels = self.column.astype("category").cat
            codes = pd.Index(self.knots, dtype=str).get_indexer(labels.categories.astype(str))
            return np.append(codes, -1)[labels.codes.to_numpy()] % (len(self.knots) + 1.0)
        numbers = self.column.to_numpy(float)
        among = np.interp(numbers, self.knots, np.arange(len(self.knots))) if len(self.knots) else 0
        return np.where(np.isfinite(numbers), among, len(self.knots))

    @cached_property
    def nearest(self) -> np.ndarray:
        return np.rint(self.place).astype(np.intp)

    @cached_property
    def basis(self) -> np.ndarray:
        return np.maximum(1 - np.abs(self.place[:, None] - np.arange(len(self.knots) + 1)), 0)

    def of(self, logs: np.ndarray) -> np.ndarray:
        return np.asarray(np.interp(self.place, np.arange(len(logs)), logs))


def _covariates(inputs: Inputs, values: np.ndarray) -> list[Covariate]:
    covariates = [LOG_PREDICTION if np.mean(values > 0) > 0.9 else PREDICTION]
    covariates += [SEGMENT] * (inputs.segment is not None)
    columns = inputs.X.iloc[:, :MAX_COLUMNS].items()
    return covariates + [
        (str(name), part) for name, column in columns for part in PARTS_OF_KIND[kind_of(column)]
    ]


def _values_of(covariate: Covariate, inputs: Inputs, values: np.ndarray) -> pd.Series:
    name, part = covariate
    if covariate == PREDICTION:
        return pd.Series(values, dtype=float)
    if covariate == LOG_PREDICTION:
        return pd.Series(np.log(np.where(values > 0, values, np.nan)))
    if covariate == SEGMENT:
        return pd.Series(inputs.segment, dtype="category")
    if part not in DATE_PARTS:
        return inputs.X[name]
    moments = inputs.X[name].dt.tz_localize(None)
    if part == "days":
        return pd.Series((moments.to_numpy() - np.datetime64("1970-01-01")) / np.timedelta64(1, "D"))
    return pd.Series(getattr(moments.dt, part)).astype("Int64").astype("category")


def _knots(column: pd.Series) -> Knots:
    if isinstance(column.dtype, pd.CategoricalDtype):
        rows = column.value_counts(sort=False)
        rows = rows.set_axis(rows.index.astype(str)).sort_index().sort_values(ascending=False, kind="stable")
        return tuple(rows.index[rows >= MIN_LABEL_ROWS][:MAX_LABELS].tolist())
    numbers = column.to_numpy(float)
    if not len(numbers := numbers[np.isfinite(numbers)]):
        return numbers
    shares = np.linspace(0.01, 0.99, np.clip(len(numbers) // ROWS_PER_KNOT, 3, MAX_KNOTS))
    return np.unique(np.quantile(numbers, shares))


def _fit(
    positions: dict[Covariate, _KnotPositions],
    roots: np.ndarray,
    weight: np.ndarray,
    clusterings: Sequence[np.ndarray],
) -> dict[Covariate, np.ndarray]:
    """Forward selection: adds the best covariate by a chi-squared score test, while one is significant."""
    squares = {
        covariate: np.bincount(position.nearest, weight**2) for covariate, position in positions.items()
    }
    cells = np.array([np.count_nonzero(sums) for sums in squares.values()])
    limits = special.chdtri(np.maximum(cells - 1, 1), ALPHA / max((cells > 1).sum(), 1))
    remaining = {
        covariate: limit for covariate, limit, n in zip(positions, limits, cells, strict=True) if n > 1
    }
    chosen: dict[Covariate, slice] = {}
    basis, logs = np.ones((len(roots), 1)), np.log([np.average(roots, weights=weight)])
    while remaining and len(chosen) < MAX_COVARIATES:
        excess = _excess(roots, basis @ logs)
        excess -= np.average(excess, weights=weight)
        noise = np.average(excess**2, weights=weight**2) * design_effect(excess, weight, clusterings)
        margins, weighted = {}, weight * excess
        for covariate, limit in remaining.items():
            totals = np.bincount(positions[covariate].nearest, weighted)
            statistic = totals**2 / np.maximum(squares[covariate], 1e-12)
            margins[covariate] = statistic.sum() - limit * noise
        if margins[best := max(margins, key=margins.__getitem__)] <= 1e-9:
            break
        del remaining[best]
        added = positions[best].basis
        chosen[best] = slice(len(logs), len(logs) + added.shape[1])
        basis = np.hstack([basis, added])
        logs = _gamma_regression(basis, np.append(logs, np.zeros(added.shape[1])), roots, weight)
    return {covariate: 2 * logs[span] for covariate, span in chosen.items()}


def _excess(roots: np.ndarray, expected_logs: np.ndarray) -> np.ndarray:
    """Each root's relative residual, clipped."""
    return np.asarray(np.minimum(roots / np.exp(expected_logs), MAX_RATIO) - 1)


def _gamma_regression(
    basis: np.ndarray, logs: np.ndarray, roots: np.ndarray, weight: np.ndarray
) -> np.ndarray:
    """A gamma regression with a log link, by Fisher scoring from `logs`."""
    prior = np.append(0, np.full(len(logs) - 1, PRIOR_ROWS))
    weighted = basis.T * weight
    inverse = np.linalg.inv(weighted @ basis + np.diag(prior))
    for _ in range(MAX_ROUNDS):
        step = inverse @ (weighted @ _excess(roots, basis @ logs) - prior * logs)
        logs = logs + step / max(1, largest := np.abs(step).max())
        if largest < 0.005:
            break
    return logs


def _extrapolated(knots: Knots, logs: np.ndarray) -> tuple[Knots, np.ndarray]:
    """The factor with a far knot, so that errors go on growing with the prediction, at most in proportion."""
    assert isinstance(knots, np.ndarray)
    if len(knots) < 2:
        return knots, logs
    middle, reach = (len(knots) - 1) // 2, np.log(1e6)
    slope = np.clip((logs[-2] - logs[middle]) / (knots[-1] - knots[middle]), 0, 1)
    return np.append(knots, knots[-1] + reach), np.insert(logs, -1, logs[-2] + slope * reach)
