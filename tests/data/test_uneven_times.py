"""Series whose rows stray from their dates keep their step, and part of a time orders no rows."""

import re
import shlex

import numpy as np
import pandas as pd
import pytest
from support import setup_of

from basefit import BasefitError
from basefit.forecasting.calendar import find_calendar

MONDAYS, FIRSTS = (pd.date_range("2021-01-04", periods=62, freq=freq) for freq in ("7D", "MS"))
FORTNIGHTS, QUARTER_ENDS = (pd.date_range("2021-01-04", periods=62, freq=freq) for freq in ("14D", "QE"))
MONTH_ENDS = FIRSTS + pd.offsets.MonthEnd()


def days(count):
    return pd.to_timedelta(count, unit="D")


def forecast_times(*histories):
    """The step, and the next two times of each series."""
    times = pd.concat([pd.Series(history) for history in histories], ignore_index=True)
    series = np.repeat(range(len(histories)), list(map(len, histories)))
    calendar = find_calendar("t", times, series)
    last, usual = times.groupby(series).max(), calendar.usual_places(times, series)
    return str(calendar), [*zip(*(calendar.later(last, steps, usual) for steps in (1, 2)), strict=True)]


@pytest.mark.parametrize("every", [4, 20])
@pytest.mark.parametrize("moved", [-2, 1, 3])
@pytest.mark.parametrize(
    "dates",
    [MONDAYS, MONDAYS + days(4), FORTNIGHTS, FIRSTS, FIRSTS + days(14), MONTH_ENDS, QUARTER_ENDS],
    ids=["Mondays", "Fridays", "fortnights", "firsts", "the 15th", "month ends", "quarter ends"],
)
def test_holidays_move_no_forecast_even_if_they_moved_the_last_row(dates, moved, every):
    history = dates[:60] + days(moved * (np.arange(1, 61) % every == 0))
    assert forecast_times(history)[1] == [tuple(dates[60:])]


@pytest.mark.parametrize(
    ("dates", "apart"),
    [
        (MONDAYS, [0, 3]),
        (MONDAYS, range(7)),
        (FORTNIGHTS, [0, 7, 9]),
        (FIRSTS, [0, 14]),
        (pd.date_range("2021-01-04", periods=62), [0, 0.5]),
    ],
)
def test_each_series_keeps_its_own_dates(dates, apart):
    own = [dates + days(count) for count in apart]
    assert forecast_times(*(times[:60] for times in own))[1] == [tuple(times[60:]) for times in own]


@pytest.mark.parametrize(
    ("freq", "step"), [("D", "1 day"), ("W", "1 week"), ("M", "1 month"), ("Q", "3 months")]
)
def test_one_row_anywhere_in_each_period_has_that_step(freq, step):
    periods = pd.period_range("2021-01-04", periods=62, freq=freq)
    within = (periods.end_time - periods.start_time) * np.random.default_rng(0).random(62)
    found, (due,) = forecast_times((periods.start_time + within).floor("h" if freq == "D" else "D")[:60])
    assert found == step and [time.to_period(freq) for time in due] == list(periods[60:])


def test_weekly_rows_among_closer_ones_are_refused_but_sparse_days_are_daily():
    daily = pd.date_range("2021-01-04", periods=400)
    for histories in (
        [MONDAYS.insert(31, MONDAYS[30] + days(1)).insert(31, MONDAYS[30] + days(2))],
        [MONDAYS, daily],
    ):
        with pytest.raises(BasefitError, match="period=week"):
            forecast_times(*histories)
    assert forecast_times(daily[np.random.default_rng(0).random(400) < 0.15])[0] == "1 day"


def test_quarters_among_months_are_refused():
    with pytest.raises(BasefitError, match="period=quarter"):
        forecast_times(FIRSTS, FIRSTS[::3])


@pytest.mark.parametrize(("freq", "step"), [("h", "1 hour"), ("15min", "15 minutes")])
def test_a_logger_that_is_a_few_seconds_off_keeps_its_step(freq, step):
    seconds = pd.to_timedelta(np.random.default_rng(0).integers(-20, 20, 300), unit="s")
    assert forecast_times(pd.date_range("2021-01-04", periods=300, freq=freq) + seconds)[0] == step


@pytest.fixture(scope="module")
def parts():
    at = pd.date_range("2022-12-01", "2023-02-10", freq="6h")
    named = {"date": at.strftime("%Y-%m-%d"), "clock": at.strftime("%H:%M"), "of_month": at.day}
    named |= {"weekday": at.day_of_week + 1, "doy": at.day_of_year, "iso": at.isocalendar().week.to_numpy()}
    named |= {part: getattr(at, part) for part in ("year", "month", "day", "hour")}
    return pd.DataFrame(named).assign(
        y=np.random.default_rng(0).normal(size=len(at)), n=np.arange(len(at)) // 4
    )


@pytest.mark.parametrize(
    ("time", "beside"),
    [
        ("clock", ["date"]),
        ("hour", ["date"]),
        *((part, ["date"]) for part in ("of_month", "weekday", "doy", "iso")),
        ("day", ["year", "month"]),
        ("month", ["year"]),
    ],
)
def test_part_of_a_time_is_refused_with_a_fix_that_orders_the_rows(parts, time, beside):
    frame, asked = parts[[time, *beside, "y"]], ("target.column=y", "splitter=holdout")
    with pytest.raises(BasefitError, match="starts again") as refusal:
        setup_of(frame, *asked, f"dataset.time={time}")
    fix = shlex.split(re.search(r"by both, set (.*?)\. If", str(refusal.value))[1])
    samples = setup_of(frame, *asked, *fix).task.heads[0].samples
    assert (np.diff(samples.time) >= 0).all() and samples.row.max() == len(samples) - 1
    assert setup_of(frame, *asked, f"dataset.time={time}", f"dataset.numeric=[{time}]")


def test_a_count_of_days_is_a_whole_time_and_leaves_its_clock_a_feature(parts):
    frame = parts[["n", "clock", "y"]]
    samples = setup_of(frame, "target.column=y", "dataset.time=[n,clock]").task.heads[0].samples
    assert (np.diff(samples.time) > 0).all() and "clock" in samples.X
    assert setup_of(parts[["n", "date", "y"]][:120], "target.column=y", "dataset.time=n")
