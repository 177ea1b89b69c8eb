"""Each library does its part of a job. CI also runs these under the lowest and the newest versions."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support import ROOT, checks, quick, saved, table

import basefit


@pytest.mark.slow
def test_the_readmes_example_goes_from_a_messy_file_to_an_export(cli):
    words = (
        f"dataset.path={ROOT}/docs/customers.csv",
        "target.column=churned",
        "splitter=kfold",
        "workers=1",
    )
    (leak,) = [found for found in basefit.run(*words).findings if found.level == "error"]
    run = basefit.run(*words, *leak.fix)
    assert run.scores.val == pytest.approx(0.765, abs=0.03)
    assert "<svg" in (run.path / "report.html").read_text()
    for command in (["test"], ["slice"], ["finalize"], ["export", "-o", "model"]):
        assert cli(command[0], "latest", *command[1:]).status == 0
    new = ROOT / "docs/new_customers.csv"
    assert cli("predict", "model", new, "-o", "out.xlsx", "--proba", "--reasons", 2).status == 0
    expected = basefit.load().predictions(new, proba=True).proba_yes
    assert pd.read_excel("out.xlsx", engine="calamine").proba_yes.tolist() == pytest.approx(expected.tolist())
    assert basefit.load().evaluate(ROOT / "docs/later_customers.csv")["score"] > 0.6


@pytest.mark.parametrize("task", ["regression", "multiclass"])
@pytest.mark.parametrize("model", ["knn", "tree", "random_forest", "xgboost", "catboost", "blend"])
def test_each_model_beats_the_dummy_and_gives_reasons(model, task):
    if model in ("xgboost", "catboost"):
        pytest.importorskip(model)
    fewer = {"random_forest": ["model.params.n_estimators=20"], "catboost": ["model.params.iterations=60"]}
    run = quick(table(task, noise=0.3), f"model={model}", "splitter=holdout", *fewer.get(model, ()))
    assert run.metrics["roc_auc" if task == "multiclass" else "r2"].val > 0.6
    assert set(run.predictions(table(task)[:5], reasons=1).reason_1.str[0]) <= set("abk")


@pytest.mark.slow
@pytest.mark.parametrize(("task", "penalty"), [("binary", "C"), ("regression", "alpha")])
def test_a_linear_model_is_tuned_by_its_one_penalty(task, penalty):
    run = quick(table(task), "tuning=optuna", "tuning.trials=5")
    assert list(run.result["tuning"]["space"]) == [penalty]
    assert not {"failed_trials", "ignored_setting"} & set(checks(run))
    strong = quick(table(task), f"model.params.{penalty}={1e-4 if penalty == 'C' else 1e4}")
    assert not strong.oof.equals(quick(table(task)).oof) and "ignored_setting" not in checks(strong)


@pytest.mark.slow
@pytest.mark.parametrize("model", ["ets", "theta"])
def test_a_classical_model_follows_a_season(model):
    days = pd.date_range("2023-01-02", periods=140)
    y = 50 + 10 * (days.day_of_week == 5) + np.random.default_rng(0).normal(size=140)
    words = ("target=forecast", "dataset.time=day", "splitter=holdout", f"model={model}")
    assert quick(pd.DataFrame({"day": days, "y": y}), *words).scores.val < 1.6


@pytest.mark.slow
def test_a_launched_sweep_is_tracked_to_sqlite(monkeypatch):
    mlflow = pytest.importorskip("mlflow")
    monkeypatch.setenv("MLFLOW_DISABLE_TELEMETRY", "true")
    uri = f"sqlite:///{Path('mlflow.db').resolve()}"
    words = (f"dataset.path={saved(table())}", "target.column=y", "evaluation=quick", "model=dummy,linear")
    sweep = basefit.sweep(*words, "hydra/launcher=joblib", "tracking=mlflow", f"tracking.uri={uri}")
    client = mlflow.MlflowClient(uri, uri)
    tracked = client.search_runs([client.get_experiment_by_name("basefit").experiment_id])
    scores = sorted(run.data.metrics["val_roc_auc"] for run in tracked if run.data.metrics)
    assert scores == pytest.approx(sorted(basefit.compare(sweep.path).val))
