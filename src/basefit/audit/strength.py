"""How well one column predicts the target, measured finely for the few that pass the coarse screen."""

from dataclasses import dataclass

import numpy as np

from basefit.audit.columns import Feature, unexplained_by_line
from basefit.audit.context import AuditContext
from basefit.audit.sample import Sample
from basefit.audit.skill import unexplained_by_cells, unexplained_by_tree
from basefit.evaluation.correlation import correlation, ranks, standardised

# Below this skill on coarse bins, no finer fit comes near to determining the target.
MIN_SCREEN_SKILL = 0.3
# What a copy of two even classes leaves when about 3% of its labels are wrong.
NOISY_LABELS = 0.13
EXACT = 0.001  # the unexplained share below which a fit counts as exact
MAX_STRONG_COLUMNS = 40
# So many weak results in a row end the search, since the columns come strongest first.
PATIENCE = 4
STANDARD_ERRORS = 3.0


@dataclass(frozen=True)
class Strength:
    """The shares of the target's variance that one column leaves unexplained."""

    column: Feature
    unexplained: float  # by the best predictor from this column alone
    monotone: float  # by a rising or falling curve; 1 for classes


def strong_columns(context: AuditContext, sample: Sample) -> list[Strength]:
    """The strongest candidates, without those that merely carry the target's past."""
    strong: list[Strength] = []
    weak = 0
    for column in context.candidates(sample):
        if weak == PATIENCE or len(strong) == MAX_STRONG_COLUMNS:
            break
        strength = strength_of(sample, column)
        weak += strength.unexplained > NOISY_LABELS
        promising = strength.unexplained < 1 - MIN_SCREEN_SKILL
        if promising and not is_lagged_target(context, sample, column, strength.unexplained):
            strong.append(strength)
    return sorted(strong, key=lambda strength: strength.unexplained)


def strength_of(sample: Sample, column: Feature) -> Strength:
    """The column's strength, by the best of bins, a monotone curve and a tree."""
    if column in sample.strengths:
        return Strength(column, *sample.strengths[column])
    unexplained, monotone = 1 - sample.skills[column], 1.0
    if not sample.classes:
        # One outlier shared with the target can give a line near-perfect skill, so ranks must agree.
        by_ranks = unexplained_by_cells(column.cells, sample.ranked)
        if column.ordered:
            monotone = unexplained_by_curve(column, sample.y)
        unexplained = min(monotone, by_ranks, unexplained if by_ranks < 0.5 else 1.0)
        if unexplained < 1 - MIN_SCREEN_SKILL:
            # A heavy tail holds nearly all the variance, which hides what the column misses elsewhere.
            floor = min(by_ranks, disorder(column, sample.y)) if column.ordered else by_ranks
            unexplained, monotone = max(unexplained, floor), max(monotone, floor)
    if unexplained < 1 - MIN_SCREEN_SKILL and unexplained > 1e-9:
        if column.discrete:
            unexplained = min(unexplained, unexplained_by_cells(column.cells, sample.ranked))
        elif sample.classes:
            unexplained = min(unexplained, sample.unexplained_by_splits(column))
        elif unexplained < 0.1 < monotone:
            unexplained = min(unexplained, unexplained_by_tree(ranks(column.values), sample.ranked, 128))
    sample.strengths[column] = unexplained, monotone
    return Strength(column, unexplained, monotone)


def unexplained_by_curve(column: Feature, y: np.ndarray) -> float:
    """The share that ranks or a line leave, on the rows with a value: a copy with blanks is still a copy."""
    x, y = column.values[column.present], y[column.present]
    if len(x) < max(20, 0.25 * len(column.values)):
        return 1.0
    clipped = [np.clip(values, *np.quantile(values, [0.01, 0.99])) for values in (x, y)]
    return min(unexplained_by_line(ranks(x), ranks(y)), unexplained_by_line(*clipped))


def disorder(column: Feature, y: np.ndarray) -> float:
    """The share of the target's ranks that the column's order misses, if the target has causes of its own.

    What parts the two moves with the target if it is another cause, and with the column if it is noise on a
    copy, which gives 0. Ties, in either, lose nothing.
    """
    x, y = column.values[column.present], y[column.present]
    if len(x) < 3:
        return 0.0
    x, order = -x if correlation(x, y) < 0 else x, ranks(y)
    missed = correlation(x, y) * standardised(y) - standardised(x)
    with_target, with_column = correlation(missed, order), -correlation(missed, ranks(x))
    if not with_target > max(with_column, STANDARD_ERRORS / np.sqrt(len(x))):
        return 0.0
    return unexplained_by_line(order[np.lexsort((y, x))], np.sort(order))


def is_lagged_target(context: AuditContext, sample: Sample, column: Feature, unexplained: float) -> bool:
    """Whether the column owes its skill to the target changing slowly, as yesterday's price does."""
    if column.name == context.dataset.time:
        return True
    if unexplained < 1e-9:
        return False
    timeline, y = context.timeline(sample), sample.y.astype(float)
    before = timeline.target_at(sample.positions, 1)
    if timeline.dated and unexplained > 0.2 * unexplained_by_persistence(sample, before):
        return not tracks_each_change(column, y, before)
    if sample.outcome.is_multiclass or not (column.ordered or column.levels == 2):
        return False
    now = unexplained_by_line(column.values, np.where(np.isnan(before), np.nan, y))
    # A file may run newest first.
    neighbours = [before] if timeline.dated else [before, timeline.target_at(sample.positions, -1)]
    closer = (unexplained_by_line(column.values, values) < 0.7 * now - 1e-9 for values in neighbours)
    return unexplained < 0.3 and any(closer)


def tracks_each_change(column: Feature, y: np.ndarray, before: np.ndarray) -> bool:
    """Whether the column holds the whole of each change in the target, as a copy does and no forecast can."""
    known = np.isfinite(before) & (np.abs(column.values) < 1e100) & (np.abs(y) < 1e100)
    step, predicted_step = (y - before)[known], (column.values - before)[known]
    if column.kind != "numeric" or known.sum() < 20 or not step @ step > 0:
        return False
    slope = step @ predicted_step / (step @ step)
    error = np.std(predicted_step - slope * step) / np.sqrt(step @ step)
    return bool(error < 0.1 and abs(slope - 1) < 0.02 + 3 * error)


def unexplained_by_persistence(sample: Sample, before: np.ndarray) -> float:
    """What repeating the previous target leaves; infinite where that is no strong forecast."""
    known = np.isfinite(before)
    y = sample.y[known]
    if len(y) < 10 or y.min() == y.max():
        return np.inf
    if sample.classes:
        gini = 1 - np.sum((np.bincount(y.astype(int)) / len(y)) ** 2)
        unexplained = np.mean(y != before[known]) / gini * 2
    else:
        unexplained = np.mean((y - before[known]) ** 2) / y.var()
    return float(unexplained) if unexplained < 0.5 else np.inf
