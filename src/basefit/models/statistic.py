"""What a metric of numbers rewards: the mean of the target, or another of its summaries."""

from dataclasses import dataclass
from typing import Literal

import numpy as np


@dataclass(frozen=True)
class TargetStatistic:
    """The summary of the target that a metric is best at, such as the median for MAE.

    The dummy and a blend's weights follow each kind. Only `quantile` changes the loss that a model is fitted
    by.
    """

    kind: Literal["mean", "median", "quantile", "log_mean"] = "mean"
    quantile: float = 0.5

    def losses(self, y: np.ndarray, values: np.ndarray) -> np.ndarray:
        """Each row's loss, whose mean is least at this statistic."""
        if self.kind == "log_mean":
            return (np.log1p(np.maximum(values, 0)) - np.log1p(y)) ** 2
        if self.kind == "quantile":
            return np.maximum(self.quantile * (y - values), (1 - self.quantile) * (values - y))
        return np.abs(values - y) ** (1 if self.kind == "median" else 2)

    def best_constant(self, y: np.ndarray, weight: np.ndarray | None) -> float:
        if self.kind == "mean":
            return float(np.average(y, weights=weight))
        if self.kind == "log_mean":
            return float(np.expm1(np.average(np.log1p(y), weights=weight)))
        if weight is None and self.quantile == 0.5:
            return float(np.median(y))
        return float(np.quantile(y, self.quantile, weights=weight, method="inverted_cdf"))


MEAN, MEDIAN, LOG_MEAN = TargetStatistic(), TargetStatistic("median"), TargetStatistic("log_mean")
