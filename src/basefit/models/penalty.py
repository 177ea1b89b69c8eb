"""A linear model whose penalty, and the scale of a skewed target, are picked inside the train rows."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.utils.class_weight import compute_sample_weight

from basefit.models.estimators import Learner, build_estimator, fit_estimator
from basefit.models.labels import weights_by_code
from basefit.models.request import FitRequest
from basefit.splitting.inner import inner_folds

# From the strongest penalty to the weakest.
PENALTIES = {"C": (0.03, 0.2, 1.5, 10.0, 80.0), "alpha": (1000.0, 100.0, 10.0, 1.0, 0.1)}
# One inner fold is evidence enough from this many rows, and a pick needs no more than the second number.
ONE_FOLD_ROWS, MOST_ROWS = 1_500, 8_000
SKEWED = 1.0


@dataclass(frozen=True)
class Bounded:
    """Numbers held to the range of the train targets, since a line extrapolates without limit."""

    inner: Learner
    low: float
    high: float
    smearing: float | None  # fitted on logarithms: the factor that turns a median into a mean

    @property
    def facts(self) -> dict[str, Any]:
        return self.inner.facts

    def predict(self, X: Any) -> np.ndarray:
        values = self.inner.predict(X)
        if self.smearing is not None:
            values = np.exp(np.minimum(values, np.log(self.high))) * self.smearing
        return np.clip(values, self.low, self.high)

    def shares(self, sources: list[str]) -> dict[str, float] | None:
        return self.inner.shares(sources)


def fit_with_picked_penalty(
    request: FitRequest, X: Any, y: np.ndarray, present: np.ndarray
) -> Learner | Bounded:
    name = "C" if request.classes else "alpha"
    skewed = not request.classes and y.min() > 0 and np.mean((y - y.mean()) ** 3) > SKEWED * y.std() ** 3
    penalties = (request.spec.params[name],) if name in request.spec.params else PENALTIES[name]
    folds = _folds(request, y)

    def fit(rows: np.ndarray | None, penalty: float, logged: bool) -> Learner | Bounded:
        own = replace(request, spec=replace(request.spec, params=request.spec.params | {name: penalty}))
        if rows is None:
            return _fit(own, X, y, present, logged)
        return _fit(replace(own, train=request.train.take(rows)), X[rows], y[rows], present, logged)

    def loss(penalty: float, logged: bool) -> float:
        return sum(
            _loss(request, fit(rows, penalty, logged).predict(X[held]), y, held) for rows, held in folds
        )

    if not folds:
        return fit(None, penalties[len(penalties) // 2], False)
    tried: dict[tuple[float, bool], float] = {}
    for logged in (False, True)[: 1 + skewed]:
        previous = np.inf
        for penalty in penalties:
            tried[penalty, logged] = loss(penalty, logged)
            if tried[penalty, logged] > previous:  # past the lowest point, and weak penalties are slow
                break
            previous = tried[penalty, logged]
    return fit(None, *min(tried, key=tried.__getitem__))


def _folds(request: FitRequest, y: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
    """Positions to fit on and to hold out, where the former have every class."""
    train, random = request.train, np.random.default_rng(request.seed)
    made = inner_folds(train, 4, request.seed, classes=request.classes, gap=request.gap)
    folds = [
        (np.sort(random.permutation(train.positions(fold.train))[:MOST_ROWS]), train.positions(fold.val))
        for fold in made[-1 if len(train) >= ONE_FOLD_ROWS else 0 :]
    ]
    weight = np.ones(len(y)) if train.weight is None else train.weight
    return [
        (rows, held)
        for rows, held in folds
        if weight[rows].any() and (not request.classes or len(np.unique(y[rows])) == y.max() + 1)
    ]


def _fit(request: FitRequest, X: Any, y: np.ndarray, present: np.ndarray, logged: bool) -> Learner | Bounded:
    learner = fit_estimator(build_estimator(request, present), request, X, np.log(y) if logged else y)
    if request.classes:
        return learner
    smearing = float(y.sum() / np.exp(learner.predict(X)).sum()) if logged else None
    return Bounded(learner, float(y.min()), float(y.max()), smearing)


def _loss(request: FitRequest, values: np.ndarray, y: np.ndarray, held: np.ndarray) -> float:
    if request.classes:
        losses = -np.log(np.maximum(values[np.arange(len(held)), y[held]], 1e-9))
    else:
        losses = (values - y[held]) ** 2
    if class_weight := request.spec.params.get("class_weight"):  # the pick must want what the fit wants
        if isinstance(class_weight, dict):
            class_weight = weights_by_code(class_weight, request.outcome, np.unique(request.train.y))
        losses = losses * compute_sample_weight(class_weight, y)[held]
    return float(losses.sum() if request.train.weight is None else losses @ request.train.weight[held])
