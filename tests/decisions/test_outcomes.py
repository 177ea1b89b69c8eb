"""A decision through the commands: what is stored, said and compared."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support import FAST, quick, saved, setup_of, table

import basefit
from basefit.decisions.outcomes import measure_decision
from basefit.errors import BasefitError
from basefit.evaluation.crossval import cross_validate

COSTS, BY_COST = "evaluation.costs={fp:1,fn:5}", "evaluation.metric=cost"


def by_hand(rows, miss=5):
    return np.where(rows.prediction == rows.y, 0, np.where(rows.y == 1, miss, 1)).mean()


def decision_of(frame, *overrides):
    setup = setup_of(frame, *FAST[:3], "target.column=y", *overrides)
    return measure_decision(setup, cross_validate(setup, train=False))


@pytest.mark.slow
def test_costs_pick_the_cut_that_val_test_slices_and_new_rows_get(cli):
    frame = table(rows=500)
    run = quick(frame, COSTS)
    decision, folds = run.result["decision"], [rows for _, rows in run.oof.groupby("fold")]
    assert run.metric == "roc_auc"
    assert (
        decision["cost"]["val"] == run.metrics["cost"].val == pytest.approx(np.mean([*map(by_hand, folds)]))
    )
    assert decision["share"]["val"] == pytest.approx(run.oof.prediction.mean())
    assert decision["precision"]["val"] == pytest.approx(
        np.mean([f.y[f.prediction == 1].mean() for f in folds])
    )
    assert decision["everyone"]["cost"] == pytest.approx(1 - run.oof.y.mean())
    assert decision["no_one"]["cost"] == pytest.approx(5 * run.oof.y.mean())
    assert decision["gain"]
    assert run.oof.threshold.nunique() > 1
    new, threshold = run.predictions(frame, proba=True), run.result["threshold"]
    assert 0.05 < threshold < 0.35
    assert (new.y == (new.proba_1 >= threshold)).all()
    red = run.slices("kind", metric="cost").set_index("value").score["red"]
    assert red == pytest.approx(by_hand(run.oof[frame.kind[run.oof.row].to_numpy() == "red"]))
    said = cli("test", run.path).text
    cost = by_hand(pd.read_parquet(run.path / "test.parquet"))
    assert f"On test: cost {cost:.3f}" in said
    assert "acting on everyone" in said
    assert "It saves" in said
    assert cli("report", run.path).status == 0
    page = (run.path / "report.html").read_text(encoding="utf-8")
    assert all(part in page for part in ('aria-label="Cost"', "<h3>Gains</h3>", "What the decision costs"))


@pytest.mark.parametrize(
    "rule", [COSTS, "evaluation.threshold=precision>=0.8", "evaluation.threshold=top=5%"]
)
def test_a_holdouts_cut_does_not_depend_on_its_val_targets(rule):
    setup = setup_of(table(), *FAST[:2], "splitter=holdout", "target.column=y", rule)
    before = cross_validate(setup).folds[0].val[0]
    samples = setup.task.heads[0].samples
    samples.y[samples.positions(setup.folds[0].val)] ^= 1
    after = cross_validate(setup).folds[0].val[0]
    assert (after.y != before.y).all()
    assert after.threshold == before.threshold


@pytest.mark.slow
def test_no_gain_is_claimed_on_noise(cli):
    for seed, rule in enumerate(["evaluation.costs={fp:1,fn:1}", COSTS, "evaluation.threshold=top=10%"] * 2):
        assert decision_of(table(seed=seed, noise=1e6), rule).gain is False
    assert "No gain over acting on everyone is shown" in cli("show", quick(table(noise=1e6), COSTS).path).text


def test_sparing_a_few_rows_without_a_dear_miss_is_no_gain():
    """At 1 in 51, a miss among so few spared rows is unlikely even if they are no safer than the rest."""
    frame = pd.DataFrame({"safe": np.arange(400) < 60, "y": np.arange(400) % 2})
    frame.loc[frame.safe, "y"] = 0
    decision = decision_of(frame, "model=tree", "evaluation.costs={fp:1,fn:50}")
    assert decision.everyone.saving > 0.1
    assert not decision.gain


@pytest.mark.slow
def test_a_constraint_is_read_as_typed_and_one_out_of_reach_says_so(cli):
    words = ("run", f"dataset.path={saved(table(noise=1e6, rows=600))}", "target.column=y", *FAST)
    said = cli(*words, "evaluation.threshold=precision>=0.99").text
    assert "precision>=0.99 cannot be met: the best threshold reaches 0." in said
    assert "no gain over that is shown" in said
    assert "top=5% cannot be met" in cli(*words, "model=dummy", "evaluation.threshold=top=5%").text


@pytest.mark.slow
def test_a_constraint_that_later_rows_break_says_so(cli):
    frame = table(rows=800, noise=0.3).assign(t=range(800))
    words = ("dataset.time=t", "splitter=holdout", "evaluation.threshold=recall>=0.9")
    run = quick(frame, *words)
    assert run.result["decision"]["constraint"]["status"] in ("met", "within_noise")
    frame.loc[run.oof.row.min() :, "a"] -= 1
    run = quick(frame, *words)
    assert run.result["decision"]["constraint"]["status"] == "missed"
    assert "but not on val" in cli("show", run.path).text


def test_a_threshold_overrules_costs_which_still_score_it():
    run = quick(table(), COSTS, BY_COST, "evaluation.threshold=0.7")
    assert run.result["threshold"] == 0.7
    assert run.scores.val == pytest.approx(by_hand(run.oof))
    assert list(run.interval) == run.result["decision"]["cost"]["interval"]


@pytest.mark.slow
def test_runs_with_other_costs_are_never_ranked_together(cli):
    given = ("{fp:1,fn:5}", "{fn:5.0,fp:1,tp:0}", "{fp:1,fn:2}")
    sweep = basefit.sweep(*FAST, f"evaluation.costs={','.join(given)}", data=table(), target="y")
    runs = [run.path for run in sweep.runs]
    tables = cli("compare", *runs, "--metric", "cost", "--json").json["tables"]
    assert [(len(own["runs"]), own["apart"]) for own in tables] == [(2, []), (1, ["costs"])]
    assert tables[1]["runs"][0]["val"] == pytest.approx(by_hand(sweep.runs[2].oof, miss=2))
    assert "they differ in costs" in cli("compare", "--diff", *runs[1:], "--metric", "cost").text
    # A sweep shares its dummy only between jobs with the same costs.
    sweep = basefit.sweep(
        *FAST, BY_COST, "evaluation.costs={fp:1,fn:5},{fp:2,fn:5}", data=table(), target="y"
    )
    dummies = [run.scores.dummy for run in sweep.runs]
    assert dummies == pytest.approx([run.result["decision"]["everyone"]["cost"] for run in sweep.runs])
    assert len(cli("compare", *(run.path for run in sweep.runs), "--json").json["tables"]) == 2


@pytest.mark.slow
def test_tuning_by_cost_does_not_depend_on_the_workers():
    search = ("tuning=optuna", "tuning.trials=3", COSTS, BY_COST)
    one, two = (quick(table(rows=200), *search, f"workers={workers}") for workers in (1, 2))
    assert one.result["tuning"]["default"] == two.result["tuning"]["default"]
    assert one.result["tuning"]["default"] == quick(table(rows=200), COSTS, BY_COST).scores.val


@pytest.mark.slow
def test_a_score_at_one_half_says_so(cli):
    plain, by_f1 = quick(table()), quick(table(), "evaluation.metric=f1")
    assert "threshold" not in cli("show", plain.path).text
    assert "threshold 0.5" in cli("show", by_f1.path).text
    assert "threshold 0.5" in by_f1._repr_html_()
    assert "default threshold of 0.5" in cli("slice", plain.path, "kind", "--metric", "f1").text
    assert "default threshold of 0.5" in cli("compare", plain.path, "--metric", "recall").text
    assert "threshold of 0.5" not in cli("compare", plain.path).text
    cli("report", plain.path)
    assert "default threshold of 0.5" in (plain.path / "report.html").read_text(encoding="utf-8")


@pytest.mark.slow
def test_another_tools_classes_are_costed_as_given(cli):
    run = quick(table(), COSTS, BY_COST)
    run.oof[["row", "fold", "prediction"]].to_csv("labels.csv", index=False)
    scored = cli("score", run.path, Path("labels.csv"), "--json").json
    assert scored["scores"]["val"] == pytest.approx(run.scores.val)
    assert scored["decision"]["rule"] == "own"


@pytest.mark.slow
def test_each_of_several_outputs_keeps_the_constraint_at_its_own_cut():
    frame = table(rows=400).assign(
        z=lambda own: (own.c + own.a.sample(frac=1, random_state=0).to_numpy() > 1) * 1
    )
    run = quick(frame, "target.column=[y,z]", COSTS, "evaluation.threshold=recall>=0.8")
    assert len({head["threshold"] for head in run.result["heads"]}) == 2
    assert run.result["decision"]["recall"]["val"] == pytest.approx(0.8, abs=0.04)


@pytest.mark.parametrize("task", ["regression", "multiclass"])
def test_costs_need_a_binary_target(task):
    with pytest.raises(BasefitError, match="need a binary target"):
        quick(table(task), COSTS)


@pytest.mark.parametrize(
    "roles",
    [
        ("dataset.time=t", "splitter=time_series", "model.calibrate=true"),
        ("dataset.group=g", "dataset.weight=w", "target.positive=0"),
    ],
)
def test_cost_holds_under_time_groups_and_weights(roles):
    frame = table(rows=600).assign(t=range(600), g=np.arange(600) // 6, w=np.arange(600) % 3)
    run = quick(frame, COSTS, BY_COST, *roles)
    rows, decision = run.oof, run.result["decision"]
    paid = np.where(rows.prediction == rows.y, 0, np.where(rows.y == int(run.result["positive"]), 5, 1))
    weight = rows.get("weight", pd.Series(1, rows.index))
    folds = (weight * paid).groupby(rows.fold).sum() / weight.groupby(rows.fold).sum()
    assert decision["cost"]["val"] == pytest.approx(folds.mean())
    assert run.interval[0] < run.scores.val < run.interval[1]


@pytest.mark.parametrize("metric", ["recall", "precision", "sklearn.metrics.recall_score"])
def test_a_metric_that_ignores_one_kind_of_mistake_picks_no_threshold(metric):
    with pytest.raises(BasefitError, match=r"one kind of mistake.*recall>="):
        quick(table(), f"evaluation.threshold={metric}")


@pytest.mark.slow
def test_new_rows_get_a_model_like_those_that_kept_the_constraint():
    tree = ("model=tree", "model.params.min_samples_leaf=5", "evaluation.threshold=recall>=0.4")
    run, new = quick(table(rows=3000, noise=4), *tree), table(rows=8000, seed=1, noise=4)
    assert run.predict(new).mean() == pytest.approx(run.result["decision"]["share"]["val"], abs=0.04)
    assert run.result["config"]["evaluation"]["predictor"] == "refit"


@pytest.mark.slow
def test_a_top_share_that_tied_probabilities_cannot_give_is_refused():
    with pytest.raises(BasefitError, match="top=5% cannot be kept"):
        quick(table(rows=1000), "model=tree", "model.params.max_depth=4", "evaluation.threshold=top=5%")
