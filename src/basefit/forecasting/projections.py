"""Simple forecasts that follow a series' level, trend and season. A model starts from a blend of them."""

from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from basefit.forecasting.history import History
from basefit.forecasting.past import Past

# A season's shape is the mean of so many past ones, each of which counts this much less than the next.
PAST_SEASONS, FADING = 6, 0.8
# How much of that shape is believed, until the series has shown whether it repeats.
FIRST_BELIEF = 0.7
# A value of a slack time says little of the level, so it is scaled up by no more than this.
MAX_SCALED_UP = 2.0
WHOLE_TREND = -2  # its column among the projections


@dataclass(frozen=True)
class Seasons:
    """A series' season, as shares of its level or as amounts."""

    past: Past
    season: int
    shares: bool

    def effect(self, key: np.ndarray, origin: np.ndarray) -> np.ndarray:
        """At these keys, as it was known at these positions."""
        ahead = key - self.past.key[origin]
        shape = self._shape(key + (-ahead // self.season) * self.season) - self._centre[origin]
        effect = np.nan_to_num(self._belief[origin] * shape)
        return np.maximum(effect, -1) if self.shares else effect

    def restored(self, adjusted: np.ndarray, effect: np.ndarray) -> np.ndarray:
        return adjusted * (1 + effect) if self.shares else adjusted + effect

    @cached_property
    def adjusted(self) -> Past:
        """The values with their season taken out."""
        past, level = self.past, self._level
        effect = self.effect(past.key, np.arange(len(past.key)))
        surprise = past.values - self.restored(level, effect)
        return Past(
            past.key, level + surprise / (np.maximum(1 + effect, 1 / MAX_SCALED_UP) if self.shares else 1)
        )

    @cached_property
    def _level(self) -> np.ndarray:
        return self.past.mean(self.past.key, self.season)

    @cached_property
    def _departures(self) -> Past:
        key, level = self.past.key, self._level
        whole = self.past.newest(key - self.season + 1) > 0
        unit = np.where(level > 0, level, np.nan) if self.shares else 1
        return Past(key, np.where(whole, (self.past.values - level) / unit, np.nan))

    def _shape(self, key: np.ndarray) -> np.ndarray:
        seen = np.array([self._departures.exactly(key - back * self.season) for back in range(PAST_SEASONS)])
        weights = ~np.isnan(seen) * FADING ** np.arange(PAST_SEASONS)[:, None]
        total = weights.sum(axis=0)
        return (np.nan_to_num(seen) * weights).sum(axis=0) / np.where(total > 0, total, np.nan)

    def _over_a_season(self, values: np.ndarray) -> np.ndarray:
        return Past(self.past.key, values).mean(self.past.key, self.season)

    @cached_property
    def _centre(self) -> np.ndarray:
        """A level that trails the values leaves the trend in every departure."""
        return self._over_a_season(self._shape(self.past.key))

    @cached_property
    def _belief(self) -> np.ndarray:
        """The slope of each departure on the shape that earlier seasons led one to expect."""
        past, seen = self.past, self._departures.values
        expected = self._shape(past.key - self.season) - self._centre[past.newest(past.key - self.season)]
        expected[np.isnan(seen)] = np.nan
        agreed, expected_squares = (
            past.so_far(expected * (seen - self._over_a_season(seen))),
            past.so_far(expected**2),
        )
        return np.where(
            expected_squares > 0,
            np.clip(agreed / np.where(expected_squares > 0, expected_squares, 1), 0, 1),
            FIRST_BELIEF,
        )


def projection_names(target: str, season: int) -> tuple[str, ...]:
    levels = (f"level of {size}" for size in _windows(season))
    return tuple(f"{target}[{name} carried on]" for name in (*levels, "whole trend", "recent trend"))


def projections(history: History, key: np.ndarray, origin: np.ndarray) -> np.ndarray:
    """A column for each of `projection_names`. Where a series was never negative, its season is shares."""
    found, as_shares = np.zeros((len(key), len(_windows(history.season)) + 2)), history.never_negative[origin]
    for shares in np.unique(as_shares).tolist():
        seasons = history.remember(
            ("seasons", shares), partial(Seasons, history.clipped, history.season, shares)
        )
        rows = as_shares == shares
        found[rows] = _carried_on(history, seasons, key[rows], origin[rows])
    return found


def _windows(season: int) -> list[int]:
    return sorted({1, 2, max(season // 2, 4), *(times * max(season, 4) for times in (1, 2, 4, 16))})


def _carried_on(history: History, seasons: Seasons, key: np.ndarray, origin: np.ndarray) -> np.ndarray:
    adjusted, season, first = seasons.adjusted, history.season, history.first[origin]
    now, last = adjusted.key[origin], adjusted.values[origin]
    whole = (last - adjusted.values[first]) / np.maximum(now - adjusted.key[first], 1)
    span = max(2 * season, 4)
    recent = (adjusted.mean(now, season) - adjusted.mean(now - span, season)) / span
    trends = (last + (key - now) * slope for slope in (whole, np.where(np.isnan(recent), whole, recent)))
    levels = (adjusted.mean(now, size) for size in _windows(season))
    return seasons.restored(np.column_stack([*levels, *trends]), seasons.effect(key, origin)[:, None])
