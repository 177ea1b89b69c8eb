import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

from basefit.monitoring.drift import Period, moved_columns


def numbers(rows, seed, columns=1):
    return pd.DataFrame(np.random.default_rng(seed).normal(size=(rows, columns))).add_prefix("x")


def labels(values):
    return Period(pd.DataFrame({"x": pd.Series(values, dtype="str").astype("category")}))


def test_many_columns_of_few_rows_raise_few_alarms():
    found = [moved_columns(Period(numbers(100, s, 40)), Period(numbers(40, s + 99, 40))) for s in range(8)]
    assert sum(map(bool, found)) <= 1


def test_a_trifle_in_a_large_file_is_no_news():
    before, now = numbers(40_000, 0), numbers(40_000, 1)
    assert not moved_columns(Period(before), Period(now + 0.1))
    ((change,),) = (own.changes for own in moved_columns(Period(before), Period(now + 0.4)))
    assert change.before == pytest.approx((before.x0 > change.value).mean())
    assert change.now == pytest.approx((now.x0 + 0.4 > change.value).mean())


@pytest.mark.parametrize(
    ("change", "kind"),
    [(lambda own: own * 2, "above"), (lambda own: own.mask(own.index.to_series() < 40, axis=0), "blank")],
)
def test_spread_and_blanks_count(change, kind):
    (found,) = moved_columns(Period(numbers(500, 0)), Period(change(numbers(500, 1))))
    assert [own.kind for own in found.changes] == [kind]


def test_new_categories_count_beyond_those_that_always_come():
    random = np.random.default_rng(0)
    assert not moved_columns(labels(random.zipf(1.3, 500)), labels(random.zipf(1.3, 2000)))
    (found,) = moved_columns(labels(["a", "b"] * 200), labels(["a", "b"] * 190 + ["c"] * 20))
    assert [(own.kind, own.value, own.now) for own in found.changes] == [("new", "c", 0.05)]


def test_time_moving_on_is_no_news():
    def period(start, seed):
        time, random = np.arange(start, start + 1000), np.random.default_rng(seed)
        columns = {
            "signed": pd.Timestamp("2020-01-01") + pd.to_timedelta(time, "D"),
            "year": 2020.0 + time // 365,
            "counter": time + random.normal(size=1000),
            "slow": lfilter([1], [1, -0.97], random.normal(size=1000)),
        }
        return Period(pd.DataFrame(columns), None, time)

    assert sum(bool(moved_columns(period(0, seed), period(1000, seed + 99))) for seed in range(10)) <= 1
    later = period(1000, 1)
    later.X["slow"] += 15
    assert [own.column for own in moved_columns(period(0, 0), later)] == ["slow"]


def test_a_season_that_the_table_hardly_holds_is_news():
    def days(first, last):
        day = np.arange(first, last).repeat(3)
        heat = np.sin(day / 58) + np.random.default_rng(first).normal(0, 0.1, len(day))
        return Period(pd.DataFrame({"heat": heat}), None, day)

    assert [own.column for own in moved_columns(days(0, 200), days(260, 270))] == ["heat"]
