"""Estimator instances, against the same estimator fitted by hand on the run's folds."""

import json
import pickle
import shlex
import subprocess
import sys

import numpy as np
import pytest
from lightgbm import LGBMRegressor
from sklearn.base import clone
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.ensemble import BaggingRegressor, GradientBoostingRegressor, RandomForestRegressor
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, MinMaxScaler, OneHotEncoder, StandardScaler
from sklearn.svm import SVR
from sklearn.tree import DecisionTreeRegressor
from support import saved, table

import basefit
from basefit.api.instance import describe

QUICK = {"evaluation": "quick", "splitter": "holdout", "workers": 1}
FRAME = table("regression", 200)
NUMBERS = FRAME.drop(columns="kind")


def run(model, frame=NUMBERS, **config):
    return basefit.run(data=frame, target="y", model=model, config=QUICK | config)


def assert_predicts_as_by_hand(model, frame=NUMBERS):
    before = repr(model), set(vars(model))
    made = run(model, frame)
    assert (repr(model), set(vars(model))) == before
    train, X = made.splits.query("fold_0 == 'train'").row, frame.drop(columns="y")
    expected = clone(model).fit(X.iloc[train], frame.y.iloc[train]).predict(X)
    np.testing.assert_allclose(made.predict(X), expected, atol=1e-5)


def booster(library):
    if library == "xgboost":
        return pytest.importorskip(library).XGBRegressor(n_estimators=8, max_depth=2, enable_categorical=True)
    if library == "catboost":
        regressor = pytest.importorskip(library).CatBoostRegressor
        return regressor(iterations=8, depth=2, verbose=0, random_seed=1, allow_writing_files=False)
    return LGBMRegressor(
        n_estimators=8, subsample=0.5, subsample_freq=1, random_state=3, verbose=-1, n_jobs=1
    )


@pytest.mark.filterwarnings("ignore:The models were refitted")  # a lambda is not stored with them
@pytest.mark.parametrize(
    "model",
    [
        RandomForestRegressor(5, max_depth=np.int64(3), random_state=4),
        make_pipeline(MinMaxScaler((0, 5)), Ridge(alpha=30)),
        make_pipeline(FunctionTransformer(lambda X: X[["a"]] * 2), SVR(C=3)),
        GridSearchCV(make_pipeline(StandardScaler(), Ridge()), {"ridge__alpha": [50, 500]}, cv=2),
    ],
    ids=lambda model: describe(model).name,
)
def test_an_instance_predicts_as_by_hand(model):
    assert_predicts_as_by_hand(model)


@pytest.mark.parametrize("labels", [["kind"], make_column_selector(dtype_exclude="number")])
def test_a_pipeline_that_encodes_gets_the_columns_as_they_are(labels):
    columns = make_column_transformer((OneHotEncoder(), labels), remainder=SimpleImputer(strategy="constant"))
    assert_predicts_as_by_hand(make_pipeline(columns, Ridge()), FRAME.assign(a=FRAME.a.mask(FRAME.b > 1)))


@pytest.mark.parametrize("library", ["lightgbm", "xgboost", "catboost"])
def test_a_booster_keeps_its_own_defaults(library):
    assert describe(booster(library)).defaults["model.preprocessing"] == "native"
    assert_predicts_as_by_hand(booster(library))


@pytest.mark.parametrize(
    ("model", "style"),
    [
        (SVR(), "scaled"),
        (BaggingRegressor(Ridge()), "scaled"),
        (MultinomialNB(), "plain"),
        (RandomForestRegressor(), "trees"),
        (GradientBoostingRegressor(), "plain"),
        (make_pipeline(StandardScaler(), Ridge()), "plain"),
        (make_pipeline(SimpleImputer(), Ridge()), "trees"),
        (make_pipeline(OneHotEncoder(), Ridge()), "raw"),
    ],
)
def test_the_preprocessing_suits_the_estimator(model, style):
    assert describe(model).defaults["model.preprocessing"] == style


def test_a_selector_that_would_find_nothing_is_refused():
    columns = make_column_transformer((OneHotEncoder(), make_column_selector(dtype_include="category")))
    with pytest.raises(basefit.BasefitError, match="would select no column"):
        describe(make_pipeline(columns, Ridge()))


@pytest.mark.slow
def test_compare_shows_the_parameters_that_differ_and_the_command_repeats_the_run(cli):
    models = [make_pipeline(StandardScaler(), Ridge(alpha=alpha)) for alpha in (2, 500)]
    runs = [run(model, saved(NUMBERS)) for model in models]
    ranking = basefit.compare(runs)
    assert ranking.filter(like="model.").to_dict("list") == {"model.params.ridge__alpha": [2, 500]}
    again = cli(*shlex.split(runs[1].result["command"])[1:], "--json")
    assert again.json["scores"]["val"] == runs[1].scores.val


def test_an_unset_random_state_follows_the_seed():
    tree = DecisionTreeRegressor(max_features=1)
    model = GridSearchCV(
        make_pipeline(tree), {"decisiontreeregressor__max_depth": [4]}, cv=KFold(2, shuffle=True)
    )
    before, runs = pickle.dumps(model), [run(model, seed=seed) for seed in (1, 1)]
    assert runs[0].scores.val == runs[1].scores.val
    assert pickle.dumps(model) == before
    fitted = runs[0]._predictor.models[0].learner.estimator
    assert fitted.cv.random_state == fitted.best_estimator_[-1].random_state == 1


@pytest.mark.parametrize(
    "model", [LogisticRegression(), make_pipeline(StandardScaler(), LogisticRegression())]
)
def test_a_classifier_is_refused_for_numbers(model):
    with pytest.raises(basefit.BasefitError, match=r"(LogisticRegression|^Pipeline) is no regressor"):
        run(model)


def test_a_pipeline_can_be_tuned():
    space = {"tuning": "optuna", "tuning.trials": 2, "tuning.space.ridge__alpha": [1, 1000]}
    tuned = run(make_pipeline(StandardScaler(), Ridge(alpha=1000)), **space)
    assert tuned.result["fitted_model"]["params"] == {"ridge__alpha": 1}


SCRIPT = f"""
import json, basefit, numpy as np
from sklearn.base import BaseEstimator, RegressorMixin

class Slope(RegressorMixin, BaseEstimator):
    def __init__(self, shrink=1.0):
        self.shrink = shrink
    def fit(self, X, y):
        self.slope_ = np.polyfit(X["a"], y, 1)[0] * self.shrink
        return self
    def predict(self, X):
        return X["a"] * self.slope_

run = basefit.run(data="table.csv", target="y", model=Slope(0.5), config={QUICK})
print(json.dumps([str(run.path), run.predict("table.csv").tolist()]))
"""


@pytest.mark.slow
@pytest.mark.filterwarnings("error:The models were refitted")
def test_a_class_of_a_script_predicts_tests_and_refits_in_another_process(monkeypatch, tmp_path):
    saved(NUMBERS)
    done = subprocess.run([sys.executable, "-c", SCRIPT], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    path, expected = json.loads(done.stdout)
    (tmp_path / "elsewhere").mkdir()
    monkeypatch.chdir("elsewhere")
    np.testing.assert_allclose(basefit.load(path).predict(NUMBERS), expected)
    assert basefit.load(path).test().scores.test > 0
    moved = basefit.load((tmp_path / "outputs").rename("moved") / basefit.Run(path).path.name)
    (moved.path / "models.pkl").unlink()
    with pytest.warns(UserWarning, match="refitted"):
        np.testing.assert_allclose(moved.predict(NUMBERS), expected)
