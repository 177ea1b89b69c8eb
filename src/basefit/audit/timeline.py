"""The order of rows in time, so that a row's earlier and later targets can be looked up."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from basefit.audit.columns import numbers_of
from basefit.data.samples import Head, kind_of
from basefit.data.task import Task

# Keys of different series lie too far apart for any lag to join them.
SERIES_STRIDE = 2**40
MAX_GUESSES = 30


@dataclass(frozen=True, eq=False)
class Timeline:
    """Each row's target, keyed by its series and its step in time."""

    key: np.ndarray  # rows one step apart in one series differ by 1
    y: np.ndarray
    dated: bool  # false where the file's order stands in for time

    @cached_property
    def order(self) -> np.ndarray:
        return np.argsort(self.key, kind="stable")

    @cached_property
    def sorted_keys(self) -> np.ndarray:
        return self.key[self.order]

    def target_at(self, positions: np.ndarray, lag: int) -> np.ndarray:
        """The target `lag` steps before each row (after it, if negative); NaN where there is no such row."""
        wanted = self.key[positions] - lag
        nearest = self.order[np.minimum(np.searchsorted(self.sorted_keys, wanted), len(self.key) - 1)]
        return np.where(self.key[nearest] == wanted, self.y[nearest], np.nan)


def timeline_of(task: Task, head: Head) -> Timeline:
    """Order the rows by the declared time, else by the first complete date column, else as in the file."""
    rows, y = head.samples, head.samples.y.astype(float)
    time = rows.time
    if time is None:
        dates = [series for _, series in rows.X.select_dtypes("datetime").items() if series.notna().all()]
        if not dates:
            return Timeline(rows.row.astype(np.int64), y, dated=False)
        time = np.unique(numbers_of(dates[0]), return_inverse=True)[1]
    series = task.series if task.kind.needs_history and task.series is not None else guess_series(head, time)
    key = series.astype(np.int64) * SERIES_STRIDE + time
    if not task.kind.needs_history:
        # Series skip each other's times, and rows of one time keep the file's order.
        step = np.empty(len(key), dtype=np.int64)
        step[np.lexsort((rows.row, key))] = np.arange(len(key))
        key = series.astype(np.int64) * SERIES_STRIDE + step
    return Timeline(key, y, dated=True)


def guess_series(head: Head, time: np.ndarray) -> np.ndarray:
    """The group, or else the column with fewest values that tells apart the rows of each time."""
    rows = head.samples
    if rows.group is not None:
        return rows.group
    one_series = np.zeros(len(rows), dtype=np.int64)
    if pd.Index(time).is_unique:
        return one_series
    keys = [series for _, series in rows.X.items() if kind_of(series) != "datetime"][:MAX_GUESSES]
    for codes in sorted((series.factorize()[0] + 1 for series in keys), key=np.max):
        repeats = codes.max() * 5 <= len(codes)
        if repeats and pd.Index(codes * SERIES_STRIDE + time).duplicated().mean() < 0.01:
            return codes
    return one_series
