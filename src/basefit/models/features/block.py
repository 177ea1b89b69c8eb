"""What the encoders share."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from basefit.data.outcome import Outcome
from basefit.data.samples import Samples
from basefit.splitting.inner import inner_folds

CROSS_FOLDS = 5
# Each class costs a column, so only the most frequent ones are encoded.
MAX_CLASSES = 8


@dataclass(frozen=True)
class Block:
    """Some columns of the matrix: an array, or a sparse matrix."""

    values: Any
    names: Sequence[str]
    sources: Sequence[str]  # the table's column behind each
    codes: bool = False  # whether they hold category codes

    @classmethod
    def of(cls, source: str, values: Any, parts: Sequence[str], codes: bool = False) -> "Block":
        return cls(values, [source + part for part in parts], [source] * len(parts), codes)


@dataclass(frozen=True)
class TrainTargets:
    """The train rows' targets, for the encoders that learn from them."""

    samples: Samples
    outcome: Outcome
    seed: int
    gap: int = 0

    @cached_property
    def weight(self) -> np.ndarray:
        weight = self.samples.weight
        return np.ones(len(self.samples)) if weight is None else weight / weight.mean()

    @cached_property
    def targets(self) -> np.ndarray:
        """One standardised column for a number or two classes, else one a class."""
        y = self.samples.y
        if self.outcome.has_classes:
            frequent = np.argsort(-np.bincount(y), kind="stable")
            columns = y[:, None] == frequent[: 1 if self.outcome.is_binary else MAX_CLASSES]
        else:
            columns = np.clip(y, *np.quantile(y, [0.005, 0.995]))[:, None]
        spread = columns.std(axis=0)
        return (columns - columns.mean(axis=0)) / np.where(spread > 0, spread, 1)

    @cached_property
    def folds(self) -> list[tuple[np.ndarray, np.ndarray]]:
        classes = self.outcome.has_classes
        folds = inner_folds(self.samples, CROSS_FOLDS, self.seed, classes=classes, gap=self.gap)
        return [(self.samples.positions(fold.train), self.samples.positions(fold.val)) for fold in folds]

    def centred(self, positions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Targets less their own mean, and weights. A mean over all rows would carry the held ones'."""
        targets, weight = self.targets[positions], self.weight[positions]
        return targets - weight @ targets / max(weight.sum(), 1e-12), weight

    def cross_fitted(self, encode: Callable[[np.ndarray, np.ndarray], np.ndarray]) -> np.ndarray:
        """`encode(fit, held)` for each row, by rows outside its group, or before its time; else 0."""
        values = np.zeros(self.targets.shape)
        for fit, held in self.folds:
            values[held] = encode(fit, held)
        return values
