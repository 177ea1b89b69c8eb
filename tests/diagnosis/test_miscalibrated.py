"""The finding `miscalibrated`, its fix, and what `compare` says of it."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from support import checks, quick, table

from basefit.config.words import merge_overrides
from basefit.evaluation import fold_fit

BALANCED = "+model.params.class_weight=balanced"


def rare(rows=800):
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.normal(size=(rows, 2)), columns=["a", "b"])
    return frame.assign(y=(random.random(rows) < expit(1.2 * frame.a - 0.6 * frame.b - 2.8)).astype(int))


def finding(run):
    (found,) = (own for own in run.result["findings"] if own["check"] == "miscalibrated")
    return found


@pytest.mark.slow
@pytest.mark.parametrize(
    "words",
    [
        (),
        ("splitter=holdout", "evaluation.metric=brier"),
        ("evaluation.metric=balanced_accuracy",),
        ("tuning=optuna", "tuning.trials=3", "tuning.nested=true", "splitter.folds=2"),
    ],
)
def test_the_fix_gives_the_scores_that_are_printed(words):
    found = finding(quick(rare(), BALANCED, *words))
    fixed = quick(rare(), *merge_overrides((BALANCED, *words), found["fix"]))
    assert "model.calibrate=true" in found["fix"] and "miscalibrated" not in checks(fixed)
    assert found["score_if_fixed"] == fixed.result["scores"]["val"]
    assert f"to {fixed.result['metrics']['log_loss']['val']:.3f}" in found["message"]


def test_it_is_a_suggestion_only_under_a_metric_that_it_improves():
    by_rank = quick(rare(), BALANCED)
    assert finding(by_rank)["level"] == "warning" and not by_rank.result.get("suggestions")
    result = quick(rare(), BALANCED, "evaluation.metric=log_loss").result
    (found,) = result["suggestions"]
    assert found["overrides"] == result["diagnosis"]["try_next"] == ["model.calibrate=true"]
    assert found["gain"] == pytest.approx(1 - found["val"] / result["scores"]["val"])
    assert found["kind"] in result["advice"]


def test_a_fix_that_costs_the_runs_own_score_is_no_warning_and_names_the_price():
    found = finding(quick(rare(), BALANCED, "evaluation.metric=recall"))
    assert found["level"] == "info" and "recall from 0." in found["message"]


def test_a_fix_that_does_not_help_is_not_offered():
    """The rate jumps in the val rows, which nothing before them foretells."""
    frame = rare().assign(day=np.arange(800))
    frame.loc[600:, "y"] = np.minimum(np.arange(200) % 4, 1)
    words = ("splitter=holdout", "dataset.time=day", "splitter.test.size=0")
    found = finding(quick(frame, *words))
    assert (found["level"], found["fix"]) == ("info", []) and "over time" in found["message"]


@pytest.mark.parametrize("task", ["binary", "multiclass", "regression"])
def test_a_sound_model_gets_no_finding_and_no_further_fit(task, monkeypatch):
    monkeypatch.setattr(fold_fit, "inner_predictions", lambda request: pytest.fail("fitted again"))
    assert "miscalibrated" not in checks(quick(table(task), "splitter=holdout"))


def test_compare_says_so_even_of_a_run_that_was_stored_without_the_finding(cli):
    quick(rare(), BALANCED)
    (path,) = Path("outputs").glob("*/result.json")
    path.write_text(json.dumps(json.loads(path.read_text()) | {"findings": []}))
    assert "It is miscalibrated" in (text := cli("compare").text) and "model.calibrate=true" in text


@pytest.mark.parametrize("order", [1, -1])
def test_compare_recommends_the_calibrated_one_of_two_runs_with_one_auc(cli, order):
    for calibrate in ("false", "true")[::order]:
        quick(rare(400), BALANCED, f"model.calibrate={calibrate}", f"name=calibrate_{calibrate}")
    for pick in ("simplest", "best"):
        (ranked,) = cli("compare", "--json", "--pick", pick).json["tables"]
        assert "calibrate_true" in ranked["recommended"] and "miscalibrated" not in ranked["reason"]
