"""The model that ignores the features."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from basefit.data.outcome import Outcome
from basefit.data.samples import Inputs, Samples
from basefit.models.fitted import Fitted
from basefit.models.statistic import TargetStatistic

NAIVE_NAMES = ("last known value", "seasonal value")


@dataclass(frozen=True)
class Constant(Fitted):
    """The same prediction for every row."""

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


def fit_constant(outcome: Outcome, train: Samples, statistic: TargetStatistic) -> Constant:
    """The shares of the classes, or the number that is best under `statistic`."""
    if outcome.has_classes:
        totals = np.bincount(train.y, train.weight, len(outcome.classes))
        return Constant(totals / totals.sum())
    return Constant(np.asarray(statistic.best_constant(train.y, train.weight)))


def fit_dummy(outcome: Outcome, train: Samples, statistic: TargetStatistic) -> Fitted:
    from basefit.data.kind import kind_named
    from basefit.models.fitting import fitting_of

    if train.has_past:
        return fitting_of(kind_named("forecast")).fit_dummy(outcome, train, statistic)
    return fit_constant(outcome, train, statistic)
