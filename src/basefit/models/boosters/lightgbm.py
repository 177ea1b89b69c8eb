"""LightGBM as a `BoosterLibrary`, through its native interface, which bins the rows only once."""

from dataclasses import dataclass
from functools import cache
from typing import Any

import lightgbm
import numpy as np

from basefit.errors import BasefitError
from basefit.models.boosters.library import EarlyStopping, Matrix, Trainer
from basefit.models.boosters.training import ONE_VS_REST
from basefit.models.interrupt import raise_if_stopped

ROUNDS, SEED, PATIENCE = "num_iterations", "seed", "early_stopping_round"
LEAF_SIZE = ("min_data_in_leaf", None)
CLASS_OBJECTIVES = ("binary", "multiclass", "softmax", "cross_entropy", "xentropy", *ONE_VS_REST[:-1])
FORESTS = ("rf", "random_forest")


@cache
def _main_names() -> dict[str, str]:
    # LightGBM has no public list of its parameters, so pyproject.toml bounds its version.
    aliases = lightgbm.basic._ConfigAliases._get_all_param_aliases()
    return {alias: name for name, others in aliases.items() for alias in (name, *others)}


def canonical(name: str) -> str:
    return _main_names().get(name, name)


def known_names() -> list[str]:
    return [*_main_names(), "class_weight"]


def can_stop(params: dict[str, Any]) -> bool:
    # DART rewrites earlier trees, so a shorter model is no prefix of a longer one.
    return params.get("boosting") != "dart"


def takes_quantile(params: dict[str, Any]) -> bool:
    return "monotone_constraints" not in params


def quantile_loss(quantile: float) -> dict[str, Any]:
    return {"objective": "quantile", "alpha": quantile}


@dataclass(frozen=True)
class LightGBMTrees:
    """A fitted LightGBM booster."""

    booster: Any
    rounds: int
    binary: bool
    threads: int

    def predict(self, X: np.ndarray) -> np.ndarray:
        values = self.booster.predict(X, num_threads=self.threads)
        return np.column_stack([1 - values, values]) if self.binary and values.ndim == 1 else values

    def contributions(self, X: np.ndarray) -> np.ndarray:
        if self.booster.params.get("linear_tree"):
            raise BasefitError(
                "LightGBM gives no reasons for linear trees. Run again without model.params.linear_tree."
            )
        values = self.booster.predict(X, pred_contrib=True, num_threads=self.threads)
        # As a random forest it predicts the mean of its trees, yet gives the sum of their contributions.
        return values / self.rounds if self.booster.params.get("boosting") in FORESTS else values

    def gains(self) -> np.ndarray:
        return self.booster.feature_importance("gain")


def _complete(params: dict[str, Any], matrix: Matrix, threads: int) -> dict[str, Any]:
    classes, rows = len(matrix.present), len(matrix.y)
    defaults: dict[str, Any] = {
        "objective": "regression" if not classes else "binary" if classes == 2 else "multiclass",
        "num_threads": threads,
        "verbosity": -1,
        # Left to itself, LightGBM picks a layout by timing both, and the sums differ in their last bits.
        "deterministic": True,
        "force_col_wise": not params.get("force_row_wise", False),
        # Sizing the trees by the train rows scores better on small tables.
        "num_leaves": int(np.clip(rows**0.5 / 4, 8, 63)),
        "min_data_in_leaf": int(np.clip(rows // 20, 1, 20 if classes else 10)),
        # The library's own limits would ignore every category of a small table.
        "min_data_per_group": int(np.clip(rows // 200, 5, 100)),
        "min_data_in_bin": 3 if rows >= 100 else 1,
    }
    if classes > 2 or params.get("objective") in ("multiclass", "softmax", *ONE_VS_REST):
        defaults["num_class"] = classes
    if "goss" in (params.get("boosting"), params.get("data_sample_strategy")):
        params = {name: value for name, value in params.items() if name != "bagging_fraction"}
    if any(params.get(f"{kind}bagging_fraction", 1) < 1 for kind in ("", "pos_", "neg_")):
        defaults["bagging_freq"] = 1
    return defaults | params


def _as_trained(held: Matrix, matrix: Matrix, params: dict[str, Any]) -> Matrix:
    """LightGBM weighs classes in its loss but not in its metric, which would then rise from the start."""
    if params["objective"] != "binary":
        return held
    by_class = np.array([1.0, params.get("scale_pos_weight", 1)])
    if params.get("is_unbalance"):
        by_class = np.bincount(matrix.y).max() / np.bincount(matrix.y)
    by_class *= [params.get(f"{side}_bagging_fraction", 1) for side in ("neg", "pos")]
    return held if (by_class == 1).all() else held.times(by_class)


def trainer(matrix: Matrix, params: dict[str, Any], threads: int) -> Trainer:
    params = _complete(params, matrix, threads)
    whole = lightgbm.Dataset(
        matrix.X, matrix.y, weight=matrix.weight, categorical_feature=matrix.categorical, params=params
    )

    def train(rounds: int, stopping: EarlyStopping | None) -> LightGBMTrees:
        rows, watched, settings = whole, [], params
        callbacks: list[Any] = [lambda _: raise_if_stopped()]
        if stopping is not None:
            held = _as_trained(stopping.held, matrix, params)
            rows = whole if stopping.fit is None else whole.subset(stopping.fit)
            watched = [whole.create_valid(held.X, held.y, weight=held.weight, params=params)]
            settings = {"metric": "l1", **params} if stopping.absolute else params
            min_delta = float(params.get("early_stopping_min_delta", 0))
            callbacks.append(
                lightgbm.early_stopping(
                    stopping.patience, first_metric_only=True, verbose=False, min_delta=min_delta
                )
            )
        booster = lightgbm.train(settings, rows, rounds, valid_sets=watched, callbacks=callbacks)
        return LightGBMTrees(booster, max(booster.current_iteration(), 1), len(matrix.present) == 2, threads)

    return train
