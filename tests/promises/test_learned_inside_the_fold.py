"""Poison the rows that a fit may not learn from, and nothing that it decides may move."""

from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
import pytest
from support import setup_of, table

from basefit.config.compose import model_option
from basefit.config.schema import Model
from basefit.data.outcome import Outcome
from basefit.data.samples import Samples
from basefit.evaluation.crossval import cross_validate
from basefit.evaluation.final_models import final_models
from basefit.models.features.block import TrainTargets
from basefit.models.features.preprocessor import Preprocessor
from basefit.splitting.inner import inner_folds, inner_split

ROWS = 240
LINEAR, TREE = (
    {"classifier": "sklearn.linear_model.LogisticRegression"},
    "sklearn.tree.DecisionTreeClassifier",
)
BOOSTER = replace(model_option("lightgbm"), params={"n_estimators": 60, "learning_rate": 0.3})
MODELS = {
    **{style: Model(preprocessing=style, **LINEAR) for style in ("plain", "scaled", "robust")},
    "trees": Model(preprocessing="trees", classifier="sklearn.tree.ExtraTreeClassifier"),
    "early stopping": BOOSTER,
    "penalty": Model(preprocessing="scaled", pick_penalty=True, **LINEAR),
    "blend": Model(members={"linear": LINEAR, "tree": {"classifier": TREE, "params": {"max_depth": 2}}}),
    "gaussian process": Model(
        preprocessing="robust", classifier="basefit.models.gaussian_process.GPClassifier"
    ),
    "dummy": model_option("dummy"),
}


@cache
def messy(*overrides):
    """Blanks to fill, a category for target means, and text."""
    random, frame = np.random.default_rng(0), table(rows=ROWS)
    frame["c"] = frame.c.mask(random.random(ROWS) < 0.3)
    frame["town"] = [f"t{number % 70}" for number in random.permutation(ROWS)]
    frame["note"] = [" ".join(random.choice(list("abcdefghij"), 9)) for _ in range(ROWS)]
    frame["day"] = np.arange(ROWS)
    return setup_of(frame, "target.column=y", "evaluation.threshold=f1", "splitter.folds=3", *overrides)


def with_samples(setup, **changes):
    (head,) = setup.task.heads
    heads = (replace(head, samples=replace(head.samples, **changes)),)
    return replace(setup, task=replace(setup.task, heads=heads))


def flipped(setup, rows):
    samples = setup.task.heads[0].samples
    return with_samples(setup, y=np.where(np.isin(samples.row, rows), 1 - samples.y, samples.y))


@pytest.mark.parametrize("name", MODELS)
def test_a_val_prediction_owes_nothing_to_val_targets_or_to_other_val_rows(name):
    setup = messy("splitter=holdout")
    samples, val = setup.task.heads[0].samples, setup.folds[0].val
    others, X = np.isin(samples.row, val[::2]), samples.X.copy()
    X.loc[others, ["a", "c"]], X.loc[others, "town"], X.loc[others, "note"] = (
        1e4,
        X.town.iloc[0],
        "a new word",
    )
    poisoned = with_samples(flipped(setup, val), X=X)
    clean, spoilt = (cross_validate(own, MODELS[name]).folds[0] for own in (setup, poisoned))
    assert np.array_equal(clean.train[0].values, spoilt.train[0].values)
    assert np.array_equal(clean.val[0].values[1::2], spoilt.val[0].values[1::2])
    assert clean.val[0].threshold == spoilt.val[0].threshold


@pytest.mark.parametrize("splitter", ["kfold", "repeated_kfold", "shuffle"])
def test_a_folds_weights_and_threshold_are_picked_without_its_val_targets(monkeypatch, splitter):
    """Other folds' models did train on these rows, so it is the rows handed to the pick that are checked."""
    from basefit.evaluation import crossval

    setup, picked_on, learn = messy(f"splitter={splitter}"), [], crossval.learn_adjustments
    setup = replace(setup, task=setup.task.without(["note", "town"]))

    def spy(adjusters, held_out, *rest):
        picked_on.append(held_out.row)
        choices.append(learn(adjusters, held_out, *rest))
        return choices[-1]

    choices = []
    monkeypatch.setattr(crossval, "learn_adjustments", spy)
    cv = cross_validate(setup, MODELS["blend"], train=False, keep_models=True)
    for fold, rows, (blend, _, threshold), result in zip(
        setup.folds, picked_on, choices, cv.folds, strict=False
    ):
        assert len(rows) and set(rows) <= set(fold.train)
        assert [w for w in result.models[0].weights if w] == [w for w in blend.weights if w]
        assert result.val[0].threshold == threshold.threshold


@pytest.mark.slow
def test_a_time_ordered_fold_owes_nothing_to_later_targets():
    setup = messy("splitter=time_series", "dataset.time=day")
    poisoned = flipped(setup, np.arange(setup.folds[0].val.min(), ROWS))
    clean, spoilt = (cross_validate(own, MODELS["blend"]).folds[0].val[0] for own in (setup, poisoned))
    assert np.array_equal(clean.values, spoilt.values)
    assert clean.threshold == spoilt.threshold


@pytest.mark.parametrize("name", ["trees", "early stopping", "blend"])
def test_workers_change_no_prediction(name):
    setup = (
        messy("splitter=repeated_kfold", "splitter.repeats=2") if name == "blend" else messy("splitter=kfold")
    )
    fits = [cross_validate(replace(setup, workers=n), MODELS[name], keep_models=True) for n in (1, 3)]
    for one, three in zip(fits[0].folds, fits[1].folds, strict=True):
        assert np.array_equal(one.val[0].values, three.val[0].values)
    rows = setup.task.heads[0].samples.inputs
    assert np.array_equal(*(final_models(setup, cv)[0].predict(rows) for cv in fits))


ROLES = {
    "rows": {},
    "groups": {"group": np.arange(120) // 4},
    "copies": {"copy": np.arange(120) // 4},
    "time": {"time": np.arange(120) // 4},
}


def towns_and_notes(role):
    town = pd.Series([f"town{number % 20}" for number in range(120)]).sort_values(ignore_index=True)
    X = pd.DataFrame({"town": town.astype("category"), "note": "in " + town})
    y = np.random.default_rng(0).normal(size=120)
    y[:2], y[-2:] = -5, 5  # what is clipped stays the same
    return Samples(X=X, row=np.arange(120), y=y, **ROLES[role])


@pytest.mark.parametrize("role", ROLES)
@pytest.mark.parametrize("column", ["town", "note"])
def test_a_train_rows_encoding_never_holds_its_own_target(column, role):
    """Nor that of its group, its copies, or any row from its time on."""

    def encoded(y):
        told = TrainTargets(replace(samples, y=y), Outcome("y", "regression"), seed=0)
        # Undoes the standardising, which is the same for every row.
        return Preprocessor("trees").fit_transform(samples.X[[column]], told)[:, 0] * y.std()

    samples, y = towns_and_notes(role), towns_and_notes(role).y
    hidden = {"rows": slice(70, 71), "time": slice(68, 118)}.get(role, slice(68, 72))
    y[hidden] = 3
    clean, spoilt = encoded(samples.y), encoded(y)
    assert spoilt[70] == pytest.approx(clean[70], abs=1e-4)
    assert np.abs(spoilt - clean).max() > 0.05


@pytest.mark.parametrize("role", ["groups", "copies", "time"])
def test_inner_splits_keep_groups_copies_and_time_apart(role):
    samples, (unit,) = towns_and_notes(role), ROLES[role].values()
    folds = [(fold.train, fold.val) for fold in inner_folds(samples, 4, 0, classes=False, gap=2)]
    assert len(folds) > 2
    for fit, held in [*folds, inner_split(samples, 0.25, 0, classes=False, gap=2)]:
        assert not set(unit[fit]) & set(unit[held])
        assert role != "time" or unit[fit].max() + 2 < unit[held].min()


def test_early_stopping_watches_rows_that_its_trees_are_not_grown_on():
    setup = messy("splitter=holdout")
    noise = np.random.default_rng(0).permutation(setup.task.heads[0].samples.y)
    (rounds,) = cross_validate(with_samples(setup, y=noise), BOOSTER).details["boosting_rounds"]
    assert rounds < 20
