"""Finding the rows of an old table among new ones, by their content.

Rows are compared as they stand, then rounded to the digits that both sides keep, and then without a few
columns at a time, so that an edited cell hides no row. Each time, a match counts only beyond chance.
An id finds the rest, once the rows that were found show that it means the same in both tables.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from basefit.splitting.row_codes import row_codes
from basefit.splitting.same_rows.cells import BLANK, Cells, single_precision
from basefit.splitting.same_rows.chance import FRESH, Matches, beyond_chance, least_chance
from basefit.splitting.same_rows.rounding import digit_counts, shared_rounding

# The features are left out in so many groups.
COLUMN_GROUPS = 4
# A few corrected labels leave the rows what they were, up to this share of all and of what chance changes.
MAX_RELABELLED, MAX_OF_CHANCE = 0.2, 0.5
# Rows that are equal by chance have neighbours that are nearly equal. Copies have under this many each.
MAX_NEIGHBOURS = 0.25
# A looser comparison that leaves doubt must find this many times the rows of a stricter one.
MIN_GAIN = 1.25
# Up to this share of the ids may repeat, or name another row than the content does.
MAX_ODD_IDS = 0.02
MAX_TREE_COLUMNS = 24
BLANK_CODE = 0


@dataclass(frozen=True)
class TwoTables:
    """An old table and a new one. Each column holds the old rows, and then the new ones."""

    part: np.ndarray  # of each old row, from 1 up
    features: Sequence[Cells]
    label: Cells | None = None
    has_classes: bool = False
    time: Cells | None = None  # another time is another row, never an edit
    others: Sequence[Cells] = ()  # such as ids, which may be renumbered and so are the last resort
    copy: np.ndarray | None = None  # equal codes for old rows that seem to be copies
    respelt: bool = False  # whether the classes may have other names on each side


@dataclass(frozen=True)
class FoundRows:
    origin: np.ndarray  # for each new row, the part of the old rows that it is from, or FRESH
    edited: np.ndarray  # whether it differs from its old row by more than rounding


@dataclass(frozen=True)
class _ComparedColumn:
    codes: np.ndarray
    steps: np.ndarray | None  # if it was rounded: the values, where rounding moves each by up to a half
    distinctive: bool  # free text or a fine measurement, which cannot be a row number

    def take(self, rows: np.ndarray) -> "_ComparedColumn":
        return _ComparedColumn(
            self.codes[rows], None if self.steps is None else self.steps[rows], self.distinctive
        )


@dataclass(frozen=True)
class _ComparedColumns:
    """The columns of one comparison."""

    features: list[_ComparedColumn]
    label: list[_ComparedColumn]
    others: list[_ComparedColumn]
    edits: bool = False

    def take(self, rows: np.ndarray) -> "_ComparedColumns":
        lists = ([column.take(rows) for column in part] for part in (self.features, self.label, self.others))
        return _ComparedColumns(next(lists), next(lists), next(lists), self.edits)


def find_rows(tables: TwoTables, edits: bool = True) -> FoundRows:
    """Which of the new rows are old ones. With `edits`, also those in which a few cells were changed."""
    size, some = len(tables.part), [*tables.features, *filter(None, [tables.time, tables.label])]
    rows = len(some[0].values)
    origin, edited = np.full(rows - size, FRESH), np.zeros(rows - size, bool)
    if (start := _appended(tables.part, some) if tables.label else None) is not None:
        origin[start : start + size] = tables.part
        return FoundRows(origin, edited)
    likely, single = FoundRows(origin.copy(), edited.copy()), None
    for comparison in _comparisons(tables, edits and tables.label is not None):
        if not len(left := np.flatnonzero(origin == FRESH)):
            break
        single = _single_rows(tables, comparison) if single is None else single
        comparison = comparison if len(left) == len(origin) else comparison.take(np.r_[:size, size + left])
        found = _compare(comparison, tables, single)
        if found.clear:
            origin[left], edited[left] = found.origin, comparison.edits & (found.origin != FRESH)
        elif comparison.edits and found.count < min(size, len(origin)) / 2:
            continue  # an edit is believed in spite of doubt only where it runs through the table
        elif found.count > MIN_GAIN * np.count_nonzero(likely.origin):
            likely = FoundRows(np.full(len(origin), FRESH), np.zeros(len(origin), bool))
            likely.origin[left], likely.edited[left] = found.origin, comparison.edits
    doubtful = (origin == FRESH) & (likely.origin != FRESH)
    return FoundRows(np.where(doubtful, likely.origin, origin), np.where(doubtful, likely.edited, edited))


def with_same_ids(
    tables: TwoTables, origin: np.ndarray, key: Sequence[Cells], min_found: float = 0.5
) -> np.ndarray:
    """The `origin` that the content gave, with each row whose id is an old row's, however it was edited.

    That takes ids which mean the same rows in both tables: the content has found over `min_found` of the
    rows with a shared id, and those resemble the old rows of their ids, as renumbered ones do not.
    """
    if not key or not origin.any():
        return origin
    size = len(tables.part)
    old, new = _pairs_by_id(key, tables.time, size)
    found = origin[new] != FRESH
    if found.sum() <= min_found * len(new) or np.array_equal(origin[new], tables.part[old]):
        return origin
    before, now = old[found], size + new[found]
    strangers = np.random.default_rng(0).integers(size, size=len(now))
    differing, by_chance = np.zeros(len(now)), 0.0
    for cells in filter(None, [*tables.features, tables.time, tables.label]):
        codes = (_rounded(cells, size) or _column(cells, size)).codes
        differing += codes[before] != codes[now]
        by_chance += np.mean(codes[strangers] != codes[now])
    # A row resembles another if it has at least one cell more in common with it than with a random one.
    if np.mean(differing > by_chance - 1) > MAX_ODD_IDS:
        return origin
    origin = origin.copy()
    origin[new] = tables.part[old]
    return origin


def _pairs_by_id(key: Sequence[Cells], time: Cells | None, size: int) -> tuple[np.ndarray, np.ndarray]:
    """The places of the old and the new rows that share an id, which stands once in each table.

    Where ids repeat, as in a panel, a row is named by its id and its time. If those repeat too, none is.
    """
    named = np.any([cells.values != BLANK for cells in key], axis=0)
    old, new = np.flatnonzero(named[:size]), size + np.flatnonzero(named[size:])
    codes = row_codes(cells.values.view(np.uint64) for cells in key)
    repeated = [pd.Index(codes[rows]).duplicated(keep=False) for rows in (old, new)]
    if time and any(side.any() for side in repeated):
        return _pairs_by_id(
            [Cells(np.where(named, cells.values, BLANK)) for cells in (*key, time)], None, size
        )
    if any(side.sum() > MAX_ODD_IDS * len(side) for side in repeated):
        return old[:0], new[:0]
    old, new = old[~repeated[0]], new[~repeated[1]]
    place = pd.Index(codes[old]).get_indexer(pd.Index(codes[new]))
    return old[place[place >= 0]], new[place >= 0] - size


def _appended(part: np.ndarray, columns: Sequence[Cells]) -> int | None:
    """Where a longer file begins or ends with the whole old table. Its order tells, however coarse it is."""
    size, values = len(part), [cells.values for cells in columns]
    added = len(values[0]) - 2 * size
    for start in (0, added) if added > 0 else ():
        if all(np.array_equal(column[:size], column[size + start :][:size]) for column in values):
            return start
    return None


def _comparisons(tables: TwoTables, edits: bool) -> Iterator[_ComparedColumns]:
    size = len(tables.part)
    groups = [
        tables.features,
        *([cells] if cells else [] for cells in (tables.time, tables.label)),
        tables.others,
    ]
    features, time, label, others = exact = [[_column(cells, size) for cells in group] for group in groups]
    yield _ComparedColumns(features + time, label, others)
    features, time, label, others = rounded = [
        [_rounded(cells, size) or column for cells, column in zip(*pair, strict=True)]
        for pair in zip(groups, exact, strict=True)
    ]
    if any(column.steps is not None for group in rounded for column in group):
        yield _ComparedColumns(features + time, label, others)
    for kept in (*_without_groups(features), *_unchanged(features, others, size)) if edits else ():
        if len(kept) + len(time) + (not tables.has_classes) > 1:
            yield _ComparedColumns(kept + time, label, [], edits=True)


def _without_groups(columns: list[_ComparedColumn]) -> Iterator[list[_ComparedColumn]]:
    for group in range(min(COLUMN_GROUPS, len(columns)) if len(columns) > 1 else 0):
        yield [column for place, column in enumerate(columns) if place % COLUMN_GROUPS != group]


def _unchanged(
    features: list[_ComparedColumn], others: list[_ComparedColumn], size: int
) -> Iterator[list[_ComparedColumn]]:
    """The features that an export did not compute anew, as the rows paired by the finest column show."""

    def pairs(codes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        lone = np.bincount(codes[:size], minlength=codes.max() + 1) == 1
        row, new = np.zeros(len(lone), int), size + np.flatnonzero(lone[codes[size:]])
        row[codes[:size]] = np.arange(size)
        return row[codes[new]], new

    old, new = max(
        (pairs(column.codes) for column in features + others), key=lambda pair: len(pair[0]), default=((), ())
    )
    kept = [c for c in features if len(old) and np.mean(c.codes[old] == c.codes[new]) > 0.5]
    if len(features) / 2 <= len(kept) < len(features) - 1:
        yield kept


def _column(cells: Cells, size: int, steps: np.ndarray | None = None) -> _ComparedColumn:
    codes, distinct = pd.factorize(np.r_[BLANK, single_precision(cells.values)])
    codes = codes[1:]
    varied = codes[:size].max() >= size / 2 and (cells.free_text or np.mean(distinct % 1 > 0) > 0.5)
    return _ComparedColumn(codes, steps, bool(varied))


def _rounded(cells: Cells, size: int) -> _ComparedColumn | None:
    values = cells.values
    rounding = shared_rounding(digit_counts(values[:size]), digit_counts(values[size:]))
    if not rounding.step:
        return None
    return _column(replace(cells, values=rounding.applied(values)), size, rounding.in_steps(values))


def _single_rows(tables: TwoTables, comparison: _ComparedColumns) -> np.ndarray:
    """The old rows without their copies, which are no sign of chance."""
    size = len(tables.part)
    if tables.copy is None:
        return np.ones(size, bool)
    first, columns = ~pd.Series(tables.copy).duplicated().to_numpy(), comparison.features + comparison.label

    def distinct(kept: list[_ComparedColumn]) -> int:
        return int(row_codes(column.codes[:size] for column in kept).max())

    neighbours = sorted(distinct(columns) - distinct(kept) for kept in _without_groups(columns)) or [0]
    are_copies = neighbours[(len(neighbours) - 1) // 2] < MAX_NEIGHBOURS * len(np.unique(tables.copy[~first]))
    return first if are_copies else np.ones(size, bool)


def _compare(comparison: _ComparedColumns, tables: TwoTables, single: np.ndarray) -> Matches:
    """The matches on the fewest columns that tell rows apart.

    The label comes last, since leaving rows out by their class would bias a score.
    """
    size, label = len(tables.part), comparison.label
    best = nothing = Matches(np.full(len([*comparison.features, *label][0].codes) - size, FRESH))
    if label and tables.has_classes and comparison.features:
        found, patterns = _matched(comparison.features, tables.part, single)
        if not np.isin(patterns[size:], patterns[:size]).any():
            return nothing
        labelled = label[0].codes != BLANK_CODE
        if tables.respelt:
            label = [replace(label[0], codes=_respelt(patterns, label[0].codes, size))]
        if found.by_chance < MAX_OF_CHANCE and _relabelled(found, patterns, label[0].codes, labelled, size):
            return nothing  # the same subjects, with new outcomes
        if comparison.edits:
            found = replace(found, origin=found.origin * labelled[size:])
        if found.clear and found.unique:
            return found
        best = found if found.clear else best
    for columns in [
        comparison.features + label,
        *[comparison.features + label + comparison.others] * bool(comparison.others),
    ]:
        found = _matched(columns, tables.part, single)[0]
        if found.clear and found.unique:
            return found
        best = found if found.count else best
    return best


def _matched(
    columns: list[_ComparedColumn], part: np.ndarray, single: np.ndarray
) -> tuple[Matches, np.ndarray]:
    codes = [column.codes for column in columns]
    patterns, floor = row_codes(codes), least_chance(codes, len(part))
    shuffled = [] if any(column.distinctive for column in columns) else codes
    found = beyond_chance(patterns, part, single, shuffled, floor)
    if found.clear and found.count < len(found.origin) and any(c.steps is not None for c in columns):
        patterns = _with_ties(patterns, columns, len(part))
        found = replace(beyond_chance(patterns, part, single, shuffled, floor), by_chance=found.by_chance)
    return found, patterns


def _with_ties(patterns: np.ndarray, columns: list[_ComparedColumn], size: int) -> np.ndarray:
    """Programs round a final 5 either way, so a new row also equals an old one within half a step."""
    from scipy.spatial import KDTree

    exact = row_codes(
        [np.zeros(len(patterns)), *(column.codes for column in columns if column.steps is None)]
    )
    steps = [column.steps for column in columns if column.steps is not None][:MAX_TREE_COLUMNS]
    points, left = (
        np.column_stack([exact, *steps]),
        size + np.flatnonzero(~np.isin(patterns[size:], patterns[:size])),
    )
    old = np.unique(patterns[:size], return_index=True)[1]
    nearest = KDTree(points[old]).query(points[left], p=np.inf, distance_upper_bound=0.51)[1]
    patterns, near = patterns.copy(), nearest < len(old)
    patterns[left[near]] = patterns[old[nearest[near]]]
    return patterns


def _relabelled(
    found: Matches, patterns: np.ndarray, label: np.ndarray, labelled: np.ndarray, size: int
) -> bool:
    """Whether the rows that were found have other classes than before. A rare class must agree too."""
    lone = np.bincount(patterns[:size], minlength=patterns.max() + 1) == 1
    rows = size + np.flatnonzero((found.origin != FRESH) & labelled[size:] & lone[patterns[size:]])
    if not len(rows):
        return False
    before = np.zeros(len(lone), int)
    before[patterns[:size]] = label[:size]
    shares = [
        np.bincount(side, minlength=label.max() + 1) / len(rows)
        for side in (before[patterns[rows]], label[rows])
    ]
    differing, unrelated = np.mean(before[patterns[rows]] != label[rows]), float(1 - shares[0] @ shares[1])
    return bool(differing > min(MAX_RELABELLED, MAX_OF_CHANCE * unrelated) + found.by_chance * unrelated)


def _respelt(patterns: np.ndarray, label: np.ndarray, size: int) -> np.ndarray:
    """The new rows' classes under the names of the old classes that they best agree with."""
    from scipy.optimize import linear_sum_assignment

    rows = pd.DataFrame({"pattern": patterns, "label": label})
    old, new = (side.value_counts().reset_index() for side in (rows[:size], rows[size:]))
    pairs, together = old.merge(new, on="pattern"), np.zeros((label.max() + 1,) * 2)
    np.add.at(together, (pairs["label_y"], pairs["label_x"]), np.minimum(pairs["count_x"], pairs["count_y"]))
    return np.r_[label[:size], linear_sum_assignment(together, maximize=True)[1][label[size:]]]
