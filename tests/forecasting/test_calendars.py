"""A forecast goes on in its series' own calendar and zone."""

import numpy as np
import pandas as pd
import pytest
from support import notes, quick, saved, setup_of

from basefit import BasefitError

FORECAST = ("target=forecast", "dataset.time=t", "splitter=holdout", "target.steps=3")
BERLIN = "Europe/Berlin"


def series(times):
    return pd.DataFrame({"t": times, "y": np.random.default_rng(0).normal(size=len(times)).round(3)})


def ending(end, freq, periods=120, tz=None):
    return pd.date_range(end=end, periods=periods, freq=freq, tz=tz)


def on_day(day, end):
    months = pd.period_range(end=end, periods=90, freq="M")
    return months.start_time + pd.to_timedelta(np.minimum(day, months.days_in_month) - 1, unit="D")


# The last three of each are to be forecast.
CALENDARS = {
    "weekdays": ending("2024-04-03", "B"),
    "Sunday to Thursday": ending("2024-04-02", pd.offsets.CustomBusinessDay(weekmask="Sun Mon Tue Wed Thu")),
    "twice a week": ending("2024-04-02", pd.offsets.CustomBusinessDay(weekmask="Mon Thu")),
    "opening hours": ending("2024-04-01 11:00", "bh", 400),
    "the 15th": on_day(15, "2024-05"),
    "the 30th, after February": on_day(30, "2023-05"),
    "the 28th, after February": on_day(28, "2023-05"),
    "month ends": ending("2023-05-31", "ME"),
    "quarter ends": ending("2023-12-31", "QE"),
    "last working days": ending("2023-12-31", "BME"),
    "first working days": ending("2023-11-02", "BMS"),
    "third Fridays": ending("2023-12-31", "WOM-3FRI"),
    "last Fridays": ending("2023-12-31", "LWOM-FRI"),
    "the 15th and month ends": ending("2023-03-15", "SME"),
    "every 30 days": ending("2023-12-31", "30D"),
    "every 4 weeks": ending("2023-12-31", "28D"),
    "hours, clocks going back next": ending("2023-10-29 03:00", "h", 300, BERLIN),
    "hours, clocks going forward next": ending("2023-03-26 04:00", "h", 300, BERLIN),
    "hours, clocks gone back": ending("2023-11-05 23:00", "h", 500, BERLIN),
    "days, clocks going back next": ending("2023-10-31", "D", 120, BERLIN),
    "days through a year": ending("2023-03-14", "D", 400, "America/New_York"),
    "days in UTC, written in Berlin": ending("2023-10-31", "D", 400, "UTC").tz_convert(BERLIN),
    "every 6 local hours": ending("2023-10-29 12:00", "6h", 1000).tz_localize(BERLIN),
    "weekdays with a zone": ending("2023-11-01", "B", 300, BERLIN),
}


@pytest.mark.slow
@pytest.mark.parametrize("name", CALENDARS)
def test_the_next_times_and_the_lags_are_the_calendars(name):
    times = CALENDARS[name]
    history = series(times[:-3])
    run = quick(None, f"dataset.path={saved(history)}", *FORECAST, "model=dummy")
    assert list(map(str, run.predictions("table.csv").t)) == list(map(str, times[-3:]))
    samples = setup_of(history, *FORECAST, "target.column=y").task.heads[0].samples
    np.testing.assert_array_equal(samples.X["y[t-1]"], history.y.shift()[samples.row])


@pytest.mark.slow
def test_holidays_and_missing_days_do_not_change_the_calendar():
    kept = np.r_[np.random.default_rng(0).random(290) > 0.08, [True] * 7]
    for freq in ("B", "D"):
        times = ending("2024-04-03", freq, 300)
        history = series(times[:-3][kept])
        assert quick(history, *FORECAST).predictions(history).t.tolist() == times[-3:].tolist()


@pytest.mark.slow
def test_each_series_keeps_its_own_day_of_the_month():
    days = {"a": on_day(5, "2023-05"), "b": on_day(30, "2023-05"), "c": on_day(31, "2023-05")}
    history = pd.concat([series(times[:-3]).assign(s=name) for name, times in days.items()])
    found = quick(history, *FORECAST, "dataset.series=[s]").predictions(history)
    assert found.t.tolist() == [day for times in days.values() for day in times[-3:]]


@pytest.mark.slow
def test_a_model_of_summer_hours_forecasts_winter_hours_from_any_zone():
    times = pd.date_range("2023-09-01", "2023-11-20", freq="h", tz=BERLIN)
    frame = series(times).assign(y=lambda f: f.y / 10 + 30 * (times.hour == 9))
    run = quick(None, f"dataset.path={saved(frame[:1000])}", *FORECAST, "model=lightgbm")
    history = frame[frame.t < pd.Timestamp("2023-11-19 08:00", tz=BERLIN)]
    found = run.predictions(history)
    assert found.t.dt.hour.tolist() == [8, 9, 10] and found.y.to_numpy() == pytest.approx([0, 30, 0], abs=2)
    pd.testing.assert_frame_equal(run.predictions(history.assign(t=history.t.dt.tz_convert("UTC"))), found)


@pytest.mark.slow
def test_local_hours_without_offsets_need_their_zone_named():
    times = ending("2023-11-05", "h", 500, BERLIN)
    history = series(times[:-3].tz_localize(None))
    with pytest.raises(BasefitError, match=r"dataset\.timezone"):
        quick(history, *FORECAST)
    run = quick(history, *FORECAST, f"dataset.timezone={BERLIN}")
    assert run.predictions(history).t.tolist() == times[-3:].tolist()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("day", "clock"),
    [("%d/%m/%Y", "%H.%M.%S"), ("%Y%m%d", "%H"), ("%Y-%m-%d 00:00:00", "%I:%M %p"), ("%d %b %Y", "%H:%M")],
)
def test_a_date_and_a_time_of_day_are_one_time(day, clock):
    times = ending("2023-02-02 01:00", "h", 600)
    whole = series(times[:-3])
    parted = whole.assign(t=times[:-3].strftime(day), clock=times[:-3].strftime(clock))
    run = quick(
        None, f"dataset.path={saved(parted)}", *FORECAST[::2], "dataset.time=[t,clock]", "target.steps=3"
    )
    expected = quick(whole, *FORECAST)
    assert run.result["folds"] == expected.result["folds"]
    # The last days alone do not show whether the day comes first.
    pd.testing.assert_frame_equal(run.predictions(parted[-20:]), expected.predictions(whole[-20:]))
    assert run.test().result["scores"]["test"] == expected.test().result["scores"]["test"]


def test_a_series_whose_code_lost_its_zeros_goes_on_from_its_own_history():
    times = ending("2023-03-01", "D")
    history = pd.concat(
        [series(times).assign(s=code, y=level) for code, level in (("007", 1.0), ("012", 50.0))]
    )
    history["y"] += np.random.default_rng(0).normal(size=240) / 10
    run = quick(history, *FORECAST, "dataset.series=[s]")
    with pytest.warns(UserWarning, match="own table"):
        found = run.predictions(pd.DataFrame({"t": ["2023-03-02"], "s": [12]}))
    assert found.y.to_numpy() == pytest.approx(50, abs=1) and "A step is 1 day" in notes(run)


@pytest.mark.slow
def test_local_midnights_kept_in_utc_ask_for_their_zone():
    times = ending("2023-10-31", "D", 400, BERLIN)
    history = series(times[:-3].tz_convert("UTC"))
    assert "dataset.timezone" in notes(quick(history, *FORECAST))
    run = quick(history, *FORECAST, f"dataset.timezone={BERLIN}")
    assert run.predictions(history).t.tolist() == times[-3:].tolist() and "another zone" not in notes(run)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_the_newest_plan_counts_and_a_missing_one_is_the_usual_one():
    times = ending("2023-03-04", "D", 143)  # it ends on a Saturday
    shop = series(times).assign(price=np.where(times.day_of_week == 4, 5.0, 10.0))
    shop["y"] = (shop.y + 100 - 5 * shop.price).where(shop.index < 140)
    table = pd.concat([shop.assign(s="a"), shop.assign(s="b")])
    run = quick(table, *FORECAST, "dataset.series=[s]", "dataset.known_ahead=[price]")
    past, coming = table[table.y.notna()], table[table.y.isna()].assign(price=7.0, y="NA")
    planned, replanned = (run.predictions(rows) for rows in (table, pd.concat([past, coming])))
    assert (planned.y != replanned.y).all()
    pd.testing.assert_frame_equal(run.predictions(past), planned)
    for rows in coming, pd.concat([past[past.s == "a"], coming]):
        pd.testing.assert_frame_equal(run.predictions(rows), replanned)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_what_a_join_or_an_expression_knows_of_the_coming_days_needs_no_rows():
    times = ending("2023-03-02", "D", 143)
    holidays = pd.DataFrame({"t": times[1::10], "holiday": ["fair", "feast"] * 7 + ["fair"]})
    shop = series(times)
    shop["y"] = (shop.y + 30 * times.isin(holidays.t) + times.day).where(shop.index < 140)
    steps = (f"dataset.join.h={{path:{saved(holidays)},by:[t]}}", "dataset.derive.nth=t.dt.day")
    run = quick(shop[:140], *FORECAST, *steps, "dataset.known_ahead=[holiday,nth]")
    pd.testing.assert_frame_equal(run.predictions(shop[:140]), run.predictions(shop))


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_the_latest_rows_go_on_from_the_runs_table_and_plans_land_on_their_own_day():
    shop = series(ending("2023-03-04", "D", 146)).assign(promo=np.random.default_rng(1).random(146) // 0.7)
    shop.loc[143:, "promo"] = 1
    shop["y"] = (shop.y + 50 + 30 * shop.promo).where(shop.index < 143)
    run = quick(shop[:140], *FORECAST, "dataset.known_ahead=[promo]")
    whole = run.predictions(shop)
    for start in 138, 140:
        pd.testing.assert_frame_equal(run.predictions(shop[start:]), whole)
    evenings = shop.assign(t=shop.t + pd.to_timedelta(18 * shop.y.isna(), unit="h"))
    pd.testing.assert_frame_equal(run.predictions(evenings), whole)
    blank = shop.assign(promo=shop.promo.where(shop.y.notna()))
    with pytest.warns(UserWarning, match="known ahead, but not given"):
        pd.testing.assert_frame_equal(run.predictions(blank), run.predictions(shop[:143]))
    # Other values on the same days are another series, and rows after a gap have no past.
    for rows in shop[138:].assign(y=shop.y * 10), shop[141:]:
        with pytest.warns(UserWarning, match="steps of history"):
            run.predictions(rows)
    with pytest.raises(BasefitError, match="about every 7 days"):
        run.predictions(shop[::7])


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(
    ("freq", "part", "year", "spelling"),
    [
        ("M", "month", "%Y", "%m"),
        ("M", "Month", "%Y", "%B"),
        ("Q", "qtr", "%Y", "Q%q"),
        ("W", "week", "%G", "%V"),
    ],
)
def test_a_year_and_its_part_are_one_time(freq, part, year, spelling):
    periods = pd.period_range(end="2021-01-10", periods=90, freq=freq)
    spelt = periods.start_time if freq == "W" else periods
    table = series(spelt.strftime(year)).assign(**{part: spelt.strftime(spelling)})[:-3]
    run = quick(table, *FORECAST, f"dataset.time=[t,{part}]")
    assert run.predictions(table).t.tolist() == periods.start_time[-3:].tolist()


def test_a_part_of_a_year_that_cannot_be_read_is_refused():
    table = series(np.repeat([2017, 2018], 53)).assign(week=[*range(1, 54)] * 2, n=np.arange(106) % 12 + 1)
    for time, cause in (
        ("[t,week]", "ISO weeks"),
        ("[t,n]", "which part"),
        ("[t,n,week]", "where the day should"),
    ):
        with pytest.raises(BasefitError, match=cause):
            setup_of(table, "target.column=y", *FORECAST, f"dataset.time={time}")


def test_a_query_bounds_a_year_and_its_month_by_a_date():
    table = series(np.repeat(range(2010, 2020), 12)).assign(month=[*range(1, 13)] * 10)
    asked = ("target.column=y", *FORECAST, "dataset.time=[t,month]", "splitter.test.size=0")
    with pytest.raises(BasefitError, match="Compare it with a date"):
        setup_of(table, *asked, "dataset.query=t <= 2017")
    assert setup_of(table, *asked, "dataset.query=t < '2018-01-01'").task.heads[0].samples.row.max() == 95
