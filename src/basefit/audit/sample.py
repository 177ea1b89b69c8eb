"""The rows of one head that the leak checks look at."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from basefit.audit.columns import Feature, column_of
from basefit.audit.skill import (
    ScreeningTarget,
    unexplained_by_cells,
    unexplained_by_fitted_line,
    unexplained_by_tree,
)
from basefit.data.outcome import Outcome
from basefit.data.samples import Head, Samples
from basefit.evaluation.correlation import ranks, standardised

MAX_ROWS = 4000
MAX_CELLS = 4_000_000
MIN_ROWS = 500


@dataclass(frozen=True, eq=False)
class Sample:
    """A sample of one output's rows outside the test set, with what each column predicts alone."""

    head: Head
    positions: np.ndarray  # in the head's samples
    target: ScreeningTarget
    columns: tuple[Feature, ...]
    strengths: dict[Feature, tuple[float, float]] = field(default_factory=dict)  # cache of `strength_of`

    @property
    def outcome(self) -> Outcome:
        return self.head.outcome

    @property
    def classes(self) -> bool:
        return self.outcome.has_classes

    @cached_property
    def y(self) -> np.ndarray:
        return self.head.samples.y[self.positions]

    @cached_property
    def ranked(self) -> ScreeningTarget:
        """The target on a scale where no outlier decides the result."""
        return self.target if self.classes else self.target.of(standardised(ranks(self.y)))

    @cached_property
    def skills(self) -> dict[Feature, float]:
        """What each column predicts alone, out of fold; strongest first."""
        skills = {column: 1 - self.unexplained_by(column) for column in self.columns}
        return dict(sorted(skills.items(), key=lambda item: -item[1]))

    def unexplained_by(self, column: Feature) -> float:
        """The share of the target's variance that the column leaves out of fold, by the best quick fit."""
        unexplained = unexplained_by_cells(column.cells, self.target, shrink=0.5)
        if column.ordered and not self.classes:
            unexplained = min(unexplained, unexplained_by_fitted_line(column.values, self.target))
        if self.classes and unexplained > 0.1 and self.rare_class_is_narrow(column):
            unexplained = min(unexplained, self.unexplained_by_splits(column))
        return min(unexplained, 1.0)

    @cached_property
    def rarest(self) -> np.ndarray:
        """The rows of the smallest class."""
        labels, sizes = np.unique(self.y, return_counts=True)
        return self.y == labels[sizes.argmin()]

    def rare_class_is_narrow(self, column: Feature) -> bool:
        """Whether a rare class keeps to a range so narrow that bins would blur it."""
        if column.discrete or not column.ordered or len(self.rare_rows) < 8:
            return False
        rare_values = np.sort(column.values[self.rare_rows])
        low, high = rare_values[len(rare_values) // 20], rare_values[-1 - len(rare_values) // 20]
        return bool(
            0 < np.count_nonzero((column.values >= low) & (column.values <= high)) < 2 * len(rare_values)
        )

    @cached_property
    def rare_rows(self) -> np.ndarray:
        """The positions of a binary target's rare class; none if no class is rare."""
        return np.flatnonzero(self.rarest & (len(self.outcome.classes) == 2 and self.rarest.mean() < 0.15))

    def unexplained_by_splits(self, column: Feature) -> float:
        """The share that a small tree on the column leaves."""
        values, leaves = ranks(column.values), 2 * len(self.outcome.classes)
        unexplained = unexplained_by_tree(values, self.target, leaves)
        if np.ptp(self.target.weight) > 1e-9 and unexplained < 0.5:
            # Where the common class was thinned, one of its rows at the threshold weighs as much as many.
            even = unexplained_by_tree(values, replace(self.target, weight=np.ones(len(values))), leaves)
            unexplained = min(unexplained, even) if even < 2.5 / self.rarest.sum() else unexplained
        return unexplained

    def is_significant(self, unexplained: float, choices: float) -> bool:
        """Whether so close a fit is beyond luck, after `choices` picks of a column or a threshold.

        The fit must save more nats than it takes to name those picks, with 1 in 20,000 to spare, so that
        small or wide tables of noise raise no alarm.
        """
        target = self.target
        if self.classes:
            saved = target.entropy * (1 - np.sqrt(max(unexplained, 0)))
        else:
            saved = min(-np.log(max(unexplained, 1e-4)) / 2, target.entropy)
        return bool(saved * target.units > choices * np.log(2 * len(self.columns) + 2) + 10)


def sample_of(head: Head, sources: dict[str, str], seed: int) -> Sample:
    rows, classes = head.samples, head.outcome.has_classes
    random = np.random.default_rng(seed)
    max_rows = int(np.clip(MAX_CELLS // max(rows.X.shape[1], 1), MIN_ROWS, MAX_ROWS))
    positions, weight = draw_rows(rows, max_rows, classes, random)
    unit = positions if rows.group is None else rows.group[positions]
    target = ScreeningTarget.build(rows.y[positions], classes, weight, unit, random)
    columns = [column_of(sources.get(name, name), series) for name, series in rows.X.take(positions).items()]
    return Sample(head, positions, target, tuple(columns))


def distinct_rows(rows: Samples) -> np.ndarray:
    """The positions that count: one of each set of copies, and none of weight zero."""
    kept = np.arange(len(rows)) if rows.weight is None else np.flatnonzero(rows.weight > 0)
    return kept if rows.copy is None else np.sort(kept[np.unique(rows.copy[kept], return_index=True)[1]])


def draw_rows(
    rows: Samples, max_rows: int, classes: bool, random: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Sample positions, oversampling rare classes, with the weights that restore their shares."""
    kept = distinct_rows(rows)
    chance = np.full(len(kept), max_rows / len(kept))
    if classes and len(kept) > max_rows:
        label = rows.y[kept].astype(int)
        sizes = np.bincount(label)
        chance = np.maximum(chance, max_rows / (4 * len(sizes)) / sizes[label])
    drawn = random.random(len(kept)) < chance
    weight = 1 / np.minimum(chance[drawn], 1)
    return kept[drawn], weight / weight.mean()
