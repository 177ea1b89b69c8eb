"""How often `basefit run --against` calls a change worse: `python benchmarks/gate.py [DATA]`.

Each trial draws 5,000 rows of a table, leaves 15% out as a test set would, and fits on five folds. The fits
are scikit-learn's and LightGBM's, which keeps trials cheap, and basefit's gate judges their predictions.

- "another seed": the same model, fitted on another 80% of the train rows. It is equally good by symmetry.
- "other noise": two models whose features are spoilt alike, but in other cells. They are equally good too,
  and disagree far more.
- "a tenth more error": a share of the cells is swapped with other rows'. The share is set beforehand so that
  RMSE, or 1 - AUC, is a tenth higher on 10,000 rows that the model was not fitted on.

The plain corrected t-test of `basefit compare` is counted beside it.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
from lightgbm import LGBMClassifier, LGBMRegressor
from sklearn import metrics
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import KFold, StratifiedKFold

from basefit.champion.gain import paired_gain
from basefit.champion.judge import relation_of
from basefit.champion.result import CONFIDENCE
from basefit.data.outcome import Outcome
from basefit.evaluation.intervals import paired_difference
from basefit.evaluation.metrics import find_metric
from basefit.evaluation.predictions import Predictions

ROWS, FRESH_ROWS = 4250, 10_000
TRIALS = {"linear": 40, "booster": 20}
REAL = {
    "adult": None,
    "bank_marketing": None,
    "california_housing": "median_house_value",
    "diamonds": "price",
}


def tables(folder):
    random = np.random.default_rng(0)
    X = random.normal(size=(200_000, 8))
    latent = X @ np.linspace(1, 0, 8) + 0.5 * X[:, 0] * X[:, 1] + 1.2 * random.normal(size=len(X))
    yield "generated numbers", X, latent
    yield "generated classes", X, (latent > 1).astype(int)
    for name, target in REAL.items() if folder else ():
        frame = pd.read_csv(next(Path(folder).glob(f"{name}.csv*")))
        y = frame.pop(target or frame.columns[-1])
        X = frame.apply(lambda column: column.rank(pct=True)).fillna(0.5).to_numpy(float)
        yield name, (X - X.mean(axis=0)) / X.std(axis=0), y.to_numpy(float) if target else y.factorize()[0]


def predicted(kind, X, y, rows, random):
    """The predictions for `rows` of a model that is fitted on a random 80% of X."""
    classes, kept = y.dtype.kind == "i", random.random(len(y)) < 0.8
    if kind == "linear":
        model = LogisticRegression() if classes else Ridge()
    else:
        booster = LGBMClassifier if classes else LGBMRegressor
        model = booster(n_estimators=40, learning_rate=0.2, num_leaves=15, max_bin=63, n_jobs=1, verbose=-1)
    model.fit(X[kept], y[kept])
    return model.predict_proba(rows) if classes else model.predict(rows)


def spoilt(X, share, random):
    return np.where(random.random(X.shape) < share, random.permuted(X, axis=0), X)


def share_for_a_tenth(kind, X, y):
    def error(share):
        errors = []
        for seed in range(4):
            random = np.random.default_rng(seed)
            train, fresh = np.split(random.permutation(len(y))[: ROWS * 4 // 5 + FRESH_ROWS], [ROWS * 4 // 5])
            values = predicted(
                kind, spoilt(X[train], share, random), y[train], spoilt(X[fresh], share, random), random
            )
            if values.ndim == 2:
                errors.append(1 - metrics.roc_auc_score(y[fresh], values[:, 1]))
            else:
                errors.append(metrics.root_mean_squared_error(y[fresh], values))
        return np.mean(errors)

    wanted, low, high = 1.1 * error(0), 0.0, 0.32
    for _ in range(9):
        middle = (low + high) / 2
        low, high = (middle, high) if error(middle) < wanted else (low, middle)
    return (low + high) / 2


def trial(kind, X, y, share, random):
    rows, classes = random.permutation(len(y))[:ROWS], y.dtype.kind == "i"
    X, y = X[rows], y[rows]
    outcome = (
        Outcome("y", "binary", (0, 1), 1, None) if classes else Outcome("y", "regression", (), None, None)
    )
    folds, metric = list((StratifiedKFold if classes else KFold)(5).split(X, y)), find_metric(None, outcome)

    def validated(share):
        cells = spoilt(X, share, random)
        return [
            [Predictions(outcome, val, y[val], predicted(kind, cells[train], y[train], cells[val], random))]
            for train, val in folds
        ]

    champion, equal, worse, also_worse = map(validated, (0, 0, share, share))
    pairs = {
        "another seed": (equal, champion),
        "other noise": (worse, also_worse),
        "a tenth more error": (worse, champion),
    }
    return {
        (change, name): relation_of(*test(metric, *pair, 0.25).interval(level)) == "worse"
        for change, pair in pairs.items()
        for name, test, level in (("gate", paired_gain, CONFIDENCE), ("t-test", paired_difference, 0.95))
    }


def main(folder=None):
    found = {}
    for name, X, y in tables(folder):
        for kind, trials in TRIALS.items():
            share, random = share_for_a_tenth(kind, X, y), np.random.default_rng(1)
            found[name, kind] = pd.DataFrame([trial(kind, X, y, share, random) for _ in range(trials)])
            print(
                name, kind, f"share {share:.3f}, of {trials}:", found[name, kind].sum().to_dict(), flush=True
            )
    rates = pd.DataFrame({key: trials.mean() for key, trials in found.items()}).T
    print(
        pd.DataFrame({"mean": pd.concat(found.values()).mean(), **rates.describe().T[["min", "50%", "max"]]})
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
