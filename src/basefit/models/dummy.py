"""The model that ignores the features."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from basefit.data.outcome import Outcome
from basefit.data.samples import Inputs, Samples
from basefit.models.fitted import Fitted
from basefit.models.statistic import TargetStatistic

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


def mean_error(samples: Samples, values: np.ndarray, aim: TargetStatistic) -> float:
    errors = aim.losses(samples.y, values)
    weight = samples.weight if samples.weight is not None and samples.weight.any() else None
    return float(np.average(errors, weights=weight))


def best_naive(train: Samples, aim: TargetStatistic) -> Naive:
    assert train.naive is not None
    last, seasonal = (mean_error(train, values, aim) for values in train.naive.T)
    # They are equal until the train rows hold a whole season, which later rows will have.
    history = train.origins and train.origins.history
    return Naive(
        int(seasonal <= last if history and history.scaled and history.season > 1 else seasonal < last)
    )


def fit_constant(outcome: Outcome, train: Samples, aim: TargetStatistic) -> Constant:
    if outcome.has_classes:
        totals = np.bincount(train.y, train.weight, len(outcome.classes))
        return Constant(totals / totals.sum())
    return Constant(np.asarray(aim.best_constant(train.y, train.weight)))


def fit_dummy(outcome: Outcome, train: Samples, aim: TargetStatistic) -> Fitted:
    if train.naive is None or outcome.has_classes:
        return fit_constant(outcome, train, aim)
    if aim.kind != "quantile":
        return best_naive(train, aim)
    # `scales` builds on this module.
    from basefit.models.scales import Rescaled

    # A naive forecast of a quantile is moved by that quantile of its past errors.
    shifts = [aim.best_constant(train.y - values, train.weight) for values in train.naive.T]
    naive = best_naive(replace(train, naive=train.naive + shifts), aim)
    return Rescaled(naive, shifts[naive.column], 1.0)
