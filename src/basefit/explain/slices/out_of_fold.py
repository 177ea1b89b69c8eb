"""The predictions of all folds and repeats as one set, in which each row counts once."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from basefit.evaluation.metric import Metric
from basefit.evaluation.predictions import Predictions, pooled


@dataclass(frozen=True)
class OutOfFoldRows:
    """The val predictions of all folds, joined for each head.

    A row's repeated predictions share its weight. They are not averaged, which would score a better model. A
    score over all folds at once can differ a little from the run's mean over folds.
    """

    heads: tuple[Predictions, ...]

    @cached_property
    def rows(self) -> np.ndarray:
        """The table's rows that have a prediction, in order."""
        return np.unique(np.concatenate([p.row for p in self.heads]))

    @cached_property
    def places(self) -> list[np.ndarray]:
        """For each head, where each prediction's row is_significant in `rows`."""
        return [np.searchsorted(self.rows, p.row) for p in self.heads]

    def where(self, inside: np.ndarray) -> list[Predictions]:
        """Each head's predictions for the `rows` that are marked."""
        return [p.take(np.flatnonzero(inside[at])) for p, at in zip(self.heads, self.places, strict=True)]

    def sample(self, size: int) -> "OutOfFoldRows":
        drawn = np.random.default_rng(0).permutation(len(self.rows)) < size
        return OutOfFoldRows(tuple(p for p in self.where(drawn) if len(p.y)))

    def with_rows_as_units(self) -> "OutOfFoldRows":
        return OutOfFoldRows(tuple(replace(p, unit=None) for p in self.heads))


def out_of_fold_rows(folds: Sequence[Sequence[Predictions]], metric: Metric) -> OutOfFoldRows:
    heads = (_joined(by_fold, metric) for by_fold in zip(*folds, strict=True))
    return OutOfFoldRows(tuple(p for p in heads if len(p.y)))


def _joined(folds: Sequence[Predictions], metric: Metric) -> Predictions:
    if folds[0].outcome.has_classes:  # each fold may have its own threshold
        folds = [replace(p, decision=p.decided, threshold=None) for p in folds]
    names = [name for name, value in vars(folds[0]).items() if isinstance(value, np.ndarray)]
    arrays: dict[str, Any] = {name: np.concatenate([getattr(p, name) for p in folds]) for name in names}
    whole = replace(folds[0], **arrays)
    times = np.bincount(whole.row)[whole.row]
    if not len(times) or not np.ptp(times):
        return whole
    if whole.weight is None and not metric.builtin:  # it may take no weights
        return pooled([whole])
    return replace(whole, weight=whole.weights / times)
