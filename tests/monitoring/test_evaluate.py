import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import support
from sklearn import metrics
from support import CASES, saved, table

from basefit.data.samples import Inputs
from basefit.errors import BasefitError
from basefit.monitoring.drift import importances
from basefit.monitoring.evaluate import evaluate
from basefit.pipeline.stored_runs import finalize_run
from basefit.runs.folder import RunFolder
from basefit.runs.test_set import ledger


def evaluated(run, rows):
    return evaluate(RunFolder(Path(run)), rows)


def quick(frame, *overrides):
    return support.quick(frame, "splitter.folds=3", *overrides)


def looks():
    return len(ledger.entries(Path("outputs")))


def sealed_of(run, frame):
    return frame.drop(index=run.oof["row"].unique())


def shuffled_labels(frame):
    return frame.assign(y=frame.y.sample(frac=1, random_state=0).to_numpy())


def moved(found):
    return [own["column"] for own in found["drift"]]


@pytest.mark.slow
def test_the_command_gives_the_score_and_fails_a_job_only_when_it_is_worse(cli):
    run, fresh = quick(table()), table(seed=1)
    ran = cli("evaluate", "latest", saved(fresh), "--json", "--fail-if-worse")
    score = metrics.roc_auc_score(fresh.y, run.estimator.predict_proba(fresh)[:, 1])
    assert (ran.status, ran.json["metric"], ran.json["score"]) == (0, "roc_auc", pytest.approx(score))
    assert ran.json["interval"][0] < score < ran.json["interval"][1]
    assert [ran.json[key] for key in ("relation", "seen_rows", "drift")] == ["same", 0, []]
    assert ran.json == evaluated(ran.json["run"], fresh)

    broken = saved(shuffled_labels(fresh))
    assert cli("evaluate", "latest", broken).status == 0
    failed = cli("evaluate", "latest", broken, "--fail-if-worse")
    assert failed.status == 3 and "Verdict worse." in failed.text and "beyond noise" in failed.err

    unjudged = cli(
        "evaluate", "latest", saved(fresh.drop(columns="y").assign(b=fresh.b + 1)), "--fail-if-worse"
    )
    assert unjudged.status == 2 and "no row has a label in 'y'" in unjudged.err
    assert "Drift b (importance" in unjudged.text and "Score" not in unjudged.text
    assert looks() == 0


@pytest.mark.slow
def test_weights_the_threshold_and_messy_labels():
    frame, fresh = (table(seed=seed).assign(w=lambda own: 1 + (own.c > 0) * 4) for seed in (0, 1))
    run = quick(frame, "dataset.weight=w", "evaluation.metric=f1", "evaluation.threshold=0.3")
    score = metrics.f1_score(fresh.y[20:], run.predict(fresh[20:]), sample_weight=fresh.w[20:])
    for spelling in ({0: " no", 1: "YES"}, {0: False, 1: True}, {0: "0.0", 1: "1.0"}):
        messy = fresh.assign(y=fresh.y.map(spelling).astype(object), w=fresh.w.astype(float))
        messy.loc[:9, ["y", "w"]], messy.loc[10:18, "y"], messy.loc[19, "y"] = np.nan, "unknown", "maybe"
        found = evaluated(run, messy.rename(columns=str.upper))
        assert (found["score"], found["unlabelled_rows"]) == (pytest.approx(score), 20)
        assert found["warnings"] == ["'y' holds 'maybe' in 1 row: left unscored."]
    with pytest.raises(BasefitError, match="'churned'"):
        evaluated(run, fresh.assign(y=fresh.y.map({0: "stayed", 1: "churned"})))
    with pytest.raises(BasefitError, match="weighted by 'w'"):
        evaluated(run, fresh.drop(columns="w"))
    with pytest.raises(BasefitError, match="lack 'a'"):
        evaluated(run, fresh.drop(columns="a"))
    with pytest.raises(BasefitError, match="'a' cannot be read as in training"):
        evaluated(run, fresh.assign(a="see notes"))


def test_steps_and_the_query_apply_and_the_score_is_in_the_targets_units():
    frame, fresh = (table("regression", seed=s).assign(y=lambda own: np.exp(own.y / 4)) for s in (0, 1))
    saved(pd.DataFrame({"kind": ["red", "green", "blue"], "size": [3, 1, 2]}), "kinds.csv")
    steps = ("dataset.join.k={path: kinds.csv, by: [kind]}", "dataset.derive.d=a - b", "dataset.query=d > -1")
    run = quick(frame, *steps, "target.transform=log", "evaluation.metric=mae")
    kept, found = fresh.query("a - b > -1"), evaluated(run, fresh)
    assert found["score"] == pytest.approx(metrics.mean_absolute_error(kept.y, run.predict(kept)))
    assert found["rows"] == len(kept) and f"leaves out {300 - len(kept)} of the 300" in found["warnings"][0]
    with pytest.raises(BasefitError, match="keeps none"):
        evaluated(run, fresh.query("a - b < -1"))


@pytest.mark.slow
def test_a_new_class_counts_as_an_error_and_one_class_alone_gives_no_verdict():
    run, fresh = quick(table("multiclass"), "evaluation.metric=accuracy"), table("multiclass", seed=1)
    fresh.loc[:29, "y"] = "other"
    found = evaluated(run, fresh)
    assert found["score"] == pytest.approx((run.predict(fresh) == fresh.y).mean())
    assert found["target_drift"][0]["changes"][0]["kind"] == "new"
    found = evaluated(quick(table()), table(seed=1).query("y == 1"))
    assert (found["score"], found["relation"]) == (None, None)


def test_several_outputs():
    frame, fresh = (table("regression", seed=seed).eval("z = y + c") for seed in (0, 1))
    run = quick(frame, "target.column=[y,z]", "evaluation.metric=mae")
    score = metrics.mean_absolute_error(fresh[["y", "z"]], run.predict(fresh))
    assert evaluated(run, fresh)["score"] == pytest.approx(score)
    with pytest.raises(BasefitError, match="no label in 'z'"):
        evaluated(run, fresh.drop(columns="z"))


def test_less_noise_is_better_and_more_is_worse():
    run = quick(table("regression"))
    relations = [evaluated(run, table("regression", seed=1, noise=n))["relation"] for n in (0.5, 1, 1.4)]
    assert relations == ["better", "same", "worse"]


@pytest.mark.slow
def test_seen_rows_are_found_in_any_format_and_do_not_flatter():
    frame, worse = table("regression"), table("regression", 100, seed=1, noise=3)
    run = quick(frame.assign(id=range(300)), "model=tree", "dataset.id=id")
    learned = frame.drop(index=sealed_of(run, frame).index)
    mixed = pd.concat([learned, worse, learned[:5]]).sample(frac=1, random_state=0).iloc[:, ::-1]
    mixed = mixed.assign(id=range(len(mixed)), kind=mixed.kind.str.upper())
    mixed.astype({"a": "float32"}).to_parquet("new.parquet")
    mixed.to_csv("new.csv", sep=";", decimal=",", index=False)
    alone = evaluated(run, worse)
    for name in ("new.parquet", "new.csv"):
        found = evaluated(run, name)
        assert (found["seen_rows"], found["scored_rows"], found["relation"]) == (260, 100, "worse")
        assert found["score"] == pytest.approx(alone["score"])
    found = evaluated(run, learned)
    assert (found["seen_rows"], found["score"], found["relation"], looks()) == (255, None, None, 0)


@pytest.mark.slow
def test_sealed_rows_are_a_look_only_with_their_labels():
    run = quick(frame := table())
    sealed = sealed_of(run, frame)
    found = evaluated(run, sealed.drop(columns="y"))
    assert (found["seen_rows"], found["drift_rows"], looks()) == (45, 0, 0)
    found = evaluated(run, sealed[::-1])
    assert (found["sealed_rows"], found["test_looks"], looks()) == (45, 1, 1)
    assert quick(frame, "seed=1").test().result["test_looks"] == 2
    assert found["score"] == pytest.approx(run.test().scores.test)


@pytest.mark.slow
def test_a_file_that_only_grew_is_judged_on_its_new_rows():
    run, fresh = quick(frame := table()), table(rows=60, seed=1)
    found = evaluated(run, pd.concat([frame, fresh]))
    assert (found["seen_rows"], found["scored_rows"], looks()) == (300, 60, 1)
    assert found["score"] == pytest.approx(evaluated(run, fresh)["score"])
    relabelled = evaluated(run, frame.assign(y=1 - frame.y))
    assert (relabelled["seen_rows"], relabelled["relation"]) == (0, "worse")


def coarse(seed, levels, rows=300):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(random.integers(levels, size=(rows, 3)), columns=["a", "b", "c"])
    return frame.assign(y=(frame.a + random.normal(size=rows) > levels / 2).astype(int))


@pytest.mark.parametrize(("levels", "numbered"), [(2, False), (2, True), (6, False), (20, False)])
def test_rows_that_are_equal_by_chance_are_not_seen(levels, numbered):
    def drawn(seed):
        return coarse(seed, levels).assign(**{"id": range(300)} if numbered else {})

    run = quick(drawn(0), *["dataset.id=id"] * numbered)
    assert (evaluated(run, drawn(1))["seen_rows"], looks()) == (0, 0)
    assert evaluated(run, sealed_of(run, drawn(0)))["sealed_rows"] == 45
    assert looks() == 1


def test_a_final_run_has_learned_from_its_sealed_rows():
    run, fresh = quick(frame := table()), table(seed=1)
    final = finalize_run(RunFolder(run.path)).path
    found = evaluated(final, sealed_of(run, frame))
    assert (found["seen_rows"], found["score"], found["test_looks"], looks()) == (45, None, None, 0)
    found = evaluated(final, pd.concat([frame, fresh]))
    assert (found["val"], found["scored_rows"], found["relation"]) == (run.scores.val, 300, "same")
    assert found["score"] != evaluated(run, fresh)["score"]


@pytest.mark.parametrize("model", ["linear", "knn"])
def test_the_columns_that_matter_come_first(model):
    run, fresh = quick(table("regression"), f"model={model}"), table("regression", seed=1)
    found = evaluated(run, fresh.assign(a=fresh.a + 0.7, c=fresh.c + 3).drop(columns="y"))
    assert moved(found) == ["a", "c"] and found["drift"][0]["size"] < found["drift"][1]["size"]
    assert (found["score"], found["relation"], found["unlabelled_rows"]) == (None, None, 300)


def test_the_sealed_rows_are_no_reference_for_drift():
    frame = table(rows=400).assign(t=range(400))
    frame.loc[340:, "c"] += 50
    run, fresh = (
        quick(frame, "dataset.time=t", "splitter=time_series"),
        table(seed=1).assign(t=range(400, 700)),
    )
    assert moved(evaluated(run, fresh)) == []
    (drift,) = evaluated(run, fresh.assign(c=fresh.c + 50))["drift"]
    assert drift["column"] == "c" and drift["changes"][0]["before"] < 0.05


@pytest.mark.slow
def test_rows_of_one_group_or_copies_are_not_independent():
    def grouped(seed):
        return table("regression", 60, seed).reset_index(names="g").loc[np.arange(60).repeat(8)]

    run, fresh = quick(grouped(0), "dataset.group=g"), grouped(1)
    found, once = evaluated(run, fresh), evaluated(run, fresh.drop_duplicates())
    assert found["interval"] == pytest.approx(once["interval"]) and not found["drift"]
    assert "learned from the 'g' of 408 scored rows" in found["warnings"][0]
    run = quick(table("regression"))
    found, once = (evaluated(run, rows.drop(columns="g")) for rows in (fresh, fresh.drop_duplicates()))
    assert found["interval"] == pytest.approx(once["interval"])


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:This model learned")
def test_a_forecast_is_scored_from_each_origin_as_predict_makes_it():
    random, days = np.random.default_rng(0), pd.date_range("2024-01-01", periods=160)
    whole = pd.DataFrame({"day": days.repeat(2), "shop": ["x", "z"] * 160})
    whole["y"] = 50 + 10 * (whole.day.dt.day_of_week > 4) + 5 * (whole.shop == "z") + random.normal(size=320)
    forecast = ("target=forecast", "target.steps=2", "dataset.time=day", "dataset.series=[shop]")
    run = quick(whole[:300], *forecast, "splitter=time_series", "evaluation.metric=mae")
    later = whole[300:308]
    made = pd.concat(run.predictions(whole[whole.day <= origin]) for origin in days[148:153])
    both = later.merge(made, on=["day", "shop"])
    found = evaluated(run, saved(later[::-1]))
    assert len(both) == 16 and found["score"] == pytest.approx((both.y_x - both.y_y).abs().mean())
    assert (found["seen_rows"], found["warnings"], looks()) == (0, [], 0)
    assert evaluated(run, whole[300:].assign(y=lambda own: own.y * 2))["relation"] == "worse"
    assert "lack a recent past" in evaluated(run, whole[310:])["warnings"][0]
    assert evaluated(run, whole[300:].drop(columns="y"))["relation"] is None
    found = evaluated(run, pd.concat([whole, later]))
    assert (found["seen_rows"], found["rows"], looks()) == (300, 320, 1)
    with pytest.raises(BasefitError, match="one row for each series and step"):
        evaluated(run, pd.concat([later, later.assign(y=0)]))


@pytest.mark.slow
def test_a_run_of_the_first_format():
    shutil.copytree(CASES / "format-1-models", "old")
    (run,) = Path("old/outputs").glob("*-messy_linear-*")
    rows = pd.read_parquet(Path("old/outputs/tables") / f"{RunFolder(run).finished.table.hash}.parquet")
    found = evaluated(run, rows)
    assert found["seen_rows"] == len(rows) - found["unlabelled_rows"] and found["score"] is not None


@pytest.mark.slow
@pytest.mark.parametrize(
    "roles",
    [
        ("dataset.time=u", "splitter=time_series"),
        ("dataset.time=u", "splitter=holdout"),
        ("dataset.group=u",),
    ],
)
def test_a_file_of_few_dates_or_groups_can_be_worse(roles):
    frame = table(rows=2000).assign(u=np.arange(2000) // 80)
    run = support.quick(frame, *roles, "dataset.features=[a,b,c,kind]")
    for units in (1, 2, 6):
        fresh = table(rows=600, seed=units).assign(u=100 + np.arange(600) % units)
        assert evaluated(run, fresh)["relation"] == "same"
        found = evaluated(run, shuffled_labels(fresh))
        assert found["relation"] == "worse" and found["noise"] < 0.75 * found["gap"]


def test_groups_that_differ_in_val_may_differ_later():
    def shops(seed, levels):
        frame = table("regression", 50 * len(levels), seed)
        return frame.assign(g=100 * seed + frame.index // 50, y=frame.y + np.repeat(levels, 50))

    run = quick(shops(0, np.linspace(-3, 3, 16)), "dataset.group=g")
    assert [evaluated(run, shops(1, [level]))["relation"] for level in (2.5, 9)] == ["same", "worse"]


def test_no_verdict_where_val_has_one_date(cli):
    frame = table(rows=500).assign(t=np.arange(500) // 100)
    run = support.quick(frame, "dataset.time=t", "splitter=holdout", "dataset.features=[a,b]")
    ran = cli("evaluate", run.path, saved(shuffled_labels(table(seed=1)).assign(t=9)), "--fail-if-worse")
    assert ran.status == 2 and "too few values of 't'" in ran.err


@pytest.mark.slow
@pytest.mark.parametrize(("column", "transform"), [("a", "null"), ("a", "log"), ("y", "null")])
def test_wild_rows_do_not_excuse_themselves(cli, column, transform):
    frame, fresh = (
        table("regression", seed=s).eval("y = y + 20").assign(id=range(s, s + 300)) for s in (0, 500)
    )
    run = quick(frame, "dataset.id=id", f"target.transform={transform}")
    tame = evaluated(run, fresh.drop(index=[4, 9]))
    assert (tame["relation"], tame["wild_rows"]) == ("same", 0)
    fresh.loc[[4, 9], column] = 8642, 975
    found = evaluated(run, fresh)
    assert (found["relation"], found["noise"]) == ("worse", pytest.approx(tame["noise"], rel=0.3))
    assert [(own["row"], own["keys"]) for own in found["wildest"]] == [
        (5, {"id": "504"}),
        (10, {"id": "509"}),
    ]
    assert found["score_without_wild"] == pytest.approx(tame["score"])
    ran = cli("evaluate", run.path, saved(fresh), "--fail-if-worse")
    assert ran.status == 3 and "Row 5 (id '504')" in ran.text


@pytest.mark.slow
@pytest.mark.parametrize("task", ["binary", "regression"])
def test_rows_that_match_up_to_rounding_are_seen(task):
    frame, fresh = (table(task, seed=seed).round(4).assign(id=range(300)) for seed in (0, 1))
    run = quick(frame, "dataset.id=id")
    spreadsheet = frame.assign(
        **{n: np.trunc(frame[n] * 1000 + np.sign(frame[n]) * 0.501) / 1000 for n in "abcy"}
    )
    for rows, digits in ((frame.round(3), None), (frame, "%.3f"), (frame, "%.3g"), (spreadsheet, None)):
        rows.to_csv("again.csv", index=False, float_format=digits)
        found = evaluated(run, "again.csv")
        assert (found["seen_rows"], found["sealed_rows"], found["test_looks"]) == (300, 45, 1)
    assert [evaluated(run, fresh.round(digits))["seen_rows"] for digits in (3, 1, 0)] == [0, 0, 0]


def test_an_export_is_refused_as_one(cli):
    quick(frame := table()).export("model")
    for verb, *more in (("evaluate", saved(frame)), ("test",), ("finalize",), ("slice",)):
        ran = cli(verb, "model", *more)
        assert ran.status == 2 and "is an export" in ran.err and f"{verb}` needs the run" in ran.err


@pytest.mark.slow
def test_an_old_row_is_seen_with_a_changed_cell_or_rounded_among_exact_ones():
    frame, fresh = table("regression"), table("regression", seed=1)
    run = quick(frame)
    old = frame.drop(index=sealed_of(run, frame).index)[:90].reset_index(drop=True)
    old.loc[:9, "a"], old.loc[10:19, "kind"], old.loc[20:29, "c"] = 0.5, "pink", np.nan
    found = evaluated(run, pd.concat([old[:60], old[60:].round(2), fresh]))
    assert (found["seen_rows"], found["score"]) == (90, pytest.approx(evaluated(run, fresh)["score"]))
    assert moved(evaluated(run, frame.assign(b=frame.b + 3))) == ["b"]


def test_the_same_customers_a_month_later_are_new_rows():
    def month(number):
        left = np.random.default_rng(number).random(600) < 0.08
        return table(rows=600).assign(tenure=np.arange(600) % 40 + number, y=left.astype(int))

    assert evaluated(quick(month(0)), month(1))["seen_rows"] == 0


def test_a_model_that_falls_below_a_blanket_rule_is_worse_though_its_score_holds():
    frame, later = table(rows=1500, noise=2), table(rows=1500, seed=1, noise=2)
    frame = pd.concat([frame.query("y == 0"), frame.query("y == 1")[:120]])
    later = pd.concat([later.query("y == 1"), later.query("y == 0")[:150]])
    run = quick(frame, "evaluation.costs={fp:1,fn:3}")
    found, acted = evaluated(run, later), run.predict(later) == 1
    cost = np.mean((acted & (later.y == 0)) + 3 * (~acted & (later.y == 1)))
    rule = found["beaten_by"][0]
    assert (found["relation"], rule["name"]) == ("worse", "acting on everyone")
    assert (rule["score"], rule["model_score"]) == pytest.approx((np.mean(later.y == 0), cost))


def test_a_model_that_falls_below_the_dummy_is_worse(cli):
    frame, later = table("regression", noise=3), table("regression", seed=1)
    later["y"] = frame.y.mean() + later.y.to_numpy()[::-1] / 4
    ran = cli("evaluate", quick(frame).path, saved(later), "--fail-if-worse")
    assert ran.status == 3 and "The dummy does better on these rows" in ran.text


def patients(seed, first=0, noise=1.0):
    """Ten visits each, with a level that a model can learn only of a patient whom it has seen."""
    people = table("regression", 40, seed).assign(g=range(first, first + 40))
    visits = people.loc[people.index.repeat(10)].reset_index(drop=True)
    return visits.assign(y=visits.y * noise + np.random.default_rng(first).normal(0, 0.1, 400))


@pytest.mark.slow
def test_known_groups_cannot_hide_a_loss_or_make_a_gain():
    run = quick(patients(0), "dataset.group=g", "model=tree")
    again = patients(0).loc[run.oof["row"].unique()].eval("y = y + 0.05")
    assert evaluated(run, again)["relation"] == "same"
    new = patients(1, 100, noise=3)[:150]
    found = evaluated(
        run, pd.concat([again.eval("y = y + @n / 100", local_dict={"n": n}) for n in range(6)] + [new])
    )
    assert found["score"] < found["val"] and found["relation"] == "worse"
    assert found["score_of_new_groups"] == pytest.approx(evaluated(run, new)["score"])


def test_rows_that_do_not_name_their_groups_are_not_taken_for_independent():
    run, later = quick(patients(0), "dataset.group=g"), patients(1, 100)
    named, unnamed = (np.ptp(evaluated(run, rows)["interval"]) for rows in (later, later.drop(columns="g")))
    assert unnamed == pytest.approx(named, rel=0.25)


def test_the_model_predicts_no_more_often_for_more_drifted_columns():
    class Sum:
        cells = 0

        def predict(self, inputs):
            self.cells += inputs.X.size
            return inputs.X.sum(axis=1).to_numpy() + 9 * inputs.X["x7"].to_numpy()

    def cells(columns):
        X, model = pd.DataFrame(np.random.default_rng(0).normal(size=(200, columns))).add_prefix("x"), Sum()
        found = importances(model, Inputs(X=X), {name: [name] for name in X}, None)
        assert max(found, key=found.get) == "x7"
        assert found["x7"] == pytest.approx(10 / np.sqrt(99 + columns), rel=0.15)
        return model.cells

    assert cells(200) == 4 * cells(50)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("setting", "name", "shift"),
    [
        ("threshold=precision>=0.8", "precision", 0.8),
        ("threshold=recall>=0.9", "recall", -0.8),
        ("threshold=top=10%", "top", 0.8),
        ("costs={fp:1,fn:2}", "cost", -0.8),
    ],
)
def test_a_threshold_that_no_longer_does_its_job_is_worse_though_auc_holds(setting, name, shift):
    run, fresh = quick(table(rows=1500), f"evaluation.{setting}"), table(rows=800, seed=1)
    assert evaluated(run.path, fresh)["relation"] == "same"
    later = fresh.assign(a=fresh.a + shift * 1.5)
    found, acts = evaluated(run.path, later), run.predict(later)
    truth = {
        "precision": metrics.precision_score(later.y, acts),
        "recall": metrics.recall_score(later.y, acts),
        "top": acts.mean(),
        "cost": np.mean((acts > later.y) + 2 * (acts < later.y)),
    }
    assert found["score"] == pytest.approx(found["val"], abs=0.03) and found["relation"] == "worse"
    assert [(own["name"], own["score"], own["worse"]) for own in found["decision"]] == [
        (name, pytest.approx(truth[name]), True)
    ]


def test_a_shift_of_all_predictions_hides_no_loss_of_auc():
    run, fresh = quick(table(rows=900)), table(rows=600, seed=1)
    found = evaluated(run.path, fresh.assign(a=fresh.a + 3, b=0.0))
    assert found["score"] < found["val"] - 0.06 and found["relation"] == "worse"


def test_a_shift_of_the_target_that_the_model_follows_leaves_r2_its_noise():
    run, fresh = quick(table("regression", 900), "evaluation.metric=r2"), table("regression", 600, seed=1)
    usual, found = (evaluated(run.path, fresh.assign(a=fresh.a + by, y=fresh.y + 1.5 * by)) for by in (0, 6))
    assert found["relation"] == "same" and found["noise"] > usual["noise"] / 2


def test_a_coarse_table_with_no_id_is_known_at_either_end_of_a_longer_export():
    old, new = (
        table(rows=rows, seed=rows)[["kind", "y"]].assign(n=np.arange(rows) % 4) for rows in (400, 150)
    )
    run = quick(old)
    for parts in ([old, new], [new, old]):
        found = evaluated(run.path, pd.concat(parts, ignore_index=True))
        assert (found["seen_rows"], found["scored_rows"]) == (400, 150)


@pytest.mark.slow
@pytest.mark.parametrize("with_id", [True, False])
def test_old_rows_are_known_though_an_export_has_counted_two_columns_on(with_id):
    whole = table(rows=600).assign(age=np.arange(600) % 47, tenure=np.arange(600) % 31)
    whole = whole.assign(id=[f"c{n}" for n in range(600)]) if with_id else whole
    run, later = quick(whole[:400]), whole.assign(age=whole.age + 1, tenure=whole.tenure + 12)
    assert evaluated(run.path, later)["seen_rows"] == 400
    assert evaluated(run.path, later[400:])["seen_rows"] == 0
    assert evaluated(run.path, later.assign(y=table(rows=600, seed=1).y))["seen_rows"] == 0


def rewritten(frame):
    frame = frame.copy()
    frame.loc[::10, ["a", "b"]] += 0.5
    return frame


def test_an_id_names_an_edited_row_unless_the_ids_start_again():
    whole = table(rows=400).assign(id=range(400))
    run, fresh = quick(whole[:300], "dataset.id=id"), whole[300:]
    found = evaluated(run.path, rewritten(whole))
    assert (found["seen_rows"], found["sealed_rows"], found["scored_rows"]) == (300, 45, 100)
    assert found["drift_rows"] == 130
    restarted = fresh.assign(id=range(100))
    renumbered = whole.drop(index=range(200, 260)).assign(id=range(340))
    for rows, seen in ((restarted, 0), (pd.concat([whole[50:300], restarted]), 250), (renumbered, 240)):
        assert evaluated(run.path, rows)["seen_rows"] == seen


@pytest.mark.parametrize("key", ["id", "[id,day]"])
def test_in_a_panel_an_id_names_a_row_together_with_its_time(key):
    days = pd.date_range("2020-01-01", periods=20).astype(str).repeat(20)
    whole = table(rows=400).assign(id=np.arange(400) % 20, day=days)
    run = quick(whole[:300], f"dataset.id={key}", "dataset.time=day")
    assert evaluated(run.path, rewritten(whole))["seen_rows"] == 300
    assert evaluated(run.path, whole[300:320])["seen_rows"] == 0
