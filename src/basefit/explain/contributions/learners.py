"""Fitted estimators as a sum over the columns of their matrix, followed by a known curve."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse, special
from sklearn import ensemble, tree

from basefit.errors import BasefitError
from basefit.explain.contributions.effects import Curve, Scale, sum_by_column
from basefit.models.boosters.training import FittedBooster
from basefit.models.estimators import FittedEstimator
from basefit.models.gaussian_process import GPClassifier, GPRegressor
from basefit.models.penalty import ClippedLinear

# By exact type, since a subclass may predict in a way of its own.
TREES = (
    *(tree.DecisionTreeClassifier, tree.DecisionTreeRegressor),
    *(tree.ExtraTreeClassifier, tree.ExtraTreeRegressor),
    *(ensemble.RandomForestClassifier, ensemble.RandomForestRegressor),
    *(ensemble.ExtraTreesClassifier, ensemble.ExtraTreesRegressor),
)
PROBE_ROWS = 8


@dataclass(frozen=True)
class AdditiveForm:
    """`curve(base + the sum of the parts)` is the learner's prediction, with a column for each output."""

    parts: Callable[[Any, Any], np.ndarray]  # of a matrix and `ColumnCredit.matrix`: rows × columns × outputs
    base: np.ndarray
    cells: int  # numbers that one row takes on the way, for each output
    curve: Curve | None = None
    scale: Scale | None = "prediction"  # of the sum; None if it has no name


def additive(learner: Any, preprocessor: Any, centre: Callable[[], np.ndarray | None]) -> AdditiveForm | None:
    """The model as a sum, or None if its insides are unknown.

    `centre` is asked if a linear model stored none. A booster whose contributions do not add up to its
    predictions is refused.
    """
    if isinstance(learner, FittedBooster):
        return _booster(learner, len(preprocessor.sources_), preprocessor.categorical_)
    if getattr(preprocessor, "style", None) == "raw":
        return None
    if isinstance(learner, ClippedLinear):
        inner = additive(learner.inner, preprocessor, centre)
        return inner and replace(
            inner, curve=lambda sums: learner.clipped(inner.curve(sums) if inner.curve else sums), scale=None
        )
    estimator = learner.estimator
    if type(estimator) in TREES:
        return _trees(learner)
    if type(estimator) in (GPClassifier, GPRegressor):
        return _gaussian_process(learner)
    if learner.spread is not None and type(estimator).__module__.startswith("sklearn."):
        middle = centre() if learner.centre is None else learner.centre
        return None if middle is None else _linear(learner, middle, preprocessor)
    return None


def _softmax(scores: np.ndarray) -> np.ndarray:
    return np.asarray(special.softmax(scores, axis=1))


def _one_vs_rest(scores: np.ndarray) -> np.ndarray:
    return _softmax(special.log_expit(scores))


def _with_curve(form: AdditiveForm, sums: np.ndarray, predicted: np.ndarray) -> AdditiveForm | None:
    """The form with the curve that turns some rows' sums into their predictions, as objectives are many."""
    curves: list[tuple[Curve | None, Scale | None]] = [(None, "prediction"), (np.exp, "log")]
    if predicted.ndim == 2:
        curves = [(_softmax, "score"), (_one_vs_rest, None)]
    else:
        curves.append((special.expit, None))
    predicted = predicted.reshape(len(sums), -1)
    for curve, scale in curves if sums.shape == predicted.shape else ():
        with np.errstate(over="ignore"):
            values = curve(sums) if curve else sums
        if np.abs(values - predicted).max() <= 1e-4 * np.abs(predicted).max():  # XGBoost has 32 bits
            return replace(form, curve=curve, scale=scale)
    return None


def _both_classes(scores: np.ndarray) -> np.ndarray:
    """Two classes share one score, which is the second's lead."""
    return np.concatenate([np.zeros_like(scores), scores], axis=-1) if scores.shape[-1] == 1 else scores


def _booster(learner: FittedBooster, width: int, categorical: list[int]) -> AdditiveForm:
    """The library's SHAP values."""
    probe = np.random.default_rng(0).normal(size=(PROBE_ROWS, width)) * 4.0 ** np.arange(PROBE_ROWS)[:, None]
    probe[:, categorical] = 0
    predicted = learner.predict(probe)

    def contributions(X: Any) -> np.ndarray:
        values = np.asarray(learner.model.contributions(np.asarray(X)), float)
        values = values.reshape(len(X), -1, width + 1).transpose(0, 2, 1)
        return _both_classes(values) if predicted.ndim == 2 else values

    probed = contributions(probe)
    form = AdditiveForm(
        lambda X, credit: sum_by_column(contributions(X)[:, :-1], credit), probed[0, -1], width
    )
    if matched := _with_curve(form, probed.sum(axis=1), predicted):
        return matched
    raise BasefitError(
        "This booster gives no reasons: under its settings, its own contributions do not add up to its "
        "predictions. Run again without the objective, sigmoid or reg_sqrt that model.params sets."
    )


def _linear(learner: FittedEstimator, centre: np.ndarray, preprocessor: Any) -> AdditiveForm | None:
    """Each coefficient times the value's distance from `centre`, the train mean."""
    slopes = np.atleast_2d(learner.estimator.coef_).T.astype(float)
    base = centre @ slopes + np.ravel(getattr(learner.estimator, "intercept_", 0.0))
    if learner.classes:
        slopes, base = _both_classes(slopes), _both_classes(base)
        if len(base) != learner.classes:
            return None
        slopes, base = learner.by_code(slopes), learner.by_code(base)

    def parts(X: Any, credit: Any) -> np.ndarray:
        by_output = [credit.multiply(slope[:, None]).tocsr() for slope in slopes.T]
        if sparse.issparse(X):
            return np.stack([(X @ weights).toarray() - centre @ weights for weights in by_output], axis=2)
        centred = np.asarray(X, float) - centre
        return np.stack([centred @ weights for weights in by_output], axis=2)

    assert learner.spread is not None
    probe = centre + np.random.default_rng(0).normal(size=(PROBE_ROWS, len(centre))) * learner.spread
    is_sparse = getattr(preprocessor, "sparse_", False) or getattr(preprocessor, "keep_sparse", False)
    form = AdditiveForm(parts, base, 1 if is_sparse else len(centre))
    names = getattr(learner.estimator, "feature_names_in_", None)
    predicted = learner.predict(probe if names is None else pd.DataFrame(probe, columns=names))
    return _with_curve(form, base + (probe - centre) @ slopes, predicted)


def _trees(learner: FittedEstimator) -> AdditiveForm:
    """Path attribution: each split on a row's path moves the node's mean, and its column gets that move."""
    members = getattr(learner.estimator, "estimators_", [learner.estimator])
    width, outputs = learner.estimator.n_features_in_, learner.classes or 1

    def parts(X: Any, credit: Any) -> np.ndarray:
        X = X.astype(np.float32) if sparse.issparse(X) else np.ascontiguousarray(X, np.float32)
        moves = np.zeros((X.shape[0], width, outputs))
        for member in members:
            nodes = member.tree_
            means, features, splits = nodes.value[:, 0], nodes.feature, np.flatnonzero(nodes.feature >= 0)
            parents = np.zeros(nodes.node_count, np.intp)
            parents[nodes.children_left[splits]] = parents[nodes.children_right[splits]] = splits
            rows, node = np.arange(X.shape[0]), member.apply(X, check_input=False)
            while (below := node > 0).any():
                rows, node = rows[below], node[below]
                parent = parents[node]
                moves[rows, features[parent]] += means[node] - means[parent]
                node = parent
        return learner.by_code(sum_by_column(moves, credit)) / len(members)

    roots = np.mean([member.tree_.value[0, 0] for member in members], axis=0)
    return AdditiveForm(parts, learner.by_code(roots), width)


def _gaussian_process(learner: FittedEstimator) -> AdditiveForm:
    """Integrated gradients, along the line from the mean row to the row."""
    process = learner.estimator

    def parts(X: Any, credit: Any) -> np.ndarray:
        return sum_by_column(process.contributions(X), credit[process.columns_])

    def chances(sums: np.ndarray) -> np.ndarray:
        return learner.by_code(process.chances(sums))

    form = AdditiveForm(parts, process.at_centre(), len(process.feature_importances_))
    return replace(form, curve=chances, scale=None) if learner.classes else form
