import json
import os
import shutil
import sys
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec import structs
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.impute import KNNImputer
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVR
from support import CASES, quick, saved, table

import basefit
from basefit.errors import BasefitError
from basefit.findings import Finding
from basefit.handover.export import writing as exporting
from basefit.handover.export.loading import load_export
from basefit.handover.export.pruning import drop_unneeded
from basefit.models.fitted import Average
from basefit.runs.folder import RunFolder
from basefit.runs.model_contents import Inventory

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
TWO = "splitter.folds=2"
FEATURES = """
from kit.scale import FACTOR

def add(rows):
    from kit.deep import shift
    return rows.assign(scaled=shift.moved(rows["a"] ** 2 * FACTOR))
"""
OWN = """
from sklearn.linear_model import Ridge
from sklearn.preprocessing import FunctionTransformer

class Doubted(Ridge):
    def predict(self, X):
        return 0.5 * super().predict(X)

def cubes(X):
    return X.assign(cube=X["b"] ** 3)

def transformer():
    return FunctionTransformer(cubes)
"""


@pytest.fixture(autouse=True)
def own_modules_are_forgotten():
    yield
    forget()


def forget():
    for name in [n for n in sys.modules if n.partition(".")[0] in ("own_features", "own_model", "kit")]:
        del sys.modules[name]


def write(files):
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)


def export(run, target="model", **options):
    return exporting.export(RunFolder(run.path), Path(target), **options)


def hand_over(monkeypatch, folder="model"):
    """Only the export is left, in another place and under another name."""
    here = Path.cwd()
    (there := here / "elsewhere").mkdir()
    shutil.move(folder, there / "received")
    for path in set(here.iterdir()) - {there}:
        shutil.rmtree(path) if path.is_dir() else path.unlink()
    forget()
    monkeypatch.chdir(there)
    return "received"


def predicted(cli, folder, rows, *flags):
    ran = cli("predict", folder, saved(rows, "rows.csv"), "-o", "out.parquet", *flags)
    assert ran.status == 0, ran.err
    frame = pd.read_parquet("out.parquet")
    os.remove("out.parquet")
    return frame


def everything_in(folder):
    return b"".join(path.read_bytes() for path in Path(folder).rglob("*") if path.is_file())


def card(folder="model"):
    return Path(folder, "model_card.md").read_text(encoding="utf-8").replace("\\", "")


def pyfunc(folder):
    return pytest.importorskip("mlflow.pyfunc").load_model(str(folder), suppress_warnings=True)


def series(days=120):
    day = np.tile(np.arange(days), 2)
    frame = pd.DataFrame({"day": pd.Timestamp("2024-01-01") + pd.to_timedelta(day, "D")})
    noise = np.random.default_rng(0).normal(size=2 * days)
    return frame.assign(shop=np.repeat(["x", "z"], days), y=50 + day / 4 + 5 * (day % 7 == 5) + noise)


KINDS = {
    "threshold": ("binary", "evaluation.threshold=0.3", "model=lightgbm", "model.params.n_estimators=10"),
    "multiclass": ("multiclass", "model=tree", "model.calibrate=true", "splitter=holdout"),
    "segments": ("regression", "dataset.segment=kind", "model.per_segment=true"),
    "outputs": ("regression", "target.column=[y,c]", "evaluation.predictor=refit"),
    "blend": ("binary", "model=blend", "model.members.lightgbm=null", "splitter=holdout"),
    "average": ("binary", "model.params.C=0.01", "model.average_with=[linear]", "splitter=holdout"),
}


@pytest.mark.parametrize("kind", KINDS)
def test_a_moved_export_gives_the_runs_predictions(cli, monkeypatch, kind):
    task, *overrides = KINDS[kind]
    run, rows, classes = (
        quick(table(task, 200), TWO, *overrides),
        table(task, 40, seed=1),
        task != "regression",
    )
    expected = run.predictions(rows, proba=classes, reasons=2)
    assert cli("export", run.path, "-o", "model", *["--allow-rows"] * (kind == "blend")).status == 0
    folder = hand_over(monkeypatch)
    pd.testing.assert_frame_equal(
        predicted(cli, folder, rows, "--reasons=2", *["--proba"] * classes), expected
    )
    pd.testing.assert_frame_equal(pyfunc(folder).predict(rows, {"proba": classes, "reasons": 2}), expected)


def test_it_predicts_as_scikit_learn_does_by_hand(cli):
    frame, rows = table("regression").drop(columns="kind"), table("regression", 20, seed=1)
    own = ("model=custom", "model.estimator=sklearn.linear_model.LinearRegression")
    export(quick(frame, TWO, *own, "splitter.test.size=0", "evaluation.predictor=refit"))
    by_hand = LinearRegression().fit(frame[["a", "b", "c"]], frame.y).predict(rows[["a", "b", "c"]])
    assert np.allclose(predicted(cli, "model", rows).y, by_hand)


def test_intervals_and_reasons_are_the_runs(cli, monkeypatch):
    run, rows = quick(table("regression")), table("regression", 30, seed=1)
    expected = run.predictions(rows, interval=0.8, reasons=2)
    export(run)
    folder = hand_over(monkeypatch)
    pd.testing.assert_frame_equal(predicted(cli, folder, rows, "--interval", 0.8, "--reasons", 2), expected)
    pd.testing.assert_frame_equal(pyfunc(folder).predict(rows, {"interval": 0.8, "reasons": 2}), expected)


def stepped_run(factor=3, library="math"):
    write({"own_features.py": FEATURES, "own_model.py": OWN, "kit/secrets.py": "PASSWORD = 'hunter2'"})
    write({"kit/__init__.py": "", "kit/scale.py": f"FACTOR = {factor}"})
    write(
        {"kit/deep/shift.py": f"import {library}\nfrom ..scale import FACTOR\nmoved = lambda x: x + FACTOR"}
    )
    write({"data/kinds.csv": "kind,size,owner\nred,1,Ann\ngreen,5,Bo\nblue,2,Cy\n"})
    steps = ("dataset.prepare=own_features.add", "dataset.derive.ratio=scaled / size")
    join = f"dataset.join.kinds={{path:'{Path('data/kinds.csv').absolute()}',by:[kind],columns:[size]}}"
    model = ("model=custom", "model.estimator=own_model.Doubted", "model.transformer=own_model.transformer")
    return quick(table("regression", 120), TWO, join, *steps, *model)


@pytest.mark.slow
def test_joins_steps_and_own_code_travel_with_it(cli, monkeypatch, tmp_path):
    run, rows = stepped_run(library="iniconfig"), table("regression", 30, seed=1).drop(columns="y")
    expected = run.predictions(rows)
    said = cli("export", run.path, "-o", "model", "--json").json
    assert "copy of kinds.csv (3 rows), in kind, size" in card() and not said["holds_rows"]
    assert [name for name in said["files"] if name.startswith("code/")] == [
        *("code/kit/__init__.py", "code/kit/deep/__init__.py", "code/kit/deep/shift.py", "code/kit/scale.py"),
        *("code/own_features.py", "code/own_model.py"),
    ]
    assert "iniconfig==" in Path("model/requirements.txt").read_text()
    inputs = json.loads(Path("model/input_schema.json").read_text())["columns"]
    assert {own["name"] for own in inputs} == set(rows)
    assert str(tmp_path).encode() not in everything_in("model")
    assert list(pd.read_parquet(next(Path("model/tables").iterdir()))) == ["kind", "size"]
    folder = hand_over(monkeypatch)
    # Neither a module nor a file of the same name where it is used is the export's own.
    write({"own_features.py": "add = None", "kinds.csv": "kind,size\nred,99\n"})
    pd.testing.assert_frame_equal(predicted(cli, folder, rows), expected)
    pd.testing.assert_frame_equal(pyfunc(folder).predict(rows), expected)
    write({f"{folder}/lookup/kinds.csv": "kind,size\nred,1\ngreen,5\nblue,20\n"})
    assert (predicted(cli, folder, rows).y != expected.y).equals(rows.kind == "blue")
    write({f"{folder}/code/kit/scale.py": "FACTOR = 4"})
    assert "scale.py has changed" in cli("predict", folder, "rows.csv", "-o", "out.csv").err


@pytest.mark.slow
def test_two_exports_with_modules_of_one_name_each_use_their_own(monkeypatch):
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    rows, expected = table("regression", 10, seed=1), {}
    for factor in (3, 70):
        forget()
        expected[factor] = (run := stepped_run(factor)).predictions(rows)
        export(run, f"model{factor}")
    models, mine = {factor: pyfunc(f"model{factor}") for factor in expected}, sys.modules["own_features"]
    for factor, model in models.items():
        pd.testing.assert_frame_equal(model.predict(rows), expected[factor])
    assert sys.modules["own_features"] is mine


def test_a_forecast_takes_its_history_and_holds_none(cli):
    frame = series()
    run = quick(frame, "target=forecast", "dataset.time=day", "dataset.series=[shop]", "splitter=holdout")
    export(run)
    recent = frame.groupby("shop").tail(28)
    assert "last 28 steps" in card() and "all the history that you have" in card()
    assert "not final" in card()
    assert np.allclose(predicted(cli, "model", frame).y, run.predict(frame))
    ran = cli("predict", "model", saved(recent.drop(columns="y")), "-o", "next.csv")
    assert ran.status == 2
    assert "holds no history" in ran.err


def test_a_format_1_run_exports(cli):
    shutil.copytree(next(CASES.glob("format-1*-models")), "old")
    runs = [path.parent for path in sorted(Path("old").rglob("models.pkl"))]
    assert runs
    for run in map(basefit.Run, runs[:2]):
        rows = run._stored.table.frame
        export(run, allow_rows=True)
        assert np.array_equal(predicted(cli, "model", rows).iloc[:, -1], run.predictions(rows).iloc[:, -1])


@pytest.mark.slow
def test_no_row_id_password_or_path_is_in_the_folder(tmp_path):
    frame = table("regression", 150)
    frame = frame.assign(
        id=[f"0{7310000 + n}" for n in range(150)], email=[f"u{n}@x.org" for n in range(150)]
    )
    frame["c"] = frame.c.astype(str).mask(frame.index == 3, "ask Zebedee")
    write({"own_features.py": "def add(rows):\n    return rows.assign(twice=rows.a * 2)"})
    source = f"dataset.path={Path(saved(frame)).absolute()}"
    private = ("dataset.query=email != 'u9@x.org'", "tracking.uri=postgresql://me:hunter2@localhost/runs")
    steps = ("dataset.id=id", "dataset.drop=[email]", "dataset.prepare=own_features.add", "workers=1")
    run = basefit.run(
        source, "target.column=y", "model=linear", "evaluation=quick", "splitter=holdout", *steps, *private
    )
    assert "Zebedee" in json.dumps(run.result)
    assert "07310005" in (run.path / "models.json").read_text()
    export(run)
    held = everything_in("model")
    assert [
        w for w in ("Zebedee", "@x.org", "hunter2", "postgres", str(tmp_path)) if w.encode() in held
    ] == []
    assert not [own for own in frame.id if own.encode() in held]
    # A median or a quantile is one cell.
    for name in ("a", "b", "y"):
        assert sum(value.tobytes() in held for value in frame[name].to_numpy()) < 10
    assert "holds no row" in card()


class Hoarder(RegressorMixin, BaseEstimator):
    def fit(self, X, y):
        self.memory_ = {"rows": np.asarray(X), "answers": y}
        return self

    def predict(self, X):
        return np.full(len(X), self.memory_["answers"].mean())


@pytest.mark.parametrize(
    ("model", "holder"),
    [
        ("knn", "NeighboursRegressor"),
        (SVR(), "SVR"),
        (make_pipeline(KNNImputer(), Ridge()), "KNNImputer"),
        (Hoarder(), "Hoarder"),
    ],
)
def test_a_model_that_keeps_its_rows_is_exported_only_when_that_is_allowed(cli, model, holder):
    frame = table("regression", 80).drop(columns="kind")
    run = basefit.run(
        "evaluation=quick", "splitter=holdout", "workers=1", data=frame, target="y", model=model
    )
    refused = cli("export", run.path, "-o", "model")
    assert (refused.status, holder in refused.err, Path("model").exists()) == (2, True, False)
    said = cli(*refused.err.rpartition("run: basefit ")[2].split(), "--json").json
    assert said["holds_rows"]
    assert f"holds training rows: {holder}" in card()
    assert "holds no row" not in card()
    assert np.allclose(predicted(cli, "model", frame).y, run.predict(frame))


def test_a_gaussian_process_needs_consent_and_the_refusal_says_how_to_do_without():
    frame, blend = table("regression", 80), ("model=blend", "model.members.lightgbm=null", "splitter=holdout")
    curved = quick(frame.assign(y=np.sin(2 * frame.a)), *blend)
    with pytest.raises(BasefitError, match=r"training rows.*gaussian_process=null"):
        export(curved)
    with pytest.warns(UserWarning, match="holds training rows"):
        export(curved, allow_rows=True)
    assert "holds no row" not in card()
    export(quick(frame, *blend, "model.members.gaussian_process=null"))
    assert "holds no row" in card()


def test_a_member_without_weight_is_left_out():
    blend = Average((Ridge(), SVR()), (1.0, 0.0))
    drop_unneeded((blend,))
    assert blend.weights == (1.0,)
    assert not [part for part in Inventory(blend).parts if isinstance(part, SVR)]


def test_the_card_has_the_scores_and_findings_and_leaves_the_test_set_sealed(cli):
    frame = table("regression", 100)
    folder = RunFolder(quick(frame, "splitter=holdout").path)
    leak = Finding("target_leak", "error", ("<b>copy</b>",), "It says 'Zebedee' where y is high.")
    run = basefit.Run(folder.save(structs.replace(folder.finished, findings=(leak,))).path)
    export(run)
    assert f"| val | {basefit.errors.figure(run.scores.val)} |" in card()
    assert "| test | sealed |" in card()
    assert "target_leak in <b>copy</b>" in card()
    assert "<b>" not in Path("model/model_card.md").read_text(encoding="utf-8")
    assert b"Zebedee" not in everything_in("model")
    assert len(card().splitlines()) <= 60
    assert basefit.load(run).result["test_looks"] == 0
    assert "audit found an error" in cli("predict", "model", saved(frame), "-o", "out.csv").err
    export(run.test())
    assert f"| test | {basefit.errors.figure(run.scores.test)} |" in card()


def test_a_final_runs_card_says_whose_scores_it_has(cli):
    parent, rows = quick(table("regression"), TWO), table("regression", 20, seed=1)
    assert cli("finalize", parent.path).status == 0
    export(final := basefit.load("latest"))
    assert f"scores of its parent, {parent.path.name}," in card()
    assert "all 300 labelled rows" in card()
    assert str(Path.cwd()).encode() not in everything_in("model")
    pd.testing.assert_frame_equal(
        predicted(cli, "model", rows, "--interval", 0.9), final.predictions(rows, interval=0.9)
    )


@pytest.mark.slow
def test_requirements_are_pinned_and_name_a_booster_only_if_it_is_used():
    from importlib.metadata import version

    def pins(*overrides):
        export(quick(table(rows=80), "splitter=holdout", *overrides))
        return dict(line.split("==") for line in Path("model/requirements.txt").read_text().splitlines())

    linear = pins()
    assert {name: version(name) for name in ("basefit", "pandas", "scikit-learn")}.items() <= linear.items()
    assert not [name for name in linear if name.startswith(("xgboost", "catboost", "mlflow", "pytest"))]
    pytest.importorskip("xgboost")
    added = pins("model=xgboost", "model.params.n_estimators=3").keys() - linear.keys()
    assert [name for name in added if name.startswith("xgboost")]


@pytest.fixture
def run():
    return quick(table(rows=80), "splitter=holdout")


def test_only_an_untouched_export_or_an_empty_folder_is_replaced(cli, run):
    Path("empty").mkdir()
    write({"result.json": "of another program"})
    for name in ("empty", "empty", "edited", "added"):
        assert cli("export", run.path, "-o", name).status == 0
    write({"file": "mine", "notes/a.txt": "mine", "foreign/export.json": '{"format": 1}'})
    write({"edited/model_card.md": "mine", "added/lookup/stores.csv": "mine"})
    before = everything_in(".")
    for name in (
        "file",
        "notes",
        "foreign",
        "edited",
        "added",
        ".",
        run.path,
        run.path / "x",
        "outputs/tables/x",
    ):
        ran = cli("export", run.path, "-o", name)
        assert (ran.status, "It is left alone" in ran.err) == (2, True), name
    for name in ("file", "notes", ".", run.path, "outputs", "outputs/tables/x"):
        assert "even with --force" in cli("export", run.path, "-o", name, "--force").err, name
    assert everything_in(".") == before
    shutil.copytree("empty", "copy")
    with Path("empty/export.json").open("a") as manifest:
        manifest.write("\n")
    for name in ("edited", "added", "copy", "empty"):
        assert "with --force (" in cli("export", run.path, "-o", name).err, name
        assert run.export(name, force=True) == run.export(name)


@pytest.mark.parametrize("stage", ["card", "rename"])
def test_a_failure_leaves_the_earlier_export_and_no_draft(cli, run, monkeypatch, stage):
    export(run)
    before, rename, calls = (sorted(os.listdir()), everything_in("model")), Path.rename, []

    def full(*_):
        raise OSError(28, "No space left on device")

    def second_fails(path, target):
        calls.append(path)
        return full() if len(calls) == 2 else rename(path, target)

    monkeypatch.setattr(
        *((exporting, "model_card", full) if stage == "card" else (Path, "rename", second_fails))
    )
    assert "No space left" in cli("export", run.path, "-o", "model").err
    assert (sorted(os.listdir()), everything_in("model")) == before


def test_an_export_that_cannot_be_relied_on_is_refused(run):
    manifest = export(run) / "export.json"
    sound = json.loads(manifest.read_text())
    changes = {
        "Upgrade basefit": {"format": 99},
        "requirements.txt": {"versions": {"scikit-learn": "0.1.0"}},
        "Use Python 2.7": {"versions": {"python": "2.7.1"}, "bytecode": True},
        "models.pkl is damaged": {"files": {"models.pkl": "0"}},
        "export.json is damaged": {"schema": {}},
    }
    for cause, change in changes.items():
        manifest.write_text(json.dumps(sound | change))
        with pytest.raises(BasefitError, match=cause):
            load_export(Path("model"))


def test_a_notebooks_prepare_is_refused_with_the_way_out(monkeypatch):
    monkeypatch.setattr(sys.modules["__main__"], "add", lambda rows: rows.assign(d=rows.a * 2), raising=False)
    with pytest.raises(BasefitError, match="module of its own"):
        export(quick(table(rows=80), "splitter=holdout", "dataset.prepare=__main__.add"))


@pytest.mark.slow
def test_mlflow_casts_no_cell(tmp_path):
    frame = table(rows=120).assign(count=np.arange(120) % 5, zip=np.tile(["007", "070", "700"], 40))
    run = quick(frame, "splitter=holdout")
    model = pyfunc(export(run))
    cells = st.sampled_from([1, 2.5, "3", None, "n/a", 2**40])

    @settings(max_examples=5)
    @given(st.lists(st.tuples(cells, st.sampled_from(["007", 7, "new"])), min_size=1, max_size=4))
    def check(pairs):
        rows = frame[: len(pairs)].assign(count=[n for n, _ in pairs], zip=[code for _, code in pairs])
        rows.index = rows.index[::-1] + 10
        with warnings.catch_warnings(action="ignore"):
            expected = run.predictions(rows, proba=True).set_axis(rows.index)
            pd.testing.assert_frame_equal(model.predict(rows, {"proba": True}), expected)

    check()
    record = frame.iloc[0].to_dict()
    assert model.predict(record).y[0] == model.predict([record]).y[0] == run.predict(frame[:1])[0]
