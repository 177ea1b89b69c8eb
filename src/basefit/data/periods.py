"""Totals by period: the periods that a table covers only in part, and those in which nothing happened."""

import numpy as np
import pandas as pd

PERIODS = {"hour": "h", "day": "D", "week": "W", "month": "M", "quarter": "Q", "year": "Y"}
PERIODS_A_WEEK = {"hour": 168, "day": 7}
# So small a share of a period may be missing without harm to its total.
NEGLIGIBLE_SHARE = 0.02
MAX_CHANCE_OF_CLOSURE = 0.001
# The seconds before a period's first row and after its last that may pass without one.
Margins = tuple[float, float]


def coverage(moments: pd.Series, groups: np.ndarray, period: str) -> pd.DataFrame:
    """By group, how long its first period goes without rows (`lead`) and its last (`tail`), in seconds.

    `max_lead` and `max_tail` are the most that its other periods and its gaps between rows make usual.
    """
    rows = pd.DataFrame({"group": groups, "at": moments.to_numpy()}).dropna().drop_duplicates()
    rows = rows.sort_values(["group", "at"], ignore_index=True)
    periods = rows["at"].dt.to_period(PERIODS[period])
    rows["start"] = periods.dt.start_time
    rows["lead"] = (rows["at"] - rows["start"]).dt.total_seconds()
    rows["tail"] = ((periods + 1).dt.start_time - rows["at"]).dt.total_seconds()
    by_group = rows.groupby("group")
    first, last = by_group.first(), by_group.last()
    inner = rows["start"].between(*(by_group["start"].transform(end) for end in ("min", "max")), "neither")
    margins = rows[inner].groupby(["group", "start"])[["lead", "tail"]].min()
    # With no whole period to go by, a weekend at a period's end shows only among the gaps between periods.
    within = (rows["start"] == by_group["start"].shift()) | ~inner.groupby(rows["group"]).transform("any")
    gaps = by_group["at"].diff().dt.total_seconds()[within].set_axis(rows["group"][within])
    gap, slack = _usual(gaps).reindex(first.index), NEGLIGIBLE_SHARE * (first["lead"] + first["tail"])
    return pd.DataFrame(
        {
            "first": first["start"],
            "last": last["start"],
            "lead": first["lead"],
            "tail": last["tail"],
            "max_lead": np.fmax(_usual(margins["lead"]).reindex(first.index) + slack, gap - 1),
            "max_tail": np.fmax(_usual(margins["tail"]).reindex(first.index), gap) + slack,
            "whole_periods": margins.groupby("group").size().reindex(first.index, fill_value=0),
        }
    )


def unfinished(covered: pd.DataFrame, groups: np.ndarray, starts: pd.Series) -> np.ndarray:
    """Which of these periods, each of a group of `covered`, lack their beginning or their end."""
    first = covered["first"].where(covered["lead"] > covered["max_lead"]).reindex(groups)
    last = covered["last"].where(covered["tail"] > covered["max_tail"]).reindex(groups)
    return np.asarray((first.to_numpy() == starts.to_numpy()) | (last.to_numpy() == starts.to_numpy()))


def closed_slots(starts: pd.Series, period: str) -> tuple[int, ...]:
    """The days or hours of the week that never have a row, as at weekends, unless chance explains it."""
    if not (size := PERIODS_A_WEEK.get(period)):
        return ()
    numbers = np.unique(period_numbers(starts.dropna(), period))
    closed = np.setdiff1d(np.arange(size), numbers % size)
    weeks = (np.minimum(np.diff(numbers), size).sum() + 1) / size  # longer gaps say nothing of weekdays
    filled = min(1, len(numbers) / (weeks * (size - len(closed))))
    is_certain = weeks >= 2 and (1 - filled) ** (weeks * len(closed)) < MAX_CHANCE_OF_CLOSURE / size
    return tuple(closed.tolist()) if is_certain else ()


def period_numbers(starts: pd.Series, period: str) -> np.ndarray:
    return np.asarray(starts.dt.to_period(PERIODS[period]).astype("int64"))


def _usual(seconds: pd.Series) -> pd.Series:
    """By the index's `group`, the largest value, unless it stands out as a holiday or an outage does."""
    grouped = seconds.dropna().groupby("group")
    high = grouped.quantile(0.9, interpolation="higher")
    return np.minimum(grouped.max(), high + 3 * (high - grouped.median()))
