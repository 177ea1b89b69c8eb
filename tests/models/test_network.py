"""The blend's neural network."""

import numpy as np
import pytest

from basefit.models.network import NetworkClassifier, NetworkRegressor

X = np.random.default_rng(0).normal(size=(3000, 3))


def test_it_follows_a_product_and_a_step_whatever_the_rows_beside():
    y = 1000 + X[:, 0] * X[:, 1] + (X[:, 2] > 0.5)
    network = NetworkRegressor(random_state=0).fit(X[:2500], y[:2500])
    assert np.std(network.predict(X[2500:]) - y[2500:]) < 0.25 * y.std()
    assert network.predict(X[:1])[0] == pytest.approx(network.predict(X)[0], rel=1e-12)


@pytest.mark.parametrize("classes", [2, 3])
def test_its_probabilities_follow_the_weights(classes):
    y = np.random.default_rng(1).integers(classes, size=len(X))
    network = NetworkClassifier(random_state=0).fit(X, y, np.where(y == 0, 3.0, 1.0))
    assert network.predict_proba(X)[:, 0].mean() == pytest.approx(3 / (classes + 2), abs=0.06)
