"""Which rows could hold another value of a column, to judge by the rows that do hold it."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from basefit.data.samples import kind_of

# A kind of row is ruled out if chance would so seldom leave none of it among the other value's rows: in one
# column, and in any of a wide table's.
MAX_CHANCE, MAX_CHANCE_IN_ANY = 0.01, 0.2
MIN_MOVABLE_ROWS, FEW_ROWS = 3, 30


def as_numbers(column: pd.Series) -> np.ndarray:
    """Numbers or times as floats, and labels as their codes. A blank is NaN."""
    if (kind := kind_of(column)) == "categorical":
        return np.where(column.isna(), np.nan, column.cat.codes)
    if kind == "datetime":
        return np.asarray((column.dt.tz_localize(None) - pd.Timestamp(0)).dt.total_seconds(), float)
    return column.to_numpy(float)


class Overlap:
    """Compares two sets of the rows of X, one column at a time."""

    def __init__(self, X: pd.DataFrame) -> None:
        self._kinds = {str(name): kind for name, column in X.items() if (kind := kind_of(column)) != "text"}
        self._values = {
            name: X[name].cat.codes.to_numpy(int) + 1 if kind == "categorical" else as_numbers(X[name])
            for name, kind in self._kinds.items()
        }
        self._max_chance = min(MAX_CHANCE, MAX_CHANCE_IN_ANY / max(len(self._kinds), 1))

    def movable(
        self, column: str, first: np.ndarray, second: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, tuple[str, ...]]:
        """Of each set, the rows that could have the other's value of `column`.

        If too few could, it gives both sets whole, and names the columns that keep them apart.
        """
        sides, parting, overlaps = [], list[str](), True
        for rows, others in ((first, second), (second, first)):
            possible = np.ones(len(rows), bool)
            for name, ruled_out in self._ruled_out(column, rows, others):
                possible &= ~ruled_out
                parting.append(name)
            sides.append(rows[possible])
            # A few rows cover little of a large set, which is no sign that they are unlike it.
            if len(others) >= min(FEW_ROWS, len(rows)):
                overlaps &= possible.sum() >= min(MIN_MOVABLE_ROWS, len(rows))
        return (sides[0], sides[1], ()) if overlaps else (first, second, tuple(dict.fromkeys(parting)))

    def _ruled_out(
        self, column: str, rows: np.ndarray, others: np.ndarray
    ) -> Iterator[tuple[str, np.ndarray]]:
        """The `rows` with a label, a blank or a range of numbers that `others` lack beyond chance."""
        drawn = np.arange(len(rows) + len(others))
        # By count: the chance that so many of all these rows hold none of `others`.
        chance = np.append(1, np.cumprod(np.maximum(len(rows) - drawn, 0) / (len(drawn) - drawn)))
        fewest = int(np.argmax(chance < self._max_chance))
        for name, values in self._values.items():
            if name != column and fewest <= len(rows):
                here, there = values[rows], values[others]
                if self._kinds[name] == "categorical":
                    kinds = [_lacking_labels(here, there, chance, fewest)]
                else:
                    lowest, highest = np.fmin.reduce(there), np.fmax.reduce(there)
                    blanks = np.isnan(there)
                    unlike = np.where(np.isnan(here), not blanks.any(), blanks.all())
                    kinds = [here < lowest, here > highest, unlike]
                yield from ((name, lacking) for lacking in kinds if np.count_nonzero(lacking) >= fewest)


def _lacking_labels(here: np.ndarray, there: np.ndarray, chance: np.ndarray, fewest: int) -> np.ndarray:
    """Rare labels are lacking by chance. They count only if far more are, as one region's towns would be."""
    counts = np.bincount(np.concatenate([here, there]))
    lacking = (counts == np.bincount(here, minlength=len(counts)))[here]
    if np.count_nonzero(lacking) >= 2 * counts @ chance[counts] + fewest:
        return np.asarray(lacking)
    return np.asarray(lacking & (counts[here] >= fewest))
