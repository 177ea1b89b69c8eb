"""Getting row weights to an estimator, through any pipelines, searches and ensembles around it."""

import inspect
from typing import Any

import numpy as np
import sklearn
from sklearn.metrics import get_scorer

WEIGHT = "sample_weight"


def takes_weights(estimator: Any) -> bool:
    """Whether every model that makes the predictions would learn from the weights."""
    if _names_weights(estimator.fit):
        return True
    parts = _parts(estimator)
    return bool(parts) and all(map(takes_weights, parts))


def fit_weighted(estimator: Any, X: Any, y: np.ndarray, weight: np.ndarray | None) -> None:
    """Fits the estimator, with the weights as an argument or else by metadata routing."""
    if weight is None:
        estimator.fit(X, y)
    elif argument := _argument(estimator):
        estimator.fit(X, y, **{argument: weight})
    else:
        with sklearn.config_context(enable_metadata_routing=True):
            _request_weights(estimator)
            estimator.fit(X, y, sample_weight=weight)


def _names_weights(method: Any) -> bool:
    return WEIGHT in inspect.signature(method).parameters


def _parts(estimator: Any) -> list[Any]:
    """The models inside a meta-estimator."""
    if steps := getattr(estimator, "steps", None):
        return [steps[-1][1]]
    parts = [part[1] for part in getattr(estimator, "estimators", None) or () if isinstance(part, tuple)]
    parts += [getattr(estimator, name, None) for name in ("estimator", "regressor", "final_estimator")]
    return [part for part in parts if hasattr(part, "fit")]


def _argument(estimator: Any) -> str | None:
    """The name under which `fit` takes weights without metadata routing, if there is one."""
    if _names_weights(estimator.fit):
        return WEIGHT
    inner = [_argument(part) for part in _parts(estimator)]
    if hasattr(estimator, "steps"):
        return inner[0] and f"{estimator.steps[-1][0]}__{inner[0]}"
    if hasattr(estimator, "estimators"):
        return WEIGHT if set(inner) == {WEIGHT} else None
    # A search and a transformed target hand on whatever they are given.
    return inner[0] if inner and any(hasattr(estimator, n) for n in ("error_score", "regressor")) else None


def _request_weights(estimator: Any) -> None:
    """Models and scorers ask for the weights; transformers do without, as they do in a plain pipeline."""
    if getattr(estimator, "final_estimator", "absent") is None:
        from sklearn.linear_model import LogisticRegression, RidgeCV

        # A stack's default, which it would otherwise build too late to ask.
        estimator.final_estimator = (
            LogisticRegression() if sklearn.base.is_classifier(estimator) else RidgeCV()
        )
    for part in (estimator, *estimator.get_params().values()):
        for method in ("fit", "score"):
            if hasattr(part, f"set_{method}_request") and _names_weights(getattr(type(part), method)):
                getattr(part, f"set_{method}_request")(sample_weight=hasattr(type(part), "predict"))
        if (scoring := getattr(part, "scoring", None)) and hasattr(get_scorer(scoring), "set_score_request"):
            part.scoring = get_scorer(scoring).set_score_request(sample_weight=True)
