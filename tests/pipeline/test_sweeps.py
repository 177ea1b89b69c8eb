import signal
import subprocess
from pathlib import Path

import pandas as pd
import pytest
from support import BASEFIT, FAST, process, quick, saved, table

import basefit

SWEEP = ("run", "-m", *FAST, "dataset.path=table.csv", "target.column=y", "model=random_forest")


@pytest.fixture(autouse=True)
def source(own_folder):
    saved(table())


def scores(results):
    return {result["config"]["seed"]: result["folds"] for result in results}


@pytest.mark.slow
def test_a_sweep_reads_splits_audits_and_fits_references_once(cli, monkeypatch):
    from basefit.audit import run as audit
    from basefit.runs import prepare, references

    calls = []
    counted = {prepare: ("load_table", "make_split"), audit: ("audit",), references: ("fit_references",)}
    for module, names in counted.items():
        for name in names:
            real = getattr(module, name)
            monkeypatch.setattr(module, name, lambda *a, name=name, real=real: calls.append(name) or real(*a))
    assert cli(*SWEEP, "evaluation=standard", "model=knn", "model.params.n_neighbors=3,5,7").status == 0
    assert calls == ["load_table", "make_split", *["fit_references"] * 3, "audit"]


@pytest.mark.slow
@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGINT])
def test_a_stopped_sweep_resumes_to_the_same_results(cli, stop):
    words = (*SWEEP, "model.params.n_estimators=20", "seed=range(8)")
    # A shell's background job hands down a Ctrl-C that is ignored; a handler is not handed down.
    earlier = signal.signal(signal.SIGINT, signal.default_int_handler)
    child = subprocess.Popen([*BASEFIT, *words], stderr=subprocess.PIPE, text=True)
    signal.signal(signal.SIGINT, earlier)
    assert "[1/8]" in child.stderr.readline()
    child.send_signal(stop)
    assert "Traceback" not in child.communicate()[1]
    first = next(Path("outputs").glob("*/0/result.json"))
    before = first.stat().st_mtime_ns
    assert 1 <= len(cli("compare", "--json").json["tables"][0]["runs"]) < 8
    resumed = cli(*words, "--resume", "--json").json
    assert first.stat().st_mtime_ns == before
    assert {Path(result["run"]).parent for result in resumed} == {first.parents[1]}
    assert scores(resumed) == scores(cli(*words, "outputs=unbroken", "--json").json)


@pytest.mark.slow
def test_resume_runs_again_on_changed_data(cli):
    words = (*SWEEP, "model=linear", "seed=0,1", "--json")
    cli(*words)
    saved(table(seed=1))
    assert scores(cli(*words, "--resume").json) == scores(cli(*words, "outputs=fresh").json)


@pytest.mark.slow
@pytest.mark.parametrize("launcher", ["joblib", "submitit_local"])
def test_a_launcher_gives_the_numbers_of_a_serial_sweep(cli, launcher):
    words = (*SWEEP, "model=lightgbm", "seed=0,1", "--json")
    launched = process(*words, f"hydra/launcher={launcher}")
    assert launched.status == 0, launched.err
    assert scores(launched.json) == scores(cli(*words, "outputs=serial").json)


@pytest.mark.slow
def test_eight_processes_lose_no_run_and_no_look():
    import multiprocessing

    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(
        ["basefit.pipeline.run", "basefit.models.base_model", "sklearn.linear_model"]
    )
    script = f"import os, basefit; os.chdir({str(Path.cwd())!r}); basefit.run(*{[*SWEEP[2:-1]]!r}).test()"
    children = [context.Process(target=exec, args=(script, {})) for _ in range(8)]
    for child in children:
        child.start()
    for child in children:
        child.join()
    assert basefit.compare().test.count() == 8
    assert quick(table()).result["test_looks"] == 8


@pytest.mark.slow
def test_an_edited_metric_is_never_mixed_with_its_earlier_scores():
    def define(body):
        Path("own.py").write_text(f"def loss(y, p):\n    return {body}\n")

    words = ("run", "-m", *FAST, f"dataset.path={saved(table('regression'))}", "target.column=y")
    words += ("evaluation.metric=own.loss", "model=linear,dummy", "--json")
    define("((y - p) ** 2).mean()")
    squared = process(*words).json[0]
    define("((y - p) ** 2).mean()  # a comment changes nothing")
    assert process(*words, "--resume").json[0]["run"] == squared["run"]
    define("((y - p) ** 2).mean() ** 0.5")
    rooted = process(*words, "--resume").json[0]
    assert rooted["scores"]["val"] == pytest.approx(rooted["metrics"]["rmse"]["val"])
    refused = process("compare", rooted["run"], "--baseline", squared["run"])
    assert refused.status == 2 and "own.loss has changed" in refused.err
    tested = process("test", squared["run"], "--json").json
    assert tested["scores"]["test"] == pytest.approx(tested["metrics"]["rmse"]["test"] ** 2)


@pytest.mark.slow
def test_an_edited_estimator_is_run_again_and_leaves_the_earlier_run_as_it_was():
    def define(value):
        Path("own.py").write_text(
            "from sklearn.dummy import DummyRegressor\nclass Own(DummyRegressor):\n"
            f"    def predict(self, X):\n        return super().predict(X) + {value}\n"
        )

    words = ("run", "-m", *FAST, f"dataset.path={saved(table('regression'))}", "target.column=y")
    words += ("model=custom", "model.estimator=own.Own", "seed=0,1", "--json")
    define(0)
    first = process(*words).json[0]
    define(100)
    assert process(*words, "--resume").json[0]["scores"]["val"] > 99
    predicted = process("predict", first["run"], "table.csv", "-o", "out.csv")
    assert "own.py has changed" in predicted.err and abs(pd.read_csv("out.csv").y).max() < 50
