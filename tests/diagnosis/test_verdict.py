from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support import CASES, quick, setup_of
from support import table as plain_table

from basefit.diagnosis.association import association_confidence
from basefit.errors import BasefitError
from basefit.evaluation.crossval import cross_validate
from basefit.runs import references

MEMORISER = """
from sklearn.base import BaseEstimator, RegressorMixin

class Memoriser(RegressorMixin, BaseEstimator):
    def fit(self, X, y):
        self.means_ = X.assign(y=y).groupby("x0")["y"].mean()
        return self

    def predict(self, X):
        return X["x0"].map(self.means_).fillna(0).to_numpy()
"""
PREDEFINED = ("splitter=predefined", "splitter.column=part", "evaluation.metric=mse")


def total(x):
    return x.sum(axis=1)


def square(x):
    return x[:, 0] ** 2


def nothing(x):
    return 0


def finding(diagnosis, check):
    return next((found for found in diagnosis.findings if found.check == check), None)


def val_score(frame, *overrides):
    setup = setup_of(frame, "target.column=y", "splitter=kfold", *overrides)
    return setup.metric.sign * cross_validate(setup, train=False).val_scores(setup.metric).mean()


@pytest.fixture
def memoriser():
    Path("lookup_model.py").write_text(MEMORISER)
    return (*PREDEFINED, "model=custom", "model.estimator=lookup_model.Memoriser")


@pytest.mark.slow
def test_a_memoriser_overfits_and_its_gap_is_quoted(diagnosed, memoriser):
    frame = pd.read_csv(CASES / "memoriser.csv")
    found = diagnosed(frame, *memoriser)
    assert found.verdict in ("overfit", "both")
    assert "11,150" in found.explanation
    assert finding(found, "below_dummy").level == "warning"
    assert val_score(frame, *memoriser, *found.try_next) > -5000
    assert diagnosed(frame, *memoriser, "evaluation=quick").verdict == "overfit"


@pytest.mark.slow
def test_three_lucky_val_rows_do_not_acquit_a_memoriser(diagnosed, memoriser):
    frame = pd.read_csv(CASES / "memoriser.csv").query("part != 'val' or x0 in (14, 72, 87)")
    found = diagnosed(frame, *memoriser)
    assert (found.verdict, found.advice) == ("inconclusive", ("more_rows",))
    assert "405.80" in found.explanation
    fixed = diagnosed(frame, *memoriser, *finding(found, "small_validation").fix)
    assert fixed.verdict in ("overfit", "both")
    assert not finding(fixed, "small_validation")


@pytest.mark.parametrize("splitter", ["kfold", "holdout"])
def test_a_line_on_a_parabola_underfits(diagnosed, table, splitter):
    found = diagnosed(table(square, rows=600), "model=linear", f"splitter={splitter}")
    assert (found.verdict, found.advice[0], found.try_next) == (
        "underfit",
        "richer_model",
        ("model=lightgbm",),
    )
    assert found.headroom["lightgbm"] < found.headroom["linear"] / 2


@pytest.mark.slow
@pytest.mark.parametrize("model", ["linear", "lightgbm"])
def test_a_withheld_feature_is_a_fault_only_against_a_goal(diagnosed, table, model):
    frame, words = (
        table(total, rows=1000, noise=0).drop(columns="x2"),
        (f"model={model}", "evaluation.metric=r2"),
    )
    with_goal, without = diagnosed(frame, *words, "evaluation.goal=0.95"), diagnosed(frame, *words)
    assert (with_goal.verdict, with_goal.advice[0]) == ("underfit", "better_features")
    assert (without.verdict, without.advice[0]) == ("good", "better_features")
    assert with_goal.headroom["goal"] == 0.95
    assert with_goal.headroom["linear"] == pytest.approx(2 / 3, abs=0.05)


@pytest.mark.slow
def test_a_goal_for_an_error_is_met_from_below(diagnosed, table):
    frame = table(total, noise=1)
    assert diagnosed(frame, "model=linear", "evaluation.goal=1.5").verdict == "good"
    assert diagnosed(frame, "model=linear", "evaluation.goal=0.5").verdict == "underfit"


@pytest.mark.slow
@pytest.mark.parametrize("model", [("model=tree",), ("model=knn", "model.params.n_neighbors=1")])
def test_memorising_noisy_rows_overfits_and_the_suggestion_helps(diagnosed, table, model):
    frame = table(total, rows=2000, noise=1.5, cut=0)
    found = diagnosed(frame, *model)
    assert (found.verdict, found.advice[0]) == ("overfit", "simpler_model")
    (turned,) = (own for own in found.suggestions if own.overrides[0].startswith("model.params."))
    assert (turned.kind, found.try_next[0]) == ("simpler_model", "model=linear")
    assert val_score(frame, *model, *turned.overrides) > val_score(frame, *model) + 0.05
    assert finding(found, "check_pipeline")


@pytest.mark.slow
def test_a_stump_is_told_to_grow(diagnosed, table):
    frame, stump = table(total, rows=1000), ("model=tree", "model.params.max_depth=1")
    found = diagnosed(frame, *stump)
    assert found.verdict == "underfit"
    (turned,) = (own for own in found.suggestions if own.overrides[0].startswith("model.params.max_depth="))
    assert found.suggestions[0].kind == turned.kind == "richer_model"
    assert val_score(frame, *stump, *turned.overrides) > val_score(frame, *stump)


@pytest.mark.slow
def test_a_wide_line_on_a_parabola_does_both(diagnosed, table):
    assert diagnosed(table(square, rows=300, columns=60), "model=linear").verdict == "both"


@pytest.mark.slow
def test_a_forests_large_gap_is_called_harmless(diagnosed, real_table):
    path = real_table("german_credit")
    frame = pd.read_csv(path, header=None).add_prefix("x").rename(columns={"x20": "y"})
    found = diagnosed(frame, "model=random_forest", "splitter=auto")
    assert found.verdict == "good"
    assert "Train 1.000" in found.explanation
    assert "harmless" in found.explanation


@pytest.mark.parametrize("model", ["dummy", "linear", "knn", "tree", "lightgbm"])
@pytest.mark.parametrize("cut", [None, 0])
def test_random_labels_have_no_signal(diagnosed, table, model, cut):
    found = diagnosed(table(nothing, rows=300, cut=cut), f"model={model}")
    assert (found.verdict, found.advice) == ("no_signal", ("better_features",))
    assert model != "tree" or "memorised noise" in found.explanation


@pytest.mark.slow
def test_the_margin_is_a_config_key(diagnosed, table):
    frame = table(lambda x: total(x) + 0.8 * square(x), rows=1000)
    assert diagnosed(frame, "model=linear").verdict == "underfit"
    assert diagnosed(frame, "model=linear", "evaluation.margin=0.9").verdict == "good"


@pytest.mark.slow
def test_accuracy_that_hides_a_signal_is_not_called_no_signal(diagnosed, table):
    frame = table(lambda x: x[:, 0], rows=1500, noise=2, cut=4)
    words = ("model=linear", "evaluation.metric=accuracy")
    found = diagnosed(frame, *words)
    assert found.verdict == "inconclusive"
    assert diagnosed(frame, *words, *finding(found, "blunt_metric").fix).verdict == "good"


def test_a_perfect_dummy_leaves_the_scale_defined(diagnosed, table):
    frame = table(total, noise=1, cut=-1.5)
    found = diagnosed(
        frame, "model=tree", "evaluation.metric=recall", "target.positive=1", "evaluation.threshold=0.5"
    )
    assert found.headroom["dummy"] == 1
    assert found.verdict == "inconclusive"
    assert finding(found, "below_dummy")


@pytest.mark.parametrize("metric", ["median_absolute_error", "explained_variance_score"])
def test_a_users_metric_gets_the_same_verdict_in_either_direction(diagnosed, table, metric):
    found = diagnosed(table(square), "model=linear", f"evaluation.metric=sklearn.metrics.{metric}")
    assert found.verdict == "underfit"


@pytest.mark.slow
def test_several_outputs_share_one_verdict(diagnosed, table):
    frame = table(square).assign(z=lambda f: f.x1**2)
    assert diagnosed(frame, "model=linear", "target=multioutput", "target.column=[y,z]").verdict == "underfit"


@pytest.mark.slow
def test_a_random_walk_gives_a_forecast_no_signal(diagnosed):
    walk = np.random.default_rng(0).normal(size=400).cumsum()
    frame = pd.DataFrame({"day": pd.date_range("2020-01-01", periods=400), "y": walk})
    words = ("target=forecast", "dataset.time=day", "splitter=time_series", "model=linear")
    assert diagnosed(frame, *words).verdict == "no_signal"


def test_a_reference_that_fails_is_reported_and_the_rest_judge(diagnosed, table, monkeypatch):
    def fragile(setup, model, **options):
        if model.name == "lightgbm":
            raise ValueError("no")
        return cross_validate(setup, model, **options)

    monkeypatch.setattr(references, "cross_validate", fragile)
    found = diagnosed(table(total, noise=1.5), "model=tree")
    assert (found.verdict, list(found.headroom)) == ("overfit", ["dummy", "linear"])
    assert "lightgbm" in finding(found, "reference_failed").message


@pytest.mark.parametrize(
    ("function", "model", "verdict"),
    [
        (total, "linear", "good"),
        (total, "tree", "overfit"),
        (square, "linear", "underfit"),
        (nothing, "linear", "no_signal"),
    ],
)
def test_a_quick_verdict_is_provisional(diagnosed, table, function, model, verdict):
    found = diagnosed(table(function), f"model={model}", "evaluation=quick")
    assert (found.verdict, found.provisional, list(found.headroom)) == (verdict, True, ["dummy"])
    assert not [each for each in found.findings if each.check != "below_dummy"]


@pytest.mark.parametrize("splitter", ["kfold", "holdout"])
def test_a_quick_run_sees_that_a_stump_underfits(diagnosed, table, splitter):
    words = ("model=tree", "model.params.max_depth=1", "evaluation=quick", f"splitter={splitter}")
    found = diagnosed(table(total), *words)
    assert (found.verdict, found.try_next) == ("underfit", ("evaluation=standard",))


def test_quick_references_on_a_part_of_a_fold_are_judged_on_those_rows(diagnosed, table, monkeypatch):
    for name, value in {"QUICK_CELLS": 600, "MIN_CUT_ROWS": 100, "QUICK_VAL_ROWS": 70}.items():
        monkeypatch.setattr(f"basefit.diagnosis.references.{name}", value)
    fitted = []

    def watched(setup, model, **options):
        fitted.extend((len(fold.train), len(fold.val)) for fold in setup.folds if model.name != "dummy")
        return cross_validate(setup, model, **options)

    monkeypatch.setattr(references, "cross_validate", watched)
    assert diagnosed(table(square, rows=900), "model=linear", "evaluation=quick").verdict == "underfit"
    assert fitted == [(200, 70)]


@pytest.mark.parametrize("function", [total, nothing])
def test_without_a_reference_a_quick_run_vouches_for_nothing(diagnosed, table, monkeypatch, function):
    monkeypatch.setattr("basefit.diagnosis.references.QUICK_CELLS", 0)
    assert diagnosed(table(function), "model=linear", "evaluation=quick").verdict == "inconclusive"


def weak(x):
    return 0.22 * x[:, 0]


def test_a_signal_too_weak_to_learn_is_not_denied(diagnosed, table):
    frame = table(weak, columns=20, noise=1, seed=1)
    assert frame.x0.corr(frame.y) > 0.18
    line, tree = (diagnosed(frame, f"model={model}", "evaluation=quick") for model in ("linear", "tree"))
    assert (line.verdict, line.advice, tree.verdict) == ("inconclusive", ("more_rows",), "overfit")
    assert "related to the target" in line.explanation


def test_a_few_rows_of_a_rare_class_cannot_rule_out_a_signal(diagnosed, table):
    found = diagnosed(table(nothing, rows=200, noise=1, cut=1.3), "model=linear", "evaluation=quick")
    assert found.verdict == "inconclusive" and "too few" in found.explanation


def test_rows_of_a_group_are_no_evidence_of_a_link(table):
    frame = table(nothing, rows=40).reset_index(names="site")
    frame = frame.loc[frame.index.repeat(15)].assign(x2=np.arange(600.0) % 15)
    assert association_confidence(setup_of(frame, "target.column=y", "dataset.group=site")) < 0.9


@pytest.mark.parametrize(("metric", "goal"), [("accuracy", 90), ("roc_auc", -0.1), ("log_loss", -1)])
def test_a_goal_that_no_score_can_be_is_refused(metric, goal):
    with pytest.raises(BasefitError, match="no possible"):
        quick(plain_table(), f"evaluation.metric={metric}", f"evaluation.goal={goal}")


@pytest.mark.slow
def test_a_dummy_with_no_precision_is_not_blamed_on_the_rows():
    frame = plain_table(rows=600)
    run = quick(frame, "evaluation.metric=precision", "evaluation=standard")
    assert run.result["scores"]["dummy"] is None and run.result["verdict"] == "inconclusive"
    assert not run.result["findings"]
    assert run.result["diagnosis"]["try_next"] == ["evaluation.metric=roc_auc"]
