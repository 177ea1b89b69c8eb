"""`predict --reasons`: each model's effects against an independent answer, and their sum against the note."""

import json
import re
import shutil
import warnings
from dataclasses import dataclass, replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import expit, logit, softmax
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression, PoissonRegressor, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from support import CASES, quick, saved, table

import basefit
from basefit.data.kind import kind_named
from basefit.data.schema import inputs_for
from basefit.errors import BasefitError
from basefit.explain.contributions import effects as effects_module
from basefit.explain.contributions.effects import Effects
from basefit.explain.reasons import reason_columns, scale_note
from basefit.forecasting.models.naive import Naive
from basefit.models.fitted import Average
from basefit.models.gaussian_process import GPRegressor
from basefit.models.scales import Wrapper

ALL, COLUMNS = 999, ["a", "b", "c", "kind"]
ONE_FIT = ("splitter=holdout", "evaluation.predictor=refit")
FEW_TREES = "model.params.n_estimators=15"
TRANSFORMERS = """
from sklearn.preprocessing import FunctionTransformer

def _renamed(X): return X.add_prefix("new_")
def _mixed(X): return (1.5 * X.a - X.b).to_frame("both").assign(other=X.c)
def renamed(): return FunctionTransformer(_renamed)
def mixed(): return FunctionTransformer(_mixed)
"""


@dataclass
class Asked:
    """Every reason of some rows."""

    frame: pd.DataFrame
    note: str

    @property
    def effects(self):
        names, values = (
            self.frame.filter(regex=f"^{kind}_\\d+$").to_numpy() for kind in ("reason", "effect")
        )
        return pd.DataFrame([dict(zip(*row, strict=True)) for row in zip(names, values, strict=True)])

    def total(self, target="y"):
        """From what the user is told alone."""
        if "base_value" in self.note:
            base = self.frame.base_value
        elif listed := re.search(r"class's base \((.+?)\)", self.note):
            base = self.frame[target].astype(str).map(dict(re.findall(r"(\w+): ([^,]+)", listed[1])))
        else:
            base = re.search(r"a base of (\S+)\.( |$)", self.note)[1]
        return np.asarray(base, float) + self.effects.sum(axis=1).to_numpy()

    def predicted(self, target="y"):
        if found := re.search(r"(?:probability|log-odds) of \S+ = (\w+)", self.note):
            return self.frame[f"proba_{found[1]}"].to_numpy()
        if "its predicted" in self.note:
            return np.array([row[f"proba_{row[target]}"] for _, row in self.frame.iterrows()])
        return self.frame[target].to_numpy()


def ask(run, rows, reasons=ALL):
    with warnings.catch_warnings(record=True) as said:
        warnings.simplefilter("always")
        proba = run.result["task"] in ("binary", "multiclass")
        frame = run.predictions(rows, proba=proba, reasons=reasons)
    assert not any("add up to" in str(one.message) for one in said)
    (note,) = frame.attrs["notes"]
    return Asked(frame, note)


def own_estimator(frame, estimator, style):
    words = (*ONE_FIT, "evaluation=quick", "workers=1", f"model.preprocessing={style}")
    return basefit.run(*words, data=frame, target="y", model=estimator)


def new_rows(rows=12):
    return table(rows=rows, seed=9).drop(columns="y")


def fits(run):
    model = run._predictor.models[0]
    return model.members if isinstance(model, Average) else (model,)


def inputs_of(run, rows):
    return inputs_for(run._predictor.schema, rows)[0][0]


def close(found, expected, atol=1e-6):
    np.testing.assert_allclose(np.asarray(found, float), np.asarray(expected, float), rtol=1e-6, atol=atol)


@pytest.mark.parametrize("task", ["binary", "multiclass", "regression"])
def test_lightgbm_gives_its_own_contributions_summed_by_column_and_averaged_over_folds(task):
    def dated(frame):
        return frame.assign(day=pd.Timestamp("2020-01-01") + pd.to_timedelta((frame.a * 99).round(), "D"))

    run, rows = quick(dated(table(task)), "model=lightgbm", FEW_TREES, "splitter.folds=2"), dated(new_rows())
    asked, X, own = ask(run, rows), inputs_of(run, rows).X, []
    picked = np.searchsorted(["low", "mid", "top"], asked.frame.y) if task == "multiclass" else 0
    for fit in fits(run):
        sources = [*fit.preprocessor.sources_, "base"]
        values = fit.learner.model.booster.predict(fit.preprocessor.transform(X), pred_contrib=True)
        values = values.reshape(len(X), -1, len(sources))[np.arange(len(X)), picked]
        own.append(pd.DataFrame(values.T, sources).groupby(level=0).sum().T)
    expected = sum(own) / len(own)
    assert len(own) > 1 and sources.count("day") > 1 and expected.day.abs().max() > 0
    close(asked.effects[[*COLUMNS, "day"]], expected[[*COLUMNS, "day"]], 1e-12)
    close(asked.total(), expected.sum(axis=1))
    assert ("averaged" in asked.note) == (task != "regression")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("task", "overrides", "scale"),
    [
        ("binary", ("model=lightgbm", FEW_TREES, "target.positive=0"), "log-odds of 'y' = 0"),
        ("binary", ("model=linear", "target.positive=0"), "log-odds of 'y' = 0"),
        ("binary", ("model=xgboost", FEW_TREES), "log-odds of 'y' = 1"),
        ("binary", ("model=catboost", "model.params.iterations=10"), "log-odds of 'y' = 1"),
        ("binary", ("model=lightgbm", FEW_TREES, "model.params.boosting_type=rf"), "log-odds"),
        ("positive", ("model=lightgbm", FEW_TREES, "model.params.objective=poisson"), "natural log of the"),
        ("positive", ("model=lightgbm", FEW_TREES, "target.transform=log"), "natural log of the"),
        ("positive", ("model=tree", "target.transform=log1p"), "natural log of 1 +"),
        ("distant", ("model=lightgbm", FEW_TREES), "own units"),
        ("multiclass", ("model=lightgbm", FEW_TREES, "model.params.objective=multiclassova"), "probability"),
        ("multiclass", ("model=random_forest", "model.params.n_estimators=5"), "probability"),
        ("multiclass", ("model=blend",), "probability"),
        ("binary", ("model=blend", "target.positive=0"), "probability of 'y' = 0"),
        ("positive", ("model=blend", "target.transform=log"), "own units"),
        ("positive", ("model=linear", "model.pick_penalty=true"), "own units"),
        ("binary", ("model=extra_trees", "model.params.n_estimators=3", "model.seeds=2"), "probability"),
        ("binary", ("model.per_segment=true", "dataset.segment=kind"), "log-odds"),
        ("multiclass", ("model.calibrate=true",), "probability"),
    ],
)
def test_the_effects_add_up_on_the_scale_that_the_note_states(task, overrides, scale):
    for library in ("xgboost", "catboost"):
        if f"model={library}" in overrides:
            pytest.importorskip(library)
    frame = table(task if task in ("binary", "multiclass") else "regression", rows=200)
    if task in ("positive", "distant"):
        frame["y"] = np.exp(frame.y / 2) if task == "positive" else 1e-4 * frame.y + 1
    rows = new_rows(30)
    rows.loc[0, "c"], rows.loc[1, "kind"], rows.loc[2, "a"] = np.nan, "new", 40.0
    asked = ask(quick(frame, *ONE_FIT, *overrides), rows)
    assert scale in asked.note and "averaged" not in asked.note
    undo = {"log-odds": expit, "log of the": np.exp, "log of 1 +": np.expm1}
    undone = next((curve for words, curve in undo.items() if words in asked.note), np.asarray)
    close(undone(asked.total()), asked.predicted(), 1e-5 if task != "distant" else 0)
    sizes = asked.effects.abs().median()
    assert sorted(sizes.index) == COLUMNS and sizes.a > sizes.c


@pytest.mark.parametrize("model", ["linear", "xgboost", "catboost"])
def test_the_predicted_class_is_explained_on_its_raw_score(model):
    if model != "linear":
        pytest.importorskip(model)
    size = {"linear": (), "xgboost": (FEW_TREES,), "catboost": ("model.params.iterations=10",)}[model]
    run, rows = quick(table("multiclass"), *ONE_FIT, f"model={model}", *size), new_rows()
    asked, (fit,) = ask(run, rows), fits(run)
    X = fit.preprocessor.transform(inputs_of(run, rows).X)
    if model == "linear":
        scores = fit.learner.estimator.decision_function(X)
    else:
        trees, library = fit.learner.model, pytest.importorskip(f"basefit.models.boosters.{model}")
        scores = (
            trees.booster.predict(library._rows(X, trees.categorical, 1), output_margin=True)
            if model == "xgboost"
            else trees.booster.predict(library._rows(X, trees.categorical), "RawFormulaVal")
        )
    assert "raw score" in asked.note and asked.frame.y.nunique() == 3
    close(asked.total(), scores.max(axis=1), 1e-5)


@pytest.mark.parametrize(
    ("task", "estimator"),
    [
        ("binary", LogisticRegression(tol=1e-10)),
        ("regression", Ridge()),
        ("counts", PoissonRegressor(tol=1e-10)),
    ],
)
def test_a_linear_model_gives_each_slope_times_the_distance_from_the_mean(task, estimator):
    frame, rows = table("regression" if task == "counts" else task), new_rows()
    frame["y"] = frame.y.abs() if task == "counts" else frame.y
    frame["a"], rows["a"] = frame.a + 5, rows.a + 5
    run = own_estimator(frame, estimator, "plain")
    train = frame.iloc[run._stored.setup.task.heads[0].samples.row]
    X = pd.get_dummies(train[COLUMNS], dtype=float)
    terms = (pd.get_dummies(rows, dtype=float) - X.mean()) * np.ravel(estimator.fit(X, train.y).coef_)
    expected = terms[["a", "b", "c"]].assign(kind=terms.filter(like="kind").sum(axis=1))
    close(ask(run, rows).effects[COLUMNS], expected, 1e-5)


def test_the_terms_of_a_text_are_one_reason():
    frame = table(noise=3)
    frame["said"] = [f"the call {n} was {'awful' if y else 'fine'} all day" for n, y in enumerate(frame.y)]
    asked = ask(quick(frame, *ONE_FIT, "dataset.text=[said]"), frame[:20])
    assert (asked.effects.said > 0).tolist() == (frame.y[:20] == 1).tolist()
    close(asked.total(), logit(asked.predicted()))


def test_a_tree_credits_each_split_on_the_path():
    frame = pd.DataFrame({"a": [0.0, 1.0] * 100, "b": [0.0, 0.0, 1.0, 1.0] * 50, "c": np.arange(200.0) % 7})
    frame["y"] = 10 * frame.a + 2 * frame.b
    run = quick(frame, *ONE_FIT, "model=tree", "target=regression", "dataset.numeric=[a,b]")
    train = frame.iloc[run._stored.setup.task.heads[0].samples.row]
    first = train.groupby("a").y.mean()[frame.a[:4]].to_numpy()
    expected = np.column_stack([first - train.y.mean(), frame.y[:4] - first, np.zeros(4)])
    close(ask(run, frame[:4]).effects[["a", "b", "c"]], expected)


def test_a_gaussian_process_gives_its_slopes_summed_along_the_line():
    X = np.random.default_rng(0).normal(size=(150, 3))
    process = GPRegressor(random_state=0).fit(X, np.sin(2 * X[:, 0]) + X[:, 1] * X[:, 0])
    for row, found in zip(X[:3], process.contributions(X[:3]), strict=True):
        step = (row - process.centre_) / 400
        line = process.centre_ + (np.arange(400)[:, None] + 0.5) * step
        moves = [process.predict(line + own / 2) - process.predict(line - own / 2) for own in np.diag(step)]
        close(found[:, 0], np.sum(moves, axis=1), 2e-3)


class Formula(RegressorMixin, BaseEstimator):
    def fit(self, X, y):
        self.fitted_ = True
        return self

    def predict(self, X):
        return X.a * X.b + 3 * X.c


@pytest.mark.slow
@pytest.mark.parametrize("idle", [0, 6])
def test_another_estimator_gets_shapley_values_against_the_typical_row(idle):
    frame = table("regression").assign(**{f"idle{n}": table(seed=n + 1).a for n in range(idle)})
    run = own_estimator(frame, Formula(), "plain")
    train, rows = frame.iloc[run._stored.setup.task.heads[0].samples.row], frame[:9]
    middle, asked = train[["a", "b", "c"]].quantile(0.5, interpolation="lower"), ask(run, rows)
    close(asked.effects.a, (rows.a - middle.a) * (rows.b + middle.b) / 2)
    close(asked.effects.c, 3 * (rows.c - middle.c))
    close(asked.effects.drop(columns=["a", "b", "c"]), 0)
    close(asked.total(), asked.predicted())
    assert "Shapley" in asked.note


def test_a_pipeline_of_raw_columns_is_asked_about_labels_that_it_knows():
    steps = make_column_transformer((OneHotEncoder(), ["kind"]), remainder="passthrough")
    run = own_estimator(table("regression"), make_pipeline(steps, Ridge()), "raw")
    asked = ask(run, new_rows())
    close(asked.total(), asked.predicted())
    assert asked.effects.kind.max() - asked.effects.kind.min() == pytest.approx(1, abs=0.3)

    predictor = replace(run._predictor, models=(replace(fits(run)[0], typical=None),))
    with pytest.raises(BasefitError, match=r"not stored with it\. Make the run again"):
        scale_note(predictor)


@pytest.mark.slow
def test_a_transformer_answers_in_the_users_columns():
    Path("reason_steps.py").write_text(TRANSFORMERS)
    frame, rows = table("regression"), new_rows()
    plain, renamed = (
        ask(quick(frame, *ONE_FIT, *more), rows) for more in ((), ["model.transformer=reason_steps.renamed"])
    )
    close(renamed.effects[COLUMNS], plain.effects[COLUMNS])
    run = quick(frame, *ONE_FIT, "model.transformer=reason_steps.mixed")
    mixed = ask(run, rows)
    close(mixed.total(), mixed.predicted())
    assert np.polyfit(rows.a, mixed.effects.a, 1)[0] / np.polyfit(rows.b, mixed.effects.b, 1)[0] == (
        pytest.approx(-1.5)
    )
    run._predictor = replace(run._predictor, models=(replace(fits(run)[0], typical=None),))
    earlier = ask(run, rows)
    close(earlier.total(), earlier.predicted())
    assert "fixed parts" in earlier.note


@dataclass(frozen=True)
class BySeries(Wrapper):
    def predict(self, inputs):
        size = 1 + np.abs(inputs.naive[:, 0])
        return size * self.inner.predict(replace(inputs, X=inputs.X.assign(a=inputs.X.a / size)))


def test_a_new_wrapper_and_a_member_without_columns_need_no_code_of_their_own():
    run, rows = quick(table("regression"), *ONE_FIT), new_rows()
    inputs = replace(inputs_of(run, rows), naive=np.arange(24.0).reshape(12, 2))
    model = Average((BySeries(fits(run)[0]), Naive(1)), (0.5, 0.5))
    own = run._predictor.schema
    schema = SimpleNamespace(sources=own.sources, outcomes=own.outcomes, kind=kind_named("forecast"))
    predictor = replace(run._predictor, models=(model,), schema=schema)
    asked = Asked(pd.DataFrame(reason_columns(predictor, 0, inputs, ALL)), "base_value")
    close(asked.total(), model.predict(inputs))
    close(asked.effects.b, ask(run, rows).effects.b * (1 + inputs.naive[:, 0]) / 2)


STORED = {
    f"{folder.name}/{name}": (folder, entry)
    for folder in sorted(CASES.glob("format-*-models"))
    for name, entry in json.loads((folder / "expected" / "runs.json").read_text()).items()
    if name in ("blend", "average", "multiclass", "segments", "outputs", "text", "messy_linear", "series")
}


@pytest.mark.parametrize("name", STORED)
def test_a_model_of_an_earlier_release_gives_reasons(name):
    folder, entry = STORED[name]
    for part in (entry["run"], "tables"):
        shutil.copytree(folder / "outputs" / part, Path("outputs") / part)
    run = basefit.load(Path("outputs") / entry["run"])
    if run.result["model"] in ("xgboost", "catboost"):
        pytest.importorskip(run.result["model"])
    asked, schema = ask(run, folder / entry["rows"]), run._predictor.schema
    target, names = schema.outcomes[0].column, asked.frame.filter(like="reason_")
    assert set(names.to_numpy().ravel()) == {*schema.types, *([target] if schema.kind.needs_history else [])}
    if run.result["task"] == "multioutput":
        assert all(f"effect_1_{own.column}" in asked.frame for own in schema.outcomes)
    elif "own units" in asked.note or "probability" in asked.note:
        close(asked.total(target), asked.predicted(target), 1e-3)
    else:  # the mean of the fits' logarithms follows the prediction, but is not its logarithm
        assert pd.Series(asked.total(target)).corr(pd.Series(asked.predicted(target)), "spearman") > 0.7


def test_the_command_writes_the_largest_first_and_no_row_depends_on_its_batch(cli, monkeypatch):
    run, rows = quick(table("multiclass").rename(columns={"a": "=a"}), *ONE_FIT, "model=knn"), new_rows(7)
    rows = rows.rename(columns={"a": "=a"})
    whole = ask(run, rows)
    monkeypatch.setattr(effects_module, "BATCH_CELLS", 250)
    ran = cli("predict", run.path, saved(rows), "-o", "out.csv", "--reasons", 2)
    written = pd.read_csv("out.csv")
    assert ran.status == 0 and (ran.out + ran.err).count("add up to") == 1
    assert ran.err == f"note: {whole.note}\n"
    assert list(written) == ["y", "reason_1", "effect_1", "reason_2", "effect_2"]
    close(written[["effect_1", "effect_2"]].abs(), -np.sort(-whole.effects.abs())[:, :2])
    assert "'=a" in {*written.reason_1, *written.reason_2}
    close(whole.total(), whole.predicted())


def test_an_export_gives_the_runs_reasons(cli):
    run, rows = quick(table(), *ONE_FIT), saved(new_rows())
    asked = ask(run, rows, 2)
    assert cli("export", run.path, "-o", "model").status == 0
    shutil.rmtree("outputs")
    said = cli("predict", "model", rows, "-o", "out.csv", "--proba", "--reasons", 2, "--json").json
    assert (said["notes"], said["warnings"]) == ([asked.note], [])
    pd.testing.assert_frame_equal(pd.read_csv("out.csv"), asked.frame, check_dtype=False)


@pytest.mark.parametrize(
    ("overrides", "cause"),
    [
        (("model=dummy",), "looks at no column"),
        (("model=lightgbm", FEW_TREES, "model.params.linear_tree=true"), "linear_tree"),
        (("model=lightgbm", FEW_TREES, "model.params.sigmoid=2"), "do not add up"),
    ],
)
def test_a_model_that_cannot_be_explained_is_refused_with_the_cause(cli, overrides, cause):
    run = quick(table(), *ONE_FIT, *overrides)
    ran = cli("predict", run.path, saved(new_rows()), "-o", "out.csv", "--reasons", 2)
    assert ran.status and cause in " ".join(ran.err.split()) and not Path("out.csv").exists()


@settings(max_examples=30)
@given(seed=st.integers(0, 10_000), classes=st.integers(1, 6), cancel=st.booleans())
def test_a_curve_keeps_the_sum_even_where_effects_cancel(seed, classes, cancel):
    random = np.random.default_rng(seed)
    values = random.normal(size=(5, 4, classes)) * 2
    values[:, 3] = 0
    if cancel:
        values[:, 0, 0] = -values[:, 1:, 0].sum(axis=1)
    before = Effects(random.normal(size=(5, classes)), values)
    curve = expit if classes == 1 else lambda scores: softmax(scores, axis=1)
    after = before.through(curve)
    close(after.total, curve(before.total), 1e-5)
    assert not after.values[:, 3].any()
    # No slope of either curve is above a quarter.
    assert (np.abs(after.values) <= 0.2501 * np.abs(values).sum(axis=2, keepdims=True)).all()
