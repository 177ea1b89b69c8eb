import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from support import CASES, FAST, quick, saved, table

import basefit
from basefit.comparison.contrasts import holm
from basefit.comparison.entries import entry_of
from basefit.comparison.ranking import rank, recommend
from basefit.config.model_traits import complexity_of, shipped_models
from basefit.evaluation.metrics import FOR_CLASSES, FOR_NUMBERS
from basefit.runs.folder import RunFolder


def sweep(cli, frame, *overrides):
    ran = cli("run", "-m", *FAST, f"dataset.path={saved(frame)}", "target.column=y", *overrides)
    assert ran.status == 0, ran.err
    return cli("compare", "latest", "--json").json["tables"][0]


@pytest.mark.slow
def test_one_model_under_five_seeds_ties(cli):
    found = sweep(cli, table(), "model=lightgbm", "model.params.random_state=1,2,3,4,5")
    assert [run["relation"] for run in found["runs"]] == ["best", "tie", "tie", "tie", "tie"]
    assert found["selection_corrected"] <= found["runs"][0]["val"]


@pytest.mark.slow
def test_the_simplest_tie_is_recommended_and_opened(cli):
    found = sweep(cli, table(rows=600), "model=dummy,linear,lightgbm")
    by_model = {run["model"]: run for run in found["runs"]}
    assert by_model["dummy"]["relation"] == "worse"
    assert found["recommended"] == by_model["linear"]["run"] == cli("test", "latest", "--json").json["run"]


STORED = entry_of(RunFolder(next((CASES / "format-1").glob("*-sealed-*"))))
WOBBLE = np.resize([-1.0, 0.0, 1.0], 15)


def entry(model, folds, metric="rmse", **settings):
    folds, sign = np.broadcast_to(folds, 15), -1 if metric == "rmse" else 1
    made = replace(STORED, settings={"model.name": model, **settings}, folds=folds, errors=())
    made = replace(made, metric_name=metric, sign=sign, val=folds.mean(), val_over_train=0.25)
    averaged_with = tuple(settings.get("model.average_with", ()))
    vars(made)["complexity"] = complexity_of(replace(shipped_models()[model], average_with=averaged_with))
    vars(made)["metric"] = {metric.name: metric for metric in FOR_CLASSES + FOR_NUMBERS}.get(metric)
    return made


@pytest.mark.parametrize(
    ("metric", "best", "simple", "relation", "standing"),
    [
        ("rmse", 10, 10.19 + WOBBLE, "tie", "as_good"),
        ("rmse", 10, 10.21 + WOBBLE, "tie", "too_close"),
        ("rmse", 10, 10.1 + WOBBLE / 100, "worse", "worse"),
        ("rmse", 10, np.r_[np.full(14, 10.5), 50], "tie", "worse"),  # behind on every fold, once by far
        ("roc_auc", 0.95, 0.9491 + WOBBLE / 50, "tie", "as_good"),
        ("roc_auc", 0.95, 0.945 + WOBBLE / 50, "tie", "too_close"),  # 0.5% of the score, 10% of the error
        ("own.reward", 0.95, 0.945 + WOBBLE / 50, "tie", "too_close"),
        ("own.reward", 200, 198 + WOBBLE * 10, "tie", "as_good"),
    ],
)
def test_only_a_run_that_is_as_good_is_preferred_for_being_simpler(metric, best, simple, relation, standing):
    ranking = rank([entry("linear", simple, metric), entry("blend", best, metric)])
    assert (ranking.relation(1), ranking.standing(1)) == (relation, standing)
    chosen, grounds = recommend(ranking, "simplest")
    assert chosen.model == ("linear" if standing == "as_good" else "blend")
    assert grounds.undecided == ("linear" if standing == "too_close" else None)
    assert recommend(ranking, "best")[0].model == "blend"


def test_the_recommended_run_never_has_much_more_error_than_the_best():
    random, models = np.random.default_rng(0), ("dummy", "linear", "tree", "lightgbm", "blend")
    for _ in range(30):
        entries = [entry(model, random.lognormal(0, 0.3, 15)) for model in models]
        assert recommend(rank(entries), "simplest")[0].val <= 1.02 * min(own.val for own in entries)


def test_an_average_is_less_simple_than_either_model_alone():
    both = entry("linear", 10, **{"model.average_with": ["lightgbm"]})
    assert recommend(rank([both, entry("lightgbm", 10.1 + WOBBLE)]), "simplest")[0].model == "lightgbm"


@pytest.mark.slow
def test_of_runs_that_are_as_good_the_one_with_fewer_features_is_recommended():
    frame = table("regression", 400)
    frame = frame.assign(**{name: frame.a.round(digits) for digits, name in enumerate("defg", 2)})
    wide, narrow, less_one = (
        quick(frame, f"dataset.{words}") for words in ("drop=[]", "drop=[d,e]", "without=d")
    )
    for runs, simplest in (([wide, narrow], narrow), ([wide, less_one], less_one)):
        ranking = basefit.compare(runs)
        assert Path(ranking.run[ranking.recommended].item()).name == simplest.path.name


@pytest.mark.slow
def test_every_command_takes_the_pick(cli):
    path = saved(table("regression"))
    words = (*FAST, f"dataset.path={path}", "target.column=y", "model.params.alpha=1,2")
    assert cli("run", "-m", *words).status == 0
    best, simplest = basefit.compare().run
    file = Path(best) / "result.json"
    stored = json.loads(file.read_text())
    stored["config"]["model"]["complexity"] = 9
    file.write_text(json.dumps(stored))
    for flags, run in (((), simplest), (("--pick", "best"), best)):
        assert cli("compare", "latest", *flags, "--json").json["tables"][0]["recommended"] == run
        assert cli("predict", "latest", path, "-o", "out.csv", *flags, "--json").json["run"] == run
        assert cli("test", "latest", *flags, "--json").json["run"] == run
    assert "simplest run that is as good" in cli("compare", "latest").text
    assert basefit.load(pick="best").path == Path(best).absolute()
    found = basefit.compare(pick="best")
    assert (found.recommended.tolist(), found.standing.tolist()) == ([True, False], ["best", "as_good"])
    with pytest.raises(basefit.BasefitError, match="'fastest'"):
        basefit.load(best, pick="fastest")


@pytest.mark.slow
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


@pytest.mark.slow
def test_other_folds_are_unpaired_and_other_tables_stand_apart():
    quick(table())
    quick(table(), "seed=1", "model=dummy")
    quick(table(), "splitter.test.seed=1")
    quick(table(seed=1))
    found = basefit.compare()
    assert found.table.tolist() == [1, 1, 2, 3]
    assert found.paired.tolist()[:2] == [True, False]


@pytest.mark.slow
def test_a_run_with_an_error_is_never_recommended_over_a_sound_one():
    frame = table().eval("leak = y")
    quick(frame, "evaluation=standard")
    quick(frame, "model=tree")
    sound = quick(frame, "dataset.drop=[leak]")
    found = basefit.compare()
    assert found.errors.tolist() == ["target_leak", "target_leak", ""]
    assert Path(found.run[found.recommended].item()).name == sound.path.name


@pytest.mark.slow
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


@pytest.mark.slow
def test_several_tables_get_mean_ranks(cli):
    swept = cli("run", "-m", *FAST, "dataset=iris,wine", "model=dummy,linear").out
    header, *rows = (line.split() for line in swept.partition("Val by dataset")[2].splitlines()[1:5])
    assert header == ["dataset", "metric", "linear", "dummy"] and rows[2] == ["mean", "rank", "1.00", "2.00"]
    for row, ranking in zip(rows, cli("compare", "--json").json["tables"], strict=False):
        assert row[2].endswith("*") and ranking["source"].endswith(row[0])
        scores = [float(cell.rstrip("*")) for cell in row[2:]]
        assert scores == pytest.approx([run["val"] for run in ranking["runs"]], abs=5e-3)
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
