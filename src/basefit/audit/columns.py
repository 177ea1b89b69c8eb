"""A column of any type as numbers and as cells (levels or quantile bins), for the checks to share."""

import math
from dataclasses import dataclass

import numpy as np
import pandas as pd

from basefit.data.samples import FeatureKind, kind_of
from basefit.evaluation.correlation import correlation, ranks

MAX_BINS = 32


@dataclass(frozen=True, eq=False)
class Feature:
    """One column of the audit's sample."""

    name: str  # as the user spells it
    kind: FeatureKind
    values: np.ndarray  # numbers, seconds or codes; NaN where missing
    cells: np.ndarray  # 0 where missing, else a level or a quantile bin, from 1
    levels: int  # distinct values, not counting missing
    discrete: bool  # whether each value has a cell of its own
    raw: pd.Series

    @property
    def ordered(self) -> bool:
        return self.kind in ("numeric", "datetime")

    @property
    def present(self) -> np.ndarray:
        return self.cells > 0


def numbers_of(series: pd.Series) -> np.ndarray:
    """Numbers as they are, dates in seconds, and anything else as its place in sorted order."""
    if series.dtype.kind in "fiub":
        return series.to_numpy(dtype=float, na_value=np.nan)
    if series.dtype.kind == "M":
        return (series - series.min()).dt.total_seconds().to_numpy(dtype=float, na_value=np.nan)
    codes = (
        series.cat.codes.to_numpy() if kind_of(series) == "categorical" else series.factorize(sort=True)[0]
    )
    return np.where(codes < 0, np.nan, codes)


def column_of(name: str, series: pd.Series, kind: FeatureKind | None = None) -> Feature:
    """Encode a column as a `Feature`."""
    kind = kind or kind_of(series)
    values = numbers_of(series)
    present = np.isfinite(values)
    _, level, sizes = np.unique(values[present], return_inverse=True, return_counts=True)
    bins = int(np.clip(np.sqrt(len(values)) / 1.5, 2, MAX_BINS))
    discrete = kind in ("categorical", "text") or len(sizes) <= max(bins, min(len(values) // 15, 100))
    if not discrete:
        middle = (np.cumsum(sizes) - sizes / 2) / sizes.sum()
        level = (middle * bins).astype(int)[level]
    cells = np.zeros(len(values), dtype=np.int64)
    cells[present] = level + 1
    return Feature(name, kind, np.where(present, values, np.nan), cells, len(sizes), discrete, series)


def unexplained_by_line(a: np.ndarray, b: np.ndarray) -> float:
    """1 - r²: the share of one array's variance that a straight line in the other leaves."""
    r = correlation(a, b)
    return 1.0 if math.isnan(r) else 1 - r**2


def variance_within(values: np.ndarray, codes: np.ndarray) -> float:
    """The variance among the rows that share a code."""
    sizes = np.bincount(codes)
    residuals = values - np.bincount(codes, values)[codes] / sizes[codes]
    return float(residuals @ residuals / max(len(codes) - np.count_nonzero(sizes), 1))


def are_equivalent(a: Feature, b: Feature) -> bool:
    """Whether two columns hold the same information, recoded or in other units."""
    if a.discrete and b.discrete:
        sizes = {
            len(np.unique(cells)) for cells in (a.cells, b.cells, a.cells * (b.cells.max() + 1) + b.cells)
        }
        return len(sizes) == 1
    return a.ordered and b.ordered and unexplained_by_line(ranks(a.values), ranks(b.values)) < 1e-4
