import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn import metrics
from sklearn.compose import make_column_transformer
from sklearn.ensemble import ExtraTreesRegressor, RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.tree import DecisionTreeRegressor
from support import quick, table


def folds_of(run, frame):
    for name in run.splits.columns.drop("row"):
        yield tuple(frame[run.splits[name] == part] for part in ("train", "val"))


def scaled(estimator):
    numbers = make_pipeline(SimpleImputer(strategy="median", add_indicator=True), StandardScaler())
    columns = make_column_transformer((numbers, ["a", "b", "c"]), (OneHotEncoder(), ["kind"]))
    return make_pipeline(columns, estimator)


def raw(estimator):
    columns = make_column_transformer(("passthrough", ["a", "b", "c"]), (OneHotEncoder(), ["kind"]))
    return make_pipeline(columns, estimator)


@pytest.mark.parametrize(
    ("model", "task", "pipeline"),
    [
        ("linear", "regression", scaled(Ridge())),
        ("linear", "binary", scaled(LogisticRegression(max_iter=1000))),
        ("linear", "multiclass", scaled(LogisticRegression(max_iter=1000))),
        ("knn", "regression", scaled(KNeighborsRegressor())),
        ("tree", "regression", raw(DecisionTreeRegressor(random_state=0))),
        ("random_forest", "binary", raw(RandomForestClassifier(random_state=0))),
        ("extra_trees", "regression", raw(ExtraTreesRegressor(random_state=0))),
    ],
)
def test_fold_scores_agree_with_scikit_learn(model, task, pipeline):
    frame = table(task)
    frame["a"] = frame.a.mask(frame.c > 1.2)
    run = quick(frame, f"model={model}", "splitter.folds=3")
    name = {"regression": "neg_root_mean_squared_error", "binary": "roc_auc"}.get(task, "neg_log_loss")
    for stored, (train, val) in zip(run.result["folds"], folds_of(run, frame), strict=True):
        pipeline.fit(train, train.y)
        by_hand = [abs(metrics.get_scorer(name)(pipeline, rows, rows.y)) for rows in (train, val)]
        assert [stored["train"], stored["val"]] == pytest.approx(by_hand, abs=1e-9)


@pytest.mark.slow
def test_lightgbm_without_stopping_agrees_with_the_library():
    from lightgbm import LGBMRegressor

    frame = table("regression").drop(columns="kind")
    params = {"n_estimators": 30, "learning_rate": 0.1, "num_leaves": 8, "min_child_samples": 5}
    params |= {"subsample": 1.0, "colsample_bytree": 1.0}
    given = [f"model.params.{name}={value}" for name, value in params.items()]
    run = quick(frame, "model=lightgbm", "model.early_stopping=false", *given)
    for stored, (train, val) in zip(run.result["folds"], folds_of(run, frame), strict=True):
        model = LGBMRegressor(**params, verbose=-1).fit(train.drop(columns="y"), train.y)
        by_hand = metrics.root_mean_squared_error(val.y, model.predict(val.drop(columns="y")))
        assert stored["val"] == pytest.approx(by_hand, abs=1e-9)


def test_weights_reach_the_fit_and_the_metric():
    frame = table("regression").assign(w=np.random.default_rng(0).uniform(0, 5, 300))
    run = quick(frame, "dataset.weight=w")
    for stored, (train, val) in zip(run.result["folds"], folds_of(run, frame), strict=True):
        model = scaled(Ridge()).fit(train, train.y, ridge__sample_weight=train.w)
        by_hand = metrics.root_mean_squared_error(val.y, model.predict(val), sample_weight=val.w)
        assert stored["val"] == pytest.approx(by_hand, abs=1e-9)


def test_a_transform_is_fitted_on_its_scale_and_scored_on_the_targets():
    frame = table("regression").assign(y=lambda own: np.exp(own.y / 2))
    run = quick(frame, "target.transform=log")
    train, val = next(folds_of(run, frame))
    predicted = np.exp(scaled(Ridge()).fit(train, np.log(train.y)).predict(val))
    assert run.result["folds"][0]["val"] == pytest.approx(metrics.root_mean_squared_error(val.y, predicted))


def by_hand(task, fold):
    y, guess, weighted = fold.y, fold.prediction, {"sample_weight": fold.weight}
    if task == "regression":
        functions = {
            "mse": metrics.mean_squared_error,
            "rmse": metrics.root_mean_squared_error,
            "mae": metrics.mean_absolute_error,
            "mape": metrics.mean_absolute_percentage_error,
            "r2": metrics.r2_score,
        }
        return {name: function(y, guess, **weighted) for name, function in functions.items()}
    proba = fold.proba_1 if task == "binary" else fold.filter(like="proba_").to_numpy()
    average = {"average": "binary" if task == "binary" else "macro", **weighted}
    return {
        "accuracy": metrics.accuracy_score(y, guess, **weighted),
        "balanced_accuracy": metrics.balanced_accuracy_score(y, guess, **weighted),
        "precision": metrics.precision_score(y, guess, **average),
        "recall": metrics.recall_score(y, guess, **average),
        "f1": metrics.f1_score(y, guess, **average),
        "f1_macro": metrics.f1_score(y, guess, average="macro", **weighted),
        "roc_auc": metrics.roc_auc_score(y, proba, multi_class="ovr", **weighted),
        "average_precision": metrics.average_precision_score(y, proba, **weighted),
        "log_loss": metrics.log_loss(y, proba, **weighted),
        "brier": metrics.brier_score_loss(y, proba, **weighted),
    }


@pytest.mark.parametrize("model", ["linear", "knn"])  # neighbours give ties
@pytest.mark.parametrize("task", ["binary", "multiclass", "regression"])
def test_every_metric_agrees_with_scikit_learn(task, model):
    run = quick(table(task).assign(w=1 + np.arange(300) % 4), f"model={model}", "dataset.weight=w")
    expected = pd.DataFrame([by_hand(task, fold) for _, fold in run.oof.groupby("fold")]).mean()
    found = {name: scores["val"] for name, scores in run.result["metrics"].items()}
    assert found == pytest.approx(expected.to_dict(), abs=1e-9)


def test_the_interval_follows_nadeau_and_bengio():
    result = quick(table("regression"), "splitter=repeated_kfold").result
    scores = [fold["val"] for fold in result["folds"]]
    half = stats.t.ppf(0.975, 14) * np.std(scores, ddof=1) * np.sqrt(1 / 15 + 1 / 4)
    assert result["interval"] == pytest.approx([np.mean(scores) - half, np.mean(scores) + half])
    assert result["gaps"]["train_val"] == pytest.approx(np.mean(scores) - result["scores"]["train"])


def test_one_split_gets_an_interval_as_wide_as_the_formulas():
    run = quick(table("regression", 4000), "splitter=holdout", "evaluation.metric=mse")
    errors = (run.oof.y - run.oof.prediction) ** 2
    assert np.ptp(run.result["interval"]) == pytest.approx(2 * 1.96 * errors.sem(), rel=0.1)
