"""A head's predictions beside the truth: all that a metric needs."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from basefit.data.outcome import Outcome


@dataclass(frozen=True)
class Predictions:
    """One head's predictions of some rows. Every array has an entry a row."""

    outcome: Outcome
    row: np.ndarray  # positions in the table
    y: np.ndarray
    values: np.ndarray  # numbers in the target's units, or one column of probabilities a class
    weight: np.ndarray | None = None
    threshold: float | np.ndarray | None = None  # binary: positive from this probability up
    unit: np.ndarray | None = None  # rows that share a code are resampled together
    decision: np.ndarray | None = None  # the model's own pick of a class, which goes with these `values`
    scale: np.ndarray | None = None  # what a scaled error divides each row's by; NaN for a row with none
    members: np.ndarray | None = None  # of a blend that is not weighed yet: its members' values, along axis 1

    @property
    def by_member(self) -> list[np.ndarray]:
        """Each member's values. A model that is no blend is its only member."""
        return [self.values] if self.members is None else list(self.members.swapaxes(0, 1))

    @property
    def weights(self) -> np.ndarray:
        """`weight`, or ones."""
        return np.ones(len(self.y)) if self.weight is None else self.weight

    @property
    def units(self) -> np.ndarray:
        """`unit`, or else the rows themselves."""
        return self.row if self.unit is None else self.unit

    def take(self, positions: np.ndarray) -> "Predictions":
        arrays = {name: value for name, value in vars(self).items() if isinstance(value, np.ndarray)}
        return replace(self, **{name: value[positions] for name, value in arrays.items()})

    def without(self, rows: np.ndarray) -> "Predictions":
        """Without the predictions of these rows of the table."""
        return self.take(np.flatnonzero(~np.isin(self.row, rows)))

    def no_rows(self) -> "Predictions":
        return self.take(np.zeros(0, int))

    def flawless(self) -> "Predictions":
        """With the truth itself as the prediction."""
        values = np.eye(len(self.outcome.classes))[self.y] if self.outcome.has_classes else self.y
        return replace(self, values=values, threshold=None, decision=None)

    @property
    def decided(self) -> np.ndarray:
        return decide(self.outcome, self.values, self.threshold, self.decision)


def concatenated(folds: Sequence[Predictions]) -> Predictions:
    """The values of all folds, end to end, without each fold's threshold, decisions and units."""
    return _joined([replace(p, threshold=None, decision=None, unit=None) for p in folds])


def pooled(folds: Sequence[Predictions]) -> Predictions:
    """Each row's first prediction, from all folds, at its own fold's threshold."""
    if folds[0].threshold is not None:
        folds = [replace(p, threshold=np.full(len(p.y), p.threshold)) for p in folds]
    if any(p.decision is not None for p in folds):
        folds = [replace(p, decision=p.decided) for p in folds]
    whole = _joined(folds)
    return whole.take(np.unique(whole.row, return_index=True)[1])


def _joined(folds: Sequence[Predictions]) -> Predictions:
    names = [name for name, value in vars(folds[0]).items() if isinstance(value, np.ndarray)]
    arrays: dict[str, Any] = {name: np.concatenate([getattr(p, name) for p in folds]) for name in names}
    return replace(folds[0], **arrays)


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
