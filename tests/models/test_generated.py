"""`model.generate_features`: planted features are found, noise gives none, and every road predicts alike."""

import re
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score
from support import notes, quick, saved, setup_of

from basefit.errors import BasefitError
from basefit.models.features.block import TrainTargets
from basefit.models.generated.search import search_features

GENERATE = ("model.generate_features=true", "splitter.folds=2")
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def with_ratio(rows=1200, seed=0):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(random.lognormal(0, 0.6, (rows, 4)), columns=["debt due", "income", "c", "d"])
    return frame.assign(y=frame["debt due"] / frame.income + 0.05 * random.normal(size=rows))


def with_cross(rows=3000, seed=0, levels=(40, 8)):
    random = np.random.default_rng(seed)
    first, second = (random.integers(count, size=rows) for count in levels)
    y = np.random.default_rng(99).normal(size=levels)[first, second] + 0.3 * random.normal(size=rows)
    return pd.DataFrame({"shop": [f"shop {n}qz" for n in first], "item": [f"i{n}" for n in second], "y": y})


def noise(seed, rows=1200):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(random.lognormal(size=(rows, 5)), columns=list("abcde"))
    for name, levels in {"f": 6, "g": 20, "h": 100}.items():
        frame[name] = [f"{name}{level}" for level in random.integers(levels, size=rows)]
    return frame.assign(y=(random.random(rows) < (0.5, 0.08)[seed % 2]).astype(int))


def picked(frame, *overrides):
    head = setup_of(frame, "target.column=y", "splitter.test.size=0", *overrides).task.heads[0]
    return search_features(TrainTargets(head.samples, head.outcome, 0))


def test_a_ratio_is_found_and_its_printed_override_runs():
    frame = with_ratio()
    plain, run = quick(frame, "splitter.folds=2"), quick(frame, *GENERATE)
    assert run.result["scores"]["val"] < 0.35 * plain.result["scores"]["val"]
    assert run.result["model_details"]["generated_features"]["debt due / income"] == 1
    kept = quick(frame, "splitter.folds=2", *shlex.split(re.search("To keep one: ('.*?')", notes(run))[1]))
    assert kept.result["scores"]["val"] == pytest.approx(0.05, abs=0.01)


@pytest.mark.parametrize("names", [("a", "b", "a_times_b"), ("长", "宽", "长_times_宽")])
def test_a_product_is_told_from_a_sum_and_its_override_replaces_no_column(names):
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.uniform(1, 4, (1200, 3)), columns=names)
    a, b, other = frame.to_numpy().T
    frame["y"] = 3 * a * b + other + 0.3 * random.normal(size=1200)
    run = quick(frame, *GENERATE)
    assert run.predict(pd.DataFrame([[6.0, 6.0, 2.0]], columns=names))[0] == pytest.approx(110, rel=0.05)
    kept = quick(frame, "splitter.folds=2", *shlex.split(re.search("To keep one: ('.*?')", notes(run))[1]))
    assert kept.result["scores"]["val"] == pytest.approx(0.3, abs=0.04)


def test_a_cross_is_found_and_new_rows_get_its_mean():
    run, new = quick(with_cross(), *GENERATE, "model=lightgbm"), with_cross(500, seed=1)
    assert list(run.result["model_details"]["generated_features"]) == ["shop crossed with item"]
    assert np.std(run.predict(new) - new.y) < 0.55 * new.y.std()
    assert np.isfinite(run.predict(pd.DataFrame({"shop": ["new", None], "item": ["i1", "new"]}))).all()


@pytest.mark.parametrize("seed", range(6))
def test_noise_gives_no_feature(seed):
    assert picked(noise(seed)).features == ()


@pytest.mark.slow
def test_val_stays_at_chance_on_noise_even_if_every_candidate_passes(monkeypatch):
    for limit in ("MIN_Z", "MIN_Z_OVER_COLUMNS"):
        monkeypatch.setattr(f"basefit.models.generated.crosses.{limit}", -np.inf)
    runs = [quick(noise(seed), *GENERATE, "model=lightgbm") for seed in (0, 2, 4, 6)]
    assert all(run.result["model_details"]["generated_features"] for run in runs)
    assert np.mean([run.result["scores"]["val"] for run in runs]) == pytest.approx(0.5, abs=0.035)


def test_rows_of_one_group_are_no_evidence_for_a_cross():
    people = noise(0, 300).assign(person=range(300))
    frame = people.loc[people.index.repeat(6), ["g", "h", "person", "y"]].assign(visit=range(1800))
    frame["visit"] = np.random.default_rng(0).normal(size=1800)
    assert picked(frame.drop(columns="person")).features
    assert not [f for f in picked(frame, "dataset.group=person").features if "crossed" in f.name]


def test_a_train_rows_cross_knows_no_later_target():
    frame = with_cross().assign(t=range(3000))
    changed = frame.assign(y=frame.y.where(frame.t < 2700, frame.y.to_numpy()[::-1]))
    first, second = (picked(each, "dataset.time=t").blocks[-1][:2700, 0] for each in (frame, changed))
    assert np.corrcoef(first, second)[0, 1] > 0.9999  # only the target's scale has moved


@pytest.mark.parametrize("model", ["linear", "lightgbm", "knn"])
def test_importance_and_reasons_speak_of_the_users_columns(model):
    run, new = quick(with_ratio(400), *GENERATE, f"model={model}"), with_ratio(5, seed=1)
    assert run.result["model_details"]["generated_features"]
    assert {each["feature"] for each in run.result["importance"] or ()} <= set(new)
    told = run.predictions(new, reasons=4)
    assert set(told.filter(regex=r"^reason_\d$").stack().dropna()) <= set(new)
    left = told.y - told.filter(like="effect").sum(axis=1)
    assert np.ptp(left) < 1e-6


@pytest.mark.slow
def test_an_export_predicts_alike_row_by_row_and_hides_a_crosses_labels(cli):
    frame = with_cross().join(with_ratio(3000).rename(columns={"y": "z"}))
    frame = frame.assign(y=(frame.y + 4 * frame.pop("z") > 4).astype(int))
    run, new = quick(frame, *GENERATE, "model=lightgbm"), frame[:40]
    assert len(run.result["model_details"]["generated_features"]) > 1
    assert cli("export", run.path, "-o", "exported").status == 0
    assert cli("predict", "exported", saved(new), "-o", "out.csv", "--proba").status == 0
    alone = [run.estimator.predict_proba(new[row : row + 1])[0, 1] for row in range(40)]
    np.testing.assert_allclose(pd.read_csv("out.csv").iloc[:, -1], alone, rtol=1e-6)
    assert roc_auc_score(new.y, alone) > 0.8
    assert not any(b"7qz" in file.read_bytes() for file in files_in("exported"))


def files_in(folder):
    return [file for file in Path(folder).rglob("*") if file.is_file()]


def test_a_constraint_by_column_is_never_escaped():
    constrained = ("model=lightgbm", "splitter=holdout", "model.params.monotone_constraints={income:1}")
    run = quick(with_ratio(1600), *constrained)
    grid = with_ratio(1).loc[[0] * 30].assign(income=np.linspace(0.3, 3, 30))
    assert (np.diff(run.predict(grid)) >= 0).all()
    with pytest.raises(BasefitError, match="would escape it"):
        quick(with_ratio(), *constrained, "model.generate_features=true")
