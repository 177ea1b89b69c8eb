from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from support import FAST, quick, saved, table

import basefit
from basefit.comparison.contrasts import holm


def sweep(cli, frame, *overrides):
    ran = cli("run", "-m", *FAST, f"dataset.path={saved(frame)}", "target.column=y", *overrides)
    assert ran.status == 0, ran.err
    return cli("compare", "latest", "--json").json["tables"][0]


def test_one_model_under_five_seeds_ties(cli):
    found = sweep(cli, table(), "model=lightgbm", "model.params.random_state=1,2,3,4,5")
    assert [run["relation"] for run in found["runs"]] == ["best", "tie", "tie", "tie", "tie"]
    assert found["selection_corrected"] <= found["runs"][0]["val"]


def test_the_simplest_tie_is_recommended_and_opened(cli):
    found = sweep(cli, table(rows=600), "model=dummy,linear,lightgbm")
    by_model = {run["model"]: run for run in found["runs"]}
    assert by_model["dummy"]["relation"] == "worse"
    assert found["recommended"] == by_model["linear"]["run"] == cli("test", "latest", "--json").json["run"]


def test_a_quick_verdict_is_marked_as_provisional(cli):
    assert all(run["provisional"] for run in sweep(cli, table(), "model=linear,knn")["runs"])
    assert "? is provisional" in cli("compare", "latest").text
    assert not basefit.compare([quick(table(), "evaluation=standard")]).provisional.any()


def test_a_run_that_stopped_on_val_is_marked_and_passed_over(cli):
    found = sweep(cli, table(noise=100), "model=lightgbm", "model.early_stopping=inner,val")
    by_stopping = {run["differs"]["model.early_stopping"]: run for run in found["runs"]}
    assert by_stopping["val"]["errors"] == ["optimistic_stopping"]
    assert found["recommended"] == by_stopping["inner"]["run"]


def test_a_pair_gets_the_corrected_t_test():
    runs = [quick(table("regression"), f"model={model}") for model in ("linear", "knn")]
    behind = np.subtract(*([fold["val"] for fold in run.result["folds"]] for run in runs[::-1]))
    t = behind.mean() / (behind.std(ddof=1) * np.sqrt(1 / 5 + 1 / 4))
    second = basefit.compare(runs).iloc[1]
    assert (second.difference, second.p_value) == pytest.approx((behind.mean(), 2 * stats.t.sf(t, 4)))


def test_holms_steps():
    assert holm(np.array([0.01, 0.04, 0.03, 0.005]), 4) == pytest.approx([0.03, 0.06, 0.06, 0.02])


def test_other_folds_are_unpaired_and_other_tables_stand_apart():
    quick(table())
    quick(table(), "seed=1", "model=dummy")
    quick(table(), "splitter.test.seed=1")
    quick(table(seed=1))
    found = basefit.compare()
    assert found.table.tolist() == [1, 1, 2, 3]
    assert found.paired.tolist()[:2] == [True, False]


def test_a_run_with_an_error_is_never_recommended_over_a_sound_one():
    frame = table().eval("leak = y")
    quick(frame, "evaluation=standard")
    quick(frame, "model=tree")
    sound = quick(frame, "dataset.drop=[leak]")
    found = basefit.compare()
    assert found.errors.tolist() == ["target_leak", "target_leak", ""]
    assert Path(found.run[found.recommended].item()).name == sound.path.name


def test_another_metric_filters_averages_and_exports(cli):
    sweep(cli, table(), "model=linear,tree", "seed=0,1", "name==1+1")
    runs = cli("compare", "--metric", "brier", "--where", "seed=1", "--json").json["tables"][0]["runs"]
    assert [run["val"] for run in runs] == pytest.approx(
        [basefit.load(run["run"]).result["metrics"]["brier"]["val"] for run in runs]
    )
    assert len(runs) == 2
    assert cli("compare", "--average", "seed", "--csv", "t.csv", "--markdown", "t.md").status == 0
    means = basefit.compare().groupby("model").val.mean()
    assert pd.read_csv("t.csv").set_index("model").val.to_dict() == pytest.approx(means.to_dict())
    assert "| linear |" in Path("t.md").read_text()
    assert cli("compare", "--sort", "test").status == 2


def test_diff_shows_config_and_features(cli):
    first, second = quick(table()), quick(table(), "dataset.drop=[a]")
    diff = cli("compare", "--diff", first.path, second.path, "--json").json["diff"]
    assert (diff["config"], list(diff["features"])) == ({"dataset.drop": [[], ["a"]]}, ["a"])
    assert "B is worse than A" in cli("compare", "--diff", first.path, second.path).text


def test_several_tables_get_mean_ranks(cli):
    cli("run", "-m", *FAST, "dataset=iris,wine", "model=dummy,linear")
    ranks = cli("compare", "--json").json["mean_ranks"]
    assert [(own["model"], own["mean_rank"]) for own in ranks] == [("linear", 1), ("dummy", 2)]


def test_another_tools_predictions_are_judged(cli):
    run = quick(table())
    own = run.oof[["row", "fold", "proba_1"]]
    same = cli("score", run.path, saved(own.sample(frac=1, random_state=0), "same.csv"), "--json").json
    assert same["scores"]["val"] == pytest.approx(run.result["scores"]["val"])
    gate = ("--baseline", run.path, "--fail-if-worse")
    assert cli("compare", *gate).status == 0
    shuffled = own.assign(proba_1=np.random.default_rng(0).permutation(own.proba_1))
    assert cli("score", run.path, saved(shuffled, "shuffled.csv")).status == 0
    assert cli("compare", *gate).status == 3


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda oof: oof[1:], "lacks 1 prediction"),
        (lambda oof: oof.assign(fold=(oof.fold + 1) % 5), "outside the val sets"),
        (lambda oof: oof.assign(y=1 - oof.y), "y differs"),
        (lambda oof: oof.assign(proba_1=oof.proba_1 * 100), "between 0 and 1"),
    ],
)
def test_predictions_that_do_not_match_the_folds_are_refused(cli, spoil, cause):
    run = quick(table())
    ran = cli("score", run.path, saved(spoil(run.oof), "other.csv"))
    assert ran.status == 2 and cause in ran.err
