"""The model that ignores the features."""

from dataclasses import dataclass

import numpy as np

from basefit.data.outcome import Outcome
from basefit.data.samples import Inputs, Samples
from basefit.models.fitted import Fitted
from basefit.models.statistic import TargetStatistic


@dataclass(frozen=True)
class Constant(Fitted):
    """The same prediction for every row."""

    value: np.ndarray  # a number, or a share a class

    def predict(self, inputs: Inputs) -> np.ndarray:
        return np.broadcast_to(self.value, (len(inputs), *self.value.shape)).copy()


def fit_constant(outcome: Outcome, train: Samples, statistic: TargetStatistic) -> Constant:
    """The shares of the classes, or the number that is best under `statistic`."""
    if outcome.has_classes:
        totals = np.bincount(train.y, train.weight, len(outcome.classes))
        return Constant(totals / totals.sum())
    return Constant(np.asarray(statistic.best_constant(train.y, train.weight)))
