"""A column that is a numeric target in bins, such as a price range: it gives away part of the answer."""

from itertools import islice, pairwise

import numpy as np

from basefit.audit.binning import are_disjoint, dense_at_threshold
from basefit.audit.context import AuditContext
from basefit.audit.sample import Sample
from basefit.audit.skill import unexplained_by_cells
from basefit.audit.strength import is_lagged_target
from basefit.findings import Finding


def check(context: AuditContext, sample: Sample) -> list[Finding]:
    if sample.classes:
        return []
    findings, target = [], sample.outcome.column
    for column in islice(context.candidates(sample), 50):
        if not column.discrete or column.levels > 20:
            continue
        cells, sizes = np.unique(column.cells, return_counts=True)
        # Blanks are a bin only where they are all that the column tells.
        cells = cells[(sizes >= 5) & ((cells > 0) | (column.levels == 1))]
        bins = sorted((sample.y[column.cells == cell] for cell in cells), key=np.median)
        if not are_disjoint(bins) or not is_significant(sample, bins):
            continue
        unexplained = unexplained_by_cells(column.cells, sample.ranked)
        lagged = unexplained < 0.1 and is_lagged_target(context, sample, column, unexplained)
        if lagged or column.name == context.dataset.time:
            continue
        if len(bins) == 2 and (np.mean(bins[0] == 0) > 0.99):
            message = f"{column.name!r} tells exactly when {target!r} is 0."
            findings += context.leak([column.name], message, "warning")
        elif any(bins_touch(low, high, sample.y) for low, high in pairwise(bins)):
            message = f"{column.name!r} is {target!r} cut into {len(bins)} bands."
            findings += context.leak([column.name], message)
    return findings


def is_significant(sample: Sample, bins: list[np.ndarray]) -> bool:
    """Whether so clean a separation into bins is beyond luck, for these many rows and columns."""
    sizes = np.array([len(values) for values in bins])
    if sample.target.units * sizes.sum() < 3 * len(bins) * len(sample.y):
        return False  # a bin for each group or two is only the group's own value
    saved = -sizes @ np.log(sizes / sizes.sum()) * sample.target.units / len(sample.y)
    return bool(saved > np.log(len(sample.columns)) + 2 * len(bins) + 12)


def bins_touch(low: np.ndarray, high: np.ndarray, y: np.ndarray) -> bool:
    """Whether two bins meet. A category with a large honest effect leaves a margin instead."""
    steps = np.diff(np.unique(y))
    if len(steps) < len(y) / 10 and high.min() - low.max() <= np.median(steps):
        return True
    return dense_at_threshold(low, high)
