"""A time that is the order of the rows, or is spread over columns; and repeats between given parts."""

import numpy as np
import pandas as pd
import pytest
from support import prepared, table

from basefit.errors import BasefitError

ROWS = 200
MOMENTS = pd.date_range("2019-12-20", periods=ROWS, freq="610min")


def parts(frame, *overrides):
    split = prepared(frame, "target.column=y", *overrides).split
    return [split.test.tolist(), *((fold.train.tolist(), fold.val.tolist()) for fold in split.folds)]


def in_columns():
    units = ("year", "month", "day", "hour", "minute")
    return table(rows=ROWS).assign(**{unit: getattr(MOMENTS, unit) for unit in units})


@pytest.mark.parametrize("more", [(), ("splitter=holdout", "splitter.gap=5"), ("splitter.max_train=20",)])
def test_ordered_rows_are_split_as_by_a_column_that_counts_them(more):
    frame = table(rows=ROWS)
    ordered = parts(frame, "dataset.ordered=true", *more)
    assert ordered == parts(frame.assign(t=np.arange(ROWS) + 1000), "dataset.time=t", *more)
    assert ordered[0] == list(range(170, ROWS))


def test_an_order_and_a_time_are_refused_together():
    with pytest.raises(BasefitError, match="each give the rows an order"):
        parts(table().assign(t=1), "dataset.ordered=true", "dataset.time=t")


@pytest.mark.parametrize("month", [MOMENTS.month, MOMENTS.month_name()], ids=["numbers", "names"])
def test_a_time_in_parts_is_split_as_the_whole_date_is(month):
    frame = in_columns().assign(month=month, when=MOMENTS).sample(frac=1, random_state=0)
    by_parts = parts(frame.drop(columns="when"), "dataset.time=[year,month,day,hour,minute]")
    assert by_parts == parts(frame, "dataset.time=when")


def test_a_row_with_a_blank_part_has_no_time():
    frame = in_columns().astype({"day": float})
    frame.loc[3, "day"] = np.nan
    rows = prepared(frame, "target.column=y", "dataset.time=[year,month,day]").seal.rows
    assert rows[:4].tolist() == [0, 1, 2, 4]


@pytest.mark.parametrize(
    ("change", "time", "cause"),
    [
        ({}, "[year,day,month]", "'day' stands where the month should"),
        ({"day": 31}, "[year,month,day]", "holds 2020 2 31"),
        ({"year": 20}, "[year,month,day]", "four digits"),
        ({}, "day", r"set 'dataset.time=\[year,month,day\]'"),
    ],
)
def test_parts_that_spell_no_date_are_refused(change, time, cause):
    with pytest.raises(BasefitError, match=cause):
        parts(in_columns().assign(**change), f"dataset.time={time}")


def level_of_copies(train, test):
    frame = pd.concat([train.assign(part="train"), test.assign(part="test")], ignore_index=True)
    frame.loc[:20, "part"] = "val"
    seal = prepared(frame, "target.column=y", "splitter=predefined", "splitter.column=part").seal
    return next((finding.level for finding in seal.findings if finding.check == "copies"), None)


@pytest.mark.parametrize(("repeats", "level"), [(5, "info"), (150, "warning"), (1500, "error")])
def test_repeats_that_run_through_the_table_are_an_error_only_where_they_are_most_of_it(repeats, level):
    frame = table(rows=1500)
    frame = pd.concat([frame, frame[:repeats]]).sample(frac=1, random_state=0)
    assert level_of_copies(frame[500:], frame[:500]) == level


def test_parts_that_overlap_are_an_error():
    frame = table(rows=1500)
    assert level_of_copies(frame[:1000], frame[980:]) == "error"


def test_a_coarse_table_has_no_copies_between_its_parts():
    frame = table(rows=1500).round()
    assert level_of_copies(frame[:1000], frame[1000:]) is None


@pytest.mark.parametrize("time", ["dataset.ordered=true", "dataset.time=t"])
@pytest.mark.parametrize("splitter", ["kfold", "repeated_kfold", "shuffle", "holdout", "auto"])
def test_the_split_reports_folds_that_shuffle_a_declared_time(time, splitter):
    frame = table(rows=ROWS).assign(t=MOMENTS)
    split = prepared(frame, "target.column=y", time, f"splitter={splitter}").split
    shuffles = any(fold.train.max() > fold.val.min() for fold in split.folds)
    assert shuffles == (splitter not in ("holdout", "auto"))
    fixes = [finding.fix for finding in split.findings if finding.check == "undeclared_time"]
    assert fixes == [("splitter=time_series",)] * shuffles
