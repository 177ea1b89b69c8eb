"""A Gaussian process that learns a length scale for each feature, from a bounded sample of the rows.

Its kernel is a Matérn 3/2 plus a line. scikit-learn's own holds an array of rows × rows × features while it
learns the scales, and takes neither row weights nor more than a few thousand rows.
"""

from typing import Any, Self

import numpy as np
from scipy import linalg, optimize, special
from scipy.linalg import lapack
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin

from basefit.models.interrupt import raise_if_stopped

MAX_ROWS, MAX_FEATURES, CALIBRATION_ROWS = 20_000, 300, 1_500
FINE = (20, 400, 1_500)
# Rows are taken in pieces, so that their kernel stays in the processor's cache.
CHUNK_ROWS = 128
# In logarithms: how far one step may move a variance, and the pull of each feature's towards the others'.
STEP_SIZE, SHRINKAGE = 0.7, 0.3
# Keeps a kernel positive definite where rows are copies.
JITTER = 1e-6
# Points at which the slopes are taken, on the line from the mean row to a row that is explained.
LINE_POINTS = 12


def matern(a: np.ndarray, b: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The kernel (1 + r) exp(-r) of two sets of scaled rows, and exp(-r), from which its slopes follow."""
    distance = (-2 * a) @ b.T
    distance += (a * a).sum(axis=1)[:, None]
    distance += (b * b).sum(axis=1)
    np.sqrt(np.abs(distance, out=distance), out=distance)
    decay = np.exp(-distance)
    distance += 1
    distance *= decay
    return distance, decay


def variances(logs: np.ndarray) -> tuple[float, float, np.ndarray, np.ndarray]:
    """Of the curve and of the noise; then each feature's inverse squared length, and its slope's variance."""
    values = np.exp(logs)
    scales, slopes = values[2:].reshape(2, -1)
    return values[0], values[1], scales, slopes


def likelihood_gradient(logs: np.ndarray, X: np.ndarray, Y: np.ndarray, weight: np.ndarray) -> np.ndarray:
    """Of the log marginal likelihood, averaged over the columns of Y."""
    curve, noise, scales, slopes = variances(logs)
    scaled = X * np.sqrt(scales)
    near, decay = matern(scaled, scaled)
    kernel = curve * near + (X * slopes) @ X.T
    kernel[np.diag_indices(len(X))] += noise / weight + JITTER
    half = lapack.dtrtri(linalg.cholesky(kernel.T, overwrite_a=True, check_finite=False), overwrite_c=True)[0]
    inverse = half @ half.T
    solved = inverse @ Y
    pull = solved @ (solved.T / Y.shape[1]) - inverse
    decay *= pull
    by_curve, by_noise = curve * np.vdot(pull, near), noise * pull.diagonal() @ (1 / weight)
    by_scale = curve * ((scaled * (decay @ scaled)).sum(axis=0) - decay.sum(axis=1) @ scaled**2)
    return np.concatenate([[by_curve, by_noise], by_scale, slopes * (X * (pull @ X)).sum(axis=0)]) / 2


class _GaussianProcess(BaseEstimator):
    """The variances are learned in `n_steps` of `batch_rows` rows. The curve rests on `landmarks` rows.

    From `fine_from` train rows, those three are `FINE`.
    """

    def __init__(
        self,
        n_steps: int = 8,
        batch_rows: int = 200,
        landmarks: int = 400,
        random_state: int | None = None,
        fine_from: int | None = None,
    ) -> None:
        self.n_steps = n_steps
        self.batch_rows = batch_rows
        self.landmarks = landmarks
        self.random_state = random_state
        self.fine_from = fine_from

    def _sample(self, rows: int, weight: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
        """The rows to learn from, in a random order, and their weights."""
        weight = np.ones(rows) if weight is None else np.asarray(weight, float)
        kept = np.random.default_rng(self.random_state).permutation(np.flatnonzero(weight))[:MAX_ROWS]
        return kept, weight[kept] / weight[kept].mean()

    def _fit(self, X: np.ndarray, Y: np.ndarray, weight: np.ndarray, left_out: int = 0) -> np.ndarray:
        """Returns what each of the first `left_out` rows would be given by a fit without it."""
        self.mean_ = weight @ Y / len(Y)
        self.unit_ = np.sqrt(np.mean(weight @ (Y - self.mean_) ** 2) / len(Y)) or 1.0
        Y = (Y - self.mean_) / self.unit_
        self.feature_importances_ = np.zeros(X.shape[1])
        # Of a wide table, the features that correlate most with the target.
        self.columns_ = np.sort(np.argsort(-((X.T @ (Y * weight[:, None])) ** 2).sum(axis=1))[:MAX_FEATURES])
        self.centre_ = X[:, self.columns_].mean(axis=0)
        X = X[:, self.columns_] - self.centre_
        is_fine = self.fine_from is not None and len(X) >= self.fine_from
        steps, batch, landmarks = FINE if is_fine else (self.n_steps, self.batch_rows, self.landmarks)
        curve, noise, scales, slopes = variances(self._learn(X, Y, weight, steps, min(batch, len(X))))
        self.scales_ = np.sqrt(scales)
        self.landmarks_ = X[:landmarks] * self.scales_

        # Subset of regressors: a ridge regression on each landmark's kernel and on the features.
        count, root = len(self.landmarks_), np.sqrt(weight)[:, None]
        basis = np.vstack([self._basis(part) for part in _chunks(X)])
        penalty = linalg.block_diag(basis[:count, :count] * (noise / curve), np.diag(noise / slopes))
        basis *= root
        penalty += basis.T @ basis
        penalty[np.diag_indices(len(penalty))] += JITTER
        factor = linalg.cholesky(penalty.T, lower=True, overwrite_a=True, check_finite=False)
        self.dual_ = linalg.cho_solve((factor, True), basis.T @ (Y * root), check_finite=False)
        self.feature_importances_[self.columns_] = self._squared_slopes(X[:CHUNK_ROWS]) * X.var(axis=0)

        basis, root, Y = basis[:left_out], root[:left_out], Y[:left_out]
        leverage = (linalg.solve_triangular(factor, basis.T, lower=True, check_finite=False) ** 2).sum(axis=0)
        missed = (Y - basis @ self.dual_ / root) / np.maximum(1 - leverage, JITTER)[:, None]
        return self.mean_ + self.unit_ * (Y - missed)

    def _learn(self, X: np.ndarray, Y: np.ndarray, weight: np.ndarray, steps: int, batch: int) -> np.ndarray:
        """The logarithms of `variances`, by Adam. Stopping after few steps keeps them from overfitting."""
        width, share = X.shape[1], 1 / (X.var(axis=0).sum() + JITTER)
        logs = np.log(np.concatenate([[0.5, 0.25], np.repeat([0.5 * share, 0.3 * share], width)]))
        mean, square = np.zeros((2, len(logs) + 2))
        for step in range(1, steps + 1):
            raise_if_stopped()
            rows = np.arange(step * batch, (step + 1) * batch) % len(X)
            gradient = likelihood_gradient(logs, X[rows], Y[rows], weight[rows]) * len(X) / batch
            by_feature = logs[2:].reshape(2, -1)
            # Two more directions move all the lengths, and all the slopes, together.
            gradient = np.append(gradient, gradient[2:].reshape(2, -1).sum(axis=1))
            gradient[2:-2] -= SHRINKAGE * (by_feature - by_feature.mean(axis=1, keepdims=True)).ravel()
            mean, square = 0.5 * mean + 0.5 * gradient, 0.7 * square + 0.3 * gradient**2
            move = STEP_SIZE * mean / (1 - 0.5**step) / (np.sqrt(square / (1 - 0.7**step)) + 0.3)
            logs += move[:-2]
            logs[2:] += np.repeat(move[-2:], width) / 2
            np.clip(logs, -20, 8, out=logs)
        return logs

    def _basis(self, X: np.ndarray) -> np.ndarray:
        return np.hstack([matern(X * self.scales_, self.landmarks_)[0], X])

    def _squared_slopes(self, X: np.ndarray) -> np.ndarray:
        """Of the prediction in each feature, averaged over these rows."""
        scaled, count = X * self.scales_, len(self.landmarks_)
        decay, total = matern(scaled, self.landmarks_)[1], np.zeros(X.shape[1])
        for dual in self.dual_.T:
            pull = decay * dual[:count]
            curved = pull @ self.landmarks_ - scaled * pull.sum(axis=1, keepdims=True)
            total += ((curved * self.scales_ + dual[count:]) ** 2).mean(axis=0)
        return total

    def _posterior_mean(self, X: Any) -> np.ndarray:
        parts = _chunks(np.asarray(X, float)[:, self.columns_] - self.centre_)
        return self.mean_ + self.unit_ * np.vstack([self._basis(part) @ self.dual_ for part in parts])

    def at_centre(self) -> np.ndarray:
        """The posterior mean of the mean row."""
        return self.mean_ + self.unit_ * (self._basis(np.zeros((1, len(self.columns_)))) @ self.dual_)[0]

    def contributions(self, X: Any) -> np.ndarray:
        """By row, each of `columns_` and output: the slopes, integrated along the line from the mean row."""
        parts = _chunks(np.asarray(X, float)[:, self.columns_] - self.centre_)
        return self.unit_ * np.concatenate([self._integrated_slopes(part) for part in parts])

    def _integrated_slopes(self, X: np.ndarray) -> np.ndarray:
        scaled, count = X * self.scales_, len(self.landmarks_)
        points, weights = np.polynomial.legendre.leggauss(LINE_POINTS)
        towards, away = np.zeros((2, len(X), count))
        for point, weight in zip((points + 1) / 2, weights / 2, strict=True):
            decay = weight * matern(point * scaled, self.landmarks_)[1]
            towards += decay
            away += point * decay
        slopes = [
            (towards * dual) @ self.landmarks_ - scaled * (away @ dual)[:, None]
            for dual in self.dual_[:count].T
        ]
        values = scaled[:, :, None] * np.stack(slopes, axis=2) + X[:, :, None] * self.dual_[count:]
        # The little that the points miss is shared by size, so that the sum is exact.
        missed = (self._basis(X) - self._basis(0 * X[:1])) @ self.dual_ - values.sum(axis=1)
        sizes = np.abs(values)
        return values + sizes * (missed / np.maximum(sizes.sum(axis=1), 1e-300))[:, None]


def _chunks(X: np.ndarray) -> list[np.ndarray]:
    return np.split(X, range(CHUNK_ROWS, len(X), CHUNK_ROWS))


class GPRegressor(RegressorMixin, _GaussianProcess):
    """Predicts the posterior mean."""

    def fit(self, X: Any, y: np.ndarray, sample_weight: np.ndarray | None = None) -> Self:
        rows, weight = self._sample(len(y), sample_weight)
        self._fit(np.asarray(X, float)[rows], np.asarray(y, float)[rows, None], weight)
        return self

    def predict(self, X: Any) -> np.ndarray:
        return self._posterior_mean(X)[:, 0]


class GPClassifier(ClassifierMixin, _GaussianProcess):
    """Regresses an indicator of each class, and learns from leave-one-out values how sure to be."""

    def fit(self, X: Any, y: np.ndarray, sample_weight: np.ndarray | None = None) -> Self:
        self.classes_, codes = np.unique(y, return_inverse=True)
        rows, weight = self._sample(len(y), sample_weight)
        indicators = np.equal.outer(codes[rows], np.arange(len(self.classes_)))
        terms = self._terms(self._fit(np.asarray(X, float)[rows], indicators, weight, CALIBRATION_ROWS))
        counts, start = (indicators * weight[:, None])[:CALIBRATION_ROWS], np.array([1.0, 0.0])

        def loss(link: np.ndarray) -> tuple[float, np.ndarray]:
            logs = self._log_chances(terms, link)
            excess = np.exp(logs) * counts.sum(axis=1, keepdims=True) - counts
            away = link - start
            return away @ away / 8 - np.vdot(counts, logs), away / 4 + np.tensordot(excess, terms)

        self.link_ = optimize.minimize(loss, start, jac=True, bounds=[(0, None)] * 2, tol=1e-5).x
        return self

    def _terms(self, values: np.ndarray) -> np.ndarray:
        """How far each class stands above its base rate: as a difference, and as a ratio for rare ones."""
        rate = self.mean_ + JITTER
        return np.stack([(values - rate) / self.unit_, np.log(np.clip(values, rate / 5, 1) / rate)], axis=-1)

    def _log_chances(self, terms: np.ndarray, link: np.ndarray) -> np.ndarray:
        return special.log_softmax(np.log(self.mean_ + JITTER) + terms @ link, axis=1)

    def predict_proba(self, X: Any) -> np.ndarray:
        return self.chances(self._posterior_mean(X))

    def chances(self, means: np.ndarray) -> np.ndarray:
        return np.exp(self._log_chances(self._terms(means), self.link_))

    def predict(self, X: Any) -> np.ndarray:
        return self.classes_[self.predict_proba(X).argmax(axis=1)]
