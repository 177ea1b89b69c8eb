"""Numbers and dates that stand for "not measured", and real ones that only resemble them."""

import re
import shlex

import numpy as np
import pandas as pd
import pytest
from support import checks, notes, prepared, quick, saved, table

from basefit import BasefitError


def task_of(frame, *overrides):
    return prepared(frame, "target.column=y", "splitter.test.size=0", *overrides).setup.task


def with_codes(codes, scale, column="y"):
    frame = table("regression").assign(b=lambda f: f.b.round())
    frame[column] = (frame[column] - frame[column].min() + 0.1) * scale
    frame.loc[:29, column] = np.resize(codes, 30)
    return frame


@pytest.mark.parametrize(
    ("codes", "scale"),
    [([-200], 1), ([9999], 1), ([-1], 30), ([-9, -8], 30), ([998, 999], 20), ([-999.25], 1), ([-999], 999)],
)
def test_a_code_in_the_target_is_refused_with_an_override_for_each_reading(codes, scale):
    frame = with_codes(codes, scale)
    with pytest.raises(BasefitError, match=str(codes[0])) as refusal:
        task_of(frame)
    missing, real = re.search(r"missing, set (.*); if it is real, set (.*)\.$", str(refusal.value)).groups()
    assert task_of(frame, *shlex.split(missing)).heads[0].samples.y.tolist() == frame.y[30:].tolist()
    assert task_of(frame, *shlex.split(real)).heads[0].samples.y.tolist() == frame.y.tolist()


@pytest.mark.parametrize(
    ("levels", "code", "task"), [(5, 99, "regression"), (5, 99, "auto"), (2, -9, "auto")]
)
def test_a_surveys_code_for_no_answer_is_refused(levels, code, task):
    y = np.where(np.arange(300) % 20, np.arange(300) % levels, code)
    with pytest.raises(BasefitError, match=f"is {code} in 15 rows"):
        task_of(table().assign(y=y), f"target={task}")


def test_an_amount_that_may_be_real_gets_a_warning():
    assert "missing_code" in checks(quick(with_codes([-200], 300)))


def test_zeros_caps_and_long_tails_are_no_codes():
    frame = table("regression")
    for values in (
        np.where(frame.a > 0, 0, frame.y + 500),
        frame.y.clip(-2, 2),
        np.exp(frame.y).round(),
        np.exp(2 * frame.y).round().clip(upper=999),
        (3 * frame.y).round(),
    ):
        task = task_of(frame.assign(y=values, c=values), "target=regression")
        assert not task.findings
        assert task.heads[0].samples.X.c.tolist() == list(values)


@pytest.mark.parametrize(
    ("codes", "scale"),
    [
        *(([code], 1) for code in (-999, -99.9, -999.25, float(np.float32(-99.99)), 9.96921e36)),
        *((codes, 1) for codes in ([9999, -9999], [77, 99], [996, 997, 998, 999])),
        *(([-1], 30), ([365243], 9), ([-999], 999)),
    ],
)
def test_a_code_in_a_feature_is_missing_unless_the_column_is_declared_numeric(codes, scale):
    frame = with_codes(codes, scale, "a")
    expected = frame.a.mask(frame.index < 30).to_numpy()
    for source in (frame, frame.astype({"a": str})):
        assert np.array_equal(task_of(source).heads[0].samples.X.a, expected, equal_nan=True)
    assert task_of(frame, "dataset.numeric=[a]").heads[0].samples.X.a.tolist() == frame.a.tolist()


def test_the_year_0_is_missing_and_the_dearest_plan_is_not():
    years, prices = (
        np.resize([0, 0, 0, *range(1980, 2020)] + [0] * 7, 300),
        np.resize([9, 19, 29, 99, 999], 300),
    )
    X = task_of(table().assign(built=years, plan=prices)).heads[0].samples.X
    assert X.built.isna().tolist() == list(years == 0) and X.plan.tolist() == list(prices)


@pytest.mark.parametrize("code", [-999, 9999, -1])
def test_a_code_that_only_later_targets_have_is_not_scored(code):
    frame = table("regression").assign(y=lambda own: own.y + 20)
    own, later = frame[:200], frame[200:]
    coded = later.assign(y=later.y.mask(later.index % 20 == 0, code))
    run = quick(own, "splitter=holdout", f"dataset.test_path={saved(coded)}").test()
    real = later[later.index % 20 > 0]
    error = np.sqrt(np.mean((run.predict(real) - real.y) ** 2))
    assert run.scores.test == pytest.approx(error, rel=0.05) and "5 rows left out" in notes(run)
    with pytest.warns(UserWarning, match=f"{code}' in 5 rows"):
        assert run.evaluate(coded.assign(a=coded.a + 1))["scored_rows"] == 95


def test_a_code_among_the_test_sets_classes_is_no_new_class():
    frame = table("regression").assign(y=lambda own: np.digitize(own.y, [-1, 1]))
    coded = frame[200:].assign(y=frame.y.mask(frame.index % 20 == 0, -999))
    run = quick(frame[:200], "splitter=holdout", f"dataset.test_path={saved(coded)}").test()
    assert len(pd.read_parquet(run.path / "test.parquet")) == 95


def test_a_date_that_means_never_is_missing_though_only_new_rows_have_it():
    frame = table("regression").assign(left=pd.date_range("2021-01-01", periods=300))
    run = quick(frame, "splitter=holdout")
    blank = run.predict(frame[:1].assign(left=pd.NaT))
    assert run.predict(frame[:1].assign(left="9999-12-31")) == pytest.approx(blank)
    with pytest.warns(UserWarning, match="1900-01-01"):
        assert run.predict(frame[:1].assign(left="1900-01-01")) == pytest.approx(blank)


def test_later_targets_that_are_only_new_are_scored():
    frame = table("regression").assign(y=lambda own: (2 * own.y + 5).round())
    assert quick(frame[frame.y >= 0][:150], "splitter=holdout").evaluate(frame[200:])["scored_rows"] == 100


def test_a_code_is_left_out_of_means():
    frame = with_codes([-999], 1, "a").assign(shop=np.arange(300) % 50)
    expected = frame.a[30:].groupby(frame.shop).mean().tolist()
    task = task_of(frame, "dataset.aggregate.by=[shop]", "dataset.aggregate.functions={a:mean,y:mean}")
    assert task.heads[0].samples.X.a.tolist() == pytest.approx(expected)
    frame.to_csv("visits.csv", index=False)
    join = "dataset.join.visits={path:visits.csv,by:[shop],functions:{a:[mean]}}"
    assert task_of(frame[:50], join).heads[0].samples.X.visits_a_mean.tolist() == pytest.approx(expected)


def test_several_small_codes_stay_apart():
    frame = with_codes([-9, -8, -7], 30, "a")
    assert task_of(frame).heads[0].samples.X.a.tolist() == frame.a.tolist()


def test_a_code_that_only_new_rows_have_is_missing():
    frame = table("regression")
    run = quick(frame, "splitter=holdout")
    with pytest.warns(UserWarning, match="-999"):
        coded = run.predict(frame[:1].assign(a=-9999))
    assert coded == pytest.approx(run.predict(frame[:1].assign(a=np.nan)))


@pytest.mark.parametrize(
    "never", ["1900-01-01", "9999-12-31 23:59:59", "0000-00-00", "2099-12-31", "4712-12-31"]
)
def test_a_date_that_means_never_is_missing(never):
    days = pd.Series(pd.date_range("2021-01-01", periods=300)).mask(np.arange(300) % 4 == 0)
    task = task_of(table().assign(left=days.dt.strftime("%Y-%m-%d").fillna(never)))
    assert task.heads[0].samples.X.left.tolist() == days.tolist()


def test_a_code_is_missing_in_an_expression_that_does_not_name_it():
    frame = with_codes([-999], 1, "a")
    X = task_of(frame, "dataset.derive.z=2 * a", "dataset.derive.lost=a == -999").heads[0].samples.X
    assert X.z.isna().tolist() == (X.lost == 1).tolist() == [True] * 30 + [False] * 270


def test_a_row_whose_time_means_never_is_not_the_latest():
    days = pd.Series(pd.date_range("2021-01-01", periods=300)).mask(np.arange(300) % 10 == 0, "2099-12-31")
    seal = prepared(table().assign(day=days), "target.column=y", "dataset.time=day").seal
    assert seal.test.tolist() == [row for row in range(300) if row % 10][-41:]


def test_a_group_that_is_named_only_in_its_first_row_is_refused():
    with pytest.raises(BasefitError, match="first row"):
        task_of(table().assign(who=[None if n % 10 else f"p{n}" for n in range(300)]), "dataset.group=who")
