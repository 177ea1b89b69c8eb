from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binomtest
from support import FAST, case, checks, quick, saved, table

from basefit.evaluation.intervals import wilson_interval

MEMORISER = """
from sklearn.base import BaseEstimator, RegressorMixin
import pandas as pd

class Memoriser(RegressorMixin, BaseEstimator):
    def fit(self, X, y):
        self.means_ = pd.Series(y).groupby(X["x0"].to_numpy()).mean()
        return self

    def predict(self, X):
        return X["x0"].map(self.means_).fillna(0).to_numpy()
"""


def test_a_custom_model_gets_plain_numbers_under_their_names():
    Path("looks_up.py").write_text(MEMORISER)
    custom = ("model=custom", "model.estimator=looks_up.Memoriser", "evaluation.metric=mse")
    scores = quick(case("memoriser"), *custom, "splitter=predefined", "splitter.column=part").result["scores"]
    assert [scores["train"], scores["val"]] == pytest.approx([476.4947309235288, 11626.439792116962])


def test_a_window_with_one_class_has_no_auc(cli):
    frame = table().assign(day=range(300))
    frame.loc[100:149, "y"] = 0
    timed = ("dataset.time=day", "splitter=time_series", "splitter.test.size=0")
    result = quick(frame, *timed).result
    scores = [fold["val"] for fold in result["folds"]]
    assert scores[1] is None
    assert result["scores"]["val"] == pytest.approx(np.mean([scores[0], *scores[2:]]))
    assert "covers 4 of 5 folds" in cli("show").text


def test_a_users_metric_is_called_as_scikit_learns_are():
    Path("costs.py").write_text("def worst(y_true, y_pred):\n    return abs(y_true - y_pred).max()\n")
    run = quick(table("regression"), "evaluation.metric=costs.worst")
    by_hand = (run.oof.y - run.oof.prediction).abs().groupby(run.oof.fold).max().mean()
    assert run.result["scores"]["val"] == pytest.approx(by_hand)
    assert run.result["greater_is_better"] is False


def test_a_metric_that_always_raises_fails_the_run(cli):
    Path("broken.py").write_text("def metric(y_true, y_pred):\n    raise ValueError('no luck')\n")
    source = (f"dataset.path={saved(table())}", "target.column=y")
    ran = cli("run", *FAST, *source, "evaluation.metric=broken.metric", "--json")
    assert (ran.status, ran.json["status"]) == (1, "failed")
    assert "no luck" in ran.err


def test_a_model_that_loses_to_the_dummy_is_told_so():
    assert "below_dummy" in checks(quick(table("regression", noise=30), "model=tree"), "warning")


@pytest.mark.slow
@pytest.mark.parametrize("model", ["lightgbm", "blend", "xgboost"])
def test_the_numbers_do_not_depend_on_workers(model):
    runs = [quick(table(), f"model={model}", f"workers={n}", "evaluation.threshold=f1") for n in (1, 3)]
    pd.testing.assert_frame_equal(runs[0].oof, runs[1].oof, check_exact=True)


@pytest.mark.slow
def test_the_threshold_is_the_brute_force_optimum():
    from sklearn.metrics import f1_score

    frame = table("regression", 600).assign(y=lambda own: (own.y > own.y.quantile(0.95)).astype(int))
    run = quick(frame, "evaluation.threshold=f1_macro")
    oof, cut = run.oof, run.result["threshold"]

    def score(rows, at):
        return f1_score(rows.y, rows.proba_1 >= at, average="macro")

    assert score(oof, cut) == pytest.approx(max(score(oof, at) for at in oof.proba_1.nlargest(120)))
    others, own = oof[oof.fold != 0], oof.threshold[oof.fold == 0].iloc[0]
    assert score(others, own) == pytest.approx(max(score(others, at) for at in others.proba_1.nlargest(120)))
    assert np.array_equal(run.predict(frame), run.estimator.predict_proba(frame)[:, 1] >= cut)


@pytest.mark.parametrize("splitter", ["holdout", "repeated_kfold"])
@pytest.mark.parametrize(("metric", "model"), [("accuracy", "tree"), ("recall", "tree"), ("recall", "dummy")])
def test_a_score_of_0_or_1_gets_wilsons_interval_and_never_a_point(splitter, metric, model):
    frame = table().assign(y=lambda rows: (rows.kind == "red").astype(int))
    run = quick(frame, f"model={model}", f"splitter={splitter}", f"evaluation.metric={metric}")
    rows = run.oof.drop_duplicates("row")
    trials = len(rows) if metric == "accuracy" else int(rows.y.sum())
    expected = binomtest(trials * (model == "tree"), trials).proportion_ci(method="wilson")
    assert run.result["interval"] == pytest.approx(list(expected))


def test_wilsons_interval_agrees_with_scipy():
    assert wilson_interval(3 / 20, 20) == pytest.approx(binomtest(3, 20).proportion_ci(method="wilson"))
