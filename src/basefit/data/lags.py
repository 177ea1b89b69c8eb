"""A forecast's features: for each row, only what was known when its prediction would have been made."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from basefit.data.calendar import Calendar
from basefit.data.values.labels import label_key

RECENT_LAGS = 7
SEASONAL_LAGS = 4
# Keys of different series lie too far apart for any lag to join them.
SERIES_APART = 2**42


@dataclass(frozen=True)
class ForecastPlan:
    target: str
    time: str
    series: tuple[str, ...]
    known_ahead: tuple[str, ...]  # with the time and the series
    calendar: Calendar
    season: int
    distances: tuple[int, ...]  # per step: from the newest known value to the one predicted

    def lags(self, distance: int) -> tuple[range, range]:
        """The recent lags, and those a whole number of seasons back."""
        first = -(-distance // self.season) * self.season
        return range(distance, distance + RECENT_LAGS), range(
            first, first + SEASONAL_LAGS * self.season, self.season
        )

    @property
    def windows(self) -> tuple[int, ...]:
        return tuple(sorted({3, *((self.season, 4 * self.season) if self.season > 1 else (7, 28))}))

    def sources(self, columns: list[str]) -> dict[str, str]:
        """The column that each built feature comes from."""
        empty = Past(np.zeros(1, np.int64), np.full(1, np.nan))
        found = {
            name: self.target for d in self.distances for name in _of_target(self, empty, empty.key, d)[0]
        }
        past = [name for name in columns if name not in self.known_ahead]
        return found | {_lagged(name, distance): name for name in past for distance in self.distances}


@dataclass(frozen=True)
class Past:
    """Values by series and time."""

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
        found = self.newest(key)
        return np.where(self.key[found] == key, self.values[found], np.nan)

    def mean(self, key: np.ndarray, window: int) -> np.ndarray:
        sum_to, count_to = (
            totals[self.newest(key)] - totals[self.newest(key - window)] for totals in self._totals
        )
        return np.asarray(sum_to / np.where(count_to > 0, count_to, np.nan))

    @cached_property
    def _totals(self) -> tuple[np.ndarray, np.ndarray]:
        # Summed per series, so that not even rounding carries another series' later values.
        own = pd.Series(self.values).groupby((self.key + SERIES_APART // 2) // SERIES_APART)
        return own.cumsum().fillna(0).to_numpy(), own.cumcount().to_numpy() + ~np.isnan(self.values)


def series_codes(frame: pd.DataFrame, columns: tuple[str, ...]) -> np.ndarray:
    if not columns:
        return np.zeros(len(frame), np.int64)
    keys = pd.DataFrame({name: label_key(frame[name]) for name in columns})
    return np.asarray(keys.groupby(list(columns), dropna=False).ngroup(), np.int64)


def keys_of(series: np.ndarray, steps: np.ndarray) -> np.ndarray:
    """One number for a series and a time. A row with no time belongs to no series."""
    return np.where(np.isnan(steps), -2, series) * SERIES_APART + np.nan_to_num(steps).astype(np.int64)


def lagged_features(
    plan: ForecastPlan, typed: pd.DataFrame, y: np.ndarray, key: np.ndarray, wanted: np.ndarray, distance: int
) -> tuple[pd.DataFrame, np.ndarray]:
    """The features and naive forecasts of the `wanted` rows. The latter are NaN where no past is known."""
    typed, own = typed.reset_index(drop=True), key[wanted]
    columns, naive = _of_target(plan, Past.of(key, y), own, distance)
    rows = Past.of(key, np.arange(len(key), dtype=float))
    then = np.nan_to_num(rows.values[rows.newest(own - distance)], nan=-1).astype(np.int64)
    given = {
        name if name in plan.known_ahead else _lagged(name, distance): values.array.take(
            wanted if name in plan.known_ahead else then, allow_fill=True
        )
        for name, values in typed.items()
    }
    return pd.DataFrame(given | columns), naive


def _lagged(name: str, lag: int) -> str:
    return f"{name}[t-{lag}]"


def _of_target(
    plan: ForecastPlan, past: Past, key: np.ndarray, distance: int
) -> tuple[dict[str, np.ndarray], np.ndarray]:
    name, cutoff = plan.target, key - distance
    recent, seasonal = plan.lags(distance)
    newest = past.newest(cutoff)
    last = past.values[newest]
    lags = {lag: past.exactly(key - lag) for lag in sorted({*recent, *seasonal})}
    seasons = pd.DataFrame({lag: lags[lag] for lag in seasonal})
    columns = {_lagged(name, lag): values for lag, values in lags.items()}
    columns[f"{name}[last known]"] = last
    columns[f"{name}[steps since last known]"] = np.where(newest > 0, key - past.key[newest], np.nan)
    columns |= {f"{name}[mean of {size} to t-{distance}]": past.mean(cutoff, size) for size in plan.windows}
    if plan.season > 1:
        columns[f"{name}[mean of past seasons]"] = seasons.mean(axis=1).to_numpy()
    a_season_ago = seasons.bfill(axis=1).iloc[:, 0].to_numpy()
    return columns, np.column_stack([last, np.where(np.isnan(a_season_ago), last, a_season_ago)])
