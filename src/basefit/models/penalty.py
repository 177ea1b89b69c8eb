"""A linear model whose penalty, and the scale of a skewed target, are picked inside the train rows."""

from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn import config_context
from sklearn.utils.class_weight import compute_sample_weight

from basefit.models.estimators import FittedEstimator, build_estimator, fit_estimator
from basefit.models.labels import weights_by_code
from basefit.models.quantile import move_to_quantile, takes_quantile
from basefit.models.request import FitRequest
from basefit.splitting.inner import inner_folds
from basefit.splitting.ordered import Parts

# From the strongest penalty to the weakest.
PENALTIES = {"C": (0.03, 0.2, 1.5, 10.0, 80.0), "alpha": (1000.0, 100.0, 10.0, 1.0, 0.1)}
# One inner fold is evidence enough from this many rows, and a pick needs no more than the second number.
ONE_FOLD_ROWS, MAX_ROWS = 1_500, 8_000
SKEWED = 1.0


@dataclass(frozen=True)
class ClippedLinear:
    """A linear model, clipped to the range of the train targets, since a line extrapolates without limit."""

    inner: FittedEstimator
    low: float
    high: float
    smearing: float | None  # fitted on logarithms: the factor that turns a median into a mean

    @property
    def facts(self) -> dict[str, Any]:
        return self.inner.facts

    def predict(self, X: Any) -> np.ndarray:
        return self.clipped(self.inner.predict(X))

    def clipped(self, values: np.ndarray) -> np.ndarray:
        if self.smearing is not None:
            values = np.exp(np.minimum(values, np.log(self.high))) * self.smearing
        return np.clip(values, self.low, self.high)

    def shares(self, sources: list[str]) -> dict[str, float] | None:
        return self.inner.shares(sources)


def fit_with_picked_penalty(
    request: FitRequest, X: Any, y: np.ndarray, present: np.ndarray
) -> FittedEstimator | ClippedLinear:
    """Fits a ridge or a logistic regression at the penalty that does best on inner folds."""
    if request.statistic.kind == "quantile" and takes_quantile(request.spec, request.outcome):
        return _fit_quantile(request, X, y, present)
    name = "C" if request.classes else "alpha"
    penalties = (request.spec.params[name],) if name in request.spec.params else PENALTIES[name]
    unfitted, folds = build_estimator(request, present), _folds(request, y)
    penalty, logged = penalties[len(penalties) // 2], False
    trial = _PenaltySearch(unfitted.estimator, X, request.train.weight, _loss_weight(request, y), folds)
    # The final fit checks the parameters and the matrix, which would cost a trial more than its sums.
    with config_context(assume_finite=True, skip_parameter_validation=True):
        if folds and request.classes:
            penalty = trial.logistic(unfitted.labels[y], penalties)
        elif folds:
            penalty, logged = trial.ridge(y, penalties)
    setattr(unfitted.estimator, name, penalty)
    learner = fit_estimator(unfitted, request, X, np.log(y) if logged else y)
    if request.classes:
        return learner
    smearing = float(y.sum() / np.exp(learner.predict(X)).sum()) if logged else None
    return ClippedLinear(learner, float(y.min()), float(y.max()), smearing)


def _fit_quantile(
    request: FitRequest, X: Any, y: np.ndarray, present: np.ndarray
) -> FittedEstimator | ClippedLinear:
    """The search judges by squared error, so a quantile is fitted at the penalty that is set."""
    learner = fit_estimator(build_estimator(request, present), request, X, y)
    move_to_quantile(learner.estimator, X, y, request.train.weight, request.statistic)
    robust = request.spec.preprocessing == "robust"
    return ClippedLinear(learner, float(y.min()), float(y.max()), None) if robust else learner


@dataclass(frozen=True)
class _PenaltySearch:
    """Finds the setting with the least loss on the held rows of the folds."""

    estimator: Any
    X: Any
    weight: np.ndarray | None
    loss_weight: np.ndarray
    folds: list[Parts]

    def _fit(self, estimator: Any, y: np.ndarray, rows: np.ndarray, **params: Any) -> Any:
        vars(estimator).update(params)
        return estimator.fit(self.X[rows], y[rows], None if self.weight is None else self.weight[rows])

    def logistic(self, labels: np.ndarray, penalties: Sequence[float]) -> float:
        """Each fit starts from the one before."""
        estimators, best, best_loss = [copy(self.estimator) for _ in self.folds], penalties[0], np.inf
        for penalty in penalties:
            loss = 0.0
            for estimator, (rows, held) in zip(estimators, self.folds, strict=True):
                self._fit(estimator, labels, rows, C=penalty, warm_start=True)
                of_truth = estimator.predict_proba(self.X[held])[labels[held, None] == estimator.classes_]
                loss -= self.loss_weight[held] @ np.log(np.maximum(of_truth, 1e-9))
            if loss >= best_loss:  # past the lowest point, and weak penalties are slow
                break
            best, best_loss = penalty, loss
        return best

    def ridge(self, y: np.ndarray, penalties: Sequence[float]) -> tuple[float, bool]:
        """Also whether to take logarithms. A ridge fits all settings at once, as the columns of a target."""
        skewed = y.min() > 0 and np.mean((y - y.mean()) ** 3) > SKEWED * y.std() ** 3
        settings = [(penalty, logged) for logged in (False, True)[: 1 + skewed] for penalty in penalties]
        alpha, logged = map(np.array, zip(*settings, strict=True))
        targets, loss = np.column_stack([np.log(y) if log else y for log in logged]), np.zeros(len(settings))
        for rows, held in self.folds:
            fitted, y_fit = self._fit(copy(self.estimator), targets, rows, alpha=alpha), y[rows]
            values = fitted.predict(self.X[np.r_[rows, held]]).reshape(-1, len(settings))
            if skewed:
                smearing = y_fit.sum() / np.exp(values[: len(rows), logged]).sum(axis=0)
                values[:, logged] = np.exp(np.minimum(values[:, logged], np.log(y_fit.max()))) * smearing
            missed = np.clip(values[len(rows) :], y_fit.min(), y_fit.max()) - y[held, None]
            loss += self.loss_weight[held] @ missed**2
        return settings[loss.argmin()]


def _folds(request: FitRequest, y: np.ndarray) -> list[Parts]:
    """Positions to fit on and to hold out, where the former have every class."""
    train, random = request.train, np.random.default_rng(request.seed)
    made = inner_folds(train, 4, request.seed, classes=request.classes, gap=request.gap)
    folds = [
        (np.sort(random.permutation(train.positions(fold.train))[:MAX_ROWS]), train.positions(fold.val))
        for fold in made[-1 if len(train) >= ONE_FOLD_ROWS else 0 :]
    ]
    weight = np.ones(len(y)) if train.weight is None else train.weight
    return [
        (rows, held)
        for rows, held in folds
        if weight[rows].any() and (not request.classes or len(np.unique(y[rows])) == y.max() + 1)
    ]


def _loss_weight(request: FitRequest, y: np.ndarray) -> np.ndarray:
    weight = np.ones(len(y)) if request.train.weight is None else request.train.weight
    if class_weight := request.spec.params.get("class_weight"):  # the pick must want what the fit wants
        if isinstance(class_weight, dict):
            class_weight = weights_by_code(class_weight, request.outcome, np.unique(request.train.y))
        return weight * compute_sample_weight(class_weight, y)
    return weight
