"""A forecast's dummy: the last known value or the seasonal one, whichever did better on the train rows."""

from dataclasses import replace

import numpy as np

from basefit.data.samples import Samples
from basefit.forecasting.origins import origins_of
from basefit.models.dummy import NAIVE_NAMES as NAIVE_NAMES
from basefit.models.dummy import Naive as Naive
from basefit.models.fitted import Fitted
from basefit.models.scales import Rescaled
from basefit.models.statistic import TargetStatistic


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
