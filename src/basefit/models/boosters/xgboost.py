"""XGBoost as a `BoosterLibrary`, through its native interface."""

import inspect
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
import xgboost

from basefit.models.boosters.library import EarlyStopping, Matrix, Trainer
from basefit.models.interrupt import raise_if_stopped

ROUNDS, SEED, PATIENCE = "n_estimators", "seed", "early_stopping_rounds"
LEAF_SIZE = ("min_child_weight", 2.0)
CLASS_OBJECTIVES = ("binary:logistic", "multi:softprob", "multi:softmax", "reg:logistic", "binary:hinge")
ALIASES = {
    "num_boost_round": ROUNDS,
    "random_state": SEED,
    "n_jobs": "nthread",
    "eta": "learning_rate",
    "lambda": "reg_lambda",
    "alpha": "reg_alpha",
    "min_split_loss": "gamma",
}
# They steer XGBoost's scikit-learn wrapper, whose work basefit does itself.
WRAPPER_ONLY = {"self", "kwargs", "callbacks", "missing", "enable_categorical", "importance_type"}
# The wrapper hands these on without naming them.
UNNAMED = (
    *("tweedie_variance_power", "quantile_alpha", "huber_slope"),
    *("rate_drop", "skip_drop", "one_drop", "sample_type"),
)


def canonical(name: str) -> str:
    return ALIASES.get(name, name)


@cache
def known_names() -> list[str]:
    named = [name for name in inspect.signature(xgboost.XGBModel).parameters if name not in WRAPPER_ONLY]
    return list(dict.fromkeys([*named, *ALIASES, *ALIASES.values(), *UNNAMED, "class_weight"]))


def can_stop(params: dict[str, Any]) -> bool:
    # DART rewrites earlier trees, so a shorter model is no prefix of a longer one.
    return params.get("booster") != "dart"


def takes_quantile(params: dict[str, Any]) -> bool:
    return True


def quantile_loss(quantile: float) -> dict[str, Any]:
    return {"objective": "reg:quantileerror", "quantile_alpha": quantile}


def _rows(X: np.ndarray, categorical: list[int], threads: int, **labels: Any) -> Any:
    types = np.full(X.shape[1], "q")
    types[categorical] = "c"
    return xgboost.DMatrix(
        X, feature_types=types.tolist(), enable_categorical=True, nthread=threads, **labels
    )


@dataclass(frozen=True)
class XGBoostTrees:
    """A fitted XGBoost booster."""

    booster: Any
    rounds: int
    binary: bool
    categorical: list[int]
    threads: int

    def predict(self, X: np.ndarray) -> np.ndarray:
        values = self.booster.predict(_rows(X, self.categorical, self.threads)).astype(float)
        if values.ndim == 2:
            return values / values.sum(axis=1, keepdims=True)  # 32-bit shares do not quite sum to one
        return np.column_stack([1 - values, values]) if self.binary else values

    def contributions(self, X: np.ndarray) -> np.ndarray:
        return self.booster.predict(_rows(X, self.categorical, self.threads), pred_contribs=True)

    def gains(self) -> np.ndarray:
        gains = self.booster.get_score(importance_type="total_gain")
        return np.array([gains.get(f"f{index}", 0.0) for index in range(self.booster.num_features())])


class _StopXGBoost(xgboost.callback.TrainingCallback):
    def after_iteration(self, model: Any, epoch: int, evals_log: Any) -> bool:
        raise_if_stopped()
        return False


def _complete(params: dict[str, Any], matrix: Matrix, threads: int) -> dict[str, Any]:
    classes = len(matrix.present)
    objective = "reg:squarederror" if not classes else "binary:logistic" if classes == 2 else "multi:softprob"
    params = {"objective": objective, "nthread": threads, "verbosity": 0, **params}
    if params["objective"] == "multi:softmax":  # the same trees, which would give a class alone
        params["objective"] = "multi:softprob"
    if str(params["objective"]).startswith("multi"):
        params["num_class"] = classes
    if "monotone_constraints" in params:
        params["monotone_constraints"] = tuple(params["monotone_constraints"])
    return params


def trainer(matrix: Matrix, params: dict[str, Any], threads: int) -> Trainer:
    params = _complete(params, matrix, threads)

    def labelled(rows: Matrix) -> Any:
        return _rows(rows.X, matrix.categorical, threads, label=rows.y, weight=rows.weight)

    def train(rounds: int, stopping: EarlyStopping | None) -> XGBoostTrees:
        rows, watched, settings, callbacks = matrix, [], params, [_StopXGBoost()]
        if stopping is not None:
            rows = matrix if stopping.fit is None else matrix.take(stopping.fit)
            held = stopping.held
            if "scale_pos_weight" in params and "num_class" not in params:
                # XGBoost weighs the class in its loss but not in its metric.
                held = held.times(np.array([1.0, params["scale_pos_weight"]]))
            watched = [(labelled(held), "held")]
            settings = {"eval_metric": "mae", **params} if stopping.absolute else params
            callbacks.append(xgboost.callback.EarlyStopping(rounds=stopping.patience, save_best=True))
        booster = xgboost.train(
            settings, labelled(rows), rounds, evals=watched, callbacks=callbacks, verbose_eval=False
        )
        return XGBoostTrees(
            booster, booster.num_boosted_rounds(), len(matrix.present) == 2, matrix.categorical, threads
        )

    return train
