"""Each way of writing a value, against the value that was written."""

import numpy as np
import pandas as pd
import pytest
from support import notes, quick, saved, table

from basefit import BasefitError
from basefit.config.schema import Dataset
from basefit.data.column_type import apply_type
from basefit.data.inference import infer_type

HOUR, DAY = 3600, 86_400


def texts(*cells):
    return pd.Series(cells, dtype="str")


def read(values, later=None, role="feature", **options):
    """The values, or `later` ones, under the type that `values` suggest."""
    column = infer_type("x", values, Dataset(**options), role)[0]
    return apply_type(column, values if later is None else later)[0].tolist()


@pytest.mark.parametrize(
    "written",
    [
        {"08:15": 8.25 * HOUR, "9:30": 9.5 * HOUR, "23:59:30": DAY - 30},
        {"12:30 AM": 1800, "12:30 pm": 12.5 * HOUR, "8:15:00 P.M.": 20.25 * HOUR, "7am": 7 * HOUR},
        {"7 am": 7 * HOUR, "9 pm": 21 * HOUR},
        {"18.00.00": 18 * HOUR, "07.45.00": 7.75 * HOUR},
        {"14h30": 14.5 * HOUR, "9h05": 9 * HOUR + 300, "8.30 Uhr": 8.5 * HOUR},
        {"1 days 02:00:00": 26 * HOUR, "0 days 00:00:01.500000": 1.5, "-1 days +23:00:00": -HOUR},
        {"1 day, 2:00:00": 26 * HOUR, "2 days, 0:00:00": 2 * DAY, "0:05:00": 300, "-1 day, 23:00:00": -HOUR},
        {"36:10:00": 36 * HOUR + 600, "1.02:03:04": 26 * HOUR + 184, "-01:30:00": -5400},
        {"1h 30m": 5400, "45m": 2700, "2h": 7200, "1h5m10s": 3910, "250ms": 0.25},
        {"2 hours and 5 minutes": 7500, "1 hr 10 mins": 4200, "90 min": 5400, "1,5 h": 5400},
        {"PT1H30M": 5400, "P1DT2H": 26 * HOUR, "PT45S": 45, "P2W": 14 * DAY, "P1M": 30.4375 * DAY},
        {"2 years": 730.5 * DAY, "3 weeks": 21 * DAY, "1 day": DAY, "1 year 6 months": 547.875 * DAY},
        {"59:30": 3570, "48:10": 2890, "1:02:03": 3723},
        {"1:23.45": 83.45, "1:31.20": 91.2},
        {"$ (1,200.00)": -1200, "$    35.50": 35.5, "$-": 0, "$   -": 0, "($4.00)": -4},
        {"(1,200.50)": -1200.5, "35.50": 35.5, "-": 0},
        {"-   €": 0, "1.200,50 €": 1200.5, "(3,10) €": -3.1},
        {"$1.2M": 1.2e6, "$950K": 950e3, "$800": 800, "-$2.5bn": -2.5e9, "$3 million": 3e6},
        {"1,2 Mio. €": 1.2e6, "850 Tsd. €": 850e3},
        {f"{n}.5k": n * 1000 + 500 for n in range(1, 12)} | {"950": 950, "1.1M": 1.1e6},
        {f"{n}.5 m": n + 0.5 for n in range(1, 15)},
        {"142 min": 142, "95 min": 95},
    ],
    ids=lambda written: next(iter(written)),
)
def test_quantities(written):
    assert read(texts(*written)) == pytest.approx(list(written.values()))


@pytest.mark.parametrize(
    "labels",
    [
        ("3M", "6M", "2T", "4T"),
        ("1080p", "4K", "8K"),
        ("1.2.3", "1.10.12"),
        ("3:1", "0:0"),
        ("1B", "2B", "SS"),
    ],
)
def test_codes_that_resemble_quantities_stay_labels(labels):
    assert infer_type("x", texts(*labels * 9), Dataset())[0].kind == "categorical"


@pytest.mark.parametrize(
    ("trained", "later", "same_as"),
    [
        (("00731", "11870"), pd.Series([731, 11870]), None),
        (("00731", "11870"), pd.Series([731.0, 11870.0]), None),
        (("7", "12", "x"), texts("007", "012", "X"), None),
        (("1.10", "2.50", "x"), texts("1.1", "2.5", "x"), None),
        (("True", "False"), pd.Series([1, 0]), None),
        (("yes", "no"), texts("WAHR", "FALSCH"), None),
        (("Y",), texts("true"), None),
        (("1", "0"), texts("yes", "N"), None),
        (("1.1", "1.10", "x"), texts("1.10", "1.1"), ("1.10", "1.1")),
    ],
)
def test_a_label_spelt_another_way_is_the_same_label(trained, later, same_as):
    options = {"categorical": ("x",)}
    expected = read(texts(*trained), texts(*same_as or trained), **options)
    assert read(texts(*trained), later, **options) == expected
    assert len(set(expected)) == len(expected)


def test_numbers_spelt_another_way_are_the_same_numbers():
    assert read(pd.Series([0, 1, 1]), texts("Yes", "n", "TRUE")) == [1, 0, 1]
    assert read(texts("$1,200", "$35"), texts("$1.2K", "35")) == [1200, 35]
    assert read(texts("90 min", "45 min"), texts("2 h", "01:30:00", "30")) == [120, 90, 30]


def test_a_code_for_missing_matches_by_value_and_error_cells_in_any_language_are_missing():
    assert read(texts("1,5", "-200,0"), na_values=("-200",)) == pytest.approx([1.5, np.nan], nan_ok=True)
    assert read(texts("1.5", "#WERT!", "#NV", "2")) == pytest.approx([1.5, np.nan, np.nan, 2], nan_ok=True)


@pytest.mark.parametrize("spelling", ["%m/%d/%y", "%d.%m.%y", "%d-%b-%y", "%m/%d/%y %H:%M"])
@pytest.mark.parametrize(
    ("first", "last"), [(1955, 1999), (1931, 1960), (1921, 2005), (1998, 2024), (2024, 2055)]
)
def test_two_digit_years_are_one_run(spelling, first, last):
    days = pd.date_range(f"{first}-01-15", f"{last}-12-31", freq="97D")
    assert read(texts(*days.strftime(spelling)), role="time") == days.tolist()


def test_two_digit_years_under_a_given_format_and_past_a_century():
    days = pd.date_range("1955-01-01", "1999-12-01", freq="MS")
    assert read(texts(*days.strftime("%d/%m/%y")), date_format="%d/%m/%y") == days.tolist()
    assert read(texts(*days.strftime("%b-%y"))) == days.tolist()
    with pytest.raises(BasefitError, match="century"):
        read(texts(*pd.date_range("1890-01-15", "2010", freq="97D").strftime("%m/%d/%y")), role="time")


@pytest.mark.parametrize(
    ("spelling", "freq", "as_type"),
    [
        ("%Y%m", "MS", int),
        ("%Y.%m", "MS", float),
        ("%YM%m", "MS", "str"),
        ("%G%V", "W-MON", int),
        ("%G-W%V", "W-MON", "str"),
        ("%Y%m%d%H", "h", int),
        ("%y%m%d", "D", int),
        ("%Y%j", "2D", int),
        ("%Y%m%dT%H%M%S", "min", "str"),
        ("%d. %m. %Y", "D", "str"),
    ],
)
def test_times_written_as_digits(spelling, freq, as_type):
    times = pd.date_range("2019-07-01", periods=120, freq=freq)
    assert read(texts(*times.strftime(spelling)).astype(as_type), role="time") == times.tolist()


def test_numbers_that_resemble_months_stay_numbers():
    for numbers in ([2020.0, 2020.25, 2020.5, 2020.75, 2021.0], [199900, 201000, 205012], [2019, 2020, 2021]):
        assert read(pd.Series(numbers), role="time") == numbers


@pytest.mark.parametrize("zone", ["America/New_York", "Europe/Berlin", "Asia/Kolkata", "Australia/Sydney"])
@pytest.mark.parametrize("days", [40, 400])
def test_an_instant_is_local_time_in_whatever_zone_it_is_written(zone, days):
    seen = pd.date_range("2023-06-01", periods=days, freq="25h", tz=zone)
    later = pd.date_range("2023-06-01", periods=700, freq="19h", tz=zone)
    for other in (zone, "UTC", "Asia/Tokyo"):
        found = read(texts(*seen.astype(str)), texts(*later.tz_convert(other).astype(str)))
        assert found == later.tz_localize(None).tolist()


def test_local_times_stay_as_written_in_a_zone_that_was_not_the_likeliest():
    seen, later = (
        pd.date_range(day, periods=50, freq="7h", tz="Africa/Maputo") for day in ("2023-06", "2023-12")
    )
    assert read(texts(*seen.astype(str)), texts(*later.astype(str))) == later.tz_localize(None).tolist()
    in_utc = texts(*later.tz_convert("UTC").astype(str))
    assert (
        read(texts(*seen.astype(str)), in_utc, timezone="Africa/Maputo") == later.tz_localize(None).tolist()
    )
    with pytest.raises(BasefitError, match="Europe/Berlin"):
        read(in_utc, timezone="Europe/Berln")


def test_an_offset_that_training_had_not_is_pointed_out():
    when = pd.date_range("2023-01-01", periods=300, freq="7h")
    run = quick(table().assign(when=when))
    with pytest.warns(UserWarning, match="offset from UTC"):
        run.predict(table().assign(when=when.tz_localize("UTC")))


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [((">50K", "<=50K"), (">50K.", "<=50K.")), (("yes", "no"), ("1", "0")), (("a", "b"), ("a", "B."))],
)
def test_a_test_file_with_other_labels_is_refused_before_any_fit(ours, theirs):
    frame = table()
    held = saved(frame[250:].assign(y=np.array(theirs)[frame.y[250:]]), "held.csv")
    with pytest.raises(BasefitError, match="Spell the target alike"):
        quick(frame[:250].assign(y=np.array(ours)[frame.y[:250]]), f"dataset.test_path={held}")


def test_groups_of_a_test_file_that_lost_their_zeros_are_still_the_same_groups():
    frame = table().assign(shop=np.arange(300) % 30)
    held = saved(frame[250:], "held.csv")
    run = quick(
        frame[:250].assign(shop=frame.shop[:250].map("{:04}".format)),
        f"dataset.test_path={held}",
        "dataset.group=shop",
    )
    assert (
        "50 test rows share"
        in next(f for f in run.result["findings"] if f["check"] == "group_overlap")["message"]
    )


def test_labels_given_as_text_stay_text_and_score_as_in_a_file():
    frame = table("multiclass").replace({"low": "2", "mid": "10", "top": "33"})
    run = quick(frame)
    assert set(run.predict(frame)) == {"2", "10", "33"}
    assert run.result["folds"] == quick(None, f"dataset.path={saved(frame)}").result["folds"]
    assert list(run.estimator.classes_) == ["10", "2", "33"]
    assert np.array_equal(
        run.estimator.classes_[run.estimator.predict_proba(frame).argmax(axis=1)], run.predict(frame)
    )


def test_a_lone_surrogate_in_a_frame_is_kept_as_its_escape():
    frame = table().astype({"kind": object}).replace("red", "r\udc80d")
    frame.columns = pd.Index(["a\udcff", "b", "c", "kind", "y"], dtype=object)
    run = quick(frame)
    assert "a\\udcff" in run.result["features"]["used"] and "never saw" not in notes(run)
    assert len(run.predict(frame)) == 300


def test_new_dates_in_another_order_are_read_if_they_show_it():
    american, iso = texts("03/25/2021", "04/01/2021"), texts("2021-03-25", "2021-04-01")
    days = list(pd.to_datetime(["2021-03-04", "2021-03-25"]))
    assert read(american, texts("04.03.2021", "25.03.2021")) == read(iso, texts("3/4/21", "3/25/21")) == days
    assert pd.isna([*read(iso, texts("21-03-04")), *read(iso, texts("03/04/2021"))]).all()
