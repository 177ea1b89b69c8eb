"""The contract of a shipped model. A YAML in conf/model that names an estimator is enrolled by itself."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from support import setup_of, table

from basefit.config.compose import model_option
from basefit.config.model_traits import shipped_models
from basefit.evaluation.crossval import cross_validate

WITH_AN_ESTIMATOR = [name for name, model in shipped_models().items() if model.classifier or model.regressor]


@cache
def holdout_of(task):
    return setup_of(table(task, noise=0.3), "target.column=y", "splitter=holdout")


@pytest.mark.parametrize("name", sorted(set(shipped_models()) - {"custom"}))
def test_it_has_its_files_name_and_a_rank_in_complexity(name):
    assert shipped_models()[name].name == name
    assert shipped_models()[name].complexity is not None


@pytest.mark.parametrize("task", ["multiclass", "regression"])
@pytest.mark.parametrize("name", WITH_AN_ESTIMATOR)
def test_it_learns_and_gives_the_same_predictions_each_time(name, task):
    model, setup = model_option(name), holdout_of(task)
    if not (path := model.regressor if task == "regression" else model.classifier):
        pytest.skip(f"{name} has no estimator for this task")
    pytest.importorskip(path.partition(".")[0])
    few_trees = {rounds: 20 for rounds in ("n_estimators", "iterations") if rounds in model.params}
    model = replace(model, params=model.params | few_trees)

    first, second = (cross_validate(setup, model, train=False).folds[0].val[0] for _ in range(2))

    assert np.array_equal(first.values, second.values)
    if task == "regression":
        assert np.mean((first.values - first.y) ** 2) < first.y.var()
    else:
        assert first.values.sum(axis=1) == pytest.approx(1)
        assert np.mean(first.decided == first.y) > np.bincount(first.y).max() / len(first.y)
