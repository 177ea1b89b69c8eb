"""`basefit evaluate` under another metric, other costs, or a goal."""

import numpy as np
import pytest
from sklearn.metrics import log_loss, recall_score
from support import quick, saved, table

from basefit.errors import BasefitError

pytestmark = pytest.mark.slow


def test_another_metric_and_other_costs_score_both_val_and_the_new_rows():
    run, later = quick(table(), "splitter.folds=3", "evaluation.goal=0.7"), table(seed=1)
    found = run.evaluate(later, metric="log_loss")
    assert found["score"] == pytest.approx(log_loss(later.y, run.estimator.predict_proba(later)))
    assert found["val"] == pytest.approx(run.result["metrics"]["log_loss"]["val"])
    assert (found["greater_is_better"], found["relation"], found["goal"]) == (False, "same", None)
    spoilt = later.assign(y=later.y.to_numpy()[::-1])
    assert run.evaluate(spoilt, metric="log_loss")["relation"] == "worse"

    def cost(y, predicted):
        return np.mean((predicted > y) * 1 + (predicted < y) * 5)

    found = run.evaluate(later, costs={"fp": 1, "fn": 5})
    by_fold = [cost(fold.y, fold.prediction) for _, fold in run.oof.groupby("fold")]
    assert found["score"] == pytest.approx(cost(later.y.to_numpy(), np.asarray(run.predict(later))))
    assert (found["metric"], found["val"]) == ("cost", pytest.approx(np.mean(by_fold)))
    with pytest.raises(BasefitError, match="one or the other"):
        run.evaluate(later, metric="f1", costs={"fp": 1, "fn": 5})


def test_a_score_below_the_goal_fails(cli):
    run, later = quick(table(), "splitter.folds=3", "evaluation.goal=0.99"), table(seed=1)
    evaluate = ("evaluate", run.path, saved(later), "--fail-below-goal")
    missed = cli(*evaluate)
    assert missed.status == 3 and "misses the goal of 0.99" in missed.text
    recall = recall_score(later.y, run.predict(later))
    statuses = [cli(*evaluate, "--metric", "recall", "--goal", recall + by).status for by in (-0.01, 0.01)]
    assert statuses == [0, 3]
    assert cli(*evaluate, "--metric", "log_loss", "--goal", 0.9).status == 0
    assert cli(*evaluate, "--metric", "recall").status == 2
    assert cli(*evaluate, "--goal", 0.5, "--costs", "5").status == 2
    assert cli("evaluate", run.path, saved(later.drop(columns="y")), "--fail-below-goal").status == 2
