"""Values by series and time, and ways to look back among them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

# Keys of different series lie too far apart for any lag to join them.
SERIES_APART = 2**42


def keys_of(series: np.ndarray, steps: np.ndarray) -> np.ndarray:
    """One number for a series and a time. A row with no time belongs to no series."""
    return np.where(np.isnan(steps), -2, series) * SERIES_APART + np.nan_to_num(steps).astype(np.int64)


def series_of(key: np.ndarray) -> np.ndarray:
    return (key + SERIES_APART // 2) // SERIES_APART


@dataclass(frozen=True)
class Past:
    """The known values of all series in one array, in the order of their keys."""

    key: np.ndarray  # ascending
    values: np.ndarray

    @classmethod
    def of(cls, key: np.ndarray, values: np.ndarray) -> "Past":
        known = np.flatnonzero(~np.isnan(values))
        order = known[np.argsort(key[known], kind="stable")]
        # A first entry of no series gives every search something to find.
        return cls(np.r_[-4 * SERIES_APART, key[order]], np.r_[np.nan, values[order]])

    def newest(self, key: np.ndarray) -> np.ndarray:
        """The position of the series' last entry at or before each key; 0 where there is none."""
        found = np.maximum(np.searchsorted(self.key, key, side="right") - 1, 0)
        return np.where(key - self.key[found] < SERIES_APART // 2, found, 0)

    def exactly(self, key: np.ndarray) -> np.ndarray:
        """The value at each key; NaN where there is none."""
        found = self.newest(key)
        return np.where(self.key[found] == key, self.values[found], np.nan)

    def mean(self, key: np.ndarray, window: int) -> np.ndarray:
        """Of the values in so many steps up to each key."""
        sum_to, count_to = (
            totals[self.newest(key)] - totals[self.newest(key - window)] for totals in self._totals
        )
        return np.asarray(sum_to / np.where(count_to > 0, count_to, np.nan))

    @cached_property
    def series(self) -> np.ndarray:
        return series_of(self.key)

    def so_far(self, values: np.ndarray) -> np.ndarray:
        """At each entry, the sum of these values over its series up to there. A NaN adds nothing."""
        # Summed per series, so that not even rounding carries another series' later values.
        return np.asarray(pd.Series(values).fillna(0).groupby(self.series).cumsum())

    def range_so_far(self) -> tuple[np.ndarray, np.ndarray]:
        by_series = pd.Series(self.values).groupby(self.series)
        return by_series.cummin().to_numpy(), by_series.cummax().to_numpy()

    def mean_so_far(self, values: np.ndarray) -> np.ndarray:
        counted = self.so_far(1.0 - np.isnan(values))
        return self.so_far(values) / np.where(counted > 0, counted, np.nan)

    @cached_property
    def _totals(self) -> tuple[np.ndarray, np.ndarray]:
        return self.so_far(self.values), self.so_far(1.0 - np.isnan(self.values))
