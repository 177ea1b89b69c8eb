"""Effects that add up to a prediction, and how they are carried to other columns and other scales."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from scipy import sparse

# `prediction` is the target's units or a probability, and `score` is what a softmax takes.
Scale = Literal["prediction", "log_odds", "score", "log", "log1p"]
Curve = Callable[[np.ndarray], np.ndarray]  # such as an inverse link, or a calibration
# Rows are explained in batches of about this many numbers, however many columns and classes there are.
BATCH_CELLS = 2_000_000
# Where several classes move together, the way from the base to the prediction is walked in this many steps.
PATH_STEPS = 8
# A slope is taken over at least this share of the values' size, or it would be rounding noise.
MIN_RELATIVE_STEP = 1e-7


@dataclass(frozen=True)
class Effects:
    """Rows' predictions, as a base and an effect of each column.

    There is one output for a number or the positive class, and else one for each class.
    """

    base: np.ndarray  # rows × outputs
    values: np.ndarray  # rows × columns × outputs

    @property
    def total(self) -> np.ndarray:
        return self.base + self.values.sum(axis=1)

    def linearly(self, change: Curve) -> "Effects":
        """The effects after a linear map of the outputs (the last axis), such as picking or subtracting."""
        return Effects(change(self.base), change(self.values))

    def through(self, curve: Curve) -> "Effects":
        """The effects on `curve(total)`: each times the curve's mean slope from the base to the total.

        Large effects that cancel stay large, so one in probability can exceed 1.
        """
        rows, outputs = self.base.shape
        move = self.values.sum(axis=1)
        shortest = (
            MIN_RELATIVE_STEP * (np.abs(self.base) + np.abs(self.values).sum(axis=1)) + np.finfo(float).tiny
        )
        move = np.where(np.abs(move) < shortest, np.copysign(shortest, move), move)
        place, steps = self.base.copy(), PATH_STEPS if outputs > 1 else 1
        base = before = curve(self.base)
        gained = np.zeros((rows, outputs, base.shape[1]))
        for step in range(1, steps + 1):
            for output in range(outputs)[:: 1 if step % 2 else -1]:
                place = place.copy()  # a curve may return what it was given
                place[:, output] = self.base[:, output] + move[:, output] * (step / steps)
                after = curve(place)
                gained[:, output] += after - before
                before = after
        return Effects(base, self.values @ (gained / move[:, :, None]))


@dataclass(frozen=True)
class ColumnCredit:
    """Which of the user's columns get the effect of each column that a model sees."""

    names: tuple[str, ...]
    shares: Mapping[str, Mapping[str, float]]

    def matrix(self, seen: Sequence[str]) -> Any:
        """Sparse, with a row for each of `seen` and a column for each name."""
        place = {name: at for at, name in enumerate(self.names)}
        cells = [
            (row, place[name], share)
            for row, column in enumerate(seen)
            for name, share in self.shares[column].items()
        ]
        rows, columns, shares = zip(*cells, strict=True)
        return sparse.csr_matrix((shares, (rows, columns)), (len(seen), len(self.names)))

    def for_derived(self, sources: Mapping[str, Mapping[str, float]]) -> "ColumnCredit":
        """The credit of columns that are derived from those seen so far."""
        shares: dict[str, dict[str, float]] = {made: {} for made in sources}
        for made, parts in sources.items():
            for source, part in parts.items():
                for name, share in self.shares[source].items():
                    shares[made][name] = shares[made].get(name, 0) + part * share
        return ColumnCredit(self.names, shares)


def sum_by_column(values: np.ndarray, credit: Any) -> np.ndarray:
    """Effects by the rows of `ColumnCredit.matrix`, as effects by its columns."""
    return np.stack([values[:, :, output] @ credit for output in range(values.shape[2])], axis=2)


def batches(rows: int, cells_per_row: int) -> Iterator[np.ndarray]:
    """The positions of the rows, in batches of about `BATCH_CELLS` numbers."""
    size = max(1, BATCH_CELLS // max(cells_per_row, 1))
    return (np.arange(start, min(start + size, rows)) for start in range(0, rows, size))


def concat_effects(parts: Sequence[Effects]) -> Effects:
    """The effects of all these rows, end to end."""
    return Effects(np.concatenate([p.base for p in parts]), np.concatenate([p.values for p in parts]))
