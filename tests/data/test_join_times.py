"""A join shows a row only what was known at its time, and new rows what is as fresh as in training."""

import json
import re
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support import config_of

from basefit import BasefitError
from basefit.config.schema import Aggregate, Config, Dataset, Join, Target
from basefit.data.join.attach import fit_join, repeat_join
from basefit.data.join.record import JoinRecord
from basefit.data.reading.plain import from_typed
from basefit.data.snapshot import save_snapshot
from basefit.data.steps.joined import JoinedFiles, JoinedTable, joined_snapshot

LATEST, LOOKUP = Join("other.csv", time="at"), Join("other.csv", by=("k",))
NEW_YORK = "America/New_York"
MONTHS = pd.period_range("2020-01", "2021-12", freq="M")
QUARTERS, YEARS = (pd.period_range("2015", "2022", freq=freq) for freq in "QY")
WEEKS = pd.period_range("2021-01-04", periods=30, freq="W")


def join(ours, theirs, plan=LATEST, stored=None, target=None, **dataset):
    """The columns, notes, findings and record, the last as a stored run would give it back."""
    ours, theirs = (pd.DataFrame(table).apply(from_typed) for table in (ours, theirs))
    config = Config(dataset=Dataset(time="t", join={"o": plan}, **dataset), target=target or Target())
    if stored:
        return *repeat_join(ours, theirs, "o", config, ["y"], {}, stored), [], stored
    fitted = fit_join(ours, theirs, "o", config, ["y"])
    record = JoinRecord.from_json(json.loads(json.dumps(asdict(fitted.record))))
    return fitted.columns, fitted.notes, fitted.findings, record


def seen(times, stamps, plan=LATEST, **more):
    """The position of the stamp that each of the times takes."""
    return join({"t": times}, {"at": stamps, "v": range(len(stamps))}, plan, **more)[0].v.tolist()


def around_the_end(period):
    return [period.start_time + pd.Timedelta(minutes=1), period.end_time.floor("s"), (period + 1).start_time]


@pytest.mark.parametrize(
    ("periods", "spelling"),
    [
        *((MONTHS, form) for form in ("%Y-%m", "%Y%m", "%m/%Y", "%b %Y", "%b-%y", "%YM%m", None, int)),
        *((QUARTERS, form) for form in ("%YQ%q", "Q%q %Y", "%Y-Q%q", None)),
        *((YEARS, form) for form in (None, int)),
        *((WEEKS, form) for form in ("%G-W%V", None)),
    ],
)
def test_a_period_is_seen_once_it_is_over(periods, spelling):
    stamps = periods
    if isinstance(spelling, str):
        stamps = (periods if "%q" in spelling else periods.start_time).strftime(spelling)
    stamps = periods.astype(str).str.replace("-", "").astype(int) if spelling is int else stamps
    assert seen(around_the_end(periods[4]), stamps) == [3, 3, 4]


@pytest.mark.parametrize(
    "periods", [MONTHS, QUARTERS, YEARS, WEEKS, pd.period_range("2021-01-04", periods=40, freq="h")]
)
def test_the_first_moment_of_each_period_is_refused_with_both_readings(periods):
    times = [periods[4].start_time + (periods[5].start_time - periods[4].start_time) / 2]
    with pytest.raises(BasefitError, match="cannot tell when") as refusal:
        seen(times, periods.start_time)
    fixes = re.findall(r"dataset\.join\.o\.period=\w+", str(refusal.value))
    plans = [config_of("dataset.join.o={path:a,time:at}", fix).dataset.join["o"] for fix in fixes]
    assert [seen(times, periods.start_time, plan) for plan in plans] == [[3], [4]]
    # Where both readings give the same rows, there is nothing to ask.
    assert seen(periods.start_time[4:6], periods.start_time) == [3, 4]


@pytest.mark.parametrize(
    "stamps",
    [
        MONTHS.end_time.normalize(),
        MONTHS.start_time + pd.Timedelta(days=14),
        MONTHS.start_time[[0, 5, 9, 16, 23]],
        WEEKS.start_time + pd.Timedelta(days=4),
    ],
    ids=["month ends", "the 15th", "scattered firsts", "Fridays"],
)
def test_other_days_count_from_the_next(stamps):
    assert seen([stamps[3] + pd.Timedelta(hours=23), stamps[3] + pd.Timedelta(days=1)], stamps) == [2, 3]


def test_a_stray_stamp_or_a_weekend_does_not_hide_the_period():
    days = DAYS[:50].insert(50, DAYS[50] + pd.Timedelta(minutes=437))
    assert seen([DAYS[9] + pd.Timedelta(hours=12)], days) == [8]
    working = pd.date_range("2020-01-01", periods=24, freq="BMS")
    for stamps in MONTHS.start_time.insert(24, pd.Timestamp("2022-01-17")), working:
        with pytest.raises(BasefitError, match="period=month"):
            seen(["2020-05-15"], stamps)


@pytest.mark.parametrize(
    "stamps", [WEEKS.start_time + pd.Timedelta(days=2), MONTHS.start_time + pd.Timedelta(hours=12)]
)
def test_a_period_may_begin_on_a_wednesday_or_be_stamped_at_noon(stamps):
    with pytest.raises(BasefitError, match="cannot tell when"):
        seen([stamps[4] + pd.Timedelta(days=3)], stamps)


def test_a_daily_time_of_publication_counts_at_once():
    stamps = pd.date_range("2021-01-01 16:00", periods=300, tz="UTC")
    assert seen([stamps[200] + pd.Timedelta(minutes=1)], stamps) == [200]


@pytest.mark.parametrize("written_in", [NEW_YORK, "UTC", "Europe/Berlin"])
@pytest.mark.parametrize("zone", [None, NEW_YORK])
def test_a_day_ends_at_its_own_midnight_in_whatever_zone_it_is_written(written_in, zone):
    days = pd.date_range("2021-01-01", "2021-12-31", tz=NEW_YORK)
    times = days[1:].append(days[1:] - pd.Timedelta(minutes=30)).tz_convert("UTC")
    found = seen(times[:364].append(times[365:]), days.tz_convert(written_in), timezone=zone)
    assert found == [*range(364), *range(363)]


def test_an_hour_that_may_be_midnight_elsewhere_is_refused():
    days = pd.date_range("2021-01-01", periods=60, tz="Asia/Tokyo").tz_convert("UTC")
    times = [days[9] + pd.Timedelta(hours=20)]
    with pytest.raises(BasefitError, match=r"period=day.*period=instant"):
        seen(times, days)
    assert seen(times, days, replace(LATEST, period="day")) == seen(times, days, timezone="Asia/Tokyo") == [8]


def test_a_whole_number_counts_from_the_next():
    assert seen([2020.5, 2021.0], [2019, 2020, 2021]) == [0, 1]


def test_a_run_stored_without_a_period_keeps_its_rule():
    assert seen(["2020-03-05"], MONTHS, stored=JoinRecord()) == [2]


def test_a_join_that_adds_nothing_is_refused():
    with pytest.raises(BasefitError, match=r"Take 't' out of dataset\.join\.o\.by"):
        join({"t": ["2021-01-05"]}, {"t": ["2021-01-05"], "v": 1}, Join("f", by=("t",), time="t"))


PEOPLE = {"k": [1, 2], "t": ["2021-03-01", "2021-06-01"]}
MEMBERS = {"k": [1, 1, 2], "born": ["1970-01-13", "1990-05-20", "1980-02-17"], "v": [1, 2, 4]}
SUMS = replace(LOOKUP, functions={"v": ("sum",)})


def test_a_sum_passes_dates_of_birth_and_refuses_later_events():
    assert join(PEOPLE, MEMBERS, SUMS)[0].o_v_sum.tolist() == [3, 4]
    events = MEMBERS | {"paid": ["2021-02-01", "2021-04-01", "2021-05-01"]}
    with pytest.raises(BasefitError, match=r"o\.time=paid.*o\.known_ahead=true"):
        join(PEOPLE, events, SUMS)
    assert join(PEOPLE, events, replace(SUMS, time="paid"))[0].o_v_sum.tolist() == [1, 4]
    assert join(PEOPLE, events, replace(SUMS, known_ahead=True))[0].o_v_sum.tolist() == [3, 4]
    with pytest.raises(BasefitError, match=r"o\.time=t\b"):
        join({"k": [1], "t": [5]}, {"k": 1, "t": [4, 6], "v": 1}, SUMS)


def test_an_event_with_only_a_date_may_come_after_a_row_of_that_morning():
    with pytest.raises(BasefitError, match=r"o\.time=paid"):
        join({"k": [1], "t": ["2021-03-01 09:00"]}, {"k": [1], "paid": ["2021-03-01"], "v": 1}, SUMS)


@pytest.mark.parametrize(("paid", "fixes"), [("2021-02-01", []), ("2021-04-01", ["dataset.time=t"])])
def test_with_no_time_a_sum_of_events_after_every_date_of_the_row_is_suspected(paid, fixes):
    ours = pd.DataFrame({"k": [1], "born": ["1980-01-20"], "t": ["2021-03-01"]})
    theirs, config = (
        pd.DataFrame({"k": [1], "paid": [paid], "v": 1}),
        Config(dataset=Dataset(join={"o": SUMS})),
    )
    assert [finding.fix[0] for finding in fit_join(ours, theirs, "o", config, ["y"]).findings] == fixes


def test_a_lookup_is_never_refused_for_its_dates():
    assert not join(PEOPLE, {"k": [1, 2], "opened": ["2010-01-13", "2021-06-01"]}, LOOKUP)[2]
    later = {"k": [1, 2], "ends": ["2022-01-13", "2022-06-01"]}
    assert [finding.check for finding in join(PEOPLE, later, LOOKUP)[2]] == ["join_future"]
    assert not join(PEOPLE, later, replace(LOOKUP, known_ahead=True))[2]


DAYS = pd.date_range("2021-01-01", periods=400)
RATES = pd.DataFrame({"at": DAYS, "v": np.arange(400)})


@pytest.mark.parametrize(
    ("times", "target", "aggregate"),
    [
        (DAYS, Target("forecast", horizon=2), Aggregate()),
        (DAYS, Target("forecast", steps=2), Aggregate()),
        (DAYS, Target("forecast"), Aggregate(period="week")),
        (DAYS[DAYS.is_month_end], Target("forecast"), Aggregate()),
    ],
)
def test_a_timed_column_is_not_known_ahead_unless_it_is_a_plan(times, target, aggregate):
    asked = {"target": target, "known_ahead": ("v",), "aggregate": aggregate}
    with pytest.raises(BasefitError, match=r"dataset\.known_ahead=\[\].*o\.known_ahead=true"):
        join({"t": times}, RATES, **asked)
    assert join({"t": times}, RATES, replace(LATEST, known_ahead=True), **asked)[0].v.notna().any()


@pytest.mark.parametrize("spelling", ["%Y-%m", "%G-W%V", "%Y-%m-%d"])
@pytest.mark.parametrize("by", ["k", "t=k"])
def test_a_join_by_a_period_that_is_not_over_takes_only_labels_and_plans(spelling, by):
    hours = pd.date_range(DAYS[0], DAYS[-1], freq="7h")
    codes, keys = hours.strftime(spelling).factorize()
    ours, theirs = {"t": hours, "k": keys[codes]}, {"k": keys, "v": np.arange(len(keys))}
    plan = replace(LOOKUP, by=(by,))
    with pytest.raises(BasefitError, match=r"not over.*o\.by=\[\]' dataset\.join\.o\.time=k"):
        join(ours, theirs, plan)
    assert join(ours, theirs, replace(plan, known_ahead=True))[0].v.tolist() == codes.tolist()
    assert join(ours, theirs | {"v": theirs["v"] % 2}, plan)[0].v.tolist() == (codes % 2).tolist()


def test_a_year_and_a_month_name_a_period_but_a_month_of_any_year_does_not():
    days, by_month = pd.date_range("2020-01-01", "2021-12-31"), replace(LOOKUP, by=("month",))
    ours = {"t": days, "year": days.year, "month": days.month}
    assert join(ours, {"month": range(1, 13), "v": range(12)}, by_month)[0].v.tolist() == list(days.month - 1)
    theirs = {"year": MONTHS.year, "month": MONTHS.month, "v": range(24)}
    with pytest.raises(BasefitError, match="its own month"):
        join(ours, theirs, replace(LOOKUP, by=("year", "month")))


def test_yesterdays_value_is_known_one_day_ahead():
    assert seen(DAYS[5:7], DAYS, target=Target("forecast"), known_ahead=("v",)) == [4, 5]


@pytest.mark.parametrize("plan", [LATEST, replace(LATEST, functions={"v": ("sum",)})])
def test_new_rows_are_refused_a_table_that_ended_long_before(plan):
    stored = join({"t": DAYS[1:100]}, RATES[:100], plan)[3]
    assert not join({"t": DAYS[[101]]}, RATES[:100], plan, stored)[1]
    assert "up to date?" in join({"t": DAYS[[105]]}, RATES[:100], plan, stored)[1][0]
    with pytest.raises(BasefitError, match=r"other\.csv is 30 days old"):
        join({"t": DAYS[[130]]}, RATES[:100], plan, stored)
    assert not join({"t": DAYS[[130]]}, RATES, plan, stored)[1]


def test_a_table_that_ends_long_before_the_training_rows_is_warned_of():
    assert not join({"t": DAYS[:104]}, RATES[:100])[2]
    assert [finding.check for finding in join({"t": DAYS}, RATES[:100])[2]] == ["join_time"]


def test_one_key_that_is_no_longer_kept_up_is_refused_but_a_quiet_customer_is_not():
    plan, both = replace(LATEST, by=("k",)), pd.concat([RATES.assign(k=1), RATES[:100].assign(k=2)])
    stored = join({"k": [1, 2] * 49, "t": DAYS[1:99]}, both, plan)[3]
    with pytest.raises(BasefitError, match="with its key"):
        join({"k": [2], "t": DAYS[[300]]}, both, plan, stored)
    events = RATES.assign(k=np.random.default_rng(0).integers(30, size=400))
    stored = join({"k": events.k[::-1].to_numpy(), "t": DAYS}, events, plan)[3]
    assert stored.match_age is None and stored.table_age < 1


def test_a_forecasts_coming_rows_need_no_joined_values():
    forecast, table = Target("forecast", steps=60), pd.DataFrame({"t": DAYS[1:160], "y": 1.0})
    stored = join(table[:99], RATES[:100], target=forecast)[3]
    assert not join(table.assign(y=table.y[:99]), RATES[:100], stored=stored, target=forecast)[1]
    with pytest.raises(BasefitError, match="days old"):
        join(table, RATES[:100], stored=stored, target=forecast)


def test_new_rows_that_lose_their_matches_are_refused_but_a_new_key_is_not():
    stores = {"k": range(40), "v": 1}
    stored = join({"k": range(40), "t": 0}, stores, LOOKUP)[3]
    assert join({"k": [1, *[77] * 30]}, stores, LOOKUP, stored)[0].v.count() == 1
    with pytest.raises(BasefitError, match="10 of 20 rows, such as 'k' 40, 41, 42"):
        join({"k": range(30, 50)}, stores, LOOKUP, stored)
    seldom = join({"k": range(80), "t": 0}, stores, LOOKUP)[3]
    assert not join({"k": range(50, 70)}, stores, LOOKUP, seldom)[0].v.count()


def test_a_date_beyond_the_table_is_refused():
    by_date = Join("other.csv", by=("t=at",))
    *_, stored = join({"t": DAYS[:100]}, RATES[:100], by_date)
    with pytest.raises(BasefitError, match="finds nothing"):
        join({"t": DAYS[[130]]}, RATES[:100], by_date, stored)


def test_a_key_that_reads_two_ways_is_refused():
    with pytest.raises(BasefitError, match="two keys for 1,000"):
        join({"k": ["1,000"], "t": 0}, {"k": [1, 1000], "v": [1, 2]}, LOOKUP)


def test_a_later_file_is_read_by_the_decimal_mark_of_the_run():
    dataset = Dataset(join={"o": LOOKUP})
    Path("other.csv").write_text("k;v;w\n1;1.250;0,5\n2;2.125;1,5\n")
    then = JoinedTable.read("o", dataset)
    save_snapshot(joined_snapshot(then.frame), copy := Path(f"{then.hash}.parquet"))
    Path("other.csv").write_text("k;v;w\n1;1.250;1\n2;3.125;2\n")
    assert JoinedFiles(dataset, {"o": copy}).found[0]["o"].v.tolist() == [1250, 3125]


def test_a_loaded_model_reads_its_joined_file_again_once_that_changes():
    files = JoinedFiles(Dataset(join={"o": LOOKUP}), {"o": Path("gone.parquet")})
    for value in 1, 25:
        Path("other.csv").write_text(f"k,v\n1,{value}\n")
        assert files.found[0]["o"].v.tolist() == [value] and files.found is files.found
