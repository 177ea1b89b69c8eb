"""`model.calibrate`: the map itself, where it is learned, and the models that carry it."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, logit, softmax
from sklearn.linear_model import LogisticRegression
from support import checks, notes, quick, setup_of, table

from basefit.config.schema import Model
from basefit.data.outcome import Outcome
from basefit.decisions.calibration import Calibrator, fit_calibrator
from basefit.errors import BasefitError
from basefit.evaluation import crossval, fold_fit
from basefit.evaluation.crossval import CrossValidation, cross_validate, readjusted
from basefit.evaluation.final_models import final_models
from basefit.models.fitted import Fitted

LINEAR = {"classifier": "sklearn.linear_model.LogisticRegression", "params": {"class_weight": "balanced"}}
TREE = {"classifier": "sklearn.tree.DecisionTreeClassifier", "params": {"max_depth": 2}}
WEIGHTED = ("model=linear", "+model.params.class_weight=balanced")


def rare(rows=600, seed=0):
    """About one row in nine is positive, with a known chance."""
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(random.normal(size=(rows, 2)), columns=["a", "b"])
    chance = expit(1.2 * frame.a - 0.6 * frame.b - 2.7)
    return frame.assign(y=(random.random(rows) < chance).astype(int)), chance.to_numpy()


def both(chance):
    return np.column_stack([1 - chance, chance])


def test_two_classes_get_platts_scaling():
    frame, chance = rare(20_000)
    said = expit(2 * logit(chance) + 3)
    by_hand = LogisticRegression(C=1e6).fit(logit(said)[:, None], frame.y).predict_proba(logit(said)[:, None])
    found = fit_calibrator(both(said), frame.y.to_numpy(), None, (0, 1)).apply(both(said))
    assert found == pytest.approx(by_hand, abs=0.01)


def test_several_classes_get_their_planted_chances_back():
    random = np.random.default_rng(0)
    scores = random.normal(size=(8000, 4))
    truth, said = softmax(scores, axis=1), softmax(2 * scores + [1, 0, -1, 0], axis=1)
    y = (random.random((8000, 1)) > truth.cumsum(axis=1)).sum(axis=1)
    assert np.abs(fit_calibrator(said, y, None, tuple("abcd")).apply(said) - truth).mean() < 0.01


def test_a_model_that_says_0_or_1_gets_the_rates_of_its_two_answers():
    said, y = np.repeat([0.0, 1.0], 1000), np.repeat([0, 1, 0, 1], [900, 100, 400, 600])
    found = fit_calibrator(both(said), y, None, (0, 1)).apply(both(np.array([0.0, 1.0])))
    assert found[:, 1] == pytest.approx([0.1, 0.6], abs=0.005)


def test_weights_count_like_copies_whatever_their_unit():
    frame, chance = rare(4000)
    y, copies = frame.y.to_numpy(), 1 + 2 * frame.y.to_numpy()
    copied = fit_calibrator(both(chance.repeat(copies)), y.repeat(copies), None, (0, 1)).apply(both(chance))
    for unit in (1e-9, 1e9):
        weighted = fit_calibrator(both(chance), y, unit * copies, (0, 1))
        assert weighted.apply(both(chance)) == pytest.approx(copied, abs=0.005)


@pytest.mark.parametrize("seed", range(12))
def test_any_rows_give_probabilities_in_the_same_order(seed):
    """Even one row, one class, or a model that is the wrong way round."""
    random = np.random.default_rng(seed)
    said = random.random([1, 3, 200][seed % 3]).round(seed % 4)
    y = [said < 0.5, said > 0.5, said > 2, random.random(len(said)) < 0.5][seed // 3].astype(int)
    found = fit_calibrator(both(said), y, None, (0, 1)).apply(both(np.linspace(0, 1, 21)))
    assert found.sum(axis=1) == pytest.approx(1)
    assert (np.diff(found[:, 1]) >= 0).all() and found[0, 1] < found[-1, 1]


def test_offsets_follow_their_classes_when_more_rows_bring_another():
    more = Outcome("y", "multiclass", ("a", "b", "c"), None, None)
    assert Calibrator(1, (2.0, -2.0), 0, ("a", "c")).adjust_model(Fitted(), more).offsets == (2, 0, -2)


def calibrating(*overrides):
    frame = rare(400)[0].assign(day=np.arange(400), shop=np.arange(400) % 40, size=1 + np.arange(400) % 3)
    return setup_of(
        frame, "target.column=y", *WEIGHTED, "model.calibrate=true", "splitter.folds=3", *overrides
    )


@pytest.mark.parametrize("words", [("splitter=holdout",), ("splitter=time_series", "dataset.time=day")])
def test_val_targets_move_no_calibrated_prediction(words):
    setup = calibrating(*words, "evaluation.threshold=f1")
    (head,), fold = setup.task.heads, setup.folds[0]
    y = np.where(np.isin(head.samples.row, fold.train), head.samples.y, 1 - head.samples.y)
    task = replace(setup.task, heads=(replace(head, samples=replace(head.samples, y=y)),))
    clean, spoilt = (cross_validate(own).folds[0].val[0] for own in (setup, replace(setup, task=task)))
    assert np.array_equal(clean.values, spoilt.values) and clean.threshold == spoilt.threshold
    assert clean.values[:, 1].mean() < 0.25


def test_a_fold_is_calibrated_on_its_train_rows_after_the_weights_and_before_the_cut(monkeypatch):
    setup = calibrating("splitter=kfold", "dataset.group=shop", "evaluation.threshold=f1")
    seen, learn = [], crossval.learn_adjustments

    def spy(adjusters, held_out, *rest):
        seen.append(held_out)
        return learn(adjusters, held_out, *rest)

    monkeypatch.setattr(crossval, "learn_adjustments", spy)
    cv = cross_validate(setup, Model(members={"a": LINEAR, "b": TREE}, calibrate=True), keep_models=True)
    for fold, evidence, result in zip(setup.folds, seen, cv.folds, strict=False):
        (model,), (val,), y = result.models, result.val, evidence.y
        assert set(evidence.row) == set(fold.train)
        blend = sum(w * own for w, own in zip(model.inner.weights, evidence.by_member, strict=True))
        chance = Calibrator(model.slope, model.offsets, model.floor).apply(blend)[:, 1]
        assert chance.mean() == pytest.approx(y.mean(), abs=0.005)
        f1 = [
            2 * y[chance >= threshold].sum() / (y.sum() + (chance >= threshold).sum())
            for threshold in (val.threshold, *chance)
        ]
        assert f1[0] == max(f1)
        assert model.predict(setup.task.heads[0].samples.at(fold.val).inputs) == pytest.approx(val.values)


@pytest.mark.parametrize(
    "words",
    [
        ("splitter=holdout", "evaluation.threshold=f1", "dataset.weight=size"),
        ("splitter=repeated_kfold", "splitter.repeats=2", "model.seeds=2"),
        ("splitter=time_series", "dataset.time=day"),
        ("splitter=kfold", "model.average_with=[tree]"),
    ],
)
def test_calibrating_afterwards_gives_the_very_predictions_of_a_calibrated_run(words):
    setup = calibrating(*words)
    plain = replace(setup, config=replace(setup.config, model=replace(setup.config.model, calibrate=False)))
    later = readjusted(setup, setup.config.model, cross_validate(plain, train=False), "calibration")
    for own, other in zip(later.folds, cross_validate(replace(setup, workers=2)).folds, strict=True):
        assert np.array_equal(own.val[0].values, other.val[0].values)
        assert own.val[0].threshold == other.val[0].threshold


def test_a_refit_on_more_rows_needs_only_the_weights_and_calibrators():
    model = Model(members={"a": LINEAR, "b": LINEAR | {"preprocessing": "scaled"}}, calibrate=True)
    words = ("target.column=y", "splitter=kfold", "evaluation.predictor=refit")
    cv, (frame, chance) = cross_validate(setup_of(rare(800)[0], *words), model), rare(2000, seed=1)
    more = replace(setup_of(frame, *words), folds=())
    facts = CrossValidation((), model=cv.model, adjustments=cv.adjustments)
    (final,), samples = final_models(more, facts), more.task.heads[0].samples
    blend, calibrator, _ = cv.adjustments[0]
    assert (final.inner.weights, final.offsets) == (blend.weights, calibrator.offsets)
    assert np.abs(final.predict(samples.inputs)[:, 1] - chance[samples.row]).mean() < 0.04


@pytest.mark.parametrize("words", ["splitter=kfold", "splitter=holdout", "evaluation.predictor=refit"])
def test_new_rows_and_test_rows_get_calibrated_probabilities(words):
    run, (new, chance) = quick(rare(2000)[0], *WEIGHTED, "model.calibrate=true", words), rare(seed=1)
    assert np.abs(run.predictions(new.drop(columns="y"), proba=True)["proba_1"] - chance).mean() < 0.04
    run.test()
    assert run.result["metrics"]["log_loss"]["test"] < 0.36  # uncalibrated, it is above 0.5
    assert run.result["model_details"]["calibration"][0]["classes"] == [0, 1]
    assert run.result["importance"]


def test_a_search_scores_its_trials_as_the_run_is_scored():
    words = ("tuning=optuna", "tuning.trials=2", "evaluation.metric=log_loss", "model.calibrate=true")
    result = quick(rare(300)[0], *WEIGHTED, *words).result
    assert result["tuning"]["best"] == pytest.approx(result["scores"]["val"], rel=1e-9)


def test_a_number_cannot_be_calibrated_and_the_run_says_so():
    run = quick(table("regression"), "model.calibrate=true")
    assert "ignored_setting" in checks(run, "warning")
    assert "calibration" not in run.result["model_details"]


def test_a_fold_that_cannot_be_parted_is_noted(monkeypatch):
    monkeypatch.setattr(fold_fit, "inner_predictions", lambda request: None)
    assert "1 fold went without" in notes(quick(table(), "splitter=holdout", "model.calibrate=true"))


def test_only_a_whole_blend_is_calibrated():
    with pytest.raises(BasefitError, match="calibrate"):
        cross_validate(calibrating(), Model(members={"a": LINEAR | {"calibrate": True}}))
