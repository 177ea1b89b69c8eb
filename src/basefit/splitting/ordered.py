"""Dividing rows by time. Equal times stay together, and no group is on both sides."""

from itertools import pairwise

import numpy as np

Parts = tuple[np.ndarray, np.ndarray]  # positions: the earlier part, and the later
# Of the groups that span a boundary, at most this share gives up its past to fill the later part.
MAX_MOVED = 0.25


def last_part(time: np.ndarray, size: int, group: np.ndarray | None, gap: int) -> Parts | None:
    """The latest rows, as near to `size` as equal times allow, and those before; None if either is empty."""
    times, before = _boundaries(time)
    if not len(times):
        return None
    return _parts_at(time, times[np.argmin(np.abs(len(time) - before - size))], np.inf, group, gap)


def ordered_folds(time: np.ndarray, folds: int, group: np.ndarray | None, gap: int) -> list[Parts | None]:
    """Growing train sets, each with the stretch that follows it. Empty if there are too few times."""
    from sklearn.model_selection import TimeSeriesSplit

    times, before = _boundaries(time)
    if len(times) < folds:
        return []
    starts = [val[0] for _, val in TimeSeriesSplit(folds).split(time)] if folds > 1 else [len(time) // 2]
    boundaries = np.array([np.argmin(np.abs(before - start)) for start in starts])
    # A crowded time may draw two boundaries; each needs one of its own.
    offset = np.arange(folds)
    boundaries = np.minimum(np.maximum.accumulate(boundaries - offset), len(times) - folds) + offset
    return parts_from(time, times[boundaries], group, gap)


def parts_from(
    time: np.ndarray, starts: np.ndarray, group: np.ndarray | None, gap: int
) -> list[Parts | None]:
    """A fold for each of these times, at which its val part begins."""
    return [_parts_at(time, start, end, group, gap) for start, end in pairwise([*starts, np.inf])]


def _boundaries(time: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each time but the first, and the number of rows before it."""
    times, counts = np.unique(time, return_counts=True)
    return times[1:], np.cumsum(counts)[:-1]


def _parts_at(time: np.ndarray, start: float, end: float, group: np.ndarray | None, gap: int) -> Parts | None:
    earlier, later = time < start - gap, (time >= start) & (time < end)
    if group is not None:
        goes_later = _later_groups(group, earlier, later)[group]
        earlier, later = earlier & ~goes_later, later & goes_later
    return (np.flatnonzero(earlier), np.flatnonzero(later)) if earlier.any() and later.any() else None


def _later_groups(group: np.ndarray, earlier: np.ndarray, later: np.ndarray) -> np.ndarray:
    """The new groups; and if they are under half of the later rows, those that lose least by joining them."""
    before, after = (np.bincount(group, side) for side in (earlier, later))
    chosen = (before == 0) & (after > 0)
    spanning = np.flatnonzero((before > 0) & (after > 0))
    spanning = np.random.default_rng(0).permutation(spanning)
    spanning = spanning[np.argsort(before[spanning] / after[spanning], kind="stable")]
    held = after[chosen].sum() + np.cumsum(after[spanning]) - after[spanning]
    max_moved = max(int(len(spanning) * MAX_MOVED), not chosen.any())
    chosen[spanning[held < after.sum() / 2][:max_moved]] = True
    return np.asarray(chosen)
