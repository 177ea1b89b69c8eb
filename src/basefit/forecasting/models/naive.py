"""A forecast's dummy: the last known value or the seasonal one, whichever did better on the train rows."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from basefit.data.samples import Inputs, Samples
from basefit.forecasting.origins import origins_of
from basefit.models.fitted import Fact, Fitted
from basefit.models.scales import Rescaled
from basefit.models.statistic import TargetStatistic

# The columns of `Inputs.naive`.
NAIVE_NAMES = ("last known value", "seasonal value")


@dataclass(frozen=True)
class Naive(Fitted):
    """Repeats an earlier value of the series."""

    column: int  # of `Inputs.naive`

    def predict(self, inputs: Inputs) -> np.ndarray:
        assert inputs.naive is not None
        return inputs.naive[:, self.column].astype(float)

    def facts(self) -> Iterator[Fact]:
        yield "naive", NAIVE_NAMES[self.column]


def fit_naive(train: Samples, statistic: TargetStatistic) -> Fitted:
    """The better naive forecast. For a quantile, it is moved by that quantile of its past errors."""
    if statistic.kind != "quantile":
        return best_naive(train, statistic)
    assert train.naive is not None
    shifts = [statistic.best_constant(train.y - values, train.weight) for values in train.naive.T]
    naive = best_naive(replace(train, naive=train.naive + shifts), statistic)
    return Rescaled(naive, shifts[naive.column], 1.0)


def best_naive(train: Samples, statistic: TargetStatistic) -> Naive:
    """The naive forecast with the lower loss on the train rows."""
    assert train.naive is not None
    last, seasonal = (mean_loss(train, values, statistic) for values in train.naive.T)
    # They are equal until the train rows hold a whole season, which later rows will have.
    history = origins_of(train).history
    return Naive(int(seasonal <= last if history.scaled and history.season > 1 else seasonal < last))


def mean_loss(samples: Samples, values: np.ndarray, statistic: TargetStatistic) -> float:
    """The weighted mean loss of these predictions of the samples."""
    weight = samples.weight if samples.weight is not None and samples.weight.any() else None
    return float(np.average(statistic.losses(samples.y, values), weights=weight))
