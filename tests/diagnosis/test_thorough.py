import json

import numpy as np
import pytest
from support import quick, setup_of

from basefit.diagnosis import subsets
from basefit.diagnosis.bias_variance import bias_variance
from basefit.diagnosis.evidence import gather_evidence
from basefit.diagnosis.learning_curve import doubling_gain, learning_curve
from basefit.diagnosis.permutation import permutation_importance
from basefit.evaluation.crossval import cross_validate
from basefit.runs.references import fit_references


def fitted(frame, *overrides):
    setup = setup_of(frame, "target.column=y", "splitter=kfold", "splitter.test.size=0", *overrides)
    return setup, cross_validate(setup, keep_models=True), fit_references(setup, ["dummy", "linear"])


def trained_on(monkeypatch, frame, *overrides):
    """The first fold's train rows, and each smaller set that the learning curve fits in its place."""
    setup, cv, references = fitted(frame, "model=linear", *overrides)
    seen = []

    def watched(smaller, **options):
        seen.append(smaller.folds[0].train)
        return cross_validate(smaller, **options)

    monkeypatch.setattr(subsets, "cross_validate", watched)
    learning_curve(setup, cv, gather_evidence(setup, cv, references))
    assert len(seen) == 4
    return setup.folds[0].train, seen


def test_a_learning_curve_takes_whole_groups(table, monkeypatch):
    frame = table(lambda x: x[:, 0]).assign(g=np.arange(400) % 50)
    train, subsets = trained_on(monkeypatch, frame, "dataset.group=g")
    for rows in subsets:
        assert set(rows) < set(train)
        assert set(frame.g[rows].value_counts()) == {8}


def test_a_learning_curve_takes_the_latest_times(table, monkeypatch):
    frame = table(lambda x: x[:, 0]).assign(t=np.random.default_rng(0).permutation(400) // 2)
    train, subsets = trained_on(monkeypatch, frame, "dataset.time=t", "splitter=time_series")
    for rows in subsets:
        assert frame.t[rows].min() > frame.t[np.setdiff1d(train, rows)].max()


@pytest.mark.parametrize("exponent", [0.25, 0.5, 1])
def test_a_power_law_is_extended_exactly(exponent):
    rows = np.array([100, 200, 400, 800, 1600])
    scores = 0.9 - 3.0 * rows ** -float(exponent)
    assert doubling_gain(list(rows[:-1]), list(scores[:-1])) == pytest.approx(scores[-1] - scores[-2])


@pytest.mark.slow
def test_the_variance_of_least_squares_follows_the_formula(table):
    found = bias_variance(*fitted(table(lambda x: x[:, 0], rows=1000, columns=20, noise=1), "model=linear"))
    assert found.variance == pytest.approx(21 / (800 - 22), rel=0.25)
    assert found.variance + found.bias_plus_noise == pytest.approx(found.error)


def test_one_neighbour_on_coin_flips_has_half_of_its_brier_score_in_variance(table):
    found = bias_variance(*fitted(table(lambda x: 0, cut=0), "model=knn", "model.params.n_neighbors=1"))
    assert (found.loss, found.variance) == ("brier", pytest.approx(0.25, rel=0.1))
    assert found.noise_at_most == pytest.approx(0.25, abs=0.01)


def test_shuffling_a_column_costs_twice_its_share_of_the_variance(table):
    frame = table(lambda x: 2 * x[:, 0] + x[:, 1], rows=2000)
    setup, cv, _ = fitted(frame, "model=linear", "evaluation.metric=mse")
    found = {entry.feature: entry.importance for entry in permutation_importance(setup, cv).features}
    assert list(found) == ["x0", "x1", "x2"]
    assert found == pytest.approx({"x0": 8, "x1": 2, "x2": 0}, rel=0.12, abs=0.01)


@pytest.mark.slow
def test_a_tiny_table_gives_strict_json_with_every_summary(table):
    tiny = table(lambda x: x[:, 0], rows=12, cut=0)
    found = quick(
        tiny, "model=tree", "splitter.folds=2", "splitter.test.size=0", "evaluation=thorough"
    ).result
    json.dumps(found, allow_nan=False)
    assert all(
        found[part]["summary"] for part in ("learning_curve", "bias_variance", "permutation_importance")
    )
