from copy import deepcopy
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from support import CASES, quick, saved, setup_of, table

from basefit.diagnosis.holdout_gap import holdout_gap
from basefit.diagnosis.views.holdout_gap import describe_gap
from basefit.evaluation.gap_noise import MeasuredGap, measure_gap
from basefit.evaluation.predictions import Predictions
from basefit.runs.folder import RunFolder

STORED = RunFolder(next((CASES / "format-1").glob("*-sealed-*"))).finished


def described(test, measured, rivals=0, shifted=False):
    result = deepcopy(STORED)
    result.scores.val, result.scores.test, result.greater_is_better = 0.8, test, True
    return describe_gap(holdout_gap(result, measured, rivals, shifted))


@pytest.mark.parametrize(
    ("test", "rivals", "shifted", "cause", "level"),
    [
        (0.751, 0, False, None, None),
        (0.749, 0, False, "shift", "warning"),
        (0.73, 50, False, "selection", "warning"),
        (0.73, 50, True, "shift", "warning"),
        (0.50, 50, False, "shift", "warning"),
        (0.855, 0, False, "chance", "info"),
        (0.95, 0, False, "contamination", "warning"),
    ],
)
def test_a_gap_beyond_the_noise_gets_its_likelier_cause(test, rivals, shifted, cause, level):
    judged, findings = described(test, MeasuredGap(0.8 - test, 0.05), rivals, shifted)
    assert (judged.within_noise, judged.cause) == (cause is None, cause)
    assert [finding.level for finding in findings] == [level] * bool(level)
    assert "like for like" not in judged.explanation


def test_the_gap_that_is_judged_is_shown_where_the_plain_one_would_mislead():
    judged, _ = described(0.9, MeasuredGap(-0.02, 0.05))
    assert judged.within_noise and "as in val, test is 0.020 better, within" in judged.explanation


def test_two_slight_gaps_of_opposite_signs_are_not_set_side_by_side():
    judged, _ = described(0.804, MeasuredGap(0.002, 0.05))
    assert judged.within_noise and "better" in judged.explanation and "worse" not in judged.explanation


def test_no_measure_gives_no_judgement():
    assert described(0.5, MeasuredGap(np.nan, np.nan))[0].within_noise is None


def gap_of(setup, val_errors, test_errors, group=None):
    """Of a model that misses by these amounts, whichever fold it was fitted on."""
    (head,) = setup.task.heads

    def missing_by(rows, errors):
        return [Predictions(head.outcome, rows, np.zeros(len(rows)), errors)]

    rows = len(head.samples) + np.arange(len(test_errors))
    sealed = replace(head.samples.take(np.arange(len(rows))), row=rows, group=group)
    val = [missing_by(fold.val, val_errors[fold.val]) for fold in setup.folds]
    return measure_gap(
        setup, val, [missing_by(rows, test_errors)] * len(val), [replace(head, samples=sealed)]
    )


def numbers(*overrides):
    frame = table("regression", 300).assign(shop=np.arange(300) // 10)
    return setup_of(frame, "target.column=y", "splitter.test.size=0", "evaluation.metric=mae", *overrides)


@pytest.mark.parametrize("splitter", ["kfold", "repeated_kfold"])
@pytest.mark.parametrize("size", [1, 10])
def test_the_noise_is_that_of_two_means_of_rows_or_of_groups(splitter, size):
    setup = numbers(f"splitter={splitter}", *["dataset.group=shop"] * (size > 1))
    errors = np.random.default_rng(0).uniform(size=450 // size)
    errors[300 // size :] += 0.2
    val, test = np.split(np.repeat(errors, size), [300])
    found = gap_of(setup, val, test, 30 + np.arange(150) // 10 if size > 1 else None)
    assert found.gap == pytest.approx(test.mean() - val.mean())
    by_formula = stats.norm.ppf(0.965) * errors.std() * np.sqrt(size / 300 + size / 150)
    assert found.noise == pytest.approx(by_formula, rel=0.15)


def test_a_small_test_set_that_lacks_the_rare_large_errors_raises_no_alarm():
    setup, random = numbers("evaluation.metric=rmse"), np.random.default_rng(0)
    val, test = random.normal(size=300), random.normal(size=40)
    val[::60] = 30
    assert not gap_of(setup, val, test).beyond_noise
    assert gap_of(setup, val, test / 5).far_better


def test_rare_large_errors_do_not_hide_that_the_other_rows_got_worse():
    setup, random = numbers("evaluation.metric=rmse"), np.random.default_rng(0)
    val, test = random.normal(size=(2, 300))
    val[::100] = test[::100] = 30
    found = gap_of(setup, val, 1.5 * test)
    assert found.beyond_noise and not found.in_score
    assert "typical test row has clearly more error" in described(0.7, found)[0].explanation


def test_the_gain_from_averaging_the_fold_models_is_no_gap():
    result = quick(table("regression", 1500), "model=tree", "splitter.test.size=0.4").test().result
    assert result["scores"]["test"] < 0.9 * result["scores"]["val"]
    assert result["test_gap"]["within_noise"]


@pytest.mark.slow
@pytest.mark.parametrize("task", ["regression", "binary"])
def test_test_rows_that_repeat_train_rows_are_called_contaminated(task):
    frame = table(task, noise=2)
    path = saved(frame[:100].assign(c=frame.c + 1e-4))
    run = quick(frame, "model=tree", f"dataset.test_path={path}").test()
    assert run.result["test_gap"]["cause"] == "contamination"


def test_later_rows_with_more_error_are_told_from_earlier_ones():
    frame = pd.concat([table("regression", 850), table("regression", 150, seed=1, noise=1.6)])
    run = quick(frame.assign(day=range(1000)), "splitter=time_series", "dataset.time=day").test()
    assert run.result["test_gap"]["cause"] == "shift"


@pytest.mark.slow
def test_a_model_that_predicts_nothing_is_not_told_to_finalize(cli):
    run = quick(table().assign(y=table(seed=1).y))
    assert run.verdict == "no_signal"
    assert "finalize" not in cli("test", "latest").text + cli("compare").text


@pytest.mark.slow
def test_the_auc_of_one_positive_row_has_a_wide_interval():
    test = pd.concat([table(seed=1).query("y == 0"), table(seed=1).query("y == 1").nsmallest(1, "a")])
    low, high = quick(table(), f"dataset.test_path={saved(test)}").test().result["test_interval"]
    assert high - low > 0.5
