"""A closer look at the few columns that pass the screen."""

from dataclasses import dataclass

import numpy as np

from basefit.audit.case import Case
from basefit.audit.columns import Column, left_by_line, ranks
from basefit.audit.sample import Sample
from basefit.audit.skill import left_by_cells, left_by_tree

# Below this skill on coarse bins, no finer fit comes near to determining the target.
WORTH_A_LOOK = 0.3
MOST_LOOKS = 40
# So many weak results in a row end the search, since the columns come strongest first.
PATIENCE = 4


@dataclass(frozen=True)
class Strength:
    column: Column
    left: float  # by the best predictor from this column alone
    monotone: float  # by a rising or falling curve; 1 for classes


def strong_columns(case: Case, sample: Sample) -> list[Strength]:
    """The strongest candidates, without those that merely carry the target's past."""
    found: list[Strength] = []
    weak = 0
    for column in case.candidates(sample):
        if weak == PATIENCE or len(found) == MOST_LOOKS:
            break
        strength = strength_of(sample, column)
        weak += strength.left > 0.13
        if strength.left < 1 - WORTH_A_LOOK and not echoes_the_past(case, sample, column, strength.left):
            found.append(strength)
    return sorted(found, key=lambda strength: strength.left)


def strength_of(sample: Sample, column: Column) -> Strength:
    if column in sample.closer:
        return Strength(column, *sample.closer[column])
    left, monotone = 1 - sample.skills[column], 1.0
    if not sample.classes:
        # One outlier shared with the target can give a line near-perfect skill, so ranks must agree.
        by_ranks = left_by_cells(column.cells, sample.ranked)
        if column.ordered:
            monotone = left_by_curve(column, sample.y)
        left = min(monotone, by_ranks, left if by_ranks < 0.5 else 1.0)
    if left < 1 - WORTH_A_LOOK and left > 1e-9:
        if column.discrete:
            left = min(left, left_by_cells(column.cells, sample.ranked))
        elif sample.classes:
            left = min(left, sample.left_by_cuts(column))
        elif left < 0.1 < monotone:
            left = min(left, left_by_tree(ranks(column.values), sample.ranked, 128))
    sample.closer[column] = left, monotone
    return Strength(column, left, monotone)


def left_by_curve(column: Column, y: np.ndarray) -> float:
    """By ranks or by a line, on the rows that have a value: a copy with blanks is still a copy."""
    x, y = column.values[column.present], y[column.present]
    if len(x) < max(20, 0.25 * len(column.values)):
        return 1.0
    clipped = [np.clip(values, *np.quantile(values, [0.01, 0.99])) for values in (x, y)]
    return min(left_by_line(ranks(x), ranks(y)), left_by_line(*clipped))


def echoes_the_past(case: Case, sample: Sample, column: Column, left: float) -> bool:
    """Whether the column owes its skill to the target changing slowly, as yesterday's price does."""
    if column.name == case.dataset.time:
        return True
    if left < 1e-9:
        return False
    timeline, y = case.timeline(sample), sample.y.astype(float)
    before = timeline.target_at(sample.positions, 1)
    if timeline.dated and left > 0.2 * left_by_persistence(sample, before):
        return not carries_each_step(column, y, before)
    if sample.outcome.kind == "multiclass" or not (column.ordered or column.levels == 2):
        return False
    now = left_by_line(column.values, np.where(np.isnan(before), np.nan, y))
    # A file may run newest first.
    neighbours = [before] if timeline.dated else [before, timeline.target_at(sample.positions, -1)]
    return any(left_by_line(column.values, values) < 0.7 * now - 1e-9 for values in neighbours) and left < 0.3


def carries_each_step(column: Column, y: np.ndarray, before: np.ndarray) -> bool:
    """Whether the column holds the whole of each change in the target, as a copy does and no forecast can."""
    known = np.isfinite(before) & (np.abs(column.values) < 1e100) & (np.abs(y) < 1e100)
    step, said = (y - before)[known], (column.values - before)[known]
    if column.kind != "numeric" or known.sum() < 20 or not step @ step > 0:
        return False
    slope = step @ said / (step @ step)
    error = np.std(said - slope * step) / np.sqrt(step @ step)
    return bool(error < 0.1 and abs(slope - 1) < 0.02 + 3 * error)


def left_by_persistence(sample: Sample, before: np.ndarray) -> float:
    """What repeating the previous target leaves; infinite where that is no strong forecast."""
    known = np.isfinite(before)
    y = sample.y[known]
    if len(y) < 10 or y.min() == y.max():
        return np.inf
    if sample.classes:
        left = np.mean(y != before[known]) / (1 - np.sum((np.bincount(y.astype(int)) / len(y)) ** 2)) * 2
    else:
        left = np.mean((y - before[known]) ** 2) / y.var()
    return float(left) if left < 0.5 else np.inf
