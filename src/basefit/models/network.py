"""A small neural network for tables, on scikit-learn's perceptron.

Each number also enters as a few ramps between its quantiles, so that the network can follow a step as a tree
does (Gorishniy et al. 2022, "On Embeddings for Numerical Features"). The weights that predict are a running
mean of those that training visits, taken where held-out rows liked it best.
"""

from typing import Any, Self

import numpy as np
from scipy import special
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.neural_network import MLPClassifier, MLPRegressor

from basefit.models.interrupt import raise_if_stopped

# Training is checked so many times, and ends after so many checks without progress.
CHECKS, PATIENCE = 40, 6
# The share of the running mean that each check renews.
RENEWAL = 0.25
BATCH_ROWS, MAX_HELD_ROWS, MAX_RAMPS = 256, 4_000, 400


class _Network(BaseEstimator):
    """Two layers, trained for at most `n_steps` batches."""

    def __init__(
        self,
        width: int = 128,
        ramps: int = 10,
        n_steps: int = 1600,
        alpha: float = 0.05,
        random_state: int | None = None,
    ) -> None:
        self.width = width
        self.ramps = ramps
        self.n_steps = n_steps
        self.alpha = alpha
        self.random_state = random_state

    def _place_ramps(self, X: np.ndarray) -> None:
        count = min(self.ramps, MAX_RAMPS // X.shape[1])
        quantiles = np.quantile(X, np.linspace(0, 1, count + 1), axis=0, method="lower")
        lengths = np.diff(quantiles, axis=0)
        # An indicator has one ramp, which is itself.
        rises = (lengths > 0) & ((lengths > 0).sum(axis=0) > 1)
        self.columns_ = np.nonzero(rises)[1]
        self.starts_, self.lengths_ = quantiles[:-1][rises], lengths[rises]

    def _encoded(self, X: Any) -> np.ndarray:
        X = np.asarray(X, float)
        return np.hstack([X, np.clip((X[:, self.columns_] - self.starts_) / self.lengths_, 0, 1) - 0.5])

    def _train(self, kind: Any, X: Any, y: np.ndarray, weight: np.ndarray | None, **known: Any) -> None:
        """Rows are drawn in proportion to their weights. The held ones only say when to stop."""
        random, X = np.random.default_rng(self.random_state), np.asarray(X)
        weight = np.ones(len(y)) if weight is None else np.asarray(weight, float)
        rows = random.permutation(np.flatnonzero(weight))
        held, fit = np.split(rows, [min(len(rows) // 10, MAX_HELD_ROWS)])
        held = held if len(held) else fit
        self._place_ramps(X[fit[:20_000]])
        network = kind(
            hidden_layer_sizes=(self.width, self.width // 2),
            batch_size=BATCH_ROWS,
            learning_rate_init=0.003,
            alpha=self.alpha,
            beta_2=0.99,
            shuffle=False,
            random_state=self.random_state,
        )
        drawn = BATCH_ROWS * max(1, min(self.n_steps // CHECKS, len(fit) // BATCH_ROWS))
        watched, chances = self._encoded(X[held]).astype(np.float32), weight[fit] / weight[fit].sum()
        mean, best, losses = list[np.ndarray](), list[np.ndarray](), list[float]()
        while len(losses) < CHECKS and (not losses or len(losses) - np.argmin(losses) <= PATIENCE):
            raise_if_stopped()
            batch = random.choice(fit, drawn, p=chances)
            network.partial_fit(self._encoded(X[batch]).astype(np.float32), y[batch], **known)
            visited = [*network.coefs_, *network.intercepts_]
            mean = [old + RENEWAL * (new - old) for old, new in zip(mean or visited, visited, strict=True)]
            self.layers_ = mean
            losses.append(float(np.average(self._losses(watched, y[held]), weights=weight[held])))
            best = mean if np.argmin(losses) == len(losses) - 1 else best
        # In 64 bits, so that a row's prediction does not depend on the rows beside it.
        self.layers_ = [each.astype(float) for each in best]

    def _outputs(self, encoded: np.ndarray) -> np.ndarray:
        first, second, last, *biases = self.layers_
        hidden = np.maximum(np.maximum(encoded @ first + biases[0], 0) @ second + biases[1], 0)
        return np.asarray(hidden @ last + biases[2])

    def _losses(self, encoded: np.ndarray, y: np.ndarray) -> np.ndarray:
        raise NotImplementedError


class NetworkRegressor(RegressorMixin, _Network):
    """Predicts the mean."""

    def fit(self, X: Any, y: np.ndarray, sample_weight: np.ndarray | None = None) -> Self:
        self.mean_, self.unit_ = float(np.mean(y)), float(np.std(y)) or 1.0
        self._train(MLPRegressor, X, ((y - self.mean_) / self.unit_).astype(np.float32), sample_weight)
        return self

    def _losses(self, encoded: np.ndarray, y: np.ndarray) -> np.ndarray:
        return np.asarray((self._outputs(encoded)[:, 0] - y) ** 2)

    def predict(self, X: Any) -> np.ndarray:
        return self.mean_ + self.unit_ * self._outputs(self._encoded(X))[:, 0]


class NetworkClassifier(ClassifierMixin, _Network):
    """Predicts each class's probability."""

    def fit(self, X: Any, y: np.ndarray, sample_weight: np.ndarray | None = None) -> Self:
        self.classes_, codes = np.unique(y, return_inverse=True)
        self._train(MLPClassifier, X, codes, sample_weight, classes=np.arange(len(self.classes_)))
        return self

    def _log_chances(self, encoded: np.ndarray) -> np.ndarray:
        scores = self._outputs(encoded)
        # Two classes share one output, which is the second's lead.
        scores = np.hstack([0 * scores, scores]) if scores.shape[1] == 1 else scores
        return np.asarray(special.log_softmax(scores, axis=1))

    def _losses(self, encoded: np.ndarray, y: np.ndarray) -> np.ndarray:
        return np.asarray(-self._log_chances(encoded)[np.arange(len(y)), y])

    def predict_proba(self, X: Any) -> np.ndarray:
        return np.asarray(np.exp(self._log_chances(self._encoded(X))))

    def predict(self, X: Any) -> np.ndarray:
        return np.asarray(self.classes_[self.predict_proba(X).argmax(axis=1)])
