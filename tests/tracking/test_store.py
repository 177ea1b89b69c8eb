"""What arrives in MLflow."""

import json
import os
import sys
from pathlib import Path

import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from support import FAST, quick, saved, table

import basefit

pytestmark = pytest.mark.filterwarnings("error::basefit.errors.TrackingWarning")
with_server = pytest.mark.skipif("MLFLOW_SERVER" not in os.environ, reason="make test-mlflow runs it")


class Broken(LogisticRegression):
    def fit(self, X, y, sample_weight=None):
        raise RuntimeError("it broke")


class Stopping(LogisticRegression):
    def fit(self, X, y, sample_weight=None):
        raise KeyboardInterrupt


@pytest.mark.slow
def test_a_run_appears_then_its_test_score_then_its_final_run(experiment, monkeypatch):
    frame = table().assign(id=[f"customer-{number:04}" for number in range(300)])
    variables = dict(os.environ)
    own = ("evaluation=standard", "splitter=holdout", "dataset.id=id", "dataset.derive.a/b=a / b")
    run = quick(frame, *experiment.words, *own)
    assert dict(os.environ) == variables
    assert sys.modules["mlflow"].active_run() is None

    (sent,) = experiment.runs()
    oof, files = pd.read_parquet(run.path / "oof.parquet"), experiment.files(sent)
    assert (sent.info.status, sent.info.run_name) == ("FINISHED", "linear")
    by_hand = roc_auc_score(frame.y[oof.row], oof.proba_1)
    assert sent.data.metrics["val_roc_auc"] == pytest.approx(by_hand)
    assert sent.data.metrics["val_roc_auc_low"] < by_hand < sent.data.metrics["val_roc_auc_high"]
    assert not [name for name in sent.data.metrics if "test" in name]
    assert sent.data.params["splitter.method"] == "holdout" and "a / b" in sent.data.params.values()
    assert "0.5" in sent.data.tags["basefit.threshold"]
    assert sorted(files) == ["config.yaml", "report.html", "result.json"]
    assert "customer-0" in (run.path / "report.html").read_text(encoding="utf-8")
    assert "To repeat it" in files["report.html"] and "customer-0" not in "".join(files.values())

    run = basefit.load(run.path.absolute())
    Path("elsewhere").mkdir()
    monkeypatch.chdir("elsewhere")
    run.test()
    (opened,) = experiment.runs()
    tested = pd.read_parquet(run.path / "test.parquet")
    assert opened.info.run_id == sent.info.run_id and opened.data.tags["basefit.test"] == "opened"
    assert opened.data.metrics["test_roc_auc"] == pytest.approx(
        roc_auc_score(frame.y[tested.row], tested.proba_1)
    )
    assert json.loads(experiment.files(opened)["result.json"])["test_opened"]
    assert len(experiment.client.get_metric_history(sent.info.run_id, "val_roc_auc")) == 1

    final = experiment.of(run.finalize().path)
    assert final.data.metrics == {} and "result.json" not in experiment.files(final)
    assert final.data.tags["basefit.validated_as"] == sent.data.tags["basefit.id"]


@pytest.mark.slow
def test_a_sweep_is_the_parent_of_its_jobs_and_resumes_into_the_same_one(experiment):
    def swept(*words, **more):
        with pytest.warns(UserWarning, match="1 of 2 jobs failed"):
            words = ("evaluation=quick", "splitter=holdout", "workers=1", *words)
            return basefit.sweep(*words, data=table(), target="y", model=["linear", Broken()], **more)

    first = swept()
    assert swept(*experiment.words, resume=True).path == first.path
    parent, good, bad = (experiment.of(first.path / name) for name in ("", "0", "1"))
    assert [own.info.status for own in (parent, good, bad)] == ["FINISHED", "FINISHED", "FAILED"]
    assert {own.data.tags["mlflow.parentRunId"] for own in (good, bad)} == {parent.info.run_id}
    assert "it broke" in bad.data.tags["basefit.error"] and "Traceback" in experiment.files(bad)["run.log"]
    assert parent.data.metrics == bad.data.metrics == {} and parent.data.tags["basefit.failed_jobs"] == "1"
    assert "Ranking by val" in experiment.files(parent)["report.html"]
    # It was not fitted again.
    assert basefit.load(first.path / "0").result["config"]["tracking"]["method"] == "none"

    swept(*experiment.words, resume=True)
    jobs = [run for run in experiment.runs() if run.info.run_id != parent.info.run_id]
    assert sorted(run.info.status for run in jobs) == ["FAILED", "FAILED", "FINISHED"]
    assert {run.data.tags["mlflow.parentRunId"] for run in jobs} == {parent.info.run_id}
    assert experiment.of(first.path).info.status == "FINISHED"


@with_server
def test_a_launched_sweep_and_the_test_of_its_pick(experiment, cli):
    words = (f"dataset.path={saved(table())}", "target.column=y", *FAST, *experiment.words)
    ran = cli("run", "-m", *words, "seed=1,2,3", "hydra/launcher=joblib", "hydra.launcher.n_jobs=2")
    assert ran.status == 0 and "warning" not in ran.err
    tested = cli("test", "latest", "--json")
    assert "warning" not in tested.err
    job, parent = experiment.of(tested.json["run"]), experiment.of(Path(tested.json["run"]).parent)
    assert len(experiment.runs()) == 4 and parent.info.status == "FINISHED"
    assert [run.data.tags.get("mlflow.parentRunId") for run in experiment.runs()].count(
        parent.info.run_id
    ) == 3
    assert [run.info.run_id for run in experiment.runs() if "test_roc_auc" in run.data.metrics] == [
        job.info.run_id
    ]
    folds = experiment.client.get_metric_history(job.info.run_id, "fold_val_roc_auc")
    assert {own.step: own.value for own in folds} == {own["fold"]: own["val"] for own in tested.json["folds"]}


@with_server
def test_lone_runs_that_fail_and_sweeps_that_are_stopped_or_refused(experiment):
    words, given = (*experiment.words, "evaluation=quick", "workers=1"), {"data": table(), "target": "y"}
    with pytest.raises(basefit.BasefitError, match="nothing"):
        basefit.sweep(*words, "seed=1,2", data=table(), target="nothing")
    assert experiment.runs() == []
    with pytest.raises(basefit.BasefitError, match="it broke"):
        basefit.run(*words, model=Broken(), **given)
    assert [run.info.status for run in experiment.runs()] == ["FAILED"]
    with pytest.raises(KeyboardInterrupt):
        basefit.sweep(*words, model=["linear", Stopping()], **given)
    assert sorted(run.info.status for run in experiment.runs()) == ["FAILED", "FINISHED", "KILLED"]


@with_server
def test_the_programs_own_run_is_left_alone(experiment, monkeypatch):
    import mlflow

    monkeypatch.setenv("MLFLOW_TRACKING_URI", experiment.uri.replace("://", "://me:hunter2@"))
    with mlflow.start_run(experiment_id="0") as own:
        quick(table(), "tracking=mlflow", f"tracking.experiment={experiment.name}", "evaluation=final")
        assert mlflow.active_run().info.run_id == own.info.run_id
        assert mlflow.get_run(own.info.run_id).data.metrics == {}
    (sent,) = experiment.runs()
    assert "test_roc_auc" in sent.data.metrics and "mlflow.parentRunId" not in sent.data.tags
    assert "hunter2" not in repr((sent.to_dictionary(), experiment.files(sent)))


@with_server
def test_another_tools_predictions_join_the_run_that_they_were_scored_on(experiment, cli):
    run = quick(table("regression"), *experiment.words)
    pd.read_parquet(run.path / "oof.parquet")[["row", "fold", "prediction"]].to_csv("theirs.csv", index=False)
    scored = experiment.of(cli("score", run.path, "theirs.csv", "--json").json["run"])
    assert scored.data.metrics["val_rmse"] == pytest.approx(run.result["scores"]["val"])


@with_server
def test_without_a_uri_runs_go_to_mlflows_own_database():
    import mlflow

    quick(table(), "tracking=mlflow")
    client = mlflow.MlflowClient(f"sqlite:///{Path('mlflow.db').absolute()}")
    (sent,) = client.search_runs([client.get_experiment_by_name("basefit").experiment_id])
    assert sent.info.status == "FINISHED" and len(client.list_artifacts(sent.info.run_id)) == 3
