"""Nearest neighbours that honour row weights, which scikit-learn's do not take."""

from typing import Any, Self

import numpy as np
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor


def _votes(model: Any, X: Any) -> tuple[np.ndarray, np.ndarray]:
    """Each row's neighbours, and their shares of the vote."""
    distances, neighbours = model.kneighbors(X, min(model.n_neighbors, model.n_samples_fit_))
    votes = np.ones(distances.shape)
    if model.weights == "distance":
        exact = distances == 0
        votes = np.where(exact.any(axis=1, keepdims=True), exact, 1 / np.where(exact, 1, distances))
    if model.row_weights_ is not None:
        weighted = votes * model.row_weights_[neighbours]
        votes = np.where(weighted.any(axis=1, keepdims=True), weighted, votes)
    return neighbours, votes


class NeighboursClassifier(KNeighborsClassifier):
    """Each neighbour votes for its class, by its row weight."""

    def fit(self, X: Any, y: np.ndarray, sample_weight: np.ndarray | None = None) -> Self:
        self.row_weights_ = sample_weight
        self.codes_ = np.unique(y, return_inverse=True)[1]
        return super().fit(X, y)

    def predict_proba(self, X: Any) -> np.ndarray:
        neighbours, votes = _votes(self, X)
        totals = np.zeros((len(votes), len(self.classes_)))
        np.add.at(totals, (np.arange(len(votes))[:, None], self.codes_[neighbours]), votes)
        return totals / totals.sum(axis=1, keepdims=True)

    def predict(self, X: Any) -> np.ndarray:
        return self.classes_[self.predict_proba(X).argmax(axis=1)]


class NeighboursRegressor(KNeighborsRegressor):
    """The mean of the neighbours' targets, by their row weights."""

    def fit(self, X: Any, y: np.ndarray, sample_weight: np.ndarray | None = None) -> Self:
        self.row_weights_ = sample_weight
        self.targets_ = np.asarray(y, float)
        return super().fit(X, y)

    def predict(self, X: Any) -> np.ndarray:
        neighbours, votes = _votes(self, X)
        return np.average(self.targets_[neighbours], axis=1, weights=votes)
