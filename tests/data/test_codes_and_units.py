"""Codes that look like numbers, and numbers that are written in several units."""

from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from support import prepared, quick, saved, table

import basefit
from basefit import BasefitError
from basefit.config.schema import Dataset
from basefit.data.column_type import apply_type
from basefit.data.inference import infer_type, likely_type
from basefit.data.snapshot import content_hash

TEAMS = np.arange(300) % 12


def features(frame, *overrides):
    task = prepared(frame, "target.column=y", "splitter.test.size=0", *overrides).setup.task
    return task.heads[0].samples.X


def typed(cells, later=None):
    values = pd.Series(cells) if isinstance(cells, np.ndarray) else pd.Series(cells, dtype="str")
    column = infer_type("x", values, Dataset())[0]
    return apply_type(column, values if later is None else pd.Series(later, dtype="str"))[0]


def teams(labels=lambda team: 100 + team, ordered=False):
    """y has nothing to do with the order of the teams."""
    frame = table("regression")
    return frame.assign(team=pd.Categorical(labels(TEAMS), ordered=ordered), y=frame.y + 20 * (TEAMS % 2))


@pytest.mark.parametrize("ordered", [False, True])
@pytest.mark.parametrize("labels", [lambda n: n, lambda n: n / 2, lambda n: (n + 202301).astype(str)])
def test_a_stored_category_stays_one_in_every_format(labels, ordered):
    frame = teams(labels, ordered)
    frame.to_parquet("t.parquet")
    frame.to_feather("t.feather")
    for given in ((frame,), (None, "dataset.path=t.parquet"), (None, "dataset.path=t.feather")):
        assert features(*given).team.cat.codes.nunique() == 12
    assert features(frame, "dataset.numeric=[team]").team.dtype == float


@pytest.mark.slow
def test_a_stored_category_stays_one_through_the_life_of_a_run():
    frame = teams(lambda team: (100 + team).astype(str))
    run = quick(pl.from_pandas(frame[:250]), "splitter=holdout", f"dataset.test_path={saved(frame[250:])}")
    before = run.predict("table.csv")
    assert run.scores.val < 2 and run.test().scores.test < 2
    (run.path / "models.pkl").unlink()
    with pytest.warns(UserWarning, match="refitted"):
        assert basefit.load(run.path).predict("table.csv") == pytest.approx(before)
    (snapshot,) = Path("outputs").rglob(f"{run.result['table']['hash']}.parquet")
    assert features(None, f"dataset.path={snapshot}").team.dtype == "category"


def test_a_category_of_a_joined_table_stays_one_and_one_of_dates_is_dates():
    frame = table().assign(shop=TEAMS, day=pd.Categorical([f"2021-03-{n + 10}" for n in TEAMS]))
    pd.DataFrame({"shop": range(12), "chain": pd.Categorical(np.arange(12) % 4)}).to_parquet("shops.parquet")
    found = features(frame, "dataset.join.shops={path:shops.parquet,by:[shop]}")
    assert (found.chain.dtype, found.day.dtype.kind) == ("category", "M")


def test_versions_stay_apart_and_decimals_of_uneven_length_are_numbers():
    versions = table().assign(v=np.resize(["3.1", "3.9", "3.10", "3.11"], 300))
    assert features(None, f"dataset.path={saved(versions)}").v.tolist() == versions.v.tolist()
    assert content_hash(versions) != content_hash(versions.astype({"v": float}))
    assert typed(["1.5", "1.50", "2.20", "0.75"]).tolist() == [1.5, 1.5, 2.2, 0.75]


@pytest.mark.parametrize("others", [["V57", "E88"], ["12A"], ["XX", "ZZ"]])
def test_codes_with_letters_make_codes_of_the_digits_beside_them(others):
    cells = [*map(str, range(400, 450)), *others] * 12
    assert typed(cells).cat.categories.size == 50 + len(others)


def test_case_is_kept_where_it_is_all_that_tells_labels_apart():
    assert typed(["AA", "Aa", "aa"] * 5).nunique() == 3
    assert typed(["NY", "ny", "LA"] * 5).nunique() == 2


@pytest.mark.parametrize("every", [4, 40])
def test_measurements_stay_numbers_beside_a_word_however_often_it_stands(every):
    numbers = pd.Series(np.arange(200) * 1.25).mask(np.arange(200) % every == 0)
    assert typed(numbers.astype("str").fillna("declined").tolist()).equals(numbers)


@pytest.mark.parametrize(
    ("usual", "scale", "others"),
    [
        ("{}", 1, {"<5": 5, ">= 80": 80, "90+": 90, "10-20": 15, "~7.5": 7.5}),
        ("{} kg", 1, {"500 g": 0.5, "2 t": 2000, "1 lb": 0.45359237, "<2 kg": 2}),
        ("{} km", 1, {"800 m": 0.8}),
        ("{}GB", 1, {"512 MB": 0.5, "1TB": 1024}),
        ("${}", 1, {"USD 12": 12}),
        ("{} Lakh", 1e5, {"1.2 Cr": 1.2e7, "45 L": 4.5e6, "3 Lac": 3e5}),
        ("₹ {} L", 1e5, {"₹2 Cr": 2e7, "₹ 95,000": 95_000}),
    ],
)
def test_bounds_units_and_magnitudes_are_put_on_one_scale(usual, scale, others):
    cells = [usual.format(n) for n in range(20, 50)] + list(others) * 3
    expected = [n * scale for n in range(20, 50)] + list(others.values()) * 3
    assert typed(cells).tolist() == pytest.approx(expected)


def test_bands_and_other_currencies_are_not_put_on_one_scale():
    for cells in (["0", "1", "2", "3+"] * 30, [f"{n}-{n + 4}" for n in range(0, 90, 5)] * 3):
        assert typed(cells).dtype == "category"
    assert typed([f"${n}" for n in range(30)], ["€5"]).isna().all()


def test_new_rows_may_have_a_magnitude_and_most_rows_a_bound():
    assert typed([f"{n} Lakh" for n in range(30)], ["1.2 Cr"]).tolist() == pytest.approx([120])
    assert typed([*map(str, range(6, 30)), *["<5"] * 50]).tolist() == [*range(6, 30), *[5] * 50]


@pytest.mark.slow
def test_a_percentage_is_the_same_with_its_sign_and_as_a_spreadsheet_holds_it():
    share = np.arange(300) % 100 + 1
    frame = table("regression").assign(share=[f"{n}%" for n in share], y=lambda f: f.y + share)
    run = quick(frame, "splitter=holdout")
    expected = run.predict(frame)
    assert run.predict(frame.assign(share=share)) == pytest.approx(expected)
    for rows in (slice(None), slice(34, 35)):
        with pytest.warns(UserWarning, match="0.35 is 35%"):
            assert run.predict(frame.assign(share=share / 100)[rows]) == pytest.approx(expected[rows])
    with pytest.warns(UserWarning, match="1 value without"):
        assert run.predict(frame.replace("35%", "0.35")[:99]) == pytest.approx(expected[:99])
    with pytest.raises(BasefitError, match="1% or 100%"):
        run.predict(frame[:1].assign(share=1))
    assert typed(share / 100, ["35%"])[0] == pytest.approx(0.35) and typed(share, ["35%"])[0] == 35


def test_rows_in_another_unit_are_refused_and_one_odd_row_gets_a_warning():
    frame = table().assign(kg=60 + np.arange(300) % 37)
    run = quick(frame, "splitter=holdout")
    with pytest.warns(UserWarning, match="'kg'.*another scale"):
        run.predict(frame[:1].assign(kg=70_000))
    for factor in (1000, 0.001):
        with pytest.raises(BasefitError, match="'kg' is on another scale"):
            run.predict(frame.assign(kg=frame.kg * factor))


def test_a_spreadsheets_serial_numbers_are_dates_only_among_dates():
    days = [f"2023-07-{n}" for n in range(10, 20)]
    expected = list(pd.to_datetime(["2023-07-16 00:00", "2023-07-16 18:00"]))
    assert typed(days, ["45123", "45123.75"]).tolist() == expected
    assert typed([*days, "45123", "45123.75"]).tolist()[-2:] == expected
    assert typed(["45123", "45124", "45200"]).dtype == float


@pytest.mark.slow
def test_the_order_of_day_and_month_in_a_feature_is_settled_or_refused():
    days = pd.Series(pd.to_datetime({"year": 2021, "month": TEAMS + 1, "day": np.arange(300) % 7 + 2}))
    frame = table().assign(due=days.dt.strftime("%d/%m/%Y"))
    with pytest.raises(BasefitError, match=r"'due'.*date_format=%d/%m/%Y"):
        features(frame)
    assert "due" not in features(frame, "dataset.drop=[due]")
    assert features(frame, "dataset.date_format=%d/%m/%Y").due.tolist() == days.tolist()
    assert features(frame.assign(paid="25/03/2021")).due.tolist() == days.tolist()
    assert features(frame.assign(due=days.dt.strftime("%d.%m.%Y"))).due.tolist() == days.tolist()
    assert features(frame.assign(due=days.dt.strftime("01/%m/%Y"))).due.dt.month.tolist() == list(TEAMS + 1)


def test_a_column_that_is_only_compared_is_never_refused():
    doubtful = pd.Series([f"{n},234" for n in range(1, 30)], dtype="str")
    assert likely_type("x", doubtful, Dataset()).kind == "categorical"


@pytest.mark.parametrize(
    ("word", "negation"),
    [
        ("fraud", "Not Fraud"),
        ("churned", "did not churn"),
        ("smoker", "non-smoker"),
        ("Y", "N"),
        ("ja", "nein"),
    ],
)
def test_a_word_is_positive_beside_its_negation_even_where_it_is_commoner(word, negation):
    frame = table().assign(y=lambda f: np.where(f.a > -0.7, word, negation))
    outcome = prepared(frame, "target.column=y").setup.task.heads[0].outcome
    assert outcome.names[outcome.positive] == word


def test_text_under_a_workbooks_name_is_read_and_a_web_page_is_named():
    table().to_csv("t.xls", sep="\t", index=False)
    pd.testing.assert_frame_equal(features(None, "dataset.path=t.xls"), features(table()))
    table().to_html("t.xls")
    with pytest.raises(BasefitError, match="XML or HTML"):
        features(None, "dataset.path=t.xls")


def test_a_label_that_pandas_blanked_in_training_is_blank_in_a_file_too():
    path = saved(table().replace("red", "None"))
    run = quick(pd.read_csv(path), "splitter=holdout")
    assert run.predictions(path, proba=True).equals(run.predictions(pd.read_csv(path), proba=True))
