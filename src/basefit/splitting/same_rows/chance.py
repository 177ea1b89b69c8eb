"""Which of the new rows that equal old ones are those old rows, and not their equals by chance.

The evidence comes from the rows that the old table holds once: a fresh row equals one of those about as
often as a row of the table has a single twin.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from basefit.splitting.row_codes import row_codes

FRESH = 0  # the origin of a new row that is none of the old ones
STANDARD_ERRORS, SHUFFLES = 4.0, 4
# Matches are taken at face value where chance explains less than this share of them.
MAX_CHANCE_SHARE = 0.05
# Among fresh rows, each pattern's count differs by about its square root. Among old ones, by far less.
MAX_MISCOUNT, MIN_PATTERNS = 0.1, 5
# Columns are related, so rows are equal more often than if each were drawn apart.
MAX_DEPENDENCE = 100


@dataclass(frozen=True)
class Matches:
    """The outcome of one comparison of the new rows with the old."""

    origin: np.ndarray  # for each new row, the part of the old rows that it is from, or FRESH
    by_chance: float = 1.0  # the share of the evidence that chance explains
    unique: bool = False  # whether the columns tell nearly all old rows apart

    @property
    def count(self) -> int:
        return int(np.count_nonzero(self.origin))

    @property
    def clear(self) -> bool:
        return self.by_chance < MAX_CHANCE_SHARE


def beyond_chance(
    patterns: np.ndarray, part: np.ndarray, single: np.ndarray, shuffled: Sequence[np.ndarray], floor: float
) -> Matches:
    """The new rows that equal old ones more often than chance explains.

    `patterns` has equal codes for equal rows. It and the columns of `shuffled` hold the old rows, and then
    the new ones. `single` marks the old rows that are no copy of an earlier one. `floor` is the least chance
    to assume that a given new row equals a given old one.
    """
    size, total = len(part), patterns.max() + 1
    old, new = patterns[:size], patterns[size:]
    times, asked = np.bincount(old[single], minlength=total), np.bincount(new, minlength=total)
    if not asked[old].any():
        return Matches(np.full(len(new), FRESH))
    sides = np.unique(part)
    held, lone = np.array([np.bincount(old[part == side], minlength=total) for side in sides]), times == 1
    twins = 2 * np.count_nonzero(times == 2) / single.sum() / max(lone.sum(), 1)
    rate = max(-np.expm1(-len(new) * max(twins, floor)), _found_shuffled(shuffled, lone[old] & single))
    quota, matched, expected = np.zeros(held.shape), 0, 0.0
    for side, counts in enumerate(held):
        telling = lone & (counts > 0)
        found, chance = np.count_nonzero(asked[telling]), rate * telling.sum()
        # The rate is itself an estimate, from the twins among the old rows.
        if found - 0.5 > chance + STANDARD_ERRORS * np.sqrt(chance * (1 - rate) * (1 + 2 * len(new) / size)):
            # Of the rows that stand often, the same share is taken to be old.
            share = (found - chance) / (telling.sum() - chance)
            quota[side] = np.where(
                telling & (chance < MAX_CHANCE_SHARE * found), np.inf, np.ceil(share * counts - 1e-9)
            )
            matched, expected = matched + int(found), expected + chance
    # Where all rows stand often, only their numbers can tell.
    for chosen in (
        (*np.eye(len(sides)), np.ones(len(sides))) if expected >= MAX_CHANCE_SHARE * matched else ()
    ):
        counts = chosen @ held
        miscount = abs(asked - counts).sum() / np.sqrt(counts).sum()
        if np.count_nonzero(asked) >= MIN_PATTERNS and miscount < MAX_MISCOUNT and counts.max() > 1:
            quota = held * chosen[:, None]
    place = pd.Series(new).groupby(new).cumcount().to_numpy()
    origin = np.select(list(place < np.cumsum(quota, axis=0)[:, new]), list(sides), FRESH)
    return Matches(
        origin, expected / matched if matched else 1.0, bool(lone[old].mean() > 1 - MAX_CHANCE_SHARE)
    )


def least_chance(columns: Sequence[np.ndarray], size: int) -> float:
    """The least chance that a given new row equals a given old one, judged by how fine the columns are.

    That the old rows have no twin does not prove that chance gives none.
    """
    counts = (np.bincount(codes[:size]) for codes in columns)
    independent = np.prod([(sizes @ (sizes - 1) + 1) / size**2 for sizes in counts])
    return float(min(MAX_DEPENDENCE * independent, 2 / size**2))


def _found_shuffled(columns: Sequence[np.ndarray], lone: np.ndarray) -> float:
    """The share of the `lone` old rows that are still found when each column of the new rows is shuffled.

    A row number that starts again has no twin in either table, but matches as well when shuffled.
    """
    size, rows, random, shares = len(lone), lone.sum(), np.random.default_rng(0), [0.0]
    if not rows or not columns:
        return 0.0
    for _ in range(SHUFFLES):
        patterns = row_codes(np.r_[codes[:size][lone], random.permutation(codes[size:])] for codes in columns)
        shares.append(np.isin(patterns[:rows], patterns[rows:]).mean())
    return sum(shares) / SHUFFLES
