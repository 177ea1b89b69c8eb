"""What `models.pkl` names, and which changes of version cost it a refit."""

import json
import pickle
from dataclasses import replace
from functools import cache
from importlib.util import find_spec
from io import BytesIO
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support import ROOT, quick, setup_of, table

import basefit
from basefit.config.compose import model_option
from basefit.data.samples import Head
from basefit.decisions.calibration import Calibrated
from basefit.forecasting.models.anchored import Anchored
from basefit.forecasting.models.classical import Classical
from basefit.forecasting.models.guard import Drift, Guarded
from basefit.forecasting.models.naive import Naive
from basefit.forecasting.models.series_scale import OnSeriesScale
from basefit.migrations.models_pkl import PICKLED_CLASSES
from basefit.models.features.categories import ManyCodes
from basefit.models.fit import fit_members
from basefit.models.generated.features import Arithmetic, Cross, GroupDeviation
from basefit.models.generated.model import WithGenerated
from basefit.models.request import FitRequest
from basefit.models.spec import for_kind
from basefit.models.transformer import WideFeatures
from basefit.runs import model_file
from basefit.runs.model_file import (
    PART_FORMAT,
    StoredPart,
    Unloadable,
    load_models,
    save_models,
    stored_classes,
)
from basefit.uncertainty.conformal import fit_intervals
from basefit.uncertainty.point_masses import find_point_masses

GAUSSIAN_PROCESS = (
    "n_steps batch_rows landmarks random_state mean_ unit_ feature_importances_ columns_ centre_ scales_ "
    "landmarks_ dual_"
)
NETWORK = "width ramps n_steps alpha random_state columns_ starts_ lengths_ layers_"
# Each tag's attributes as they were first stored. Never edit a line: bring a migration.
FIRST_STORED = {
    "outcome": "column kind classes positive transform",
    "constant": "value",
    "naive": "column",
    "average": "members weights",
    "per_segment": "own pooled rows",
    "transformed": "inner transform lowest",
    "rescaled": "inner origin unit",
    "anchored": "inner column relative",
    "drift": "",
    "series_scale": "inner weights lags built",
    "guarded": "inner fewest",
    "classical": "method",
    "calibrated": "inner slope offsets floor",
    "bands": "transform floor factors levels below above subject rows worth shortfalls",
    "point_masses": "values knots at_or_below at_or_above",
    "after_transformer": "inner step sources infinite wide",
    "on_selected": "inner kept dropped constants",
    "wide_features": "step keep_sparse",
    "fitted_transformer": "path transformer categories kinds",
    "single": "outcome preprocessor learner present",
    "learner": "estimator classes spread facts",
    "gp_classifier": f"{GAUSSIAN_PROCESS} classes_ link_",
    "gp_regressor": GAUSSIAN_PROCESS,
    "bounded": "inner low high smearing",
    "knn_classifier": "row_weights_ codes_",
    "knn_regressor": "row_weights_ targets_",
    "boosted": "model facts",
    "lightgbm_trees": "booster rounds binary threads",
    "xgboost_trees": "booster rounds binary categorical threads",
    "catboost_trees": "booster rounds classes categorical threads",
    "preprocessor": "style allow_sparse numeric_ dates_ levels_ encoders_ scaler_ sources_ names_ "
    "categorical_ sparse_ dtype_",
    "raw_numbers": "narrow low span flagged",
    "filled_numbers": "empty flagged median",
    "scaled_numbers": "filler flagged mean scale",
    "robust_numbers": "filler flagged mean scale low high",
    "dates": "smooth parts",
    "levels": "seen rows labels code_of_seen",
    "one_hot": "name levels",
    "codes": "name levels",
    "target_means": "name levels means rows",
    "tfidf": "name vocabulary rarity",
    "reduced_text": "name tfidf directions coefficients",
    "many_codes": "name levels",
    "with_generated": "inner features categories sources",
    "arithmetic": "columns sign limits",
    "group_deviation": "columns means",
    "cross": "columns keys table",
    "network_classifier": f"{NETWORK} classes_",
    "network_regressor": f"{NETWORK} mean_ unit_",
}
ABSENT = [name for name in ("xgboost", "catboost") if not find_spec(name)]
LEFT_OUT = {"custom", "ets", "theta", *ABSENT}  # ETS and Theta fit nothing to a table
SHIPPED = sorted({path.stem for path in (ROOT / "conf" / "model").glob("*.yaml")} - LEFT_OUT)


def few_trees(model):
    fewer = {name: 3 for name in ("n_estimators", "iterations") if name in model.params}
    return replace(model, params=model.params | fewer)


@cache
def request(task):
    random, frame = np.random.default_rng(0), table(task, 200)
    frame["town"] = [f"t{number % 40}" for number in range(200)]
    frame["day"] = pd.date_range("2024-01-01", periods=200)[random.permutation(200)]
    frame["note"] = [" ".join(random.choice(list("abcdefghij"), 9)) for _ in range(200)]
    setup = setup_of(frame, "target.column=y", "dataset.segment=kind", "splitter=holdout")
    head = setup.task.heads[0]
    return FitRequest(setup.config.model, head.outcome, head.samples, seed=0)


@cache
def fitted(name, task):
    return fit_members(replace(request(task), spec=few_trees(for_kind(model_option(name), False))))


def wrapped():
    """The parts that only other settings bring."""
    asked, linear = request("regression"), model_option("linear")
    logged = replace(asked, outcome=replace(asked.outcome, transform="log"))
    far = replace(asked.train, y=asked.train.y + 1e9)
    return (
        *fit_members(replace(asked, spec=replace(linear, per_segment=True, preprocessing="plain", seeds=2))),
        *fit_members(replace(logged, train=far, spec=model_option("tree"))),
        *fit_members(replace(asked, spec=replace(linear, pick_penalty=True, preprocessing="robust"))),
        *fit_members(
            replace(asked, spec=replace(linear, transformer="sklearn.preprocessing.FunctionTransformer"))
        ),
        *fit_members(replace(asked, spec=replace(linear, select_features=1))),
        Anchored(Naive(0), 0, ()),
        WithGenerated(
            Naive(0),
            (
                Arithmetic(("a", "b"), "+"),
                GroupDeviation(("a", "town"), None),
                Cross(("kind", "town"), None, None),
            ),
            (ManyCodes("town", None),),
            {},
        ),
        Drift(),
        Guarded(OnSeriesScale(Classical("ets"), None, (), True), 4),
        Calibrated(Naive(0), 1.0, (0.0, 0.0), 0.0),
        fit_intervals("y", Head("y", asked.outcome, asked.train), asked.train, np.zeros(len(asked.train))),
        find_point_masses(np.zeros(20), np.zeros(20), np.ones(20)),
        WideFeatures(None, True),
    )


def names_and_states(models):
    """The names of ours in a fresh file, and the attributes stored under each tag."""
    names, states = set(), {}

    def restore(tag, state):
        states[tag] = set(state)

    class Reader(pickle.Unpickler):
        def find_class(self, module, name):
            if not module.startswith("basefit"):
                return super().find_class(module, name)
            names.add(f"{module}.{name}")
            return restore if name == "restore" else super().find_class(module, name)

    save_models(models, Path("models.pkl"))
    Reader(BytesIO(Path("models.pkl").read_bytes())).load()
    return names, states


@pytest.mark.parametrize("task", ["binary", "regression"])
@pytest.mark.parametrize("name", SHIPPED)
def test_a_shipped_model_names_one_function_of_ours_and_comes_back_whole(name, task):
    models, path, rows = fitted(name, task), Path("models.pkl"), request(task).train
    assert names_and_states(models)[0] == {"basefit.runs.model_file.restore"}
    for before, after in zip(models, load_models(path, save_models(models, path), {}, {}), strict=True):
        assert np.array_equal(before.predict(rows), after.predict(rows))


def test_no_stored_class_changes_its_attributes_without_a_migration():
    from sklearn.neighbors import KNeighborsClassifier

    shipped = [fitted(name, task) for name in SHIPPED for task in ("binary", "regression")]
    names, states = names_and_states([shipped, wrapped()])
    assert names == {"basefit.runs.model_file.restore"}
    assert set(states) | {f"{name}_trees" for name in ABSENT} == set(stored_classes()) == set(FIRST_STORED)
    assert set(PICKLED_CLASSES.values()) <= set(stored_classes())
    inherited = set(vars(KNeighborsClassifier().fit([[0], [1]], [0, 1])))
    for tag, attributes in states.items():
        own = attributes - inherited if tag.startswith("knn") else attributes
        assert own == set(
            PART_FORMAT.upgraded(StoredPart(tag, dict.fromkeys(FIRST_STORED[tag].split()))).state
        ), tag


def test_a_model_with_a_part_that_no_feature_lists_is_refused_and_not_refitted(monkeypatch):
    run = quick(table())
    known = {tag: path for tag, path in stored_classes().items() if tag != "learner"}
    monkeypatch.setattr(model_file, "stored_classes", lambda: known)
    with pytest.raises(basefit.BasefitError, match="'learner', which this basefit does not have"):
        basefit.load(run.path).predict(table())


@pytest.mark.parametrize(
    ("model", "then", "now", "loads"),
    [
        ("linear", {"basefit": "0.1.0", "python": "3.11.7"}, {"basefit": "2.0.0", "python": "3.13.1"}, True),
        ("linear", {"scikit-learn": "1.9.0"}, {"scikit-learn": "1.9.2"}, True),
        ("linear", {"lightgbm": "4.7.0", "scipy": "1.14"}, {"lightgbm": "5.0.0", "scipy": "1.17"}, True),
        ("dummy", {"scikit-learn": "1.9.1"}, {"scikit-learn": "1.10.0"}, True),
        ("linear", {"scikit-learn": "1.9.1"}, {"scikit-learn": "1.10.0"}, False),
        ("knn", {"scikit-learn": "1.10.0"}, {"scikit-learn": "1.9.1"}, False),
        ("linear", {"pandas": "3.0.1"}, {"pandas": "3.1.0"}, False),
        ("lightgbm", {"lightgbm": "4.7.0"}, {"lightgbm": "4.8.0"}, False),
        ("lightgbm", {"scikit-learn": "1.9.1"}, {"scikit-learn": "2.0.0"}, False),
    ],
)
def test_only_a_feature_release_of_a_library_in_use_forces_a_refit(monkeypatch, model, then, now, loads):
    path = Path("models.pkl")
    checksum = save_models(fitted(model, "binary"), path)
    if loads:
        assert len(load_models(path, checksum, then, now)) == 1
    else:
        monkeypatch.setattr(model_file, "_Unpickler", pytest.fail)
        with pytest.raises(Unloadable, match=f"other versions: {next(iter(then))}"):
            load_models(path, checksum, then, now)


@pytest.mark.filterwarnings("error")
def test_a_run_of_another_basefit_predicts_from_its_stored_models(monkeypatch):
    frame = table()
    run = quick(frame)
    expected, versions = run.predict(frame), run.result["versions"] | {"basefit": "0.0.1", "lightgbm": "1.0"}
    (run.path / "result.json").write_text(json.dumps(run.result | {"versions": versions}))
    monkeypatch.setattr("sklearn.base.__version__", "1.9.99")
    assert np.array_equal(basefit.load().predict(frame), expected)
