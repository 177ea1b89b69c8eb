import shlex
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import config_of

from basefit.config.schema import Config, Dataset, Join
from basefit.data.column_type import ColumnType
from basefit.data.join.attach import fit_join, join_inputs, repeat_join
from basefit.data.join.plan import FUNCTIONS
from basefit.data.join.read import read_joined
from basefit.data.join.record import JoinRecord
from basefit.errors import BasefitError

TIMED = Dataset(time="t")
PLAIN = Join("other.csv", by=("k",))
LATEST = replace(PLAIN, time="t")
SUMS = replace(LATEST, period="instant", functions={"v": FUNCTIONS})


def joined(ours, theirs, join=PLAIN, dataset=TIMED, types=None):
    """With `types`, as new rows."""
    config = Config(dataset=replace(dataset, join={"o": join}))
    tables = pd.DataFrame(ours), pd.DataFrame(theirs), "o", config, ["y"]
    if types is not None:
        return *repeat_join(*tables, types, JoinRecord(join.period, numeric_keys=True)), []
    fitted = fit_join(*tables)
    return fitted.columns, fitted.notes, fitted.findings


def values(ours, theirs, join=PLAIN, dataset=TIMED, **more):
    column = joined(ours, theirs, join, dataset, **more)[0].iloc[:, 0]
    return [None if pd.isna(value) else value for value in column]


def brute_force(ours, theirs, timed):
    rows = []
    for key, moment in zip(ours["k"], ours["t"], strict=True):
        own = theirs[theirs["k"] == key]
        own = own[own["t"] < moment].sort_values("t", kind="stable") if timed else own
        seen = own["v"].dropna()
        ends = {"first": seen.head(1).mean(), "last": seen.tail(1).mean()}
        rows.append([ends[f] if f in ends else seen.agg(f) for f in FUNCTIONS])
    return np.array(rows, float)


KEYS, TIMES = st.sampled_from([1, 2, 3, np.nan]), st.sampled_from([0, 1, 2, 3, 4, np.nan])
AMOUNTS = st.sampled_from([-2.5, 0, 0.1, 7, 1e6, np.nan])


@pytest.mark.slow
@settings(max_examples=40)
@given(
    st.lists(st.tuples(KEYS, TIMES), min_size=1, max_size=5),
    st.lists(st.tuples(KEYS, TIMES, AMOUNTS), min_size=1, max_size=16),
    st.booleans(),
)
def test_functions_match_a_loop_over_the_rows(ours, theirs, timed):
    ours = pd.DataFrame(ours, columns=["k", "t"], dtype=float)
    theirs = pd.DataFrame(theirs, columns=["k", "t", "v"], dtype=float)
    found = joined(ours, theirs, SUMS if timed else replace(SUMS, time=None), types={})[0]
    assert list(found) == [f"o_v_{function}" for function in FUNCTIONS]
    np.testing.assert_allclose(found.to_numpy(float), brute_force(ours, theirs, timed), atol=1e-9)


@pytest.fixture(scope="module")
def tables():
    random = np.random.default_rng(0)

    def table(rows):
        moments = pd.Timestamp("2024-01-01") + pd.to_timedelta(random.integers(200, size=rows), "h")
        return pd.DataFrame({"k": random.integers(8, size=rows), "t": moments.astype("str")})

    return table(40), table(400).assign(v=1e9 + random.normal(size=400))


def test_a_small_spread_of_large_numbers_keeps_its_digits(tables):
    np.testing.assert_allclose(joined(*tables, SUMS)[0], brute_force(*tables, True), rtol=1e-6)


def test_later_rows_and_other_keys_change_no_bit(tables):
    ours, theirs = tables
    ours = ours[(ours["t"] <= "2024-01-05") & (ours["k"] > 3)]
    unseen = (theirs["t"] >= ours["t"].max()) | (theirs["k"] <= 3)
    poisoned = pd.concat([theirs[unseen].assign(v=-1e30), theirs.assign(v=theirs["v"].mask(unseen, 1e30))])
    join = replace(SUMS, columns=("v",))
    assert joined(ours, poisoned, join)[0].equals(joined(ours, theirs, join)[0])


def test_a_row_gets_the_same_alone_as_text_and_under_any_index(tables):
    ours, theirs = tables
    whole = joined(ours.set_axis([0] * len(ours)), theirs, SUMS)[0]
    assert list(whole.index) == [0] * len(ours)
    for at in range(5):
        alone = joined(ours[at : at + 1].astype("str"), theirs, SUMS, types={})[0]
        np.testing.assert_array_equal(alone, whole[at : at + 1])
    assert list(joined(ours[:0], theirs, SUMS)[0]) == list(whole)


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        (["007", "08", "1"], [7, 8]),
        ([7, 8, 1], ["007", "008"]),
        ([7.0, 8.0, np.nan], [7, 8]),
        (["7.0", "8", None], ["7", "8.00"]),
        (["1,000", "1,019", "999"], [1000, 1019]),
        ([1000, 1019, 1], ["1.000", "1.019"]),
        (["1.000", "980", "1.010"], ["1 000", "980"]),
        (["7,0", "8,00", "7,5"], [7, 8]),
        (["7.000", "8.000", "9.000"], [7, 8]),
        (["1.234,5", "12'345", "1,2"], ["1234.5", "12,345.0"]),
        (["köln", "NEW  York", "x"], ["KÖLN", "New York"]),
        (["9007199254740993", "9007199254740992", "9007199254740994"], [2**53 + 1, 2**53]),
        (["2024-01-13", "2024-02-01 00:00:00", "2024-01-02"], ["13.01.2024", "01.02.2024"]),
        (["1/13/2024", "2/1/2024", "1/2/2024"], ["2024-01-13", "2024-02-01"]),
        (["2024-01-13", "2024-02-01", "2024-01-02"], [20240113, 20240201]),
        ([20240113, 20240201, 20240102], ["2024-01-13", "2024-02-01"]),
        (["01/02/2024", "01/03/2024", "01/04/2024"], ["01/02/2024", "01/03/2024"]),
    ],
)
def test_keys_match_in_any_spelling(ours, theirs):
    columns, notes, findings = joined({"k": ours}, {"k": theirs, "v": ["a", "b"]})
    assert columns["v"].fillna("").tolist() == ["a", "b", ""]
    assert "no match for 1 of 3 rows" in notes[0]
    assert not findings


def test_blank_keys_match_nothing():
    keys = ["a", None, "N/A", "-999"]
    dataset = Dataset(na_values=("-999",))
    assert values({"k": keys}, {"k": keys, "v": [1, 2, 3, 4]}, PLAIN, dataset) == [1, None, None, None]
    assert values({"k": [1, -999]}, {"k": [1, -999, -999], "v": [1, 2, 3]}, PLAIN, dataset) == [1, None]


def test_keys_that_matching_would_merge_are_named():
    theirs = {"k": ["007", "7"], "v": [1, 2]}
    assert values({"k": ["7", "007", "07"]}, theirs) == [2, 1, None]
    assert "both '007' and '7'" in joined({"k": [7]}, theirs)[2][0].message
    assert "'aB' and 'Ab'" in joined({"k": ["aB", "Ab"]}, {"k": ["aB"], "v": [1]})[2][0].message


def test_no_message_quotes_a_sealed_key():
    ours, config = pd.DataFrame({"k": ["a", "A", "secret"]}), Config(dataset=Dataset(join={"o": PLAIN}))
    theirs, sealed = pd.DataFrame({"k": ["a"], "v": [1]}), np.array([False, True, True])
    fitted = fit_join(ours, theirs, "o", config, ["y"], sealed)
    assert (fitted.notes, fitted.findings) == (
        ["dataset.join.o: other.csv has no match for 1 of 3 rows."],
        [],
    )


def test_no_refusal_of_a_given_test_set_quotes_its_keys():
    ours, theirs = pd.DataFrame({"k": [f"secret{n}" for n in range(9)]}), pd.DataFrame({"k": ["a"], "v": [1]})
    config, record = Config(dataset=Dataset(join={"o": PLAIN})), JoinRecord(matched=1.0)
    with pytest.raises(BasefitError, match=r"for 9 of 9 rows\. In training"):
        repeat_join(ours, theirs, "o", config, ["y"], {}, record, sealed=True)


def test_no_refusal_of_a_given_test_set_quotes_its_times():
    ours, theirs = (
        pd.DataFrame({"k": ["a"], "t": [777]}),
        pd.DataFrame({"k": ["a"], LATEST.time: [1], "v": [1]}),
    )
    config, record = Config(dataset=replace(TIMED, join={"o": LATEST})), JoinRecord(table_age=1.0)
    with pytest.raises(BasefitError, match="for one row, the newest"):
        repeat_join(ours, theirs, "o", config, ["y"], {}, record, sealed=True)


def test_several_keys_under_other_names():
    ours = {"shop": [1, 1, 2, 2], "Item": ["a", "b", "a", None]}
    theirs = {"store": [1, 2, 2, 2], "item": ["b", "a", "b", None], "v": [10, 20, 30, 40]}
    join = Join("other.csv", by=("shop=store", "item"))
    assert values(ours, theirs, join) == [None, 10, 20, None]
    assert join_inputs(replace(join, time="x"), TIMED) == ("shop", "item", "t")


def test_long_ids_stay_exact_beside_a_blank():
    theirs = {"k": [1, 1], "t": [0, 1], "v": [2**60, 2**60 + 1]}
    ours = {"k": [1, 2], "t": [5, 5]}
    assert values(ours, theirs, LATEST) == [str(2**60 + 1), None]
    assert values(ours, theirs, replace(LATEST, functions={"v": ("nunique",)})) == [2, 0]


def test_repeats_are_collapsed_only_if_they_agree():
    columns, notes, _ = joined({"k": [1]}, {"k": [1, 1], "v": [5, 5]})
    assert columns["v"].tolist() == [5]
    assert "1 repeat" in notes[0]
    with pytest.raises(BasefitError, match="2 rows for the key 4, which differ in 'v'") as refusal:
        joined({"k": [1]}, {"k": [1, 4, 4], "v": [5, 5, 6]})
    fix = shlex.split(str(refusal.value).split("as with ")[1].split(";")[0])
    assert config_of("dataset.join.o={path:a,by:[k]}", *fix).dataset.join["o"].functions == {"v": ("mean",)}


@pytest.mark.parametrize(
    ("ours", "theirs", "join", "words"),
    [
        ({"k": ["A1"]}, {"k": ["B1"], "v": [1]}, PLAIN, "matches no row.*A1.*B1"),
        ({"y": [1]}, {"y": [1], "v": [1]}, Join("f", by=("y",)), "names the target"),
        ({"k": [1]}, {"k": [1], "y": [1]}, PLAIN, "target=forecast"),
        ({"k": [1]}, {"k": [1], "Y": [1]}, replace(PLAIN, functions={"y": ("mean",)}), "model.transformer"),
        ({"k": [1]}, {"key": [1], "v": [1]}, PLAIN, "no column of other.csv.*ours=theirs"),
        ({"k": [1]}, {"k": [1]}, PLAIN, "no column to add"),
        ({"k": [1]}, {"k": [1]}, Join("f"), "Set dataset.join.o.by"),
        ({"k": [1]}, {"k": [1], "v": [1]}, replace(PLAIN, functions={"v": ("summ",)}), "mean 'sum'"),
        ({"k": [1]}, {"k": [1], "v": ["x"]}, replace(PLAIN, functions={"v": ("sum",)}), "needs numbers"),
        ({"k": [1], "t": [3]}, {"k": [1], "t": ["2024-01-01"], "v": [1]}, LATEST, "both must hold dates"),
        ({"k": [1], "t": ["2024-05-01"]}, {"k": [1], "t": ["01/02/2024"], "v": [1]}, LATEST, "o.date_format"),
        ({"k": ["1/13/2024"]}, {"k": ["13/1/2024"], "v": [1]}, PLAIN, "Set dataset.date_format"),
    ],
)
def test_refusals_name_the_cause(ours, theirs, join, words):
    with pytest.raises(BasefitError, match=words):
        joined(ours, theirs, join)


def test_a_time_needs_the_rows_own():
    with pytest.raises(BasefitError, match=r"Set dataset\.time"):
        joined({"k": [1]}, {"k": [1], "t": [1], "v": [1]}, LATEST, Dataset())


def test_a_name_that_is_taken_gets_the_prefix():
    columns, notes, _ = joined({"k": [1], "v": [0]}, {"k": [1], "v": [1], "w": [2]})
    assert columns.to_dict("list") == {"o_v": [1], "w": [2]}
    assert "'v' is added as 'o_v'" in notes[0]


def latest(ours, theirs, dataset=TIMED, **more):
    """The number of the row that each of our times takes."""
    return values(
        {"k": 1, "t": ours}, {"k": 1, "t": theirs, "v": range(len(theirs))}, LATEST, dataset, **more
    )


def test_a_day_is_seen_only_once_it_is_over():
    ours = ["2024-03-14", "2024-03-14 18:00", "2024-03-15", None]
    assert latest(ours, ["13.03.2024", "14.03.2024", None]) == [0, 0, 1, None]
    assert latest(ours, ["2024-03-13 23:59", "2024-03-14 00:00", "2024-03-14 18:00"]) == [0, 1, 2, None]


@pytest.mark.parametrize("date_format", [None, "%d.%m.%Y", "%d.%m.%Y %H:%M"])
@pytest.mark.parametrize("last", [None, "15.03.2024", "15.03.2024 1:00 PM"])
def test_clocks_count_after_days_in_any_format(date_format, last):
    ours = {"k": 1, "t": ["2024-03-14 09:05", "2024-03-14 09:06", "2024-03-14 18:01"]}
    theirs = {"k": 1, "t": ["14.03.2024 9:05", "14.03.2024 18:00", last], "v": [0, 1, 2]}
    if last and date_format == "%d.%m.%Y %H:%M":
        theirs["t"][-1] = "15.03.2024 13:00"
    assert values(ours, theirs, replace(LATEST, date_format=date_format)) == [None, 0, 1]


def test_zones_are_compared_as_instants():
    theirs = ["2024-07-01T09:30:00Z", "2024-07-01T10:30:00Z"]
    assert latest(["2024-07-01 12:00:00+02:00"], theirs) == [0]
    assert latest(["2024-07-01 12:00"], theirs, replace(TIMED, timezone="Europe/Berlin")) == [0]
    with pytest.raises(BasefitError, match=r"Set dataset\.timezone"):
        latest(["2024-07-01 12:00"], theirs)


def test_new_rows_are_read_by_the_stored_type():
    types = {"t": ColumnType("datetime", order="dmy")}
    assert latest(["01/03/2024"], ["2024-01-01", "2024-02-01"], types=types) == [1]
    assert values({"k": ["01/03/2024"]}, {"k": ["2024-03-01"], "v": [1]}, types={"k": types["t"]}) == [1]


def test_new_rows_without_an_offset_are_in_the_stored_zone():
    types = {"t": ColumnType("datetime", zones=("Europe/Berlin",))}
    assert latest(["2024-07-01 12:00"], ["2024-07-01T09:30:00Z", "2024-07-01T10:30:00Z"], types=types) == [0]


def test_a_time_that_stands_for_missing_is_never_seen():
    dataset = replace(TIMED, na_values=("1900-01-01",))
    assert latest(["2024-01-01", "2024-03-01"], ["1900-01-01", "2024-02-01", "NA"], dataset) == [None, 1]


def test_the_time_of_day_counts():
    ours = {"k": 1, "t": ["2024-03-14"] * 2, "hour": [8, 10]}
    theirs = {"k": [1], "t": ["2024-03-14 09:00"], "v": [5]}
    assert values(ours, theirs, LATEST, replace(TIMED, time_of_day="hour")) == [None, 5]


def test_a_time_alone_joins_without_keys():
    assert values({"t": [1, 2, 9]}, {"t": [1, 5], "v": [7, 8]}, Join("f", time="t")) == [None, 7, 8]


def test_labels_and_dates_can_be_summed_up():
    theirs = {"k": 1, "t": ["2024-01-03", "2024-01-01", "2024-01-02"], "v": ["Card", "Cash", "Card"]}
    join = replace(LATEST, functions={"v": ("first", "nunique"), "t": ("max",), "k": ("count",)})
    columns = joined({"k": [1], "t": ["2024-02-01"]}, theirs, join)[0]
    assert columns.iloc[0].tolist() == ["Cash", 2, "2024-01-03", 3]


def test_a_code_among_numbers_is_counted():
    theirs = {"k": 1, "v": [*map(str, range(40)), "C7"]}
    assert values({"k": [1]}, theirs, replace(PLAIN, functions={"v": ("nunique",)})) == [41]


def read(join, dataset):
    return read_joined("o", join, replace(dataset, join={"o": join}))


def test_a_messy_file_is_summed_and_its_later_rows_are_not(tmp_path):
    path = tmp_path / "paid.csv"
    path.write_text(
        "Zahlungen\n\nk;am;v;Notiz\n007;13.01.2024;1.034,45 €;a\n007;15.01.2024;1,50 €;b\n", "cp1252"
    )
    join = Join(str(path), by=("k",), functions={"v": ("sum",)}, encoding="cp1252")
    other, ours = read(join, TIMED), {"k": [7], "t": ["2024-01-14"]}
    assert list(other) == ["k", "am", "v"]
    assert values(ours, other, replace(join, known_ahead=True)) == [pytest.approx(1035.95)]
    with pytest.raises(BasefitError, match=r"dataset\.join\.o\.time=am.*dataset\.join\.o\.known_ahead=true"):
        joined(ours, other, join)
    columns, _, findings = joined(ours, other, replace(join, time="am"))
    assert (columns["o_v_sum"].tolist(), findings) == ([1034.45], [])
    with pytest.raises(BasefitError, match=r"dataset\.join\.o\.encoding"):
        read(replace(join, encoding=None), TIMED)


def test_the_files_own_decimal_mark_and_date_format_outlast_the_join(tmp_path):
    path = tmp_path / "stores.csv"
    path.write_text("k;area;opened\n1;1.200;01/02/2020\n2;850;03/04/2020\n")
    other = read(Join(str(path), by=("k",), decimal=",", date_format="%d/%m/%Y"), Dataset())
    assert other.iloc[0].tolist() == [1, 1200, "2020-02-01"]
