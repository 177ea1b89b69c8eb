"""CatBoost as a `BoosterLibrary`. It takes categories as whole numbers, with no blanks among them."""

import inspect
from dataclasses import dataclass
from functools import cache
from typing import Any

import catboost
import numpy as np
import pandas as pd

from basefit.models.boosters.library import EarlyStopping, Matrix, Trainer
from basefit.models.interrupt import raise_if_stopped, stop_requested

ROUNDS, SEED, PATIENCE = "iterations", "random_seed", "early_stopping_rounds"
LEAF_SIZE = None
CLASS_OBJECTIVES = ()  # CatBoostClassifier refuses the others itself
ALIASES = {
    **dict.fromkeys(("n_estimators", "num_boost_round", "num_trees"), ROUNDS),
    "random_state": SEED,
    "od_wait": PATIENCE,
    "eta": "learning_rate",
    "max_depth": "depth",
    "reg_lambda": "l2_leaf_reg",
    "objective": "loss_function",
    "colsample_bylevel": "rsm",
    "max_bin": "border_count",
    "min_child_samples": "min_data_in_leaf",
    "num_leaves": "max_leaves",
}
# Left open, CatBoost picks these by the number of rounds. A refit must keep those that it was stopped under.
SET_BY_ROUNDS = ("leaf_estimation_iterations", "learning_rate")


def canonical(name: str) -> str:
    return ALIASES.get(name, name)


@cache
def known_names() -> list[str]:
    estimators = (catboost.CatBoostClassifier, catboost.CatBoostRegressor)
    names = {name: None for estimator in estimators for name in inspect.signature(estimator).parameters}
    return [*names, "class_weight"]


def can_stop(params: dict[str, Any]) -> bool:
    return True


def takes_quantile(params: dict[str, Any]) -> bool:
    return True


def quantile_loss(quantile: float) -> dict[str, Any]:
    return {"loss_function": f"Quantile:alpha={quantile}"}


def _rows(X: np.ndarray, categorical: list[int], **labels: Any) -> Any:
    frame = pd.DataFrame(X)
    for column in categorical:
        frame[column] = np.nan_to_num(X[:, column], nan=-1).astype(int)
    return catboost.Pool(frame, cat_features=categorical, thread_count=1, **labels)


@dataclass(frozen=True)
class CatBoostTrees:
    """A fitted CatBoost booster."""

    booster: Any
    rounds: int
    classes: bool
    categorical: list[int]
    threads: int

    def predict(self, X: np.ndarray) -> np.ndarray:
        predict = self.booster.predict_proba if self.classes else self.booster.predict
        return predict(_rows(X, self.categorical), thread_count=self.threads)

    def contributions(self, X: np.ndarray) -> np.ndarray:
        rows = _rows(X, self.categorical)
        return self.booster.get_feature_importance(rows, type="ShapValues", thread_count=self.threads)

    def gains(self) -> np.ndarray:
        return self.booster.get_feature_importance(type="PredictionValuesChange", thread_count=1)


class _StopCatBoost:
    def after_iteration(self, info: Any) -> bool:
        return not stop_requested()


def _complete(params: dict[str, Any], threads: int) -> dict[str, Any]:
    defaults = {"thread_count": threads, "logging_level": "Silent", "allow_writing_files": False}
    if params.get("bootstrap_type") in ("Bayesian", "No"):
        params = {name: value for name, value in params.items() if name != "subsample"}
    return defaults | params


def trainer(matrix: Matrix, params: dict[str, Any], threads: int) -> Trainer:
    params, classes = _complete(params, threads), len(matrix.present) > 0
    estimator = catboost.CatBoostClassifier if classes else catboost.CatBoostRegressor

    def labelled(rows: Matrix) -> Any:
        return _rows(rows.X, matrix.categorical, label=rows.y, weight=rows.weight)

    def train(rounds: int, stopping: EarlyStopping | None) -> CatBoostTrees:
        rows, watching, settings = matrix, {}, params
        if stopping is not None:
            rows = matrix if stopping.fit is None else matrix.take(stopping.fit)
            watching = {"eval_set": labelled(stopping.held), PATIENCE: stopping.patience}
            settings = {"eval_metric": "MAE", **params} if stopping.absolute else params
        booster = estimator(iterations=rounds, **settings)
        booster.fit(labelled(rows), callbacks=[_StopCatBoost()], **watching)
        raise_if_stopped()
        if stopping is not None:
            chosen = booster.get_all_params()
            params.update({name: chosen[name] for name in SET_BY_ROUNDS if name not in params})
        return CatBoostTrees(booster, booster.tree_count_, classes, matrix.categorical, threads)

    return train
