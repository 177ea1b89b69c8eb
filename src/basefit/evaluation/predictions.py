"""A head's predictions beside the truth: all that a metric needs."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from basefit.data.outcome import Outcome


@dataclass(frozen=True)
class Predictions:
    outcome: Outcome
    row: np.ndarray
    y: np.ndarray
    values: np.ndarray  # numbers in the target's units, or one column of probabilities a class
    weight: np.ndarray | None = None
    threshold: float | np.ndarray | None = None  # binary: positive from this probability up
    unit: np.ndarray | None = None  # rows that share a code are resampled together
    decision: np.ndarray | None = None  # the model's own pick of a class, which goes with these `values`
    scale: np.ndarray | None = None  # forecasts: the naive error of the series' past; NaN if it has none

    def take(self, positions: np.ndarray) -> "Predictions":
        arrays = {name: value for name, value in vars(self).items() if isinstance(value, np.ndarray)}
        return replace(self, **{name: value[positions] for name, value in arrays.items()})

    def flawless(self) -> "Predictions":
        """With the truth itself as the prediction."""
        values = np.eye(len(self.outcome.classes))[self.y] if self.outcome.has_classes else self.y
        return replace(self, values=values, threshold=None, decision=None)

    @property
    def decided(self) -> np.ndarray:
        return decide(self.outcome, self.values, self.threshold, self.decision)


def pooled(folds: Sequence[Predictions]) -> Predictions:
    """Each row's first prediction, from all folds, at its own fold's threshold."""
    if folds[0].threshold is not None:
        folds = [replace(p, threshold=np.full(len(p.y), p.threshold)) for p in folds]
    if any(p.decision is not None for p in folds):
        folds = [replace(p, decision=p.decided) for p in folds]
    names = [name for name, value in vars(folds[0]).items() if isinstance(value, np.ndarray)]
    arrays: dict[str, Any] = {name: np.concatenate([getattr(p, name) for p in folds]) for name in names}
    return replace(folds[0], **arrays).take(np.unique(arrays["row"], return_index=True)[1])


def decide(
    outcome: Outcome,
    values: np.ndarray,
    threshold: float | np.ndarray | None,
    decision: np.ndarray | None = None,
) -> np.ndarray:
    """One answer a row: the number itself, or the index of a class. A threshold overrules a decision."""
    if not outcome.has_classes:
        return values
    if threshold is None or outcome.positive is None:
        return values.argmax(axis=1) if decision is None else decision
    return np.where(values[:, outcome.positive] >= threshold, outcome.positive, 1 - outcome.positive)
