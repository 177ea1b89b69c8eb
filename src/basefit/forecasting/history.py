"""A forecast's target over time, and what could be told of each series at each of its values.

Every array has an entry for each known value, and rests on that value and earlier ones of its series alone.
"""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from threading import RLock
from typing import Any, Literal, TypeVar

import numpy as np
import pandas as pd

from basefit.forecasting.past import Past

T = TypeVar("T")
Name = TypeVar("Name", bound=Hashable)
# Changes below this share of a series' size are rounding.
ROUNDING = 1e-12
SIZE_SEASONS = 4
# A value counts as no further out than this many times the range of those before it, once they are so many
# and hold two seasons.
MAX_RANGES_BEYOND, MIN_RANGE_VALUES = 3, 12


@dataclass(frozen=True, eq=False)
class History:
    """The known values of all series, with running statistics of each."""

    target: str
    past: Past
    season: int
    scaled: bool  # as in `ForecastPlan`, like the next two
    many_series: bool
    floor: float | Literal["auto"] | None
    # A model of one series is fitted again when its history has grown by this factor; at 1, at each origin.
    refit_growth: float
    on_scale: Callable[[np.ndarray], np.ndarray] = np.asarray  # from the table's values to those of `past`
    _memo: dict[Hashable, Any] = field(default_factory=dict, init=False, repr=False)
    _lock: Any = field(default_factory=RLock, init=False, repr=False)

    def remember(self, name: Hashable, work: Callable[[], T]) -> T:
        """The result of `work`, done once: what rests on the history alone serves every fold and step."""
        return self.remember_all([name], lambda _: [work()])[0]

    def remember_all(self, names: Sequence[Name], work: Callable[[list[Name]], Sequence[T]]) -> list[T]:
        """As `remember`, where one call of `work` gives the results for all names that are new."""
        with self._lock:
            if new := [name for name in names if name not in self._memo]:
                self._memo.update(zip(new, work(new), strict=True))
            return [self._memo[name] for name in names]

    def mapped(self, name: Hashable, on_scale: Callable[[np.ndarray], np.ndarray]) -> "History":
        """The same history on another scale, such as the logarithm."""
        return self.remember(
            name,
            lambda: replace(self, past=Past(self.past.key, on_scale(self.past.values)), on_scale=on_scale),
        )

    @cached_property
    def count(self) -> np.ndarray:
        """How many values the series has had."""
        return self.past.so_far(1.0 - np.isnan(self.past.values)).astype(np.int64)

    @cached_property
    def first(self) -> np.ndarray:
        """The position of the series' first value."""
        return np.arange(len(self.count)) - np.maximum(self.count - 1, 0)

    @cached_property
    def never_negative(self) -> np.ndarray:
        return self.past.so_far(1.0 * (self.past.values < 0)) == 0

    @cached_property
    def clipped(self) -> Past:
        """The values that models go by, with outliers clipped. A lasting jump is clipped only once."""
        past = self.past
        lowest, highest = (np.roll(ends, 1) for ends in past.range_so_far())
        has_range = (self.count > max(MIN_RANGE_VALUES, 2 * self.season)) & (highest > lowest)
        margin = MAX_RANGES_BEYOND * np.where(has_range, highest - lowest, np.inf)
        held = np.fmin(np.fmax(past.values, lowest - margin), highest + margin)
        return Past(past.key, np.where(self.count > 0, held, np.nan))

    @cached_property
    def clipped_range(self) -> tuple[np.ndarray, np.ndarray]:
        return self.clipped.range_so_far()

    @property
    def is_outlier(self) -> np.ndarray:
        return (self.count > 0) & (self.clipped.values != self.past.values)

    @cached_property
    def size(self) -> np.ndarray:
        """The mean size of the latest values other than 0, so that it outlasts a shop's closure."""
        sizes = np.abs(self.clipped.values)
        other = Past.of(self.past.key, np.where(sizes > 0, sizes, np.nan))
        newest = other.key[other.newest(self.past.key)]
        return np.nan_to_num(other.mean(newest, SIZE_SEASONS * max(self.season, 4)))

    @cached_property
    def naive_error(self) -> np.ndarray:
        """What MASE divides by: the mean change over a season, or before there is one, over a step."""
        seasonal, stepwise = (self.past.mean_so_far(np.abs(changes)) for changes in self._changes(self.past))
        return self._unless_rounding(np.where(np.isnan(seasonal), stepwise, seasonal))

    @cached_property
    def unit(self) -> np.ndarray:
        """The root mean square of those changes, in which even a rare spike is of moderate size."""
        seasonal, stepwise = self._changes(self.clipped)
        changes = np.where(np.isnan(seasonal), stepwise, seasonal)
        return self._unless_rounding(np.sqrt(self.past.mean_so_far(changes**2)))

    def _changes(self, past: Past) -> tuple[np.ndarray, np.ndarray]:
        before = past.values[past.newest(past.key - 1)]
        return past.values - past.exactly(past.key - self.season), past.values - before

    def _unless_rounding(self, changes: np.ndarray) -> np.ndarray:
        return np.where(changes > ROUNDING * self.size, changes, np.nan)

    def unbroken(self, last: int) -> np.ndarray:
        """A series up to this position, with a value at each step.

        A gap repeats the season before it, or else the last known value.
        """
        series = slice(self.first[last], last + 1)
        steps = self.past.key[series] - self.past.key[series][0]
        if steps[-1] == len(steps) - 1:
            return self.clipped.values[series]
        values = pd.Series(self.clipped.values[series], steps).reindex(range(steps[-1] + 1))
        return np.asarray(values.groupby(values.index % self.season).ffill().ffill())
