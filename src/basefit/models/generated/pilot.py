"""The pilot: a few rounds of boosting on the user's columns, whose residuals candidates must explain.

It is weak on purpose. A longer one fits the residuals away, even where a candidate would fit them better.
"""

from dataclasses import dataclass

import numpy as np

from basefit.data.samples import Samples
from basefit.models.spec import import_booster

ROUNDS = 10
# Each class costs a pilot, so only the most frequent ones get one.
MAX_CLASSES = 3
PARAMS = {
    "learning_rate": 0.25,
    "max_bin": 63,
    "lambda_l2": 5,
    "num_threads": 1,
    "deterministic": True,
    "force_col_wise": True,
    "feature_pre_filter": False,
    "verbosity": -1,
}


@dataclass(frozen=True)
class Residuals:
    """What the pilot leaves unexplained, with a line for the number or for each of a few classes."""

    errors: np.ndarray
    variances: np.ndarray  # of each error, if nothing more could be learned
    gains: np.ndarray  # the pilot's importance of each column of its matrix
    target: np.ndarray  # of the first line


def pilot_residuals(X: np.ndarray, categorical: list[int], rows: Samples, classes: bool) -> Residuals:
    lightgbm = import_booster("lightgbm")
    weight = np.ones(len(rows)) if rows.weight is None else rows.weight / rows.weight.mean()
    if classes:
        counts = np.bincount(rows.y)
        frequent = np.argsort(-counts, kind="stable")[: 1 if np.count_nonzero(counts) < 3 else MAX_CLASSES]
        targets = [(rows.y == label).astype(float) for label in frequent]
    else:
        clipped = np.clip(rows.y, *np.quantile(rows.y, [0.005, 0.995]))
        targets = [(clipped - clipped.mean()) / (clipped.std() or 1)]
    leaves = int(np.clip(len(rows) ** 0.5 / 6, 6, 24))
    params = PARAMS | {"objective": "binary" if classes else "regression", "num_leaves": leaves}
    errors, variances, gains = [], [], np.zeros(X.shape[1])
    for y in targets:
        predicted = np.full(len(y), np.average(y, weights=weight))
        if X.shape[1]:
            data = lightgbm.Dataset(X, y, weight=weight, categorical_feature=categorical, params=params)
            booster = lightgbm.train(params, data, ROUNDS)
            predicted = booster.predict(X, num_threads=1)
            gains += booster.feature_importance("gain")
        error = y - predicted
        expected = predicted * (1 - predicted) if classes else np.mean(error**2)
        errors.append(weight * error)
        # The seen size guards against outliers, and the expected one against runs of small errors.
        variances.append(weight**2 * (expected + error**2) / 2 + 1e-12)
    return Residuals(np.array(errors), np.array(variances), gains, targets[0])
