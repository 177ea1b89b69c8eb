"""Functions of many ranges of one array, each from its `start` to before its `end`.

A result depends on the values in its range alone, to the last digit, which a difference of running totals
would not. The work grows with the logarithm of a range's length.
"""

from collections.abc import Callable

import numpy as np

Merge = Callable[[np.ndarray, np.ndarray], np.ndarray]


def reduced(values: np.ndarray, start: np.ndarray, end: np.ndarray, merge: Merge, empty: float) -> np.ndarray:
    """Merges each range from blocks of 1, 2, 4 and so on values. `empty` is what merging leaves unchanged."""
    results = np.full((len(start), *values.shape[1:]), empty, float)
    at, sizes, blocks, width = start.copy(), end - start, values, 1
    longest = sizes.max(initial=0)
    while width <= longest:
        if width > 1:
            blocks = merge(blocks[: -width // 2], blocks[width // 2 :])
        rows = np.flatnonzero(sizes & width)
        results[rows] = merge(results[rows], blocks[at[rows]])
        at[rows] += width
        width *= 2
    return results


def deviations(values: np.ndarray, start: np.ndarray, end: np.ndarray) -> np.ndarray:
    """The sample standard deviation."""
    moments = np.column_stack([np.ones(len(values)), values, np.zeros(len(values))])
    size, _, squares = reduced(moments, start, end, _pooled, 0).T
    return np.asarray(np.sqrt(squares / np.where(size > 1, size - 1, np.nan)))


def medians(values: np.ndarray, start: np.ndarray, end: np.ndarray) -> np.ndarray:
    distinct, ranks = np.unique(values, return_inverse=True)
    rows, results = np.flatnonzero(end > start), np.full(len(start), np.nan)
    sizes = (end - start)[rows]
    places = np.concatenate([(sizes - 1) // 2, sizes // 2])
    middle, _ = _descend(
        ranks, np.tile(start[rows], 2), np.tile(end[rows], 2), lambda _, smaller: smaller <= places
    )
    results[rows] = distinct[middle].reshape(2, -1).mean(axis=0)
    return results


def distinct_counts(values: np.ndarray, start: np.ndarray, end: np.ndarray) -> np.ndarray:
    """A value is new in a range if it last stood before the range's start."""
    order, after_last = np.argsort(values, kind="stable"), np.zeros(len(values), np.int64)
    repeats = values[order[1:]] == values[order[:-1]]
    after_last[order[1:][repeats]] = order[:-1][repeats] + 1
    return _descend(after_last, start, end, lambda number, _: number <= start + 1)[1]


def _pooled(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The size, the mean and the squared deviations of two parts together."""
    size, gap = first[:, 0] + second[:, 0], second[:, 1] - first[:, 1]
    share = second[:, 0] / size
    squares = first[:, 2] + second[:, 2] + first[:, 0] * share * gap * gap
    return np.column_stack([size, first[:, 1] + gap * share, squares])


def _descend(
    numbers: np.ndarray, start: np.ndarray, end: np.ndarray, allows: Merge
) -> tuple[np.ndarray, np.ndarray]:
    """For each range, the highest number that `allows(number, smaller)`, and that count of smaller ones.

    It is a wavelet matrix: bit by bit from the top, the numbers are partitioned and the ranges follow them.
    """
    found, smaller = np.zeros((2, len(start)), np.int64)
    for bit in reversed(range((len(numbers) + 1).bit_length())):
        is_zero = numbers & (1 << bit) == 0
        zeros = np.concatenate([[0], np.cumsum(is_zero)])
        low, high = zeros[start], zeros[end]
        rises = allows(found | 1 << bit, smaller + high - low)
        found, smaller = found | rises.astype(np.int64) << bit, smaller + rises * (high - low)
        start, end = (
            np.where(rises, zeros[-1] + start - low, low),
            np.where(rises, zeros[-1] + end - high, high),
        )
        numbers = np.concatenate([numbers[is_zero], numbers[~is_zero]])
    return found, smaller
