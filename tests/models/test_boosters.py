import sys

import numpy as np
import pytest
from support import checks, quick, table

from basefit import BasefitError


def val(*overrides):
    return quick(table("regression"), "splitter=holdout", *overrides).result["scores"]["val"]


def test_subsample_takes_effect_without_a_frequency():
    assert val("model=lightgbm", "model.params.subsample=0.5") != val(
        "model=lightgbm", "model.params.subsample=1"
    )


@pytest.mark.slow
def test_an_alias_replaces_the_shipped_value():
    assert val("model=lightgbm", "model.params.eta=0.3") == val(
        "model=lightgbm", "model.params.learning_rate=0.3"
    )


@pytest.mark.parametrize(
    ("model", "setting", "cause"),
    [
        ("lightgbm", "params.num_laeves=3", "'num_leaves'"),
        ("xgboost", "params.scale_pos_weight=3", "one of two classes"),
        ("catboost", "params.use_best_model=false", "basefit sets it"),
        ("linear", "early_stopping=inner", "would do nothing"),
        ("blend", "params.alpha=3", "model.members"),
    ],
)
def test_a_setting_that_would_do_nothing_is_refused(model, setting, cause):
    with pytest.raises(BasefitError, match=cause):
        val(f"model={model}", f"model.{setting}")


def test_a_missing_extra_gets_the_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "catboost", None)
    with pytest.raises(BasefitError, match=r"pip install .*catboost"):
        val("model=catboost")


def test_stopping_on_the_scored_fold_is_called_optimistic():
    assert "optimistic_stopping" in checks(quick(table(), "model=lightgbm", "model.early_stopping=val"))


@pytest.mark.slow
def test_seeds_are_averaged():
    def predictions(*overrides):
        return quick(table("regression"), "model=extra_trees", "splitter=holdout", *overrides).oof.prediction

    alone = [predictions(f"model.params.random_state={seed}") for seed in (0, 7919)]
    assert predictions("model.seeds=2").to_numpy() == pytest.approx(np.mean(alone, axis=0))


def test_the_blend_leans_on_the_member_that_suits_and_does_not_extrapolate():
    frame = table("regression", 600, noise=0.2)
    run = quick(frame, "model=blend", "splitter.folds=3")
    weights = run.result["model_details"]["blend_weights"]
    assert weights["linear"] + weights["gaussian_process"] > 0.9  # both hold a line
    assert run.predict(frame[:1].assign(a=1e6))[0] < 2 * frame.y.max()


@pytest.mark.slow
def test_catboosts_refit_keeps_the_settings_that_it_was_stopped_under():
    pytest.importorskip("catboost")
    common = ("model=catboost", "splitter=holdout", "evaluation.metric=log_loss")
    default, pinned = (
        quick(table(), *common, *more) for more in ([], ["model.params.leaf_estimation_iterations=10"])
    )
    assert default.result["scores"]["val"] == pinned.result["scores"]["val"]
