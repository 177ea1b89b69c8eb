import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.base import is_classifier
from sklearn.linear_model import Ridge
from sklearn.preprocessing import StandardScaler
from support import quick, saved, table

import basefit
from basefit import BasefitError


@pytest.mark.parametrize("model", ["linear", "lightgbm", "xgboost", "catboost", "blend"])
def test_columns_match_by_name_and_rows_stand_alone(model):
    frame = table()
    short = ["model.params.iterations=20"] * (model == "catboost")
    estimator = quick(frame, f"model={model}", "splitter.folds=2", *short).estimator
    expected = estimator.predict_proba(frame)
    assert is_classifier(estimator)
    assert np.array_equal(estimator.predict_proba(frame.iloc[:, ::-1].assign(extra="x")), expected)
    assert estimator.predict_proba(frame[7:8]) == pytest.approx(expected[7:8], abs=1e-12)
    with pytest.raises(BasefitError, match="lack 'b'"):
        estimator.predict(frame.drop(columns="b"))
    with pytest.warns(UserWarning, match="'kind': 3 values of a category that training never saw"):
        estimator.predict(frame[:3].assign(kind="mauve"))


@pytest.mark.parametrize("predictor", ["folds", "refit"])
def test_new_rows_get_the_mean_of_the_folds_or_one_refit(predictor):
    frame = table("regression").drop(columns="kind")
    run, X = quick(frame, f"evaluation.predictor={predictor}"), frame.drop(columns="y")
    parts = run.splits.drop(columns="row")
    trains = [parts[name] == "train" for name in parts] if predictor == "folds" else [parts.fold_0 != "test"]
    scalers = [StandardScaler().fit(X[rows]) for rows in trains]
    by_hand = [
        Ridge().fit(scaler.transform(X[rows]), frame.y[rows]).predict(scaler.transform(X))
        for scaler, rows in zip(scalers, trains, strict=True)
    ]
    assert run.predict(frame) == pytest.approx(np.mean(by_hand, axis=0))


def test_infinite_and_huge_values_are_missing_as_in_training():
    frame = table("regression")
    run = quick(frame)
    with pytest.warns(UserWarning, match="'a': 2 values infinite"):
        found = run.predict(frame[:2].assign(a=[np.inf, 1e300]))
    assert np.array_equal(found, run.predict(frame[:2].assign(a=np.nan)))


def test_other_library_versions_are_noticed_before_unpickling(monkeypatch):
    frame = table()
    run = quick(frame, "model=lightgbm")
    expected, stored = run.estimator.predict_proba(frame), run.path / "result.json"
    stored.write_text(json.dumps(run.result | {"versions": {"lightgbm": "0.1"}}))
    monkeypatch.setattr("basefit.runs.model_file._Unpickler", pytest.fail)
    with pytest.warns(UserWarning, match="refitted from the snapshot.*lightgbm 0.1"):
        assert np.array_equal(basefit.load().estimator.predict_proba(frame), expected)


def test_ids_stay_text_in_every_export(cli):
    from python_calamine import load_workbook

    frame, ids = table().assign(id=range(300)), ["007", "=1+1", "-1"]
    quick(frame, "dataset.id=id")
    saved(frame[:3].drop(columns="y").assign(id=ids), "new.csv")
    for words in (["out.csv", "--proba"], ["raw.csv", "--raw"], ["out.xlsx"], ["out.parquet"]):
        assert cli("predict", "latest", "new.csv", "-o", *words).status == 0
    guarded = pd.read_csv("out.csv", dtype=str)
    assert (list(guarded), guarded.id.tolist()) == (["id", "y", "proba_0", "proba_1"], ["007", "'=1+1", "-1"])
    assert pd.read_csv("raw.csv", dtype=str).id.tolist() == pd.read_parquet("out.parquet").id.tolist() == ids
    assert [row[0] for row in load_workbook("out.xlsx").get_sheet_by_index(0).to_python()] == ["id", *ids]


def test_the_input_is_never_overwritten(cli):
    quick(table())
    before = Path(saved(table(), "new.csv")).read_bytes()
    assert cli("predict", "latest", "new.csv", "-o", "./new.csv").status == 2
    assert Path("new.csv").read_bytes() == before


@pytest.mark.slow
def test_a_large_file_keeps_its_order(cli):
    run, rows = quick(table("regression")), table("regression", 250_000, seed=1)
    cli("predict", "latest", saved(rows, "new.csv"), "-o", "out.csv")
    np.testing.assert_allclose(pd.read_csv("out.csv").y, run.predict(rows), atol=1e-9)


def test_every_row_of_a_file_gets_a_prediction(cli):
    run = quick(table("regression"))
    Path("new.csv").write_text("a,b,c,kind\n1,2,3,red\n,,,\n3,2,1,blue\n,,,red\n")
    cli("predict", "latest", "new.csv", "-o", "out.csv")
    assert pd.read_csv("out.csv").y.tolist() == pytest.approx(run.predict(pd.read_csv("new.csv")))


@pytest.mark.slow
def test_the_competition_routine(cli):
    results = cli("run", "experiment=competition", "evaluation=quick", "--json").json
    assert [result["model"] for result in results] == ["lightgbm", "xgboost", "catboost"]
    for result in results:
        submission, gains = (
            pd.read_csv(Path(result["run"], f"{name}.csv")) for name in ("predictions", "importance")
        )
        assert (list(submission), len(submission)) == (["customer_id", "churned"], 300)
        assert gains.importance.sum() == pytest.approx(1) and (gains["std"] > 0).all()
        assert result["scores"]["val"] > 0.75 and 0 < result["threshold"] < 1


def test_new_rows_may_have_the_other_decimal_mark():
    frame = table("regression").assign(a=lambda own: (own.a + 5).round(3))
    frame.to_csv("train.csv", index=False, sep=";", decimal=",")
    run, rows = quick(None, "dataset.path=train.csv"), frame[:2].assign(a=[4.303, 3.909])
    assert np.array_equal(run.predict(saved(rows, "new.csv")), run.predict(rows))


@pytest.mark.parametrize("factor", [0.01, 1000])
def test_a_column_in_other_units_is_refused(factor):
    frame = table().assign(share=np.random.default_rng(0).uniform(1, 99, 300))
    with pytest.raises(BasefitError, match="'share' is on another scale"):
        quick(frame).predict(frame[:9].assign(share=frame.share * factor))


@pytest.mark.parametrize("name", ["a", "kind"])
def test_a_column_that_has_gone_blank_is_warned_of(name):
    frame = table()
    with pytest.warns(UserWarning, match=f"'{name}' is blank in 300 of 300 rows"):
        quick(frame).predict(frame.assign(**{name: np.nan}))


@pytest.mark.filterwarnings("error")
def test_a_column_that_was_always_sparse_is_not():
    frame = table().assign(c=lambda rows: rows.c.where(rows.index % 4 == 0))
    assert len(quick(frame).predict(frame[frame.c.isna()])) == 225
