"""The Gaussian process against scikit-learn's exact one, and against planted truths."""

import numpy as np
import pytest
from scipy.optimize import approx_fprime
from scipy.special import expit
from scipy.stats import multivariate_normal
from sklearn.gaussian_process.kernels import Matern

from basefit.models import gaussian_process
from basefit.models.gaussian_process import GPClassifier, GPRegressor, likelihood_gradient, variances


def rows(count, width=3, seed=0):
    random = np.random.default_rng(seed)
    return random.normal(size=(count, width)), random.normal(size=count), random.uniform(0.3, 3, count)


def covariance(logs, X, weight):
    curve, noise, scales, slopes = variances(logs)
    return curve * Matern(np.sqrt(3 / scales), nu=1.5)(X) + (X * slopes) @ X.T + np.diag(noise / weight)


@pytest.mark.parametrize("seed", range(3))
def test_the_gradient_is_that_of_the_marginal_likelihood(seed):
    (X, y, weight), logs = rows(25, seed=seed), np.random.default_rng(seed).normal(size=8)
    expected = approx_fprime(logs, lambda at: multivariate_normal(cov=covariance(at, X, weight)).logpdf(y))
    assert likelihood_gradient(logs, X, y[:, None], weight) == pytest.approx(expected, abs=1e-3)


def test_with_a_landmark_on_every_row_the_fit_and_its_left_out_values_are_exact(monkeypatch):
    (X, y, weight), logs, model = rows(40), np.linspace(-1, 0.5, 8), GPRegressor()
    weight /= weight.mean()
    X, y = X - X.mean(axis=0), y - np.average(y, weights=weight)
    monkeypatch.setattr(model, "_learn", lambda *_: logs)
    left_out = model._fit(X, y[:, None], weight, left_out=1)
    whole = covariance(logs, X, weight)
    signal = whole - np.diag(np.exp(logs[1]) / weight)
    assert model.predict(X) == pytest.approx(signal @ np.linalg.solve(whole, y), abs=1e-3)
    assert left_out[0, 0] == pytest.approx(whole[0, 1:] @ np.linalg.solve(whole[1:, 1:], y[1:]), abs=1e-3)


def test_it_finds_a_curve_among_useless_features_and_names_its_cause(monkeypatch):
    monkeypatch.setattr(gaussian_process, "MAX_FEATURES", 8)
    X, noise, _ = rows(600, 12)
    truth = np.sin(2 * X[:, 10]) + X[:, 10] / 2
    model = GPRegressor(landmarks=100, random_state=0).fit(X[:400], (truth + 0.1 * noise)[:400])
    assert np.std(model.predict(X[400:]) - truth[400:]) < 0.15
    assert model.feature_importances_[10] > 0.9 * model.feature_importances_.sum()


@pytest.mark.parametrize(("slope", "offset"), [(0, 0), (2, 0), (1.5, -3)])
def test_its_probabilities_are_close_to_the_true_ones(slope, offset):
    X, *_ = rows(900)
    truth = expit(slope * X[:, 0] + offset)
    y = np.where(np.random.default_rng(1).random(900) < truth, "yes", "no")
    chances = GPClassifier(landmarks=50, random_state=0).fit(X[:600], y[:600]).predict_proba(X[600:])
    assert np.abs(chances[:, 1] - truth[600:]).mean() < 0.05


@pytest.mark.parametrize("kind", [GPRegressor, GPClassifier])
def test_rows_without_weight_teach_nothing(kind):
    X, *_ = rows(80)
    y, weight = (X[:, 0] > 0) * 1, np.arange(80) < 40
    spoilt = kind(random_state=0).fit(X, np.where(weight, y, 1 - y), weight)
    assert spoilt.predict(X) == pytest.approx(kind(random_state=0).fit(X[:40], y[:40]).predict(X))


@pytest.mark.parametrize("X", [np.zeros((6, 2)), np.eye(2), np.repeat(np.eye(2), 150, axis=0)])
def test_constant_tiny_and_copied_rows_get_finite_answers(X):
    y, weight = (X[:, 0] > 0) | (np.arange(len(X)) == 0), np.geomspace(1e-6, 1e6, len(X))
    assert np.isfinite(GPRegressor(random_state=0).fit(X, y, weight).predict(X)).all()
    assert GPClassifier(random_state=0).fit(X, y, weight).predict_proba(X).sum(axis=1) == pytest.approx(1)
