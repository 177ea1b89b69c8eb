"""A column cut from a numeric target, such as a price band: it gives away part of the answer."""

from itertools import islice, pairwise

import numpy as np

from basefit.audit.binning import apart, dense_at_cut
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
        # Blanks are a band only where they are all that the column tells.
        cells = cells[(sizes >= 5) & ((cells > 0) | (column.levels == 1))]
        bands = sorted((sample.y[column.cells == cell] for cell in cells), key=np.median)
        if not apart(bands) or not beyond_luck(sample, bands):
            continue
        unexplained = unexplained_by_cells(column.cells, sample.ranked)
        lagged = unexplained < 0.1 and is_lagged_target(context, sample, column, unexplained)
        if lagged or column.name == context.dataset.time:
            continue
        if len(bands) == 2 and (np.mean(bands[0] == 0) > 0.99):
            message = f"{column.name!r} tells exactly when {target!r} is 0."
            findings += context.leak([column.name], message, "warning")
        elif any(touching(low, high, sample.y) for low, high in pairwise(bands)):
            message = f"{column.name!r} is {target!r} cut into {len(bands)} bands."
            findings += context.leak([column.name], message)
    return findings


def beyond_luck(sample: Sample, bands: list[np.ndarray]) -> bool:
    sizes = np.array([len(band) for band in bands])
    if sample.target.units * sizes.sum() < 3 * len(bands) * len(sample.y):
        return False  # a band for each group or two is only the group's own value
    saved = -sizes @ np.log(sizes / sizes.sum()) * sample.target.units / len(sample.y)
    return bool(saved > np.log(len(sample.columns)) + 2 * len(bands) + 12)


def touching(low: np.ndarray, high: np.ndarray, y: np.ndarray) -> bool:
    """Whether two bands meet. A category with a large honest effect leaves a margin instead."""
    steps = np.diff(np.unique(y))
    if len(steps) < len(y) / 10 and high.min() - low.max() <= np.median(steps):
        return True
    return dense_at_cut(low, high)
