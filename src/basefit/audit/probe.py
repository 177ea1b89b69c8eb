"""The probe: a small LightGBM that shows whether the way that rows are split changes the score."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import numpy as np

from basefit.audit.columns import numbers_of
from basefit.audit.sample import Sample
from basefit.data.samples import Samples, kind_of
from basefit.evaluation.correlation import ranks, standardised
from basefit.models.spec import import_booster

MAX_FEATURES = 40
MAX_CLASSES = 8
# A drop in skill must be this large, or half as large if it doubles the error, and so many standard errors.
MIN_SKILL_DROP = 0.05
STANDARD_ERRORS = 3.0
# Where related rows surely have like targets, the drop needs less proof of its own.
LENIENT_STANDARD_ERRORS = 1.3

PARAMS = {
    "learning_rate": 0.25,
    "num_leaves": 24,
    "min_data_in_leaf": 5,
    "min_data_per_group": 3,
    "cat_smooth": 1,
    "max_cat_threshold": 256,
    "max_bin": 127,
    "num_threads": 1,
    "force_col_wise": True,
    "verbosity": -1,
}


@dataclass(frozen=True)
class Probe:
    """The encoded rows that a probe model is fitted on."""

    X: np.ndarray
    categorical: list[int]
    y: np.ndarray  # (rows, 1), or one indicator a class
    weight: np.ndarray

    def fitted(self, train: np.ndarray, output: int = 0, rounds: int = 25, **params: object) -> Any:
        lightgbm = import_booster("lightgbm")

        rows = lightgbm.Dataset(
            self.X[train],
            self.y[train, output],
            weight=self.weight[train],
            categorical_feature=self.categorical,
        )
        return lightgbm.train(PARAMS | params, rows, rounds)

    def errors(self, train: np.ndarray, val: np.ndarray) -> np.ndarray:
        """Each val row's weighted squared error, in units of the target's variance."""
        predictions = [
            self.fitted(train, output).predict(self.X[val], num_threads=1)
            for output in range(self.y.shape[1])
        ]
        variance = max(float(self.y.var(axis=0).sum()), 1e-12)
        return self.weight[val] * ((self.y[val] - np.column_stack(predictions)) ** 2).sum(axis=1) / variance


def probe_of(sample: Sample, rows: Samples, without: Collection[str]) -> Probe | None:
    """A probe on the strongest features of these rows; None if there are none."""
    usable = [
        column.raw.name for column in sample.skills if column.name not in without and column.kind != "text"
    ]
    names = usable[:MAX_FEATURES]
    if not names:
        return None
    X = np.column_stack([dense_ranks(numbers_of(rows.X[name])) for name in names])
    categorical = [index for index, name in enumerate(names) if kind_of(rows.X[name]) == "categorical"]
    if sample.classes:
        common = np.argsort(-np.bincount(rows.y.astype(int)), kind="stable")
        y = (rows.y[:, None] == common[: 1 if len(common) == 2 else MAX_CLASSES]).astype(float)
    else:
        y = standardised(np.clip(rows.y, *np.quantile(rows.y, [0.005, 0.995])))[:, None]
    weight = np.ones(len(rows)) if rows.weight is None else rows.weight / rows.weight.mean()
    return Probe(X, categorical, y, weight)


def dense_ranks(values: np.ndarray) -> np.ndarray:
    """Dense ranks: the same order in small whole numbers, which suit both splits and categories."""
    return np.where(np.isnan(values), np.nan, np.unique(values, return_inverse=True)[1])


def skill_drop(
    shuffled: np.ndarray,
    kept_apart: np.ndarray,
    cluster: np.ndarray,
    standard_errors: float = STANDARD_ERRORS,
) -> float | None:
    """How much skill the stricter split loses on the same rows, if that is material and beyond noise."""
    from scipy.special import ndtr, stdtrit

    loss = kept_apart - shuffled
    totals = np.bincount(np.unique(cluster, return_inverse=True)[1], loss - loss.mean())
    if len(totals) < 5:
        return None
    error = np.sqrt(np.sum(totals**2) * len(totals) / (len(totals) - 1)) / len(loss)
    # A few clusters with large losses widen the error, so a rank test may speak instead.
    signed = np.bincount(np.unique(cluster, return_inverse=True)[1], loss)
    order = ranks(np.abs(signed))
    by_ranks = np.sign(signed) @ order / np.sqrt(order @ order)
    sure = loss.mean() > stdtrit(len(totals) - 1, ndtr(standard_errors)) * error or by_ranks > standard_errors
    material = np.clip(shuffled.mean(), MIN_SKILL_DROP / 2, MIN_SKILL_DROP)
    return float(loss.mean()) if sure and loss.mean() > material else None
