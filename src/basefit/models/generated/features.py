"""The kinds of generated feature. Each is learned from train rows, and then applies to any row alone."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from basefit.models.features.block import TrainTargets
from basefit.models.features.categories import Codes

OPERATIONS = {"/": np.divide, "*": np.multiply, "-": np.subtract, "+": np.add}
# A cell's mean counts as much as the overall mean once it has this many rows.
SMOOTHING = 3.0
# By column: the values of a number, or the codes of a category.
Values = Mapping[str, np.ndarray]


def values_of(X: pd.DataFrame, numbers: set[str], categories: Mapping[str, Codes]) -> dict[str, np.ndarray]:
    """Codes start at 0, which stands for a label that no train row had."""
    codes = {name: encoder.levels.codes(X[name]) + 1 for name, encoder in categories.items()}
    return {name: X[name].to_numpy() for name in numbers} | codes


@dataclass(frozen=True)
class Arithmetic:
    """The ratio, product, difference or sum of two numbers, held within `limits`."""

    columns: tuple[str, str]
    sign: str
    limits: tuple[float, float] = (-np.inf, np.inf)

    @property
    def name(self) -> str:
        return f" {self.sign} ".join(self.columns)

    def transform(self, values: Values) -> np.ndarray:
        with np.errstate(all="ignore"):
            result = OPERATIONS[self.sign](*(values[name] for name in self.columns))
        result[np.isinf(result)] = np.nan
        return np.asarray(result.clip(*self.limits)[:, None])


@dataclass(frozen=True, eq=False)
class GroupDeviation:
    """How far a number lies from its mean among the train rows of the same category."""

    columns: tuple[str, str]  # the number, then the category
    means: np.ndarray  # by code

    @classmethod
    def fit(cls, number: str, category: str, values: Values, codes: int) -> Self:
        known = ~np.isnan(values[number])
        numbers, groups = values[number][known], values[category][known]
        # One row's worth of the overall mean gives a new or empty group a mean.
        sums = np.bincount(groups, numbers, codes) + numbers.mean()
        return cls((number, category), sums / (np.bincount(groups, minlength=codes) + 1))

    @property
    def name(self) -> str:
        return "{} less its mean by {}".format(*self.columns)

    def transform(self, values: Values) -> np.ndarray:
        number, category = self.columns
        return np.asarray(values[number] - self.means[values[category]])[:, None]


def cell_keys(columns: tuple[str, str], values: Values) -> np.ndarray:
    """One whole number for each pair of two categories' codes."""
    return np.asarray(values[columns[0]].astype(np.int64) * 2**32 + values[columns[1]])


@dataclass(frozen=True)
class Cross:
    """The shrunken mean target, and the count, of the train rows that share a row's two categories."""

    columns: tuple[str, str]
    keys: np.ndarray  # of the cells that have train rows, sorted
    table: np.ndarray  # a line for each, and a last one for any other cell

    @classmethod
    def fit(cls, columns: tuple[str, str], values: Values, targets: TrainTargets) -> tuple[Self, np.ndarray]:
        """The feature, and its values for the train rows, which are cross-fitted as a target encoding is."""
        keys, cell = np.unique(cell_keys(columns, values), return_inverse=True)

        def table(rows: np.ndarray) -> np.ndarray:
            centred, weight = targets.centred(rows)
            total, *sums = (np.bincount(cell[rows], w, len(keys) + 1) for w in (weight, *centred.T * weight))
            # Coarse steps: an exact count would name the cell, and let a tree undo the cross-fitting.
            count = np.floor(np.log2(total + 1))
            return np.column_stack([*(each / (total + SMOOTHING) for each in sums), count])

        whole = table(np.arange(len(cell)))
        crossed = np.zeros((len(cell), whole.shape[1]))
        for fit, held in targets.folds:
            crossed[held] = table(fit)[cell[held]]
        return cls(columns, keys, whole.astype(np.float32)), crossed

    @property
    def name(self) -> str:
        return " crossed with ".join(self.columns)

    def transform(self, values: Values) -> np.ndarray:
        keys = cell_keys(self.columns, values)
        place = np.minimum(np.searchsorted(self.keys, keys), len(self.keys) - 1)
        return np.asarray(self.table[np.where(self.keys[place] == keys, place, -1)], float)


GeneratedFeature = Arithmetic | GroupDeviation | Cross
