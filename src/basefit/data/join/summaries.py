"""Each row's share of the other table, and functions of it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.indexers import BaseIndexer

from basefit.data.join import ranges
from basefit.data.join.keys import KeyCodes


@dataclass(frozen=True)
class Histories:
    """Their rows by key and then time. Each row of ours sees those from its `start` to before its `end`."""

    order: np.ndarray
    keys: np.ndarray  # of the rows in `order`
    size: int
    start: np.ndarray
    end: np.ndarray
    window_starts: np.ndarray  # what `start` is within each window, a row each

    def among(self, kept: np.ndarray) -> "Histories":
        """With only the rows that are `kept`, which is in the other table's own order."""
        if kept.all():
            return self
        kept = kept[self.order]
        before = _running_count(kept)
        bounds = before[self.start], before[self.end], before[self.window_starts]
        return Histories(self.order[kept], self.keys[kept], self.size, *bounds)

    @property
    def latest(self) -> np.ndarray:
        """The last row that each sees, or -1."""
        return _taken(self.order, np.where(self.end > self.start, self.end - 1, -1), -1)

    @property
    def latest_in_window(self) -> np.ndarray:
        """The same, or -1 if that row is older than every window."""
        if not len(self.window_starts):
            return self.latest
        return np.where(self.end > self.window_starts.min(axis=0), self.latest, -1)


def histories(
    codes: KeyCodes, ours: np.ndarray, theirs: np.ndarray, since: Sequence[np.ndarray] = ()
) -> Histories:
    """Of the rows strictly before each of our times. Rows of one time keep the order of the file.

    `since` holds the times at which each window begins. A row of just that time lies within it.
    """
    asked = np.zeros(codes.size + 1, bool)
    asked[codes.ours] = True
    asked[-1] = False
    rows = np.flatnonzero(asked[codes.theirs] & ~np.isnan(theirs))
    seeing = np.flatnonzero((codes.ours >= 0) & ~np.isnan(ours))
    if ours.dtype.kind == "M":  # whole numbers sort faster
        ours, theirs, *since = (times.view(np.int64) for times in (ours, theirs, *since))
    rows, theirs = _by_time(rows, theirs)
    earlier = [searched(theirs, times[seeing]) for times in (ours, *since)]
    del theirs
    # A key and a rank in time fit in one number, so a plain sort orders by both.
    span = len(rows) + 1
    packed = codes.theirs[rows] * span
    packed += np.arange(len(rows))
    packed.sort()
    bounds = np.zeros((2 + len(since), len(ours)), np.int64)
    for bound, rank in zip(bounds, (0, *earlier), strict=True):
        bound[seeing] = searched(packed, codes.ours[seeing] * span + rank)
    order = rows[packed % span]
    packed //= span
    return Histories(order, packed, codes.size, bounds[0], bounds[1], bounds[2:])


def over_keys(values: np.ndarray, functions: Sequence[str], codes: KeyCodes) -> dict[str, np.ndarray]:
    """Each function of all the rows with each of our keys. NaN is passed over."""
    grouped, results = _grouped(values, codes.theirs, codes.size), {}
    for function in functions:
        nothing = 0 if function in ("sum", "count", "nunique") else np.nan
        results[function] = _taken(grouped.agg(function).to_numpy(), codes.ours, nothing)
    return results


def over_histories(values: np.ndarray, functions: Sequence[str], seen: Histories) -> dict[str, np.ndarray]:
    """As `over_keys`. Totals run within a key, so no later row and no other key can change a digit."""
    seen = seen.among(~np.isnan(values))
    values, sizes = values[seen.order], seen.end - seen.start
    first, last = (np.where(sizes > 0, at, -1) for at in (seen.start, seen.end - 1))
    grouped = _grouped(values, seen.keys, seen.size)
    sums = _taken(grouped.cumsum().to_numpy(), last, 0) if {"sum", "mean"} & set(functions) else sizes

    def result(function: str) -> np.ndarray:
        match function:
            case "count":
                return np.asarray(sizes)
            case "sum":
                return sums
            case "mean":
                return np.asarray(sums / np.where(sizes > 0, sizes, np.nan))
            case "first" | "last":
                return _taken(values, first if function == "first" else last)
            case "min" | "max":
                return _taken(getattr(grouped, f"cum{function}")().to_numpy(), last)
            case "median":
                return _taken(_running_medians(values, seen.keys), last)
            case "std":
                return _deviations(values, seen, last)
        labels, distinct = pd.factorize(values)
        new = _running_count(~pd.Index(seen.keys * len(distinct) + labels).duplicated())
        return np.asarray(new[seen.end] - new[seen.start])

    return {function: result(function) for function in functions}


def over_windows(values: np.ndarray, functions: Sequence[str], seen: Histories) -> dict[str, np.ndarray]:
    """As `over_histories`, within each window. A result holds our rows once for each, window by window."""
    seen = seen.among(~np.isnan(values))
    # Most of a long history lies in no window, and is left out before any work.
    edges = np.bincount(seen.window_starts.min(axis=0), minlength=len(seen.order) + 1)
    np.subtract.at(edges, seen.end, 1)
    is_seen = np.cumsum(edges, out=edges)[:-1] > 0
    values, before = values[seen.order[is_seen]], _running_count(is_seen)
    start, end = before[seen.window_starts.ravel()], np.tile(before[seen.end], len(seen.window_starts))
    sizes = end - start
    sums = ranges.reduced(values, start, end, np.add, 0) if {"sum", "mean"} & set(functions) else sizes

    def result(function: str) -> np.ndarray:
        match function:
            case "count":
                return np.asarray(sizes)
            case "sum":
                return sums
            case "mean":
                return np.asarray(sums / np.where(sizes > 0, sizes, np.nan))
            case "first" | "last":
                return _taken(values, np.where(sizes > 0, start if function == "first" else end - 1, -1))
            case "min" | "max":
                return ranges.reduced(values, start, end, np.fmin if function == "min" else np.fmax, np.nan)
            case "median":
                return ranges.medians(values, start, end)
            case "std":
                return ranges.deviations(values, start, end)
        return ranges.distinct_counts(values, start, end)

    return {function: result(function) for function in functions}


class SinceKeyBegan(BaseIndexer):
    """Windows that grow from the first row of each key. Grouped windows would loop over the keys."""

    def get_window_bounds(
        self,
        num_values: int = 0,
        min_periods: int | None = None,
        center: bool | None = None,
        closed: str | None = None,
        step: int | None = None,
    ) -> tuple[np.ndarray, np.ndarray]:
        keys = np.asarray(self.index_array)
        return np.searchsorted(keys, keys), np.arange(1, num_values + 1)


def _by_time(rows: np.ndarray, times: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The rows in the order of their times, with those times. Rows of one time keep their order."""
    if times.dtype == np.int64 and len(rows):
        # A time's leading bits and its row fit in one number, which sorts many times faster than by index.
        packed, row_bits = times[rows], len(times).bit_length()
        packed -= packed.min()
        packed >>= max(0, int(packed.max()).bit_length() + row_bits - 63)
        packed <<= row_bits
        packed |= rows
        packed.sort()
        rows = np.bitwise_and(packed, (1 << row_bits) - 1, out=packed)
    times = times[rows]
    if (times[1:] >= times[:-1]).all():
        return rows, times
    order = np.argsort(times, kind="stable")
    return rows[order], times[order]


def _running_medians(values: np.ndarray, keys: np.ndarray) -> np.ndarray:
    return np.asarray(pd.Series(values).rolling(SinceKeyBegan(keys), min_periods=1).median())


def _deviations(values: np.ndarray, seen: Histories, last: np.ndarray) -> np.ndarray:
    # Measured from the key's first value, a small spread of large numbers keeps its digits.
    shifted = values - _grouped(values, seen.keys, seen.size).transform("first").to_numpy()
    sums, squares = (
        _taken(_grouped(terms, seen.keys, seen.size).cumsum().to_numpy(), last)
        for terms in (shifted, shifted**2)
    )
    sizes = np.where(seen.end - seen.start > 1, seen.end - seen.start, np.nan)
    return np.asarray(np.sqrt(np.maximum(squares - sums**2 / sizes, 0) / (sizes - 1)))


def _grouped(values: np.ndarray, keys: np.ndarray, size: int) -> Any:
    # As categories, the keys are not hashed again.
    groups = pd.Categorical.from_codes(keys, pd.RangeIndex(max(size, 1)), validate=False)
    return pd.Series(values, copy=False).groupby(groups, observed=False)


def _taken(values: np.ndarray, at: np.ndarray, nothing: float = np.nan) -> np.ndarray:
    return np.asarray(pd.api.extensions.take(values, at, allow_fill=True, fill_value=nothing))


def _running_count(flags: np.ndarray) -> np.ndarray:
    counts = np.zeros(len(flags) + 1, np.int64)
    np.cumsum(flags, out=counts[1:])
    return counts


def searched(ordered: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """How many of `ordered` are less than each. Searching in order stays in the processor's cache."""
    order, found = np.argsort(wanted), np.empty(len(wanted), np.int64)
    found[order] = np.searchsorted(ordered, wanted[order])
    return found
