"""A user's estimator gives what it gives when it is fitted by hand on the same rows."""

import sys
from types import ModuleType

import numpy as np
import pandas as pd
import pytest
from sklearn import ensemble, linear_model, metrics, model_selection, svm
from sklearn.base import is_classifier
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import TransformedTargetRegressor
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import FixedThresholdClassifier, GridSearchCV, TunedThresholdClassifierCV
from sklearn.multiclass import OneVsRestClassifier
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeRegressor
from support import quick, table

from basefit import BasefitError
from basefit.runs.folder import RunFolder
from basefit.runs.oof import stored_predictions

FEATURES = ["a", "b", "c"]


@pytest.fixture
def run_with(monkeypatch):
    def go(make, frame, *overrides):
        module = ModuleType("users_models")
        module.make = make
        monkeypatch.setitem(sys.modules, "users_models", module)
        return quick(frame, "model=custom", "model.estimator=users_models.make", *overrides)

    return go


def numbers(task):
    return table(task).drop(columns="kind")


def rare(rare_label="bad", usual_label="good"):
    frame = numbers("regression")
    return frame.assign(y=np.where(frame.y > frame.y.quantile(0.8), rare_label, usual_label))


def held_out(run_with, make, frame, *overrides):
    """The run, and the rows that it was fitted on."""
    run = run_with(make, frame, "splitter=holdout", "splitter.test.size=0", *overrides)
    return run, frame.drop(index=run.oof.row)


def assert_as_by_hand(run, frame, fitted):
    val = frame.loc[run.oof.row, FEATURES]
    if not is_classifier(fitted):
        return np.testing.assert_allclose(run.oof.prediction, fitted.predict(val), atol=1e-6)
    assert run.oof.prediction.tolist() == fitted.predict(val).tolist()
    if hasattr(fitted, "predict_proba"):
        np.testing.assert_allclose(run.oof.filter(like="proba_"), fitted.predict_proba(val), atol=1e-6)


def scaled(estimator):
    return make_pipeline(StandardScaler(), estimator)


def two(first, second):
    return [("first", first), ("second", second)]


def small_tree():
    return DecisionTreeRegressor(max_depth=3, random_state=0)


F1_OF_BAD = metrics.make_scorer(metrics.f1_score, pos_label="bad")
CLASSIFIERS = {
    "tuned": lambda: TunedThresholdClassifierCV(LogisticRegression(), cv=2, thresholds=8),
    "tuned for a label": lambda: TunedThresholdClassifierCV(
        LogisticRegression(), cv=2, thresholds=8, scoring=F1_OF_BAD
    ),
    "fixed": lambda: FixedThresholdClassifier(LogisticRegression(), threshold=0.9),
    "fixed for a label": lambda: FixedThresholdClassifier(
        LogisticRegression(), threshold=0.1, pos_label="bad"
    ),
    "svc": lambda: svm.SVC(class_weight={"bad": 5}),
    "ridge": lambda: linear_model.RidgeClassifier(class_weight="balanced"),
    "pipeline": lambda: scaled(LogisticRegression(class_weight={"bad": 5})),
    "grid": lambda: GridSearchCV(LogisticRegression(), {"class_weight": [{"bad": 4}, {"bad": 9}]}),
    "stack": lambda: ensemble.StackingClassifier(two(LogisticRegression(), svm.SVC()), cv=2),
    "hard vote": lambda: ensemble.VotingClassifier(two(LogisticRegression(), svm.SVC())),
}


@pytest.mark.parametrize("name", CLASSIFIERS)
def test_a_classifier_predicts_as_by_hand(run_with, name):
    frame = rare()
    run, train = held_out(run_with, CLASSIFIERS[name], frame)
    assert_as_by_hand(run, frame, CLASSIFIERS[name]().fit(train[FEATURES], train.y))


def test_pairwise_margins_are_not_taken_for_classes(run_with):
    frame = numbers("multiclass")
    run, train = held_out(run_with, lambda: svm.SVC(decision_function_shape="ovo"), frame)
    assert_as_by_hand(run, frame, svm.SVC().fit(train[FEATURES], train.y))
    assert run.result["metrics"]["roc_auc"]["val"] > 0.8


@pytest.mark.parametrize("labels", [("bad", "good"), (1, 2)])
def test_a_scorer_of_class_1_looks_at_the_right_class(run_with, labels):
    def make():
        return TunedThresholdClassifierCV(LogisticRegression(), cv=2, thresholds=8, scoring="f1")

    frame = rare(*labels)
    run, train = held_out(run_with, make, frame)
    fitted = make().fit(train[FEATURES], train.y if 1 in labels else (train.y == "bad").astype(int))
    expected = fitted.predict(frame.loc[run.oof.row, FEATURES]) == 1
    assert (run.oof.prediction == labels[0]).tolist() == expected.tolist()


def test_class_weights_by_code_are_refused_where_they_could_mean_either_class(run_with):
    with pytest.raises(BasefitError, match="'bad', 'good'"):
        run_with(lambda: LogisticRegression(class_weight={0: 1, 1: 9}), rare())


def test_class_weights_in_the_config_reach_an_inner_estimator(run_with):
    frame, setting = rare(2, 1), "model.params.logisticregression__class_weight={1:7}"
    run, train = held_out(run_with, lambda: scaled(LogisticRegression()), frame, setting)
    assert_as_by_hand(
        run, frame, scaled(LogisticRegression(class_weight={1: 7})).fit(train[FEATURES], train.y)
    )


WEIGHTED = {
    "stack": (lambda: ensemble.StackingRegressor(two(Ridge(), small_tree())), "sample_weight"),
    "vote": (lambda: ensemble.VotingRegressor(two(Ridge(), small_tree())), "sample_weight"),
    "grid": (lambda: GridSearchCV(Ridge(), {"alpha": [1, 100]}), "sample_weight"),
    "grid of a pipeline": (
        lambda: model_selection.RandomizedSearchCV(scaled(Ridge()), {"ridge__alpha": [1]}, n_iter=1),
        "ridge__sample_weight",
    ),
    "target": (lambda: TransformedTargetRegressor(Ridge(), transformer=StandardScaler()), "sample_weight"),
    "calibrated": (lambda: CalibratedClassifierCV(svm.LinearSVC(), cv=2), "sample_weight"),
}


def with_weights(task):
    return numbers(task).assign(w=np.random.default_rng(0).integers(1, 9, 300).astype(float))


@pytest.mark.parametrize("name", WEIGHTED)
def test_row_weights_reach_the_models_inside(run_with, name):
    make, argument = WEIGHTED[name]
    frame = with_weights("binary" if is_classifier(make()) else "regression")
    run, train = held_out(run_with, make, frame, "dataset.weight=w")
    assert_as_by_hand(run, frame, make().fit(train[FEATURES], train.y, **{argument: train.w}))


def unchanged(estimator):
    return make_pipeline(StandardScaler(with_mean=False, with_std=False), estimator)


@pytest.mark.parametrize(
    ("make", "plain"),
    [
        (lambda: ensemble.VotingRegressor([("only", unchanged(Ridge()))]), Ridge()),
        (
            lambda: ensemble.StackingRegressor([("only", unchanged(Ridge()))]),
            ensemble.StackingRegressor([("only", Ridge())]),
        ),
        (lambda: OneVsRestClassifier(LogisticRegression()), LogisticRegression()),
        (lambda: FixedThresholdClassifier(LogisticRegression(), threshold=0.5), LogisticRegression()),
    ],
)
def test_row_weights_are_routed_where_fit_cannot_name_them(run_with, make, plain):
    frame = with_weights("binary" if is_classifier(plain) else "regression")
    run, train = held_out(run_with, make, frame, "dataset.weight=w")
    assert_as_by_hand(run, frame, plain.fit(train[FEATURES], train.y, sample_weight=train.w))


@pytest.mark.parametrize("scoring", ["balanced_accuracy", "f1"])
def test_a_tuned_threshold_takes_row_weights(run_with, scoring):
    def make():
        return TunedThresholdClassifierCV(LogisticRegression(), cv=2, thresholds=8, scoring=scoring)

    frame = with_weights("binary")
    run, train = held_out(run_with, make, frame, "dataset.weight=w")
    fitted = LogisticRegression().fit(train[FEATURES], train.y, sample_weight=train.w)
    np.testing.assert_allclose(run.oof.proba_1, fitted.predict_proba(frame.loc[run.oof.row, FEATURES])[:, 1])


def test_weights_are_refused_if_one_member_would_ignore_them(run_with):
    def make():
        return ensemble.VotingRegressor(two(Ridge(), KNeighborsRegressor()))

    with pytest.raises(BasefitError, match="takes no sample_weight"):
        run_with(make, with_weights("regression"), "dataset.weight=w")


def test_a_factorys_estimator_is_seeded(run_with):
    def make():
        return ensemble.ExtraTreesRegressor(3)

    pd.testing.assert_frame_equal(*(run_with(make, numbers("regression")).oof for _ in range(2)))


def test_an_voted_class_is_scored_and_stored(run_with):
    run = run_with(CLASSIFIERS["fixed for a label"], rare(), "evaluation.metric=recall")
    called = run.oof.proba_bad >= 0.1
    assert ((run.oof.prediction == "bad") == called).all()
    by_hand = called[run.oof.y == "bad"].groupby(run.oof.fold).mean().mean()
    assert run.result["scores"]["val"] == pytest.approx(by_hand)
    stored = np.concatenate([heads[0].decided for heads in stored_predictions(RunFolder(run.path))])
    assert (stored == 0).tolist() == called.tolist()


def test_a_threshold_overrules_an_voted_class(run_with):
    frame = rare()
    run = run_with(CLASSIFIERS["fixed for a label"], frame, "evaluation.threshold=0.7")
    assert ((run.oof.prediction == "bad") == (run.oof.proba_bad >= 0.7)).all()
    assert np.array_equal(run.predict(frame) == "bad", run.estimator.predict_proba(frame)[:, 0] >= 0.7)


@pytest.mark.slow
def test_new_rows_and_test_rows_get_the_voted_class(run_with):
    frame = rare()
    run = run_with(CLASSIFIERS["fixed for a label"], frame, "splitter.folds=3", "evaluation=final")
    assert np.array_equal(
        run.estimator.predict(frame) == "bad", run.estimator.predict_proba(frame)[:, 0] >= 0.1
    )
    test = pd.read_parquet(run.path / "test.parquet")
    assert test.proba_bad.between(0.1, 0.5).any()
    assert ((test.prediction == "bad") == (test.proba_bad >= 0.1)).all()
