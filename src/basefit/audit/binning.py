"""Tests of whether groups of values were made by thresholding one variable."""

from itertools import pairwise

import numpy as np

MAX_OVERLAP = 0.004  # the share of a part that may lie on the wrong side of a threshold


def parts_of(values: np.ndarray, labels: np.ndarray) -> list[np.ndarray]:
    """The known values of each label, lowest part first."""
    parts = (values[(labels == label) & np.isfinite(values)] for label in np.unique(labels))
    return sorted(filter(len, parts), key=np.median)


def are_disjoint(parts: list[np.ndarray]) -> bool:
    """Whether the sorted parts all but never overlap."""
    return len(parts) > 1 and all(
        np.quantile(low, 1 - MAX_OVERLAP, method="lower") < np.quantile(high, MAX_OVERLAP, method="higher")
        for low, high in pairwise(parts)
    )


def dense_at_threshold(low: np.ndarray, high: np.ndarray) -> bool:
    """Whether the border between two parts runs through dense values, as a threshold does.

    Honest classes that happen to be separable thin out towards their border, or leave a gap.
    """
    if min(len(low), len(high)) < 5:
        return False
    # A share of the smaller side may overlap: a share of the larger could outnumber a rare class.
    exceptions = 1 + int(min(len(low), len(high)) * MAX_OVERLAP / 2)
    threshold = (np.sort(low)[-1 - exceptions] + np.sort(high)[exceptions]) / 2
    near, middle = np.transpose([np.quantile(np.abs(side - threshold), [0.1, 0.5]) for side in (low, high)])
    return bool((near < 0.33 * middle).any())


def is_threshold(parts: list[np.ndarray]) -> bool:
    """Whether the parts do not overlap, and most of their borders leave no margin."""
    return are_disjoint(parts) and 2 * sum(dense_at_threshold(*pair) for pair in pairwise(parts)) >= len(
        parts
    )
