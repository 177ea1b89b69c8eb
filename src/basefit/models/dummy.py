"""The model that ignores the features."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from basefit.data.outcome import Outcome
from basefit.data.samples import Inputs, Samples
from basefit.models.fitted import Fitted

NAIVE_NAMES = ("last known value", "seasonal value")


@dataclass(frozen=True)
class Constant(Fitted):
    value: np.ndarray  # a number, or a share a class

    def predict(self, inputs: Inputs) -> np.ndarray:
        return np.broadcast_to(self.value, (len(inputs), *self.value.shape)).copy()


@dataclass(frozen=True)
class Naive(Fitted):
    column: int  # of `Inputs.naive`

    def predict(self, inputs: Inputs) -> np.ndarray:
        assert inputs.naive is not None
        return inputs.naive[:, self.column].astype(float)

    def facts(self) -> Iterator[tuple[str, Any]]:
        yield "naive", NAIVE_NAMES[self.column]


def mean_error(samples: Samples, values: np.ndarray, absolute_error: bool) -> float:
    errors = np.abs(samples.y - values) ** (1 if absolute_error else 2)
    weight = samples.weight if samples.weight is not None and samples.weight.any() else None
    return float(np.average(errors, weights=weight))


def best_naive(train: Samples, absolute_error: bool) -> Naive:
    assert train.naive is not None
    return Naive(int(np.argmin([mean_error(train, values, absolute_error) for values in train.naive.T])))


def fit_constant(outcome: Outcome, train: Samples, absolute_error: bool) -> Constant:
    if outcome.has_classes:
        totals = np.bincount(train.y, train.weight, len(outcome.classes))
        return Constant(totals / totals.sum())
    if not absolute_error:
        return Constant(np.asarray(np.average(train.y, weights=train.weight)))
    if train.weight is None:
        return Constant(np.asarray(np.median(train.y)))
    return Constant(np.asarray(np.quantile(train.y, 0.5, weights=train.weight, method="inverted_cdf")))


def fit_dummy(outcome: Outcome, train: Samples, absolute_error: bool) -> Fitted:
    forecast = train.naive is not None and not outcome.has_classes
    return best_naive(train, absolute_error) if forecast else fit_constant(outcome, train, absolute_error)
