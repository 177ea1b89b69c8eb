"""Shipping a YAML file enrols it here."""

import numpy as np
import pandas as pd
import pytest
from support import ROOT, quick, table

from basefit.errors import BasefitError

NEEDS = {
    "splitter=predefined": ["splitter.column=part"],
    "splitter=time_series": ["dataset.time=day"],
    "target=forecast": ["dataset.time=day", "splitter=auto", "target.column=a"],
    "target=multioutput": ["target.column=[a,b]"],
    "target=regression": ["target.column=a"],
    "tuning=optuna": ["tuning.trials=3"],
}
FORECASTS_ALONE = ("model=ets", "model=theta")


def options(*groups):
    return [f"{g}={path.stem}" for g in groups for path in sorted((ROOT / "conf" / g).glob("*.yaml"))]


def assert_sound(run):
    assert run.result["status"] == "ok"
    assert np.isfinite(run.result["scores"]["val"])
    sealed = run.splits.row[run.splits.fold_0 == "test"]
    assert len(sealed) and set(sealed).isdisjoint(run.oof.row)


@pytest.mark.slow
@pytest.mark.parametrize("option", options("splitter", "target", "evaluation", "tuning"))
def test_an_option_runs(option):
    frame = table().assign(day=range(300), part=np.resize(["train", "train", "val", "test"], 300))
    assert_sound(quick(frame, option, *NEEDS.get(option, ())))


@pytest.mark.parametrize("option", options("dataset"))
def test_a_dataset_runs(option):
    assert_sound(quick(None, option, "target.column=null", "model=tree", "splitter=holdout"))


@pytest.mark.slow
@pytest.mark.parametrize("task", ["binary", "multiclass", "regression", "multioutput"])
@pytest.mark.parametrize("option", [own for own in options("model") if own not in FORECASTS_ALONE])
def test_a_model_learns_each_task_from_awkward_columns(option, task):
    frame = table("regression" if task == "multioutput" else task, 240, noise=0.3)
    names = ["weight, kg", "size[cm]", "a:b", "a_b", "größe", "${x}"]
    frame = frame.assign(z=frame.y, w=1 + np.arange(240) % 3, c=frame.c.mask(frame.c > 1))
    frame = frame.assign(kind=frame.kind.mask(frame.c < -1), d=frame.c**2, e=frame.c.round())
    frame = frame.rename(columns=dict(zip(["a", "b", "c", "kind", "d", "e"], names, strict=True)))
    more = ["target.column=[y,z]"] if task == "multioutput" else ["dataset.drop=z"]
    if option == "model=custom":
        kind = "RidgeCV" if task in ("regression", "multioutput") else "LogisticRegression"
        more.append(f"model.estimator=sklearn.linear_model.{kind}")
    if option == "model=catboost":
        more.append("model.params.iterations=40")
    run = quick(frame, option, "splitter=holdout", "dataset.weight=w", "evaluation.metric=null", *more)
    assert_sound(run)
    result, sign = run.result, 1 if run.result["greater_is_better"] else -1
    assert list(result["features"]["used"]) == names
    assert {row["feature"] for row in result["importance"]} <= set(names)
    lead = sign * (result["scores"]["val"] - result["scores"]["dummy"])
    assert lead == 0 if option == "model=dummy" else lead > 0 or (option, task) in CERTAIN
    assert len(run.predict(frame)) == 240


@pytest.mark.slow
@pytest.mark.parametrize("option", FORECASTS_ALONE)
def test_a_model_of_a_series_past_forecasts_and_does_nothing_else(option):
    frame = table("regression", 120).assign(day=range(120))
    assert_sound(quick(frame, option, "target=forecast", *NEEDS["target=forecast"]))
    with pytest.raises(BasefitError, match="Add target=forecast"):
        quick(frame, option)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:This model learned from no row")
@pytest.mark.parametrize("option", [own for own in options("model") if own != "model=custom"])
def test_a_model_forecasts_a_trend(option):
    frame = pd.DataFrame({"day": range(80), "y": np.arange(80) + np.random.default_rng(0).normal(0, 0.2, 80)})
    more = ["model.params.iterations=40"] * (option == "model=catboost")
    run = quick(frame, option, "target=forecast", "dataset.time=day", "splitter=holdout", *more)
    assert_sound(run)
    scores = run.result["scores"]
    assert scores["val"] == scores["dummy"] if option == "model=dummy" else scores["val"] < scores["dummy"]
    assert run.predict(frame) == pytest.approx([80], abs=1.5)
    assert not any("no forecast" in note for note in run.result["notes"])


# Their probabilities of exactly 0 make log loss huge.
CERTAIN = {("model=tree", "multiclass"), ("model=knn", "multiclass")}


@pytest.mark.slow
@pytest.mark.parametrize("name", sorted(path.stem for path in (ROOT / "experiments").glob("*.yaml")))
def test_an_experiment_runs(cli, name):
    ran = cli("run", f"experiment={name}", "evaluation.level=quick", "workers=1", "--json")
    assert ran.status == 0, ran.err
    assert all(result["status"] == "ok" for result in np.atleast_1d(ran.json))
