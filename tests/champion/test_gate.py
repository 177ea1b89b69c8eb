"""`basefit run --against` fits the champion's settings on today's table and folds."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression
from sklearn.metrics import root_mean_squared_error
from support import FAST, process, quick, saved, table

import basefit
from basefit.champion.gain import paired_gain
from basefit.champion.judge import relation_of
from basefit.champion.result import CONFIDENCE
from basefit.data.outcome import Outcome
from basefit.errors import BasefitError, GateFailed
from basefit.evaluation.metrics import find_metric
from basefit.evaluation.predictions import Predictions

pytestmark = pytest.mark.slow
TODAY = (*FAST, "target.column=y", "dataset.path=table.csv")
OLS = ("model=custom", "model.estimator=sklearn.linear_model.LinearRegression")


def gated(frame, champion, *overrides, **options):
    return basefit.run(*FAST, *overrides, data=frame, target="y", against=champion, **options)


def by_hand(run, features, y):
    """The val RMSE of least squares on the run's folds."""
    scores = []
    for _, part in run.splits.drop(columns="row").items():
        train, val = (part == "train").to_numpy(), (part == "val").to_numpy()
        fitted = LinearRegression().fit(features[train], y[train])
        scores.append(root_mean_squared_error(y[val], fitted.predict(features[val])))
    return np.mean(scores)


def test_a_bad_change_fails_and_the_same_settings_pass(cli):
    whole = table("regression", 600).drop(columns="kind")
    champion = quick(saved(whole[:400]), *OLS, "name=champion")
    saved(whole)
    gate = ("run", *TODAY, *OLS, "--against", "champion", "--fail-if-worse")
    same = cli(*gate, "--json")
    assert same.status == 0
    assert (same.json["against"]["relation"], same.json["against"]["gain"]) == ("same", 0)

    bad = cli(*gate, "dataset.drop=[b]", "--markdown")
    run = basefit.load()
    found = run.result["against"]
    assert (bad.status, found["relation"], Path(found["run"]).name) == (3, "worse", champion.path.name)
    assert found["val"] == pytest.approx(by_hand(run, whole[["a", "b", "c"]], whole.y), rel=1e-5)
    assert found["gain"] == pytest.approx(found["val"] - run.result["scores"]["val"])
    assert found["interval"][0] < found["gain"] < found["interval"][1] < 0
    assert bad.out == (run.path / "against.md").read_text()
    assert bad.out.startswith("### Worse") and r"| dataset.drop | \[\] | \[b\] |" in bad.out
    assert "Against worse." in cli("show", run.path).text
    assert gated(whole, run, *OLS).result["against"]["relation"] == "better"


@pytest.mark.parametrize("snapshot", [True, False])
def test_the_champion_keeps_its_steps_under_new_names_and_gets_no_new_column(snapshot):
    whole = table("regression", 600).drop(columns="kind")
    whole["leak"] = whole.y + whole.c / 100
    champion = quick(whole[:400], *OLS, "dataset.derive.ab=a * b", "dataset.drop=[leak]").path
    if snapshot:
        whole = whole.sample(frac=1, random_state=0).reset_index(drop=True)
    else:
        champion = shutil.move(champion, "champion")
        shutil.rmtree("outputs")
    today = whole.rename(columns={"a": "the a", "leak": "later"}).assign(new=whole.y.round())
    run = gated(today, champion, *OLS, "dataset.drop=[later]")
    features = whole[["a", "b", "c"]].assign(ab=whole.a * whole.b)
    assert run.result["against"]["val"] == pytest.approx(by_hand(run, features, whole.y), rel=1e-5)
    assert Path(run.result["config"]["splitter"]["test"]["extends"]).name == Path(champion).name


def test_a_growing_database_table_with_a_declared_rename(cli):
    whole = table("regression", 600).drop(columns="kind")
    query = ("dataset.url=sqlite:///shop.db", "dataset.sql=select * from sales order by c")
    words = ("run", *FAST, *OLS, "target.column=y", *query, "--json")
    with closing(sqlite3.connect("shop.db")) as database:
        whole[:400].to_sql("sales", database, index=False)
        champion = cli(*words, "dataset.derive.ab=a * b", "name=champion").json
        whole.rename(columns={"a": "price"}).to_sql("sales", database, index=False, if_exists="replace")
    today = whole.sort_values("c")
    for rename in ("dataset.rename={price:a}", "dataset.rename={price:cost,b:count}"):
        found = cli(*words, rename, "--against", "champion").json
        run, features = basefit.load(), today[["a", "b", "c"]].assign(ab=today.a * today.b)
        assert found["against"]["val"] == pytest.approx(by_hand(run, features, today.y.to_numpy()), rel=1e-5)
        sealed = today.index[(run.splits["fold_0"] == "test").to_numpy()]
        before = (basefit.load(champion["run"]).splits["fold_0"] == "test").to_numpy()
        assert set(sealed[sealed < 400]) == set(whole[:400].sort_values("c").index[before])


@pytest.mark.parametrize("roles", [(), ("dataset.id=key",)])
def test_an_edited_query_cannot_change_the_champion_along_with_the_run(cli, roles):
    saved(table("regression", 300).assign(key=range(300)))
    words = ("run", *FAST, "target.column=y", *roles, "--json")
    cli(*words, "dataset.sql=select key, a, b, y from 'table.csv' where key < 250", "name=champion")
    spoilt = cli(*words, "dataset.sql=select key, c as a, b, y from 'table.csv'", "--against", "champion")
    assert spoilt.status == 2 and "other values for 'a'" in spoilt.out + spoilt.err
    longer = cli(*words, "dataset.sql=select key, a, b, y from 'table.csv'", "--against", "champion").json
    assert longer["against"]["gain"] == 0 and "not judged" in longer["against"]["notes"][0]


def test_a_tuned_and_finalized_champion_keeps_its_parameters():
    whole = table(rows=500)
    tuned = quick(whole[:400], "model=tree", "tuning=optuna", "tuning.trials=4", "splitter.folds=2")
    params = tuned.result["fitted_model"]["params"]
    run = gated(whole, tuned.finalize(), "splitter.folds=2")
    tree = quick(
        whole,
        "model=tree",
        "splitter.folds=2",
        *(f"model.params.{k}={v}".replace("None", "null") for k, v in params.items()),
    )
    assert run.result["against"]["val"] == tree.result["scores"]["val"]


def test_the_champion_runs_its_own_copy_of_edited_code():
    whole = table("regression", 500).drop(columns="kind")
    Path("steps.py").write_text("def add(rows):\n    return rows.assign(d=rows.a * rows.b)\n")
    saved(whole[:400])
    words = ("run", *TODAY, *OLS, "dataset.prepare=steps.add", "--json")
    champion = process(*words).json["run"]
    Path("steps.py").write_text("def add(rows):\n    return rows.assign(d=rows.c**2, a=0.5)\n")
    saved(whole)
    found = process(*words, "--against", champion).json["against"]
    features = whole[["a", "b", "c"]].assign(d=whole.a * whole.b)
    assert found["val"] == pytest.approx(by_hand(basefit.load(), features, whole.y), rel=1e-5)
    assert found["relation"] == "worse"


def test_a_forecast_and_grouped_rows_tie_with_their_own_settings():
    days = pd.DataFrame({"day": pd.date_range("2020-01-01", periods=260).astype(str)})
    days["y"] = np.arange(260) % 7 + np.random.default_rng(0).normal(size=260).round(3)
    shops = table(rows=260).assign(shop=np.arange(260) % 40)
    forecast = ("target=forecast", "dataset.time=day", "splitter=time_series")
    for frame, settings in ((days, forecast), (shops, ("dataset.group=shop", "splitter.max_train=80"))):
        run = gated(frame, quick(frame[:200], *settings), *settings, fail_if_worse=True)
        assert run.result["against"]["val"] == run.result["scores"]["val"]


def test_what_cannot_be_judged_is_refused_before_any_fit(cli):
    whole = table()
    champion = quick(whole, "splitter.folds=2")
    with pytest.raises(BasefitError, match="uses 'b', which this table lacks"):
        gated(whole.drop(columns="b"), champion)
    with pytest.raises(BasefitError, match="not this run's target"):
        basefit.run(*FAST, data=whole, target="a", against=champion)
    saved(whole)
    for words in (
        ["--fail-if-worse"],
        ["--against", ""],
        ["--against", "nothing"],
        ["-m", "--against", "latest"],
    ):
        assert cli("run", *TODAY, *words).status == 2
    assert len(list(Path("outputs").glob("*/result.json"))) == 1
    with pytest.raises(GateFailed):
        gated(whole, champion, "model=dummy", fail_if_worse=True)


def test_equal_models_seldom_differ_and_a_tenth_more_error_shows():
    random, outcome = np.random.default_rng(0), Outcome("y", "regression", (), None, None)
    metric, rows = find_metric("rmse", outcome), np.arange(200)

    def relation(ours, theirs):
        folds = [
            [[Predictions(outcome, rows, y, noise * random.normal(size=200))] for noise in (ours, theirs)]
            for y in random.normal(size=(5, 200))
        ]
        return relation_of(*paired_gain(metric, *zip(*folds, strict=True), 0.25).interval(CONFIDENCE))

    assert sum(relation(0.3, 0.3) == "worse" for _ in range(60)) <= 3
    assert sum(relation(0.21**0.5, 0) == "worse" for _ in range(40)) >= 36
