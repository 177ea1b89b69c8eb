"""Picking crosses of categories: pairs whose rows err alike, and more so than rows that share only one."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pandas as pd

from basefit.models.generated.features import SMOOTHING, Values, cell_keys
from basefit.models.generated.pilot import Residuals

MAX_CROSSED_COLUMNS, MAX_CROSSES = 9, 16
# In standard errors: how alike a cell's rows must be, and how much more than under either column alone.
MIN_Z, MIN_Z_OVER_COLUMNS = 5.0, 2.0
# Trees find so few cells themselves, and a target mean would only add its noise.
MIN_CELLS = 50
# Trees split on the levels of short categories themselves, so few crosses of two such are worth their time.
MAX_SHORT_CROSSES = 3


@dataclass(frozen=True)
class Likeness:
    """The covariance of the errors of two rows in one cell, for each line of the residuals."""

    covariance: np.ndarray
    error: np.ndarray  # its standard error
    cells: int

    def z_over(self, other: np.ndarray | float = 0.0) -> float:
        return float(((self.covariance - other) / self.error).max())


def likeness(keys: np.ndarray, units: np.ndarray | None, residuals: Residuals) -> Likeness:
    """Rows of one unit, a group or a set of copies, are no evidence for each other: new rows have none."""
    cell = pd.factorize(keys)[0]
    part = np.arange(len(cell)) if units is None else pd.factorize(cell * (int(units.max()) + 1) + units)[0]
    cell_of_part = np.zeros(part.max() + 1, int)
    cell_of_part[part] = cell
    weight = 1 / (np.bincount(cell) + SMOOTHING)

    def pair_sums(by_part: np.ndarray) -> np.ndarray:
        """For each cell, the sum of the products of two different parts' values."""
        return np.bincount(cell_of_part, by_part) ** 2 - np.bincount(cell_of_part, by_part**2)

    pairs = max(weight @ pair_sums(np.bincount(part).astype(float)), 1e-12)
    errors = [np.bincount(part, error - error.mean()) for error in residuals.errors]
    covariance = np.array([weight @ pair_sums(error) for error in errors])
    variance = np.array([2 * weight**2 @ pair_sums(error**2) for error in errors])
    return Likeness(covariance / pairs, np.sqrt(np.maximum(variance, 1e-12)) / pairs, len(weight))


def pick_crosses(
    values: Values,
    categories: Sequence[str],
    many: Collection[str],
    units: np.ndarray | None,
    residuals: Residuals,
) -> list[tuple[str, str]]:
    """`categories` come strongest first. Those in `many` have too many levels for a tree to split on."""
    alone = {name: likeness(values[name], units, residuals) for name in categories[:MAX_CROSSED_COLUMNS]}
    passed: dict[tuple[str, str], Likeness] = {}
    for pair in combinations(alone, 2):
        first, second = alone[pair[0]], alone[pair[1]]
        if first.cells * second.cells < MIN_CELLS:
            continue
        both = likeness(cell_keys(pair, values), units, residuals)
        # Where one column all but decides the other, their cross is no new column.
        is_finer = both.cells > 1.1 * max(first.cells, second.cells)
        stronger = np.maximum(np.maximum(first.covariance, second.covariance), 0)
        if is_finer and both.z_over() > MIN_Z and both.z_over(stronger) > MIN_Z_OVER_COLUMNS:
            passed[pair] = both
    picked: list[tuple[str, str]] = []
    for pair in sorted(passed, key=lambda pair: -passed[pair].z_over()):
        # A code and its label make the same cross with a third column.
        if not any(passed[pair].cells == passed[other].cells and {*pair} & {*other} for other in picked):
            picked.append(pair)
    surplus = [pair for pair in picked if {*pair}.isdisjoint(many)][MAX_SHORT_CROSSES:]
    return [pair for pair in picked if pair not in surplus][:MAX_CROSSES]
