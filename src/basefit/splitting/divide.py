"""Dividing rows by chance into parts of given sizes, with strata even and units whole.

scikit-learn's splitters cannot nest strata, keep totals exact, or do either beside groups.
"""

from itertools import pairwise

import numpy as np

# The largest units are placed one by one; the many small ones, in one pass.
MAX_PLACED = 2000


def divide(
    sizes: list[int], levels: list[np.ndarray], units: np.ndarray | None, seed: int | list[int]
) -> np.ndarray:
    """Each row's part. `levels` are nested strata, outermost first; rows of one unit share a part."""
    rng, rows = np.random.default_rng(seed), sum(sizes)
    nested = nest(levels, rows)
    stratum, part = nested[-1], np.full(rows, -1)
    if units is not None:
        _place_units(part, np.unique(units, return_inverse=True)[1], stratum, np.array(sizes) / rows, rng)
    remaining = np.bincount(stratum)
    first = np.unique(stratum, return_index=True)[1]
    loose = np.flatnonzero(part < 0)
    loose = loose[rng.permutation(len(loose))]
    for number, size in enumerate(sizes[:-1]):
        quota = _apportion(size, remaining, [level[first] for level in nested], rng)
        need = quota - np.bincount(stratum[part == number], minlength=len(remaining))
        later_empty = sum(not (part == other).any() for other in range(number + 1, len(sizes)))
        take = np.clip(need.sum(), 0, max(len(loose) - later_empty, 0))
        order = np.argsort(_rank_within(stratum[loose]) - need[stratum[loose]], kind="stable")
        part[loose[order[:take]]] = number
        loose, remaining = loose[np.sort(order[take:])], remaining - quota
    part[loose] = len(sizes) - 1
    return part


def nest(levels: list[np.ndarray], rows: int) -> list[np.ndarray]:
    """Codes for the whole, then for each level within the ones before it."""
    nested = [np.zeros(rows, np.int64)]
    for level in levels:
        nested.append(np.unique(nested[-1] * (level.max() + 1) + level, return_inverse=True)[1])
    return nested


def _apportion(
    size: int, counts: np.ndarray, nested: list[np.ndarray], rng: np.random.Generator
) -> np.ndarray:
    """Rows per innermost stratum: each level shares out its parent's rows by largest remainder."""
    quota = np.array([size])
    for outer, inner in pairwise(nested):
        parent = outer[np.unique(inner, return_index=True)[1]]
        sizes, above = (np.bincount(codes, counts).astype(np.int64) for codes in (inner, outer))
        whole, remainder = np.divmod(quota[parent] * sizes, np.maximum(above[parent], 1))
        order = np.lexsort((rng.random(len(sizes)), -remainder))
        spare = quota - np.bincount(parent, whole)
        whole[order] += _rank_within(parent[order]) < spare[parent[order]]
        quota = whole
    return quota


def _rank_within(codes: np.ndarray) -> np.ndarray:
    """How many earlier entries have the same code."""
    order, counts = np.argsort(codes, kind="stable"), np.bincount(codes)
    rank = np.empty(len(codes), np.int64)
    rank[order] = np.arange(len(codes)) - np.repeat(np.cumsum(counts) - counts, counts)
    return rank


def _place_units(
    part: np.ndarray, unit: np.ndarray, stratum: np.ndarray, shares: np.ndarray, rng: np.random.Generator
) -> None:
    """Give a part to every unit of several rows. Single rows are left to even out the totals."""
    size = np.bincount(unit)
    # Roughly the largest first, since the small ones can fill what they leave uneven.
    order = np.argsort(-size * rng.uniform(0.5, 1.5, len(size)))
    singles = int((size == 1).sum())
    order = order[size[order] > 1] if singles >= 5 * len(shares) else order
    by_unit, ends = np.argsort(unit, kind="stable"), np.cumsum(size)
    totals = np.bincount(stratum)
    filled, place = np.zeros((len(shares), len(totals))), np.full(len(size), -1)
    for done, one in enumerate(order[:MAX_PLACED]):
        strata, counts = np.unique(stratum[by_unit[ends[one] - size[one] : ends[one]]], return_counts=True)
        # The part that is least full, for its size, in this unit's strata and in all.
        fullness = (filled[:, strata] + counts / 2) @ (counts / totals[strata]) / size[one]
        fullness = (fullness + (filled.sum(axis=1) + size[one] / 2) / len(unit)) / shares
        empty = ~filled.any(axis=1)
        if len(size) - done <= empty.sum():
            fullness[~empty] = np.inf
        place[one] = np.argmin(fullness)
        filled[place[one], strata] += counts
    rest = rng.permutation(order[MAX_PLACED:])
    strata = stratum[by_unit[ends[rest] - 1]]
    position = (_rank_within(strata) + rng.random(len(totals))[strata]) / np.bincount(strata)[strata]
    place[rest] = np.searchsorted(np.cumsum(shares[:-1]), position)
    part[:] = place[unit]
