"""Building and fitting any scikit-learn estimator."""

import copy
import inspect
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse, special

from basefit.data.outcome import Outcome
from basefit.errors import RunFailed
from basefit.models.labels import labels_for, weights_by_code
from basefit.models.request import FitRequest
from basefit.models.row_weights import fit_weighted
from basefit.models.saved import with_params
from basefit.models.spec import estimator_path, import_estimator, parameters

# Estimators whose `predict` is known to give the likeliest class, which spares a call. Any other is asked.
LIKELIEST_CLASS = (
    *("LogisticRegression", "DecisionTreeClassifier", "RandomForestClassifier"),
    *("ExtraTreesClassifier", "NeighboursClassifier", "GPClassifier"),
)


@dataclass(frozen=True)
class UnfittedEstimator:
    """An estimator that is ready to be fitted, and the labels to fit it with."""

    estimator: Any
    labels: np.ndarray  # what it calls each class


@dataclass(frozen=True)
class FittedEstimator:
    """A fitted estimator that gives numbers, or a probability for each class that it saw."""

    estimator: Any
    classes: int  # 0 for numbers
    spread: np.ndarray | None  # of each feature, where there are coefficients to weigh by it
    facts: dict[str, Any]
    labels: np.ndarray | None  # what the estimator calls each class, if not its code
    decides: bool  # whether its own `predict` picks the class
    centre: np.ndarray | None = None  # the mean of each feature, where there is a `spread`

    def predict(self, X: Any) -> np.ndarray:
        if not self.classes:
            return np.asarray(self.estimator.predict(X), float)
        if hasattr(self.estimator, "predict_proba"):
            return self.by_code(np.asarray(self.estimator.predict_proba(X), float))
        if not hasattr(self.estimator, "decision_function"):
            return np.eye(self.classes)[self._codes(self.estimator.predict(X))]
        margins = np.asarray(self.estimator.decision_function(X), float)
        margins = np.column_stack([0 * margins, margins]) if margins.ndim == 1 else margins
        return self.by_code(special.softmax(margins, axis=1))

    def by_code(self, values: np.ndarray) -> np.ndarray:
        """With the last axis, which has the estimator's order of the classes, in that of their codes."""
        return values[..., np.argsort(self._columns())] if self.classes else values

    def votes(self, X: Any) -> np.ndarray:
        """The probabilities, moved so that the estimator's own answer leads in each row."""
        votes, decided = self.predict(X), self._codes(self.estimator.predict(X))
        threshold = getattr(self.estimator, "best_threshold_", getattr(self.estimator, "threshold", None))
        if isinstance(threshold, float) and self.classes == 2 and hasattr(self.estimator, "predict_proba"):
            # Centred on its threshold, so that several fits' mean probability meets their mean threshold.
            named = getattr(self.estimator, "pos_label", None)
            positive = self._columns()[1] if named is None else self._codes([named])[0]
            votes += np.where(np.arange(2) == positive, 0.5 - threshold, threshold - 0.5)
        rows = np.flatnonzero(votes.argmax(axis=1) != decided)
        leading, decided = votes[rows].argmax(axis=1), decided[rows]
        votes[rows, decided], votes[rows, leading] = votes[rows, leading] + 1e-9, votes[rows, decided]
        return votes

    def _columns(self) -> np.ndarray:
        """The code behind each column of the estimator's probabilities or margins."""
        known = getattr(self.estimator, "classes_", None)
        if known is not None:
            return self._codes(known)
        return np.arange(self.classes) if self.labels is None else np.argsort(self.labels)

    def _codes(self, answers: Any) -> np.ndarray:
        answers = np.ravel(answers)
        if self.labels is None:
            return answers.astype(int)
        matches = answers[:, None] == self.labels
        if not matches.any(axis=1).all():
            stray = answers[~matches.any(axis=1)].tolist()[0]
            raise RunFailed(f"The estimator predicted {stray!r}, which is no class that it was fitted on.")
        return matches.argmax(axis=1)

    def shares(self, sources: Sequence[str]) -> dict[str, float] | None:
        if self.spread is not None:
            # Root of the sum of squares: a plain sum would grow with a column's number of levels or terms.
            effects = (np.atleast_2d(self.estimator.coef_) * self.spread) ** 2
            return shares_by_source(effects.sum(axis=0), sources, power=0.5)
        gains = getattr(self.estimator, "feature_importances_", None)
        return None if gains is None or len(gains) != len(sources) else shares_by_source(gains, sources)


def shares_by_source(gains: np.ndarray, sources: Sequence[str], power: float = 1) -> dict[str, float] | None:
    """The gains of a matrix's columns, summed by the table's column, as shares. None if all are 0."""
    totals = dict.fromkeys(sources, 0.0)
    for source, gain in zip(sources, np.nan_to_num(gains).tolist(), strict=True):
        totals[source] += max(gain, 0)
    whole = sum(total**power for total in totals.values())
    return {source: total**power / whole for source, total in totals.items()} if whole > 0 else None


def accepted_names(factory: Any) -> tuple[list[str], bool]:
    """The parameters that a class names, and whether it takes others too."""
    entries = inspect.signature(factory).parameters.values()
    named = [entry.name for entry in entries if entry.kind not in (entry.VAR_KEYWORD, entry.VAR_POSITIONAL)]
    return named, any(entry.kind is entry.VAR_KEYWORD for entry in entries)


def construct(factory: Any, params: dict[str, Any]) -> Any:
    """Names with `__` reach inner estimators, as in scikit-learn."""
    estimator = factory(**{name: value for name, value in params.items() if "__" not in name})
    inner = {name: value for name, value in params.items() if "__" in name}
    return with_params(estimator, inner)


def with_classes(
    factory: Any, params: dict[str, Any], outcome: Outcome, present: np.ndarray
) -> UnfittedEstimator:
    """The estimator, with the class weights among `params` put in the labels that it will be given."""
    weights = {
        name: weights_by_code(value, outcome, present)
        for name, value in params.items()
        if name.split("__")[-1] == "class_weight" and isinstance(value, dict)
    }
    estimator = construct(factory, params | dict.fromkeys(weights))
    labels = labels_for(estimator, outcome, present)
    if weights:
        spelled = {
            n: dict(zip(labels.tolist(), by_code.values(), strict=True)) for n, by_code in weights.items()
        }
        estimator = construct(factory, params | spelled)
    return UnfittedEstimator(estimator, labels)


def build_estimator(request: FitRequest, present: np.ndarray) -> UnfittedEstimator:
    """The request's estimator, seeded at every depth. `present` are the classes of the train rows."""
    factory = import_estimator(estimator_path(request.spec, request.outcome) or "")
    params = parameters(request.spec, request.outcome)
    if "random_state" in accepted_names(factory)[0]:
        params["random_state"] = request.seed_from(params.get("random_state"))
    if request.spec.tree_rows and len(request.train) > request.spec.tree_rows:
        params |= {"bootstrap": True, "max_samples": request.spec.tree_rows / len(request.train)}
    built = with_classes(factory, params, request.outcome, present)
    for name, value in getattr(built.estimator, "get_params", dict)().items():
        if name.split("__")[-1] == "random_state" and value is None:
            built.estimator.set_params(**{name: request.seed_from()})
        if name.split("__")[-1] == "cv" and getattr(value, "random_state", 0) is None:
            # A splitter has no set_params, and the user's own may be shared between fits.
            seeded = copy.copy(value)
            seeded.random_state = request.seed_from()
            built.estimator.set_params(**{name: seeded})
        if name.split("__")[-1] == "decision_function_shape":  # a margin for each class, not for each pair
            built.estimator.set_params(**{name: "ovr"})
    return built


def takes_sparse(estimator: Any) -> bool:
    """Whether the estimator declares that it takes a sparse matrix."""
    from sklearn.base import BaseEstimator
    from sklearn.utils import get_tags

    return isinstance(estimator, BaseEstimator) and get_tags(estimator).input_tags.sparse


def fit_estimator(unfitted: UnfittedEstimator, request: FitRequest, X: Any, y: np.ndarray) -> FittedEstimator:
    """Fits it to a matrix, with the request's row weights. Classes in `y` are numbered from 0."""
    estimator, labels = unfitted.estimator, unfitted.labels if request.classes else None
    fit_weighted(estimator, X, y if labels is None else labels[y], request.train.weight)
    coefficients = getattr(estimator, "coef_", None)
    linear = isinstance(coefficients, np.ndarray) and coefficients.shape[-1:] == X.shape[1:]
    decides = (
        request.classes and hasattr(estimator, "predict") and type(estimator).__name__ not in LIKELIEST_CLASS
    )
    classes = int(y.max()) + 1 if request.classes else 0
    spread, centre = (_spread(X), _centre(X)) if linear else (None, None)
    return FittedEstimator(estimator, classes, spread, _facts(estimator, request), labels, decides, centre)


def _centre(X: Any) -> np.ndarray:
    return np.ravel(X.mean(axis=0)) if sparse.issparse(X) else np.asarray(X).mean(axis=0, dtype=float)


def _spread(X: Any) -> np.ndarray:
    if not sparse.issparse(X):
        return np.asarray(X).std(axis=0)
    return np.sqrt(np.maximum(np.ravel(X.power(2).mean(axis=0)) - np.ravel(X.mean(axis=0)) ** 2, 0))


def _facts(estimator: Any, request: FitRequest) -> dict[str, Any]:
    facts: dict[str, Any] = {}
    limit, used = getattr(estimator, "max_iter", None), getattr(estimator, "n_iter_", None)
    if (
        hasattr(estimator, "solver")
        and isinstance(limit, int)
        and used is not None
        and 0 < limit <= np.max(used)
    ):
        facts["unconverged"] = limit
    if request.classes and not hasattr(estimator, "predict_proba"):
        facts["no_probabilities"] = "margins" if hasattr(estimator, "decision_function") else "labels"
    if getattr(estimator, "n_neighbors", 0) > getattr(estimator, "n_samples_fit_", np.inf):
        facts["few_neighbours"] = estimator.n_samples_fit_
    return facts
