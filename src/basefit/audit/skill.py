"""The fraction of a target's variance that a simple out-of-fold predictor leaves unexplained.

That is squared error over that of the mean (for classes, the Brier score): 0 is exact, 1 is no skill.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from basefit.evaluation.correlation import standardised

FOLDS = 10
MAX_CLASSES = 40


@dataclass(frozen=True, eq=False)
class ScreeningTarget:
    """A target with fixed folds, against which many columns can be scored quickly."""

    values: np.ndarray  # (rows, 1), or one indicator a class
    weight: np.ndarray
    fold: np.ndarray
    units: int  # independent rows or groups
    entropy: float  # of one row, in nats

    @staticmethod
    def build(
        y: np.ndarray, classes: bool, weight: np.ndarray, unit: np.ndarray, random: np.random.Generator
    ) -> "ScreeningTarget":
        _, label, sizes = np.unique(y, return_inverse=True, return_counts=True)
        if not classes:
            values = standardised(y.astype(float))[:, None]
        elif len(sizes) <= 2:
            values = label[:, None].astype(float)
        else:
            place = np.minimum(np.argsort(np.argsort(-sizes, kind="stable")), MAX_CLASSES)
            values = np.eye(place.max() + 1)[place[label]]
        units, code = np.unique(unit, return_inverse=True)
        shares = sizes / sizes.sum()
        fold = random.permutation(len(units))[code] % FOLDS
        return ScreeningTarget(values, weight, fold, len(units), float(-shares @ np.log(shares)))

    def of(self, values: np.ndarray) -> "ScreeningTarget":
        """Other numbers to predict, on the same rows and folds."""
        return replace(self, values=values.astype(float)[:, None])

    def sum_outside_fold(self, amounts: np.ndarray) -> np.ndarray:
        """For each row, the weighted sum over the other folds."""
        sums = np.bincount(self.fold, amounts * self.weight, FOLDS)
        return (sums.sum() - sums)[self.fold]

    @cached_property
    def prior(self) -> np.ndarray:
        """Each row's out-of-fold mean of the target."""
        total = np.maximum(self.sum_outside_fold(np.ones(len(self.fold))), 1e-12)
        return np.column_stack([self.sum_outside_fold(values) / total for values in self.values.T])

    def error(self, predicted: np.ndarray) -> float:
        return float((self.weight @ (self.values - predicted) ** 2).sum())

    @cached_property
    def spread(self) -> float:
        """The squared error of the prior."""
        return self.error(self.prior)

    def unexplained(self, predicted: np.ndarray) -> float:
        return self.error(predicted) / self.spread if self.spread > 1e-12 else 1.0


def unexplained_by_cells(cells: np.ndarray, target: ScreeningTarget, shrink: float = 1e-6) -> float:
    """Predict each row by the mean of its cell in the other folds, drawn `shrink` rows towards the prior."""
    size, key = int(cells.max()) + 1, cells * FOLDS + target.fold

    def sum_outside_fold(amounts: np.ndarray) -> np.ndarray:
        sums = np.bincount(key, amounts, size * FOLDS)
        return sums.reshape(size, FOLDS).sum(axis=1)[cells] - sums[key]

    totals = np.column_stack([sum_outside_fold(values * target.weight) for values in target.values.T])
    return target.unexplained(
        (totals + shrink * target.prior) / (sum_outside_fold(target.weight) + shrink)[:, None]
    )


def unexplained_by_fitted_line(values: np.ndarray, target: ScreeningTarget) -> float:
    """Predict each row by a straight line that was fitted on the other folds."""
    present = np.isfinite(values)
    if present.sum() < 3:
        return 1.0
    x, y = np.zeros(len(values)), target.values[:, 0]
    x[present] = standardised(values[present])
    rows = np.maximum(target.sum_outside_fold(present), 1e-12)
    x_mean, y_mean = target.sum_outside_fold(x) / rows, target.sum_outside_fold(y * present) / rows
    variance = target.sum_outside_fold(x * x) / rows - x_mean**2
    slope = (target.sum_outside_fold(x * y) / rows - x_mean * y_mean) / np.maximum(variance, 1e-12)
    return target.unexplained(np.where(present, y_mean + slope * (x - x_mean), target.prior[:, 0])[:, None])


def unexplained_by_tree(values: np.ndarray, target: ScreeningTarget, leaves: int) -> float:
    """Predict each row by a tree on one column, which finds thresholds that fall inside a bin."""
    from sklearn.tree import DecisionTreeRegressor

    x = np.nan_to_num(values, nan=-len(values))[:, None]
    predicted = target.prior.copy()
    for part in range(5):
        held_out = target.fold % 5 == part
        if held_out.any() and not held_out.all():
            tree = DecisionTreeRegressor(max_leaf_nodes=leaves, min_samples_leaf=2, random_state=0)
            tree.fit(x[~held_out], target.values[~held_out], target.weight[~held_out])
            predicted[held_out] = tree.predict(x[held_out]).reshape(held_out.sum(), -1)
    return target.unexplained(predicted)
