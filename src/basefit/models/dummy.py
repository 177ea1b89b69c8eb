"""The model that ignores the features."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from basefit.data.outcome import Outcome
from basefit.data.samples import Inputs, Samples
from basefit.models.fitted import Fitted, FittedBase

# Metrics of absolute error, which the median serves better than the mean.
ABSOLUTE = ("mae", "mape")
NAIVE_NAMES = ("last known value", "seasonal value")


@dataclass(frozen=True)
class Constant(FittedBase):
    value: np.ndarray  # a number, or a share a class

    def predict(self, inputs: Inputs) -> np.ndarray:
        return np.broadcast_to(self.value, (len(inputs), *self.value.shape)).copy()


@dataclass(frozen=True)
class Naive(FittedBase):
    column: int  # of `Inputs.naive`

    def predict(self, inputs: Inputs) -> np.ndarray:
        assert inputs.naive is not None
        return inputs.naive[:, self.column].astype(float)

    def facts(self) -> Iterator[tuple[str, Any]]:
        yield "naive", NAIVE_NAMES[self.column]


def mean_error(samples: Samples, values: np.ndarray, metric: str) -> float:
    """Absolute or squared, whichever is nearer the metric."""
    errors = np.abs(samples.y - values) ** (1 if metric in ABSOLUTE else 2)
    weight = samples.weight if samples.weight is not None and samples.weight.any() else None
    return float(np.average(errors, weights=weight))


def best_naive(train: Samples, metric: str) -> Naive:
    assert train.naive is not None
    return Naive(int(np.argmin([mean_error(train, values, metric) for values in train.naive.T])))


def fit_constant(outcome: Outcome, train: Samples, metric: str) -> Constant:
    if outcome.has_classes:
        totals = np.bincount(train.y, train.weight, len(outcome.classes))
        return Constant(totals / totals.sum())
    if metric not in ABSOLUTE:
        return Constant(np.asarray(np.average(train.y, weights=train.weight)))
    if train.weight is None:
        return Constant(np.asarray(np.median(train.y)))
    return Constant(np.asarray(np.quantile(train.y, 0.5, weights=train.weight, method="inverted_cdf")))


def fit_dummy(outcome: Outcome, train: Samples, metric: str) -> Fitted:
    forecast = train.naive is not None and not outcome.has_classes
    return best_naive(train, metric) if forecast else fit_constant(outcome, train, metric)
