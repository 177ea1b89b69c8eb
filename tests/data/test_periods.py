"""Totals by period: an empty period is 0, and an unfinished one is no total."""

import json
from dataclasses import asdict

import numpy as np
import pandas as pd
import pytest

from basefit import BasefitError
from basefit.config.schema import Aggregate, Config, Dataset, Target
from basefit.data.aggregate import Aggregation, aggregate_rows


def totals(frame, period, functions=None, task="forecast", stored=None):
    plan = Aggregate(("s",) * ("s" in frame), period, functions or {"y": "sum"})
    config = Config(dataset=Dataset(time="t", aggregate=plan), target=Target(task, ("y",)))
    found, notes, settled = aggregate_rows(frame.astype({"t": "str"}), config, stored)
    return found, " ".join(notes), Aggregation.from_json(json.loads(json.dumps(asdict(settled))))


def ones(start, end, freq="D", **more):
    return pd.DataFrame({"t": pd.date_range(start, end, freq=freq), "y": 1.0, **more})


@pytest.mark.parametrize("function", ["sum", "count", "nunique"])
def test_a_day_with_no_rows_has_a_total_of_zero(function):
    days = ones("2022-01-01", "2022-06-30")
    kept = days[(np.random.default_rng(0).random(len(days)) < 0.4) | days.index.isin([0, 180])]
    found, notes, _ = totals(kept, "day", {"y": function})
    assert found.y.tolist() == days.index.isin(kept.index).tolist() and "a total of 0" in notes
    assert len(totals(kept, "day", {"y": "mean"})[0]) == len(kept)
    assert len(totals(kept, "day", task="regression")[0]) == len(kept)


def test_zeros_stay_within_the_life_of_each_series():
    lives = [
        ones("2022-01-01", "2022-01-31", s="always"),
        ones("2022-01-05", "2022-01-09", "2D", s="closed"),
        ones("2022-01-20", "2022-01-30", "5D", s="rare"),
    ]
    found = totals(pd.concat(lives), "day")[0].groupby("s").y.agg(list)
    assert found["closed"] == [1, 0, 1, 0, 1]
    assert found["rare"] == [1, 0, 0, 0, 0] * 2 + [1, 0]


def test_a_stray_date_is_followed_by_no_zeros():
    days = pd.concat([ones("1970-01-01", "1970-01-01"), ones("2022-01-03", "2022-06-30", "B")])
    assert totals(days, "day")[0].y.tolist() == [1] * len(days)


def test_weekends_stay_closed_also_in_a_short_history():
    days = ones("2022-01-03", "2022-06-30", "B").drop(index=[9, 30])
    found, _, stored = totals(days, "day")
    assert pd.to_datetime(found.t).tolist() == pd.bdate_range("2022-01-03", "2022-06-30").tolist()
    assert totals(days[6:12], "day", stored=stored)[0].y.tolist() == [1, 1, 1, 0, 1, 1, 1]


def test_a_blank_in_another_column_does_not_give_the_zeros_away():
    found = totals(ones("2022-01-01", "2022-01-09", "2D", price=3.0), "day", {"y": "sum", "price": "mean"})[0]
    assert found.price.tolist() == [3] * 9


@pytest.mark.parametrize(
    ("start", "end", "freq", "period", "first", "last"),
    [
        ("2021-01-01", "2022-07-03", "D", "month", "2021-01-01", "2022-06-01"),
        ("2021-01-10", "2022-07-29", "D", "month", "2021-02-01", "2022-06-01"),
        ("2021-01-01", "2022-07-31", "B", "month", "2021-01-01", "2022-07-01"),
        ("2022-01-03", "2022-07-29", "B", "week", "2022-01-03", "2022-07-25"),
        ("2022-01-04", "2022-07-28", "B", "week", "2022-01-10", "2022-07-18"),
        ("2022-01-03 09:00", "2022-02-02 12:00", "bh", "day", "2022-01-03", "2022-02-01"),
        ("2019-01-01", "2022-05-01", "MS", "quarter", "2019-01-01", "2022-01-01"),
        ("2019-01-01", "2022-06-30", "ME", "quarter", "2019-01-01", "2022-04-01"),
        ("2019-01-01", "2022-06-01", "MS", "month", "2019-01-01", "2022-06-01"),
        ("2021-01-01", "2022-07-31", "W-WED", "month", "2021-01-01", "2022-07-01"),
        ("2015-01-01", "2022-10-31", "D", "year", "2015-01-01", "2021-01-01"),
    ],
)
@pytest.mark.parametrize("task", ["forecast", "regression"])
def test_only_unfinished_periods_are_left_out(start, end, freq, period, first, last, task):
    found = totals(ones(start, end, freq), period, task=task)[0]
    assert (found.t.min(), found.t.max()) == (first, last)


@pytest.mark.slow
def test_whole_months_of_sparse_rows_are_seldom_taken_for_unfinished():
    random, days = np.random.default_rng(0), ones("2020-01-01", "2022-12-31")
    samples = [days[random.random(len(days)) < 0.2] for _ in range(20)]
    assert sum(36 - len(totals(sample, "month")[0]) for sample in samples) <= 1


def test_one_series_that_stops_early_loses_its_last_month():
    both = pd.concat([ones("2021-01-01", "2021-12-31", s="a"), ones("2021-01-01", "2021-12-04", s="b")])
    assert totals(both, "month")[0].groupby("s").t.max().tolist() == ["2021-12-01", "2021-11-01"]


def test_new_rows_are_judged_by_what_training_found():
    days = ones("2021-01-01", "2022-07-03")
    stored = totals(days[:365], "month")[2]
    assert totals(days[-33:], "month", stored=stored)[0].y.tolist() == [30]
    with pytest.raises(BasefitError, match="only part of the month from 2022-07-01"):
        totals(days[-3:], "month", task="regression", stored=stored)
    assert totals(days[-33:], "month", stored=Aggregation())[0].y.tolist() == [30, 3]


def test_one_sparse_customer_alone_keeps_its_month():
    random, days = np.random.default_rng(0), ones("2021-01-01", "2021-12-31")
    orders = pd.concat(days[random.random(365) < 0.05].assign(s=f"c{n}") for n in range(40))
    stored = totals(orders, "month", task="regression")[2]
    alone = ones("2022-03-12", "2022-03-14", s="c1")
    assert totals(alone, "month", task="regression", stored=stored)[0].y.tolist() == [3]
    many = pd.concat(alone.assign(s=f"c{n}") for n in range(40))
    with pytest.raises(BasefitError, match="only part"):
        totals(many, "month", task="regression", stored=stored)


@pytest.mark.parametrize("function", ["sum", "count"])
def test_coming_rows_complete_a_months_plan_but_not_its_total(function):
    days = ones("2021-01-01", "2022-08-31", offer=1.0)
    days["y"] = days.y.where(days.t <= "2022-07-03")
    found = totals(days, "month", {"y": function, "offer": "sum"})[0][-3:]
    assert found.y.fillna(-1).tolist() == [30, -1, -1] and found.offer.tolist() == [30, 31, 31]


def test_a_mean_keeps_its_row_and_loses_only_the_totals_beside_it():
    found = totals(ones("2021-01-01", "2021-07-03", n=1.0), "month", {"y": "mean", "n": "sum"})[0]
    assert found.y.tolist() == [1] * 7 and found.n.isna().tolist() == [False] * 6 + [True]


def test_each_series_has_its_own_totals_without_by():
    frame = pd.concat(
        [ones("2021-01-04", "2021-02-28", s="a"), ones("2021-01-04", "2021-02-28", "12h", s="b")]
    )
    dataset = Dataset(time="t", series=("s",), aggregate=Aggregate((), "week", {"y": "sum"}))
    found = aggregate_rows(
        frame.astype({"t": "str"}), Config(dataset=dataset, target=Target("forecast", ("y",)))
    )
    assert found[0].groupby("s").y.max().to_dict() == {"a": 7, "b": 14}
