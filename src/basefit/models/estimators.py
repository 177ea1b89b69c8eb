"""Building and fitting any scikit-learn estimator."""

import inspect
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse, special

from basefit.data.outcome import Outcome
from basefit.errors import BasefitError, suggest
from basefit.models.job import Job
from basefit.models.spec import estimator_path, import_estimator, parameters


@dataclass(frozen=True)
class Learner:
    """A fitted estimator that gives numbers, or a probability for each class that it saw."""

    estimator: Any
    classes: int  # 0 for numbers
    spread: np.ndarray | None  # of each feature, where there are coefficients to weigh by it
    facts: dict[str, Any]

    def predict(self, X: Any) -> np.ndarray:
        if not self.classes:
            return np.asarray(self.estimator.predict(X), float)
        if hasattr(self.estimator, "predict_proba"):
            order = np.argsort(getattr(self.estimator, "classes_", np.arange(self.classes)))
            return np.asarray(self.estimator.predict_proba(X), float)[:, order]
        if not hasattr(self.estimator, "decision_function"):
            return np.eye(self.classes)[np.ravel(self.estimator.predict(X)).astype(int)]
        margins = np.asarray(self.estimator.decision_function(X), float)
        return special.softmax(
            np.column_stack([0 * margins, margins]) if margins.ndim == 1 else margins, axis=1
        )

    def shares(self, sources: Sequence[str]) -> dict[str, float] | None:
        if self.spread is not None:
            # Root of the sum of squares: a plain sum would grow with a column's number of levels or terms.
            effects = (np.atleast_2d(self.estimator.coef_) * self.spread) ** 2
            return shares_by_source(effects.sum(axis=0), sources, power=0.5)
        gains = getattr(self.estimator, "feature_importances_", None)
        return None if gains is None or len(gains) != len(sources) else shares_by_source(gains, sources)


def shares_by_source(gains: np.ndarray, sources: Sequence[str], power: float = 1) -> dict[str, float] | None:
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
    return estimator.set_params(**inner) if inner else estimator


def weights_by_code(by_label: dict[Any, float], outcome: Outcome, present: np.ndarray) -> dict[int, float]:
    """`class_weight` is written in the user's labels, and estimators see codes."""
    weights = {}
    for label, weight in by_label.items():
        matches = [i for i, own in enumerate(outcome.classes) if label == own or str(label) == str(own)]
        if not matches:
            raise BasefitError(
                f"model.params.class_weight names {label!r}, which is no class of {outcome.column!r}. "
                + suggest(str(label), outcome.names)
            )
        weights[matches[0]] = weight
    return {code: weights.get(index, 1.0) for code, index in enumerate(present.tolist())}


def build_estimator(job: Job, present: np.ndarray) -> Any:
    factory = import_estimator(estimator_path(job.spec, job.outcome) or "")
    params = parameters(job.spec, job.outcome)
    if "random_state" in accepted_names(factory)[0]:
        params["random_state"] = job.seed_from(params.get("random_state"))
    if isinstance(params.get("class_weight"), dict):
        params["class_weight"] = weights_by_code(params["class_weight"], job.outcome, present)
    if job.spec.tree_rows and len(job.train) > job.spec.tree_rows:
        params |= {"bootstrap": True, "max_samples": job.spec.tree_rows / len(job.train)}
    estimator = construct(factory, params)
    if hasattr(estimator, "get_params"):
        unseeded = [
            n for n, v in estimator.get_params().items() if n.endswith("__random_state") and v is None
        ]
        estimator.set_params(**dict.fromkeys(unseeded, job.seed_from()))
    return estimator


def takes_sparse(estimator: Any) -> bool:
    from sklearn.base import BaseEstimator
    from sklearn.utils import get_tags

    return isinstance(estimator, BaseEstimator) and get_tags(estimator).input_tags.sparse


def weight_argument(estimator: Any) -> str | None:
    """The name under which `fit` takes row weights, if it does."""
    if steps := getattr(estimator, "steps", None):
        inner = weight_argument(steps[-1][1])
        return inner and f"{steps[-1][0]}__{inner}"
    return "sample_weight" if "sample_weight" in inspect.signature(estimator.fit).parameters else None


def fit_estimator(estimator: Any, job: Job, X: Any, y: np.ndarray) -> Learner:
    weight = job.train.weight
    estimator.fit(X, y, **({} if weight is None else {weight_argument(estimator) or "sample_weight": weight}))
    coefficients = getattr(estimator, "coef_", None)
    linear = isinstance(coefficients, np.ndarray) and coefficients.shape[-1:] == X.shape[1:]
    classes = int(y.max()) + 1 if job.classes else 0
    return Learner(estimator, classes, _spread(X) if linear else None, _facts(estimator, job))


def _spread(X: Any) -> np.ndarray:
    if not sparse.issparse(X):
        return np.asarray(X).std(axis=0)
    return np.sqrt(np.maximum(np.ravel(X.power(2).mean(axis=0)) - np.ravel(X.mean(axis=0)) ** 2, 0))


def _facts(estimator: Any, job: Job) -> dict[str, Any]:
    facts: dict[str, Any] = {}
    limit, used = getattr(estimator, "max_iter", None), getattr(estimator, "n_iter_", None)
    if (
        hasattr(estimator, "solver")
        and isinstance(limit, int)
        and used is not None
        and 0 < limit <= np.max(used)
    ):
        facts["unconverged"] = limit
    if job.classes and not hasattr(estimator, "predict_proba"):
        facts["no_probabilities"] = "margins" if hasattr(estimator, "decision_function") else "labels"
    if getattr(estimator, "n_neighbors", 0) > getattr(estimator, "n_samples_fit_", np.inf):
        facts["few_neighbours"] = estimator.n_samples_fit_
    return facts
