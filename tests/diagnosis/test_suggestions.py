"""Advice is measured, and runs as printed."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import root_mean_squared_error
from support import quick, saved

from basefit import BasefitError
from basefit.diagnosis import attempts, suggestions

STANDARD = ("evaluation=standard", "splitter.folds=3")


def total(x):
    return x.sum(axis=1)


def bent(x):
    return x[:, 0] + x[:, 1] + x[:, 2] + 1.2 * np.abs(x[:, 3])


@pytest.mark.slow
@pytest.mark.parametrize(
    ("kind", "shape", "own"),
    [
        (
            "simpler_model",
            {"function": total},
            ("model=tree", "model.params.min_samples_leaf=1", "model.seeds=2"),
        ),
        (
            "richer_model",
            {"function": total},
            ("model=tree", "model.params.max_depth=1", "splitter=repeated_kfold"),
        ),
        ("average", {"function": bent, "columns": 4}, ("model=knn", "model.params.n_neighbors=4")),
        (
            "threshold",
            {"function": total, "noise": 2.5, "cut": 4, "rows": 1200},
            ("evaluation.metric=balanced_accuracy",),
        ),
        ("log_target", {"function": total}, ("evaluation.metric=mae",)),
        ("simpler_model", {"function": total}, ("model=tree", "tuning=optuna", "tuning.trials=2")),
    ],
)
def test_each_suggestion_appended_to_the_command_gives_its_val(table, kind, shape, own):
    frame = table(**shape)
    frame = frame.assign(y=np.exp(frame.y / 2)) if kind == "log_target" else frame
    result = quick(frame, *STANDARD, *own).result
    found, val = result["suggestions"], result["scores"]["val"]
    assert kind in [suggestion["kind"] for suggestion in found]
    assert [s["gain"] for s in found] == sorted((s["gain"] for s in found), reverse=True)
    assert result["diagnosis"]["try_next"] == found[0]["overrides"] and found[0]["kind"] in result["advice"]
    error = abs(val - result["greater_is_better"])
    for suggestion in found:
        again = quick(frame, *result["overrides"], *suggestion["overrides"], "evaluation=quick").result
        assert again["scores"]["val"] == pytest.approx(suggestion["val"], rel=1e-12)
        assert suggestion["gain"] == pytest.approx(abs(suggestion["val"] - val) / error)
        assert 0 < suggestion["interval"][0] <= suggestion["gain"] <= suggestion["interval"][1] <= 1


@pytest.mark.slow
def test_an_average_is_the_mean_of_both_models_for_val_and_for_new_rows(table):
    frame = table(bent, columns=4)
    tree, line, both = (
        quick(frame, *own) for own in (["model=tree"], [], ["model=tree", "model.average_with=linear"])
    )
    mean = pd.concat([tree.oof, line.oof]).groupby(["fold", "row"])[["y", "prediction"]].mean()
    by_fold = [root_mean_squared_error(own.y, own.prediction) for _, own in mean.groupby("fold")]
    assert both.result["scores"]["val"] == pytest.approx(np.mean(by_fold))
    assert both.predict(frame) == pytest.approx((tree.predict(frame) + line.predict(frame)) / 2)
    for wrong in ("blend", "lineer"):
        with pytest.raises(BasefitError, match=wrong):
            quick(frame, f"model.average_with={wrong}")


@pytest.mark.slow
def test_a_third_less_error_is_a_fault_though_both_models_have_nearly_all_the_skill(table):
    result = quick(table(total, noise=0.01), *STANDARD, "model=lightgbm", "evaluation.metric=r2").result
    assert result["scores"]["val"] > 0.95 and result["verdict"] != "good"
    assert result["suggestions"][0]["overrides"] == ["model=linear"]


@pytest.mark.parametrize("cut", [None, 0])
def test_noise_gets_no_suggestion_though_a_simpler_model_has_less_error(table, cut):
    metric = "evaluation.metric=" + ("rmse" if cut is None else "log_loss")
    result = quick(table(lambda x: 0, cut=cut), *STANDARD, "model=tree", metric).result
    assert result["diagnosis"]["headroom"]["linear"] < 0.9 * result["scores"]["val"]
    assert result["suggestions"] == []


@pytest.mark.slow
@pytest.mark.parametrize(
    ("shape", "bet"), [({"rows": 1000}, "New features"), ({"rows": 150, "columns": 40}, "More rows")]
)
def test_where_nothing_helps_the_summary_lists_what_was_tried_and_the_better_bet(cli, table, shape, bet):
    path = saved(table(total, noise=1, **shape))
    shown = cli("run", f"dataset.path={path}", "target.column=y", "model=linear", "splitter=kfold").text
    assert "Nothing tried helps: lightgbm, an average, a simpler setting." in shown
    assert f"{bet} are the better bet" in shown


@pytest.mark.slow
def test_a_large_table_gets_only_what_costs_no_fit_and_the_rest_is_marked_untried(cli, table, monkeypatch):
    monkeypatch.setattr(attempts, "CHEAP_CELLS", 10)
    shown = cli(
        "run", f"dataset.path={saved(table(total))}", "target.column=y", "model=linear", "splitter=kfold"
    ).text
    assert "Nothing tried helps: lightgbm, an average." in shown and "Untried: evaluation=thorough" in shown


@pytest.mark.slow
def test_a_bad_fixed_threshold_is_not_blamed_on_the_features(table):
    own = ("evaluation.metric=f1", "evaluation.threshold=0.9", "evaluation.goal=0.6")
    result = quick(table(total, noise=2, cut=0), *STANDARD, *own).result
    assert result["suggestions"][0]["overrides"] == ["evaluation.threshold=f1"]
    assert "lack the information" not in result["diagnosis"]["explanation"]


@pytest.mark.slow
def test_a_large_gain_that_the_folds_cannot_prove_is_shown_as_such(cli, table, monkeypatch):
    monkeypatch.setattr(suggestions, "confidence", lambda lead: 0.5)
    path = saved(table(total))
    shown = cli(
        "run", f"dataset.path={path}", "target.column=y", "model=tree", *STANDARD, "splitter=kfold"
    ).text
    assert "model=linear gives rmse 0." in shown and "may be noise" in shown and "Nothing tried" not in shown


@pytest.mark.slow
def test_a_suggestion_that_cannot_be_added_to_the_command_is_still_told(cli, table):
    stored = quick(table(total), *STANDARD, "model=tree").path
    result = cli("run", "--config-dir", stored, "--config-name", "config", "--json").json
    (found,) = (own for own in result["findings"] if own["check"] == "suggestion_withheld")
    assert found["message"].startswith("model=linear would give rmse 0.")
