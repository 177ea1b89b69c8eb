"""Any scikit-learn scorer, by its name, applied to predictions that are already made."""

from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.metrics import get_scorer

from basefit.data.outcome import Outcome
from basefit.errors import BasefitError
from basefit.evaluation.metric import Metric, require_targets
from basefit.evaluation.predictions import Predictions
from basefit.evaluation.quiet import quiet
from basefit.models.statistic import MEAN, MEDIAN

# scikit-learn publishes no traits of its scorers, so these are told by a part of the name.
OF_NUMBERS = ("error", "deviance", "explained_variance")
SHARES = ("f1", "precision", "recall", "jaccard", "top_k")
# They measure against the spread of the truth. Where it has none, scikit-learn gives a stand-in such as 0.
RELATIVE = ("d2_", "explained", "likelihood", "info", "rand_", "homogen", "complete", "v_measure")


class _GivenNumbers(RegressorMixin, BaseEstimator):
    """A scorer asks an estimator for its predictions. This one is handed them as X."""

    def predict(self, X: np.ndarray) -> np.ndarray:
        return X


class _GivenClasses(ClassifierMixin, BaseEstimator):
    """Likewise; X holds the probabilities, and then the decided class."""

    def __init__(self, classes: int) -> None:
        self.classes, self.classes_, self.gave_labels = classes, np.arange(classes), False

    def predict(self, X: np.ndarray) -> np.ndarray:
        self.gave_labels = True
        return X[:, -1].astype(int)

    def predict_proba(self, X: np.ndarray) -> np.ndarray:
        return X[:, :-1]


class ScorerFormula:
    """One call a resample. An error makes that score undefined."""

    def __init__(self, name: str, outcome: Outcome) -> None:
        self.name, self.scorer, self.takes_labels = name, get_scorer(name), False
        self.last_error: str | None = None
        classes = len(outcome.classes)
        rows = np.arange(max(12, 2 * classes))
        y = rows % classes if classes else rows + 0.5
        trial = Predictions(outcome, rows, y, np.eye(classes)[y.astype(int)] if classes else y)
        self.flawless, self.objection = self._score(trial, None), self.last_error
        self._score(trial, np.ones(len(rows)))
        self.takes_weights, self.last_error = self.last_error is None, None

    def __call__(self, p: Predictions, counts: np.ndarray) -> np.ndarray:
        if p.weight is not None and not self.takes_weights:
            raise BasefitError(
                f"dataset.weight is set, and scikit-learn's {self.name} takes no weights. "
                "Choose another metric, or set dataset.weight=null."
            )
        if "deviance" in self.name:
            require_targets(self.name, p, above_zero="gamma" in self.name)
        if "percentage" in self.name and (p.y == 0).any():
            raise BasefitError(
                f"{self.name} divides by the target, and {p.outcome.column!r} holds 0. Use mae instead."
            )
        drawn = (p.take(np.repeat(np.arange(len(p.y)), row.astype(int))) for row in counts)
        return np.array([self._score(rows, rows.weight) for rows in drawn])

    def _score(self, p: Predictions, weight: np.ndarray | None) -> float:
        counted = p.y if weight is None else p.y[weight > 0]
        if not len(counted) or (np.ptp(counted) == 0 and _has(self.name, RELATIVE)):
            return float("nan")
        classes = len(p.outcome.classes)
        given: Any = _GivenClasses(classes) if classes else _GivenNumbers()
        X, y, weight = self._of_classes(p, weight) if classes else (p.values, p.y, weight)
        try:
            with quiet():
                score = self.scorer(given, X, y, **({} if weight is None else {"sample_weight": weight}))
        except (ValueError, TypeError, ZeroDivisionError) as error:
            self.last_error = " ".join(str(error).split())
            return float("nan")
        self.takes_labels = bool(classes) and given.gave_labels
        return float(score) if np.isfinite(score) else float("nan")

    def _of_classes(self, p: Predictions, weight: np.ndarray | None) -> tuple[Any, Any, Any]:
        X, y, classes = np.column_stack([p.values, p.decided]), p.y, len(p.outcome.classes)
        if p.outcome.positive == 0:  # a scorer takes 1 for the positive class
            X, y = np.column_stack([X[:, 1], X[:, 0], 1 - X[:, 2]]), 1 - y
        absent = np.setdiff1d(np.arange(classes), y)
        if len(absent) and not self.takes_labels:
            # A scorer of probabilities must meet every class, so each absent one gets a row of no weight.
            weight = np.r_[np.ones(len(y)) if weight is None else weight, np.zeros(len(absent))]
            X, y = np.vstack([X, X[[0] * len(absent)]]), np.r_[y, absent]
        return X, y, weight


def _has(name: str, parts: tuple[str, ...]) -> bool:
    return any(part in name for part in parts)


def scorer_metric(name: str, outcome: Outcome) -> Metric:
    """Refuses a scorer that does not suit the target."""
    refusal = f"The metric {name!r} does not suit a {outcome.kind} target"
    if _has(name, OF_NUMBERS) == outcome.has_classes:
        other, way_out = ("numbers", "log_loss") if outcome.has_classes else ("classes", "rmse")
        raise BasefitError(f"{refusal} (it is for {other}). Choose another, such as {way_out}.")
    if name == "top_k_accuracy" and outcome.is_binary:
        raise BasefitError(f"{refusal}: the top two of two classes are always right. Use accuracy.")
    formula = ScorerFormula(name, outcome)
    if formula.objection:
        raise BasefitError(f"{refusal}. Choose another. scikit-learn says: {formula.objection}")
    best = 0.0 if name.startswith("neg_") else 1.0
    return Metric(
        name,
        formula,
        True,
        perfect=best if abs(formula.flawless - best) < 1e-9 and "positive_" not in name else None,
        worst=0.0 if name.startswith(SHARES) else None,
        uses_threshold=formula.takes_labels,
        statistic=MEDIAN if "absolute" in name else MEAN,
        squared=_has(name, ("deviance", "explained_variance", "brier")),
        builtin=False,
        rewards_noise=formula.takes_labels,
    )
