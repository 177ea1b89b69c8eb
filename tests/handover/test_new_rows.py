"""Rows that come after a run: the query, reshaping, made targets and the user's own code."""

import sys
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support import prepared, quick, saved, table

import basefit
from basefit import BasefitError
from basefit.config.user_code import import_object

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
SUMMED = ("dataset.aggregate.by=[who]", "dataset.aggregate.functions={a:sum,y:first}")


def fitted(frame, *overrides):
    return quick(frame, "splitter=holdout", *overrides)


def days(start="2022-01-01", seed=0):
    frame = table("regression", 120, seed).assign(day=pd.date_range(start, periods=120))
    return frame.assign(who=[f"w{n // 3}" for n in range(120)])


def module(name, source):
    Path(f"{name}.py").write_text(source)
    sys.modules.pop(name, None)


def test_a_row_that_the_query_rules_out_is_predicted_and_counted(cli):
    frame = table(rows=200)
    run, new = fitted(frame, "dataset.query=kind == 'red' and a < 1 and y >= 0"), frame.drop(columns="y")
    with pytest.warns(UserWarning, match=f"left {((new.kind != 'red') | (new.a >= 1)).sum()} rows out"):
        found = run.predictions(new.set_axis([7] * 200), proba=True)
    assert found.index.tolist() == [7] * 200
    np.testing.assert_allclose(found, run.predictions(new.assign(kind="red"), proba=True))
    run.export("model")
    ran = cli("predict", "model", saved(new), "-o", "out.csv", "--proba")
    assert f"left {(new.kind != 'red').sum()} rows out" in " ".join(ran.err.split())
    np.testing.assert_allclose(pd.read_csv("out.csv"), found)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("query", "counts"),
    [
        ("kind == 'red' and day < '2022-04-20'", "kind == 'red'"),
        ("not (day >= '2022-04-20' or kind == 'red')", "kind != 'red'"),
        ("day.dt.year == 2022 and day.dt.day_of_week < 5", "day.dt.day_of_week < 5"),
        ("(a > 0 and day < '2022-04-20') or (b > 0 and day < '2022-04-25')", "a > 0 or b > 0"),
        ("y > -1 and index < 110 and kind != 'red'", "y > -1 and kind != 'red'"),
        ("a < a.median()", f"a < {days().a.median()}"),
    ],
)
def test_evaluate_lifts_the_period_and_keeps_every_other_condition(query, counts):
    run, later = fitted(days(), f"dataset.query={query}", "dataset.drop=[day,who]"), days("2023-01-01", 1)
    assert run.evaluate(later)["scored_rows"] == len(later.query(counts))
    meant = later.query(counts).drop(columns="y")
    assert not np.isnan(run.predict(meant)).any()


def test_evaluate_refuses_rows_that_the_query_cannot_choose_from():
    run, later = fitted(days(), "dataset.query=kind == 'red' and y > -9"), days(seed=1)
    assert run.evaluate(later.drop(columns="y"))["rows"] == (later.kind == "red").sum()
    for rows, cause in (
        (later[later.kind != "red"], "keeps none"),
        (later.drop(columns="kind"), "lack 'kind'"),
    ):
        with pytest.raises(BasefitError, match=cause):
            run.evaluate(rows)


@pytest.mark.slow
def test_sums_are_of_the_rows_that_the_query_keeps_and_say_whose_they_are(cli):
    frame = days()
    run = fitted(frame, "dataset.query=kind != 'red' and day < '2022-04-15'", *SUMMED)
    sums = (
        frame[(frame.kind != "red") & (frame.day < "2022-04-15")]
        .groupby("who", sort=False)
        .agg({"a": "sum", "y": "first"})
    )
    expected = pd.Series(fitted(sums.reset_index(drop=True)).predict(sums.reset_index(drop=True)), sums.index)
    run.export("model")
    assert cli("predict", "model", saved(frame.drop(columns="y")), "-o", "out.csv").status == 0
    for found in (run.predictions(frame.drop(columns="y")), pd.read_csv("out.csv")):
        np.testing.assert_allclose(found.set_index("who").y[expected.index], expected)
        assert "w39" in set(found.who)  # all of whose rows come after the period
    for name in ("kind", "who", "a"):
        with pytest.raises(BasefitError, match=f"lack '{name}'"):
            run.predict(frame.drop(columns=name))


@pytest.mark.slow
def test_a_forecasts_history_goes_through_the_query():
    frame = days()[["day", "a", "y"]].assign(y=lambda rows: rows.y.mask(rows.index % 10 == 7, -200), visits=1)
    words = ("dataset.time=day", "dataset.known_ahead=[a]", "dataset.query=y > -200 and visits > 0")
    run = quick(frame, "target=forecast", "splitter=auto", *words)
    frame.loc[119, ["y", "visits"]] = np.nan
    assert run.predict(frame) == pytest.approx(run.predict(frame[frame.y != -200].fillna({"visits": 1})))


def test_stacked_columns_may_be_absent_only_if_they_are_the_target():
    frame, melt = table("regression", 60), "dataset.melt.columns=[b,c]"
    run = fitted(frame, melt, "target.column=value")
    whole = run.predictions(frame)
    assert whole.variable.tolist() == ["b", "c"] * 60 and list(whole) == ["source_row", "variable", "value"]
    for absent in (["b"], ["b", "c"]):
        assert run.predictions(frame.drop(columns=absent)).equals(whole)
    with pytest.raises(BasefitError, match=r"lack 'b', which dataset\.melt stacks"):
        fitted(frame, melt).predict(frame.drop(columns="b"))


def delays():
    frame = table("regression", 90).rename(columns={"y": "delay"})
    return frame.assign(delay=frame.delay.mask(frame.index % 3 == 0))


@pytest.mark.parametrize(
    ("steps", "unknown"),
    [
        (["dataset.derive.y=delay > 0"], 30),
        (["dataset.derive.y=where(delay.between(0, 99), 'late', 'early')"], 30),
        (
            ["dataset.derive.late=delay > 0", "dataset.derive.y=not late", "dataset.derive.twice=2 * delay"],
            30,
        ),
        (["dataset.prepare=labelling.late"], 30),
        (["dataset.prepare=labelling.late", "target.column=z", "dataset.derive.z=1 - y"], 30),
        (["dataset.derive.y=delay.fillna(0) > 0"], 0),
        (["dataset.derive.y=delay.isna()"], 0),
        (["dataset.prepare=labelling.measured"], 0),
    ],
)
def test_a_made_target_is_blank_with_its_source_which_is_no_feature(steps, unknown):
    module(
        "labelling",
        "def late(rows): return rows.assign(y=1 * (rows.delay > 0), a=rows.a * 2, twice=rows.delay * 2)\n"
        "def measured(rows): return rows.assign(y=rows.delay.notna())",
    )
    run = fitted(delays(), *steps)
    assert len(run._stored.setup.task.rows) + run.result["rows"]["test"] == 90 - unknown
    assert list(run.result["features"]["used"]) == ["a", "b", "c", "kind"]
    assert np.array_equal(run.predict(delays().drop(columns="delay")), run.predict(delays()))
    assert run.evaluate(delays().drop(columns="delay"))["unlabelled_rows"] == 90


def test_a_source_that_is_known_beforehand_may_be_trusted():
    words = ("target.column=y", "dataset.derive.y=delay - a", "dataset.trusted=[a]")
    assert list(prepared(delays(), *words).setup.task.schema.used) == ["a", "b", "c", "kind"]


def test_a_function_that_would_pass_over_an_absent_column_is_refused():
    module("adding", "def add(rows): return rows[['a']].assign(total=rows.filter(['b', 'c']).sum(axis=1))")
    frame = table("regression", 60)
    run = fitted(frame, "dataset.prepare=adding.add")
    assert np.array_equal(run.predict(frame.drop(columns="kind")), run.predict(frame))
    with pytest.raises(BasefitError, match="lack 'c', on which"):
        run.predict(frame.drop(columns="c"))


CODE = """
from sklearn.linear_model import Ridge
from sklearn.preprocessing import FunctionTransformer
from kept_tools.numbers import FACTOR
def scale(rows): return rows.assign(a=rows.a * FACTOR)
def shifted(rows): return rows.assign(b=rows.b + FACTOR)
def shifter(): return FunctionTransformer(shifted)
def loss(y, p): return FACTOR * abs(y - p).mean()
class Model(Ridge):
    def predict(self, X): return super().predict(X) + FACTOR
"""


@pytest.mark.slow
@pytest.mark.parametrize("harm", ["edited", "deleted"])
def test_every_command_runs_the_code_that_the_run_was_made_with(cli, harm):
    def forget():
        for name in [name for name in sys.modules if name.startswith("kept_")]:
            del sys.modules[name]

    def outcomes(run, folder):
        run, new = basefit.load(run.path), table("regression", 30, seed=1)
        found = [run.predict(new), run.evaluate(new)["score"], run.test().scores.test]
        final = basefit.load(run.finalize().path)
        assert cli("predict", final.export(folder), saved(new), "-o", f"{folder}.csv").status == 0
        (run.path / "models.pkl").unlink()
        return np.hstack(
            [*found, final.predict(new), pd.read_csv(f"{folder}.csv").y, basefit.load(run.path).predict(new)]
        )

    forget()
    Path("kept_tools").mkdir()
    Path("kept_tools/numbers.py").write_text("FACTOR = 2")
    Path("kept_code.py").write_text(CODE)
    words = ("dataset.prepare=kept_code.scale", "model.transformer=kept_code.shifter", "model=custom")
    words += ("model.estimator=kept_code.Model", "evaluation.metric=kept_code.loss")
    first, second = (fitted(table("regression", 80), *words) for _ in range(2))
    expected = outcomes(first, "before")
    Path("kept_tools/numbers.py").write_text("FACTOR = 2000") if harm == "edited" else Path(
        "kept_code.py"
    ).unlink()
    forget()
    np.testing.assert_allclose(outcomes(second, "after"), expected)


def test_a_function_whose_file_of_settings_has_changed_is_refused():
    module("reading_rate", "def scale(rows): return rows.assign(a=rows.a * float(open('rate.txt').read()))")
    Path("rate.txt").write_text("2")
    run = fitted(table(rows=60), "dataset.prepare=reading_rate.scale")
    Path("rate.txt").write_text("3")
    for command in (run.predict, run.evaluate, lambda _: run.export("model")):
        with pytest.raises(BasefitError, match="no longer makes the same 'a'"):
            command(table(rows=20, seed=1))


def test_an_edit_is_refused_where_the_run_has_no_copy():
    module("uncopied", "def scale(rows): return rows.assign(a=rows.a * 2)")
    run = fitted(table(rows=60), "dataset.prepare=uncopied.scale")
    for name in ("code/uncopied.py", "prepare_sample.parquet"):
        (run.path / name).unlink()
    module("uncopied", "def scale(rows): return rows.assign(a=rows.a * 300)")
    with pytest.raises(BasefitError, match=r"uncopied\.scale has changed"):
        run.predict(table(rows=20))


@pytest.mark.slow
def test_a_label_that_pandas_has_read_as_blank_is_put_back_or_refused():
    frame = table("multiclass", 150).replace({"red": "NA", "low": "None"})
    run = fitted(None, f"dataset.path={saved(frame)}")
    right = run.predictions("table.csv", proba=True)
    with pytest.warns(UserWarning, match="taken for the label NA"):
        pd.testing.assert_frame_equal(run.predictions(pd.read_csv("table.csv"), proba=True), right)
    with pytest.raises(BasefitError, match=r"label None.*keep_default_na=False"):
        run.evaluate(pd.read_csv("table.csv"))
    run = fitted(None, f"dataset.path={saved(frame.replace({'blue': None}))}")
    with pytest.raises(BasefitError, match="label NA"):
        run.predict(pd.read_csv("table.csv"))
    with warnings.catch_warnings(action="error"):
        assert np.array_equal(
            run.predict(pd.read_csv("table.csv", keep_default_na=False)), run.predict("table.csv")
        )


@pytest.mark.parametrize("steps", [(), ("dataset.derive.d=a * b", "dataset.drop=[a]")])
def test_a_column_written_another_way_is_refused_in_a_short_file_too(steps):
    frame = table(rows=60)
    with pytest.raises(BasefitError, match="3 of the 3 values of 'a' cannot be read"):
        fitted(frame, *steps).predict(frame[:8].assign(a=["low", "mid", "top", *[None] * 5]))


@pytest.mark.slow
def test_a_given_test_set_has_the_features_that_predict_gives_it():
    frame = table("regression", 60).assign(version=["1.10", "1.1", "beta"] * 20)
    later = table("regression", 20, seed=1).assign(version="1.10")
    run = fitted(frame, f"dataset.test_path={saved(later)}", "dataset.query=a > a.quantile(0.2)")
    kept = later[later.a > frame.a.quantile(0.2)]
    assert run.test().scores.test == pytest.approx(((run.predict(kept) - kept.y) ** 2).mean() ** 0.5)


@pytest.mark.parametrize(
    "step", ["dataset.prepare=casting.whole", "dataset.derive.n=code.str[1:].astype(int)"]
)
def test_a_step_that_fails_on_a_sealed_row_does_not_quote_it(step):
    module("casting", "def whole(rows): return rows.assign(n=rows.code.str[1:].astype(int))")
    frame = table("regression", 60).assign(code=["x1", "x2"] * 30)
    frame.loc[prepared(frame, "target.column=y").split.test[0], "code"] = "xsecret"
    with pytest.raises(BasefitError, match="test rows") as refusal:
        prepared(frame, "target.column=y", step)
    assert "secret" not in str(refusal.value)


def test_a_null_from_polars_is_missing_though_training_had_the_label_na():
    polars = pytest.importorskip("polars")
    frame = table("regression", 60).replace({"red": "NA"})
    run, new = fitted(frame), frame.assign(kind=frame.kind.mask(frame.kind == "NA"))
    assert np.array_equal(run.predict(polars.from_pandas(new)), run.predict(saved(new)))


def test_a_blank_input_of_a_comparison_is_warned_of():
    frame = table(rows=60)
    with pytest.warns(UserWarning, match="'a' is blank in 4 of 4 rows"):
        fitted(frame, "dataset.derive.high=a > 0", "dataset.drop=[a]").predict(frame[:4].assign(a=np.nan))


def test_rows_without_a_label_stay_out_of_the_sums_that_they_were_out_of_in_training():
    frame = days().assign(y=lambda rows: rows.y.mask(rows.index % 3 == 0))
    run = fitted(frame, "dataset.query=y.notna()", *SUMMED)
    assert np.array_equal(run.predict(frame), run.predict(frame.dropna().assign(y=1)))
    with pytest.raises(BasefitError, match="changed the features of 100%"):
        run.predict(frame.drop(columns="y"))


def test_a_total_in_a_frame_keeps_its_place_in_predict_and_is_not_scored():
    run, new = fitted(table("regression", 60)), table("regression", 30, seed=1)
    new.loc[30] = new.sum(numeric_only=True).to_dict() | {"kind": "Total"}
    assert len(run.predict(new)) == 31 and run.evaluate(new)["rows"] == 30


def test_a_lone_date_that_can_be_read_two_ways_is_refused():
    with pytest.raises(BasefitError, match="values of 'day' cannot be read"):
        fitted(days()).predict(days()[:1].assign(day="07.02.2022"))


def test_aggregates_come_in_the_order_of_the_file_and_a_lost_one_is_named():
    frame = days().iloc[::-1].assign(kept="yes")
    frame["y"] = frame.groupby("who").a.transform("sum")
    dated = (*SUMMED, "dataset.aggregate.functions.day=max", "dataset.time=day")
    run, new = fitted(frame, *dated, "dataset.query=kept == 'yes'"), frame[:12]
    assert run.predict(new.drop(columns="y")) == pytest.approx(new.y[::3].to_numpy(), abs=0.3)
    with pytest.warns(UserWarning, match="no prediction for w38,"):
        assert len(run.predict(new.assign(kept=np.where(new.who == "w38", "no", "yes")))) == 3


def test_a_condition_on_the_target_that_takes_out_whole_aggregates_blocks_nothing():
    frame = days().assign(y=lambda own: own.groupby("who").a.transform("sum"))
    run = fitted(frame, *SUMMED, "dataset.query=y > -1")
    with warnings.catch_warnings(action="error"):
        assert run.predict(frame.drop(columns="y")) == pytest.approx(frame.y[::3].to_numpy(), abs=0.5)


@pytest.mark.slow
def test_dummies_and_split_columns_are_made_of_a_lone_row():
    module(
        "spread",
        "import pandas as pd\ndef wide(rows):\n"
        "    parts = rows.path.str.split('/', expand=True).add_prefix('part')\n"
        "    return pd.get_dummies(rows.drop(columns='path')).join(parts)\n",
    )
    frame = table("regression", 90).assign(path=["u/v/w", "u", "v/u"] * 30)
    frame["y"] = 10.0 * (frame.kind == "red") + 5 * (frame.path == "u") + frame.a / 100
    run = fitted(frame, "dataset.prepare=spread.wide")
    assert "prepare_across_rows" not in str(run.findings)
    alone = [run.predict(frame[at : at + 1])[0] for at in range(6)]
    assert alone == pytest.approx(run.predict(frame)[:6])
    assert alone == pytest.approx(frame.y[:6].to_numpy(), abs=1)
    with pytest.raises(BasefitError, match="lack 'kind'"):
        run.predict(frame.drop(columns="kind"))


@pytest.mark.slow
def test_an_export_refuses_a_prepare_function_that_reads_other_values_by_now(cli):
    module("rates", "import json\ndef f(rows):\n    return rows.assign(r=rows.kind.map(json.loads(TEXT())))\n"
           "def TEXT():\n    with open('rates.json') as file:\n        return file.read()\n")  # fmt: skip
    Path("rates.json").write_text('{"red": 1, "green": 2, "blue": 3}')
    frame = table("regression", 90).assign(number=np.arange(90) + 7654321)
    fitted(frame, "dataset.prepare=rates.f").export("model")
    held = pd.read_parquet("model/prepare_sample.parquet")
    assert not held.number.isin(frame.number).any() and not held.a.isin(frame.a).any()
    assert not cli("predict", "model", saved(frame), "-o", "out.csv").status
    Path("rates.json").write_text('{"red": 9, "green": 2, "blue": 3}')
    assert "no longer makes the same 'r'" in " ".join(
        cli("predict", "model", "table.csv", "-o", "out.csv").err.split()
    )


@pytest.mark.parametrize("run_before", [True, False])
def test_a_module_that_was_edited_after_its_import_is_refused(run_before):
    source = "FACTOR = {}\ndef scaled(rows):\n    return rows.assign(a=rows.a * FACTOR * {})\n"
    module("stale", source.format(2, 3))
    frame, step = table(rows=60), "dataset.prepare=stale.scaled"
    import_object("stale.scaled", "")
    if run_before:
        prepared(frame, "target.column=y", step)
    Path("stale.py").write_text(source.format(20, 3) if run_before else source.format(2, 30))
    with pytest.raises(BasefitError, match=r"stale\.py was edited after"):
        prepared(frame, "target.column=y", step)
    if run_before:
        Path("stale.py").write_text("# a comment\n" + source.format(2, 3))
        prepared(frame, "target.column=y", step)


def test_numbers_that_could_be_either_of_two_labels_are_refused():
    frame = table("regression", 90).assign(version=["1.1", "1.10", "beta"] * 30)
    run, new = fitted(frame), saved(frame[:2], "new.csv")
    assert run.predict(new) == pytest.approx(run.predict(frame)[:2])
    with pytest.raises(BasefitError, match="'version' holds numbers"):
        run.predict(pd.read_csv(new))


@pytest.mark.slow
@pytest.mark.parametrize("spoil", [lambda a: a * 5000, lambda a: "ask Quillon"], ids=["scale", "words"])
def test_a_test_set_that_predict_would_refuse_is_refused(spoil):
    test = table("regression", 30, 1)
    saved(test.assign(a=spoil(test.a)), "test.csv")
    run = quick(table("regression", 90), "dataset.test_path=test.csv")
    for use in (run.test, run.finalize):
        with pytest.raises(BasefitError, match=r"In dataset\.test_path, most values of 'a'") as refusal:
            use()
        assert "Quillon" not in str(refusal.value)


@pytest.mark.parametrize("told", [(), ("dataset.decimal=','",)])
def test_a_lone_number_that_reads_two_ways_takes_the_size_that_the_table_had(told):
    frame = table("regression", 90)[["a", "y"]].round(2).assign(big=np.arange(90) * 50.5 + 3000)
    frame.to_csv("commas.csv", sep=";", decimal=",", index=False)
    run = basefit.run(
        "target.column=y", "model=linear", "splitter=holdout", "evaluation=quick", *told, data="commas.csv"
    )
    right = run.predict(pd.DataFrame({"a": [1.367], "big": [6000.0]}))
    for row in ("1.367,6000", '1.367,"6,000"', '"1,367",6.000'):
        Path("new.csv").write_text(f"a,big\n{row}\n")
        assert run.predict("new.csv") == pytest.approx(right)


def test_a_test_set_may_be_laid_out_unlike_the_table_as_new_rows_may():
    test = table("regression", 30, 1)
    table("regression", 90).to_csv("semi.csv", sep=";", index=False)
    given = ("dataset.path=semi.csv", "dataset.sep=';'", f"dataset.test_path={saved(test, 'test.csv')}")
    run = basefit.run(*given, "target.column=y", "model=linear", "splitter=holdout", "evaluation=quick")
    assert run.test().scores.test == pytest.approx(np.sqrt(np.mean((run.predict(test) - test.y) ** 2)))
