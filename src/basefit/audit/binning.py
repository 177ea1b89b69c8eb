"""Whether groups of values were cut from one another by thresholds."""

from itertools import pairwise

import numpy as np

STRAYS = 0.004  # the share of a part that may lie on the wrong side of a cut


def parts_of(values: np.ndarray, labels: np.ndarray) -> list[np.ndarray]:
    """The known values of each label, lowest part first."""
    parts = (values[(labels == label) & np.isfinite(values)] for label in np.unique(labels))
    return sorted(filter(len, parts), key=np.median)


def apart(parts: list[np.ndarray]) -> bool:
    return len(parts) > 1 and all(
        np.quantile(low, 1 - STRAYS, method="lower") < np.quantile(high, STRAYS, method="higher")
        for low, high in pairwise(parts)
    )


def dense_at_cut(low: np.ndarray, high: np.ndarray) -> bool:
    """Whether a cut runs through the thick of the values, as a threshold does.

    Honest classes that happen to be separable thin out towards their border, or leave a gap.
    """
    if min(len(low), len(high)) < 5:
        return False
    # A share of the smaller side may stray: a share of the larger could outnumber a rare class.
    strays = 1 + int(min(len(low), len(high)) * STRAYS / 2)
    cut = (np.sort(low)[-1 - strays] + np.sort(high)[strays]) / 2
    near, middle = np.transpose([np.quantile(np.abs(side - cut), [0.1, 0.5]) for side in (low, high)])
    return bool((near < 0.33 * middle).any())


def is_threshold(parts: list[np.ndarray]) -> bool:
    return apart(parts) and 2 * sum(dense_at_cut(*pair) for pair in pairwise(parts)) >= len(parts)
