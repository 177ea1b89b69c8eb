import numpy as np
import pandas as pd
import pytest
from support import config_of, quick, saved

import basefit
from basefit import BasefitError
from basefit.config.schema import Config, Dataset, Join
from basefit.data.join.attach import fit_join, repeat_join
from basefit.data.join.plan import FUNCTIONS
from basefit.runs.session import identity

BERLIN = "Europe/Berlin"
SPANS = {"36h": pd.Timedelta(hours=36), "3d": pd.DateOffset(days=3), "1mo": pd.DateOffset(months=1)}


def config(window, timezone=None, **join):
    join = Join("theirs", by=("key",), time="at", window=window, **join)
    return Config(dataset=Dataset(time="at", timezone=timezone, join={"paid": join}))


def joined(ours, theirs, window, **options):
    return fit_join(ours, theirs, "paid", config(window, **options), ["y"])


def as_written(frame):
    return frame.assign(at=frame["at"].astype("str").where(frame["at"].notna()))


def by_hand(ours, theirs, known, span, function):
    """`known` is the last instant of each of their rows."""

    def one(key, at):
        seen = (
            theirs[(theirs["key"] == key) & (known < at) & (known >= at - span)] if at == at else theirs[:0]
        )
        amounts = seen.sort_values("at", kind="stable")["amount"].dropna()
        if function in ("first", "last"):
            return amounts.iloc[-(function == "last")] if len(amounts) else np.nan
        return amounts.agg(function)

    return [one(key, at) for key, at in zip(ours["key"], ours["at"], strict=True)]


def events(random, rows, step, zone=None, start="2024-03-01"):
    """On a coarse grid around a clock change, so that many lie on an edge or tie."""
    at = pd.Series(random.choice(pd.date_range(start, "2024-04-12", freq=step), rows)).dt.tz_localize(zone)
    frame = pd.DataFrame({"key": random.choice(list("abc"), rows), "at": at})
    frame["amount"] = random.integers(-3, 9, rows) / 4
    return frame.mask(random.random(frame.shape) < 0.05)


@pytest.mark.parametrize("zone", [None, BERLIN])
@pytest.mark.parametrize("period", ["instant", "day"])
@pytest.mark.parametrize("window", SPANS)
def test_every_function_agrees_with_a_filter_by_hand(window, period, zone):
    random = np.random.default_rng([len(window), len(period), bool(zone)])
    ours = events(random, 14, "12h", zone, "2024-03-29")
    theirs = events(random, 400, "D" if period == "day" else "12h", zone)
    known = theirs["at"] + pd.DateOffset(days=1) - pd.Timedelta(1, "us") if period == "day" else theirs["at"]
    options = {"period": period, "timezone": zone if period == "instant" else None}
    found = joined(
        as_written(ours), as_written(theirs), ("1w", window), functions={"amount": FUNCTIONS}, **options
    )
    for function in FUNCTIONS:
        expected = by_hand(ours, theirs, known, SPANS[window], function)
        np.testing.assert_allclose(found.columns[f"paid_amount_{function}_{window}"], expected, atol=1e-12)


def test_numbered_times_and_labels():
    theirs = pd.DataFrame({"key": "a", "at": range(10), "kind": list("xxyyzzxxww")})
    ours = pd.DataFrame({"key": "a", "at": [0, 5, 10, 13]})
    found = joined(ours, theirs, ("3", "9"), functions={"kind": ("count", "nunique", "first")}).columns
    assert list(found["paid_kind_count_3"]) == [0, 3, 3, 0]
    assert list(found["paid_kind_nunique_9"]) == [0, 3, 4, 3]
    assert list(found["paid_kind_first_3"].fillna("")) == ["", "y", "x", ""]


def test_a_row_outside_the_window_changes_no_digit():
    theirs = pd.DataFrame({"key": "a", "at": range(40), "amount": np.random.default_rng(0).random(40)})
    ours, options = pd.DataFrame({"key": "a", "at": [30, 40]}), {"functions": {"amount": ("sum", "std")}}
    whole = joined(
        ours, theirs.assign(amount=theirs["amount"].mask(theirs["at"] == 2, 1e17)), ("11",), **options
    )
    assert whole.columns.equals(joined(ours, theirs[7:], ("11",), **options).columns)


def test_times_a_microsecond_apart_keep_their_order_across_centuries():
    moments = [f"2024-03-05 10:00:00.{n:06}" for n in range(2000, 0, -1)]
    theirs = pd.DataFrame({"key": "a", "at": ["1700-01-01 10:00:00.000001", *moments], "amount": range(2001)})
    ours = pd.DataFrame({"key": "a", "at": moments[:20]})
    found = joined(ours, theirs, ("1s",), functions={"amount": ("last",)}).columns
    assert list(found["paid_amount_last_1s"]) == list(range(2, 22))


def test_an_old_row_is_not_the_latest():
    theirs = pd.DataFrame({"key": ["a", "b"], "at": ["2022-03-05", "2024-03-05"], "score": [1.5, 2.5]})
    ours = pd.DataFrame({"key": list("abb"), "at": ["2024-03-20", "2024-04-04", "2024-04-05"]})
    found = joined(ours, theirs, ("30d",))
    np.testing.assert_array_equal(found.columns["score"], [np.nan, 2.5, np.nan])
    assert "nothing within 30d for 2 rows" in " ".join(found.notes)


def test_new_rows_are_told_of_a_file_that_does_not_cover_their_window():
    moments = pd.date_range("2024-01-01 00:07", periods=2000, freq="31min")
    theirs = as_written(pd.DataFrame({"key": "a", "at": moments, "amount": 1.5}))
    settings = config(("2d",), functions={"amount": ("sum",)})
    fitted = fit_join(theirs[200:], theirs, "paid", settings, ["y"])

    def notes(other):
        return repeat_join(theirs[-1:], other, "paid", settings, ["y"], {}, fitted.record)[1]

    assert not notes(theirs[-95:]) and "cover less" in notes(theirs[-20:])[0]
    with pytest.raises(BasefitError, match="up-to-date"):
        notes(theirs[:-150])


@pytest.mark.parametrize(
    ("window", "functions", "cause"),
    [
        (("30m",), {}, "is no span"),
        (("0d",), {}, "is no span"),
        (("999y",), {}, "is no span"),
        (("30",), {}, "like 30d"),
        (("7d", "30d"), {}, "Keep one"),
        (("2d",), {}, "Widen"),
        (("6h",), {"amount": ("sum",)}, "shorter than the whole day"),
    ],
)
def test_a_window_that_cannot_be_meant_is_refused(window, functions, cause):
    theirs = pd.DataFrame({"key": "a", "at": ["2024-03-05", "2024-03-06"], "amount": 1.5})
    with pytest.raises(BasefitError, match=cause):
        joined(pd.DataFrame({"key": ["a"], "at": ["2024-03-20"]}), theirs, window, functions=functions)


def test_a_join_without_a_window_keeps_its_digest():
    assert "window" not in identity(config_of("dataset.join.a={path:a.csv,by:[k]}").dataset)["join"]["a"]


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:This (model|export)")
def test_a_run_and_its_export_predict_from_the_same_windows(cli):
    random = np.random.default_rng(0)
    theirs, rows = (
        events(random, 500, "7min").dropna(),
        events(random, 120, "11min", start="2024-03-12").dropna(),
    )
    rows = rows[["key", "at"]].assign(y=by_hand(rows, theirs, theirs["at"], SPANS["3d"], "sum"))
    saved(theirs, "paid.csv")
    join = "{path:paid.csv,by:[key],time:at,functions:{amount:[count,sum]},window:[3d,1w]}"
    run = quick(
        rows[:80],
        f"dataset.join.paid={join}",
        "dataset.time=at",
        "splitter=holdout",
        "model=custom",
        "model.estimator=sklearn.linear_model.LinearRegression",
        "dataset.features=[paid_amount_sum_3d]",
    )
    np.testing.assert_allclose(basefit.load().predict(rows[80:]), rows["y"][80:], atol=1e-6)
    run.export("model", allow_rows=True)
    (run.path.parents[1] / "paid.csv").unlink()
    assert cli("predict", "model", saved(rows[80:]), "-o", "out.csv").status == 0
    np.testing.assert_allclose(pd.read_csv("out.csv")["y"], rows["y"][80:], atol=1e-6)
