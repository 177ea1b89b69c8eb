import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.decomposition import PCA
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from support import notes, prepared, process, quick, saved, setup_of, table

import basefit
from basefit.errors import BasefitError
from basefit.evaluation.crossval import cross_validate

PLAIN = ("model=custom", "model.estimator=sklearn.linear_model.LinearRegression")
STEPS = """
import numpy as np
import pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.decomposition import PCA
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler, TargetEncoder

FITTED_ON = []

def components(): return make_pipeline(StandardScaler(), PCA(2))
def encoded(): return make_column_transformer((TargetEncoder(), ["town"]))
def indicators():
    return make_column_transformer((OneHotEncoder(handle_unknown="ignore"), ["kind"]), sparse_threshold=1)
def objects(): return make_column_transformer(("passthrough", ["a", "b", "c", "kind"]))
def short(): return FunctionTransformer(lambda X: X.iloc[1:])
def by_index(): return FunctionTransformer(lambda X: X.sort_values("a"))
def by_value(): return FunctionTransformer(lambda X: X.sort_values("kind")[["a", "b"]].to_numpy())
def broken(): return FunctionTransformer(lambda X: X["absent"])
def nothing(): return None
def blind(): return FunctionTransformer(lambda X: X[["c"]])
def words(): return make_column_transformer((TfidfVectorizer(), "note"))
def same(): return FunctionTransformer()
def lagged(): return FunctionTransformer(lambda X: X.assign(before=X.a.shift()))

def mixed():
    return FunctionTransformer(lambda X: X.assign(
        flag=X.a > 0, whole=X.b.round().astype("Int64"), word=np.where(X.c > 0, "up", None),
        band=pd.cut(X.a, [-9, 0, 9]), span=pd.to_timedelta(X.a, "D"),
        day=pd.Timestamp("2024", tz="UTC") + pd.to_timedelta(X.b, "D"), far=1 / X.a.round(),
    ))

class Spy:
    def fit(self, X, y):
        FITTED_ON.append(set(X.a))
    def transform(self, X):
        return X

class Product(Spy):
    def transform(self, X):
        return pd.DataFrame({"ab": X.a * X.b, "code": X.kind.cat.codes})
"""


@pytest.fixture(autouse=True)
def steps(own_folder):
    Path("steps.py").write_text(STEPS)
    yield
    sys.modules.pop("steps", None)


def fitted(frame, *overrides):
    setup = setup_of(frame, "target.column=y", "model=linear", "splitter=kfold", *overrides)
    return setup, cross_validate(setup, keep_models=True)


def scores(frame, *overrides):
    setup, cv = fitted(frame, *overrides)
    return cv.val_scores(setup.metric)


def test_it_predicts_as_a_pipeline_does_with_weights_for_the_steps_that_take_them():
    frame = table("regression").drop(columns="kind").assign(w=np.random.default_rng(0).exponential(size=300))
    setup, cv = fitted(frame, *PLAIN, "model.transformer=steps.components", "dataset.weight=w")
    X = frame[["a", "b", "c"]]
    for fold, result in zip(setup.folds, cv.folds, strict=True):
        weights = {
            f"{step}__sample_weight": frame.w[fold.train] for step in ("standardscaler", "linearregression")
        }
        by_hand = make_pipeline(StandardScaler(), PCA(2), LinearRegression())
        by_hand.fit(X.iloc[fold.train], frame.y[fold.train], **weights)
        assert result.val[0].values == pytest.approx(by_hand.predict(X.iloc[fold.val]))


def test_a_wide_sparse_matrix_reaches_the_estimator_as_it_is():
    frame = table("regression")
    frame["note"] = [f"{kind} w{n} x{n} y{n} z{n} v{n} u{n}" for n, kind in enumerate(frame.kind)]
    words = ("model.transformer=steps.words", "splitter=holdout")
    setup, cv = fitted(frame, "model=custom", "model.estimator=sklearn.linear_model.Ridge", *words)
    (fold,), (result,) = setup.folds, cv.folds
    by_hand = make_pipeline(TfidfVectorizer(), Ridge()).fit(frame.note[fold.train], frame.y[fold.train])
    assert result.val[0].values == pytest.approx(by_hand.predict(frame.note[fold.val]))
    assert result.models[0].importance() == {"note": 1}
    assert np.isfinite(scores(frame, "model=lightgbm", "model.early_stopping=val", *words)).all()


@pytest.mark.slow
def test_target_encoding_of_noise_scores_at_chance_on_train_rows_too():
    random = np.random.default_rng(0)
    frame = table(rows=900).assign(
        town=[f"t{n}" for n in random.integers(300, size=900)], y=random.integers(2, size=900)
    )
    setup, cv = fitted(frame, "model.transformer=steps.encoded")
    assert cv.val_scores(setup.metric).mean() == pytest.approx(0.5, abs=0.06)
    # Without cross-fitting, the model would trust the encoding and be sure of itself.
    assert all(fold.val[0].values[:, 1].std() < 0.1 for fold in cv.folds)
    assert np.array_equal(cv.val_scores(setup.metric), scores(frame, "model.transformer=steps.encoded"))


def test_poisoned_test_rows_change_no_val_score():
    frame = table("regression").drop(columns="kind")
    test, poisoned = prepared(frame, "target.column=y").split.test, frame.copy()
    poisoned.loc[test, ["a", "y"]] = np.random.default_rng(0).normal(1e3, 1, (len(test), 2))
    assert np.array_equal(
        *(scores(own, "model.transformer=sklearn.decomposition.PCA") for own in (frame, poisoned))
    )


@pytest.mark.parametrize(
    ("overrides", "fits"),
    [
        (("evaluation.threshold=f1",), 2),
        (("model.average_with=[tree]",), 2),
        (("model=lightgbm", "model.early_stopping=val", "model.seeds=2"), 2),
        (("dataset.segment=kind", "model.per_segment=true"), 4),
    ],
)
def test_every_model_gets_a_transformer_of_its_own_train_rows(overrides, fits):
    frame = table()
    setup, _ = fitted(frame, "model.transformer=steps.Spy", "splitter=holdout", *overrides)
    seen = sys.modules["steps"].FITTED_ON
    assert len(seen) == fits
    assert all(rows <= set(frame.a[setup.folds[0].train]) for rows in seen)


@pytest.mark.slow
def test_a_step_that_changes_nothing_changes_no_score():
    frame = table()
    assert scores(frame, "model.transformer=steps.objects") == pytest.approx(scores(frame))
    frame = table("regression", 120).assign(day=pd.date_range("2024", periods=120))
    ahead = ("target=forecast", "dataset.time=day", "splitter=time_series", "splitter.folds=2")
    assert scores(frame, *ahead, "model.transformer=steps.same") == pytest.approx(scores(frame, *ahead))


@pytest.mark.parametrize("name", ["mixed", "indicators", "lagged"])
def test_any_kind_of_table_may_come_back(name):
    run = quick(table(), f"model.transformer=steps.{name}", "splitter=holdout")
    assert run.result["scores"]["val"] > (0.5 if name == "indicators" else 0.8)
    assert ("infinite values in 'far'" in notes(run)) == (name == "mixed")


@pytest.mark.parametrize(
    ("path", "words"),
    [
        ("steps.short", "returned 203 rows for 204"),
        ("steps.by_index", "changed the order"),
        ("steps.by_value", "changed the order"),
        ("steps.broken", r"failed in fit \(steps.py, line \d+\): KeyError: 'absent'"),
        ("steps.nothing", "lacks fit or transform"),
        ("steps.absent", "cannot be imported"),
        ("sklearn.pipeline.Pipeline", "no arguments"),
    ],
)
def test_a_fault_in_the_users_code_is_named(path, words):
    with pytest.raises(BasefitError, match=words):
        fitted(table(), f"model.transformer={path}")


def test_the_dummy_ignores_it():
    assert "does without" in notes(quick(table(), "model=dummy", "model.transformer=steps.broken"))


@pytest.mark.slow
def test_a_stored_model_answers_in_the_users_columns_in_another_process():
    frame = table("regression").eval("y = 3 * a * b + (kind == 'red')")
    run = quick(frame, "model.transformer=steps.Product")
    shares = {own["feature"]: own["importance"] for own in run.result["importance"]}
    assert (
        shares["c"] == 0 and min(shares["a"], shares["b"]) > 0.25 and sum(shares.values()) == pytest.approx(1)
    )
    # A file with other categories must not shift the codes of the known ones.
    new = frame[frame.kind == "red"].head(5).reset_index(drop=True)
    new.loc[4, "kind"] = "pink"
    done = process("predict", run.path, saved(new), "-o", "out.csv")
    assert "'kind'" in done.out + done.err and "refitted" not in done.out + done.err
    assert pd.read_csv("out.csv").iloc[:4, -1].tolist() == pytest.approx(
        np.asarray(run.predict(frame))[frame.kind == "red"][:4]
    )


@pytest.mark.slow
def test_what_was_tried_gives_its_score_when_appended():
    words = (
        "target.column=y",
        "model=linear",
        "splitter=holdout",
        "workers=1",
        "model.transformer=steps.blind",
    )
    frame = table("regression")
    result = basefit.run(*words, data=frame).result
    assert "model.transformer=null" in result["suggestions"][0]["overrides"]
    assert "average" in [tried["kind"] for tried in result["diagnosis"]["tried"]]
    for tried in result["diagnosis"]["tried"]:
        again = basefit.run(*words, *tried["overrides"], "evaluation=quick", data=frame)
        assert again.result["scores"]["val"] == pytest.approx(tried["val"])
