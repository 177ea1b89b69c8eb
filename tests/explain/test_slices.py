import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import expit
from sklearn.metrics import recall_score, roc_auc_score
from support import CASES, config_of, quick, saved, table

from basefit.data.outcome import Outcome
from basefit.data.table import Table
from basefit.evaluation.metrics import find_metric
from basefit.evaluation.predictions import Predictions
from basefit.explain import SEGMENTS
from basefit.explain.slices import search as slices
from basefit.explain.slices.out_of_fold import out_of_fold_rows
from basefit.explain.slices.search import SliceScorer, TableSlicer, slice_run, slices_frame
from basefit.explain.slices.slicing import slice_column
from basefit.runs.folder import RunFolder

CONFIG = config_of("target.column=y")
NUMBER, BINARY = Outcome("y", "regression"), Outcome("y", "binary", (0, 1), 1)


def slicer(frame, predicted, metric=None, repeats=1, **more):
    """Of predictions made by hand. Those of a binary target are probabilities."""
    outcome = BINARY if frame.y.dtype.kind == "i" else NUMBER
    values = np.column_stack([1 - predicted, predicted]) if outcome.has_classes else predicted
    p = Predictions(outcome, np.arange(len(frame)), frame.y.to_numpy(), values, **more)
    chosen = find_metric(metric, outcome)
    scorer = SliceScorer(out_of_fold_rows([[p]] * repeats, chosen), chosen)
    return TableSlicer(Table(frame, CONFIG, 0, "", ""), None, scorer)


def worse(found):
    return [(own.column, own.value) for own in found.slices if own.worse]


def regions(rows, seed=0):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame({"region": random.choice(["North", "South", "East", "West"], rows)})
    return frame.assign(a=random.normal(size=rows), y=random.normal(size=rows)), random


def cut(values):
    found = slice_column("x", pd.Series(values), CONFIG.dataset, None)
    return dict(zip(found.names, np.bincount(found.codes).tolist(), strict=True))


def folder_of(run):
    return RunFolder(Path(run.result["run"]))


def test_numbers_are_binned_times_go_by_period_and_rare_labels_are_pooled():
    fifths = dict.fromkeys(["< 20", "[20, 40)", "[40, 60)", "[60, 80)", ">= 80"], 20)
    assert cut([*range(100), np.nan]) == fifths | {"(missing)": 1}
    assert cut([0.0] * 900 + list(range(1, 101))) == {"< 1": 900, ">= 1": 100}
    days = pd.date_range("2024-01-01", "2024-12-31").astype("str")
    assert list(cut(days).items())[:2] == [("2024-01", 31), ("2024-02", 29)]
    labels = ["Oslo"] * 9 + ["oslo", "Rome", "Bern", None]
    assert cut(labels) == {"Oslo": 10, "(other)": 2, "(missing)": 1}


@settings(max_examples=40)
@given(st.lists(st.floats(-1e9, 1e9), min_size=13, max_size=60, unique=True), st.integers(0, 200))
def test_a_range_holds_the_numbers_that_its_name_says(numbers, ties):
    values = pd.Series(numbers + numbers[:1] * ties)
    found = slice_column("x", values, CONFIG.dataset, None)
    for value, name in zip(values, np.array(found.names)[found.codes], strict=True):
        ends = [float(word) for word in name.strip("<>=[) ").split(",")]
        low, high = {"<": (-np.inf, *ends), ">": (*ends, np.inf), "[": ends}[name[0]]
        assert low <= value < high


def test_the_search_finds_a_doubled_error_and_nothing_else():
    frame, _ = regions(800)
    assert worse(slicer(frame, np.zeros(800)).search()) == []
    frame.loc[frame.region == "East", "y"] *= 2
    assert worse(slicer(frame, np.zeros(800)).search()) == [("region", "East")]
    frame.loc[frame.region.eq("West").idxmax(), "y"] = 100
    found = slicer(frame, np.zeros(800)).search()
    assert worse(found) == [] and "Typical errors are larger for region = East," in found.notes[0]


def test_a_large_table_is_searched_on_a_sample_and_scored_whole(monkeypatch):
    monkeypatch.setattr(slices, "MAX_BRIEF_PREDICTIONS", 500)
    frame, _ = regions(3000)
    frame.loc[frame.region == "East", "y"] *= 2
    first = slicer(frame, np.zeros(3000)).brief_search([]).slices[0]
    assert (first.value, first.rows, first.worse) == ("East", (frame.region == "East").sum(), True)


def test_neither_the_target_nor_its_copy_is_searched():
    frame, _ = regions(800)
    own = slicer(frame.assign(copy=frame.y * 3), np.zeros(800))
    assert worse(own.search()) == [] and "'copy'" in own.search().notes[0]
    assert len(own.by(["y"]).slices) == 5 and worse(own.by(["y"])) == []


@pytest.mark.parametrize("metric", ["roc_auc", "log_loss", "accuracy"])
def test_a_narrow_range_or_a_high_base_rate_is_no_failure(metric):
    frame, random = regions(8000)
    truth = expit(3 * frame.a - 3 + 2 * (frame.region == "East")).to_numpy()
    frame["y"] = (random.random(8000) < truth) * 1
    assert worse(slicer(frame, truth, metric).search()) == []


def test_a_slice_that_the_model_knows_it_cannot_rank_is_worse():
    frame, random = regions(2000)
    truth = expit(frame.a * np.where(frame.region == "East", 0.3, 3)).to_numpy()
    frame["y"] = (random.random(2000) < truth) * 1
    found = slicer(frame, truth).search()
    assert worse(found) == [("region", "East")] and found.slices[0].reason == "ranking"


def test_repeats_add_no_certainty_and_groups_take_some_away():
    frame, random = regions(40)
    frame = frame.assign(y=random.lognormal(size=40)).loc[np.arange(40).repeat(30)].reset_index(drop=True)
    once, thrice = (slicer(frame, np.zeros(1200), repeats=n).by(["region"]) for n in (1, 3))
    grouped = slicer(frame, np.zeros(1200), unit=np.arange(40).repeat(30)).by(["region"])
    for a, b, c in zip(once.slices, thrice.slices, grouped.slices, strict=True):
        assert (a.rows, a.score, *a.interval) == pytest.approx((b.rows, b.score, *b.interval))
        assert np.ptp(c.interval) > 3 * np.ptp(a.interval)
    assert worse(once) and not worse(grouped)


def unweighted_mae(y_true, y_pred):
    return np.abs(y_true - y_pred).mean()


@pytest.mark.parametrize("name", ["mae", f"{__name__}.unweighted_mae"])
def test_a_row_that_was_predicted_more_often_counts_once(name):
    p = Predictions(NUMBER, np.arange(2), np.zeros(2), np.array([2.0, 10.0]))
    again = replace(p, values=-p.values).take(np.array([0]))
    metric = find_metric(name, NUMBER)
    assert metric.over(out_of_fold_rows([[p], [again]], metric).heads) == 6


@pytest.mark.slow
def test_scores_and_rates_match_scikit_learn_on_the_out_of_fold_rows(cli):
    frame = table(rows=400).assign(w=np.arange(400) % 3 + 1.0, sex=["f", "m"] * 200)
    run = quick(frame, "dataset.weight=w", "dataset.drop=[sex]", "evaluation.threshold=0.3")
    oof = folder_of(run).oof().join(frame.sex, on="row")
    found = cli("slice", "latest", "SEX", "--json").json
    assert found["metric"] == "roc_auc" and len(found["slices"]) == 2
    for own in found["slices"]:
        rows = oof[oof.sex == own["value"]]
        assert own["rows"] == len(rows) and own["interval"][0] < own["score"] < own["interval"][1]
        assert [own[name] for name in ("score", "selection_rate", "recall", "false_positive_rate")] == (
            pytest.approx(
                [
                    roc_auc_score(rows.y, rows.proba_1, sample_weight=rows.weight),
                    np.average(rows.prediction, weights=rows.weight),
                    recall_score(rows.y, rows.prediction, sample_weight=rows.weight),
                    1 - recall_score(rows.y, rows.prediction, sample_weight=rows.weight, pos_label=0),
                ]
            )
        )
    assert "false-positive rate" in cli("slice", "latest", "sex", "--metric", "f1").text
    refusal = cli("slice", "latest", "sx")
    assert refusal.status == 2 and "Did you mean 'sex'" in refusal.err

    cli("score", "latest", saved(folder_of(run).oof()[["row", "fold", "proba_0", "proba_1"]], "other.csv"))
    scored = cli("slice", "latest", "sex", "--json").json
    assert scored["run"] != found["run"]
    assert scored["slices"][0]["score"] == pytest.approx(found["slices"][0]["score"])


@pytest.mark.slow
def test_sealed_rows_have_no_say():
    frame = table("regression", rows=200)
    found = []
    for shift in (0, 1000):
        given_test = saved(frame[160:].assign(a=frame.a + shift, kind=f"new {shift}"), f"test{shift}.csv")
        run = quick(frame[:160], f"dataset.test_path={given_test}")
        found.append(slices_frame(slice_run(folder_of(run), ["a", "kind"])))
    pd.testing.assert_frame_equal(*found)
    assert found[0].rows.sum() == 2 * 160


@pytest.mark.slow
def test_a_standard_run_names_its_worst_slice_and_counts_the_segments_val_rows(cli):
    frame = table("regression", rows=900, noise=0.3)
    frame["y"] += (frame.kind == "blue") * np.random.default_rng(1).normal(size=900)
    words = ("model=linear", "splitter=holdout", "dataset.segment=kind", "workers=1")
    shown = cli("run", f"dataset.path={saved(frame)}", "target.column=y", *words)
    assert "Worst kind = blue: rmse" in shown.text
    folder = RunFolder(next(Path("outputs").glob("*-linear-*")))
    assert "kind = blue" in folder.file("report.html").read_text(encoding="utf-8")
    oof = folder.oof().join(frame.kind, on="row")
    for own in folder.finished[SEGMENTS]:
        misses = oof.query("kind == @own.segment").eval("y - prediction")
        assert (own.rows, own.val) == pytest.approx((len(misses), (misses**2).mean() ** 0.5))
        assert own.interval[0] < own.val < own.interval[1] and own.worse == (own.segment == "blue")


def test_runs_of_an_earlier_release_can_be_sliced():
    """They include forecasts, several outputs and several classes."""
    outputs = Path(shutil.copytree(CASES / "format-1-models" / "outputs", "outputs"))
    folders = [RunFolder(path.parent) for path in sorted(outputs.glob("*/result.json"))]
    for folder in {folder.finished.task: folder for folder in folders}.values():
        assert set(slices_frame(slice_run(folder, []))) >= {
            "column",
            "value",
            "rows",
            "score",
            "interval",
            "worse",
        }
        found = slices_frame(slice_run(folder, [next(iter(folder.finished.features.used))]))
        assert found.rows.sum() == folder.oof().row.nunique()


def test_a_slice_that_beats_the_rest_is_never_worse_and_the_widest_gap_comes_first():
    frame = regions(1200)[0].drop(columns="a")
    north, south = (np.flatnonzero(frame.region == name) for name in ("North", "South"))
    errors = np.full(len(frame), 0.01)
    errors[north], errors[south], errors[south[::5]] = 1.0, 0.5, 3.0
    assert worse(slicer(frame, frame.y.to_numpy() + errors).search()) == [
        ("region", "South"),
        ("region", "North"),
    ]
    errors[south[0]] = 40
    assert worse(slicer(frame, frame.y.to_numpy() + errors).search()) == [("region", "South")]
