"""A column's values as a grid, and the steps between them that real rows can take."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from basefit.explain.effects.overlap import Overlap

MAX_NUMBERS, MAX_LABELS, MIN_ROWS = 21, 30, 5
# The share of the rows at each end that is left out, since a step to an outlier leaves the data.
TAIL = 0.01
# As shares of the range: the usual step is cut to the first width. One over the second crosses a gap.
STEP_WIDTH, GAP_WIDTH = 0.025, 0.1


@dataclass(frozen=True)
class Step:
    """A move between two points of the grid, and the rows that measure it."""

    start: int
    end: int
    at_start: np.ndarray
    at_end: np.ndarray
    # The columns that keep the two sets of rows apart. Then no row moves, and the sets are compared.
    tied_to: tuple[str, ...] = ()


@dataclass(frozen=True)
class Grid:
    """Values that the rows hold. Each point but the first is the end of one step, from an earlier point."""

    values: np.ndarray  # numbers in rising order, or labels' codes from the commonest; NaN for the blanks
    shown: np.ndarray  # the points that are reported; the others only shorten the steps
    steps: list[Step]


def label_grid(column: str, codes: np.ndarray, overlap: Overlap) -> Grid:
    """Each label is reached from the commonest one with which it shares a kind of row."""
    distinct, counts = np.unique(codes, return_counts=True)
    order = np.argsort(-counts, kind="stable")[:MAX_LABELS]
    values = distinct[order[counts[order] >= min(MIN_ROWS, counts.max())]]
    rows = [np.flatnonzero(holds(codes, value)) for value in values]
    steps = []
    for end in range(1, len(values)):
        tried = (Step(at, end, *overlap.movable(column, rows[at], rows[end])) for at in range(end))
        first = next(tried)
        steps.append(next((step for step in tried if not step.tied_to), first) if first.tied_to else first)
    return Grid(values, np.arange(len(values)), steps)


def number_grid(column: str, numbers: np.ndarray, overlap: Overlap) -> Grid:
    """Each of a few numbers; else quantiles, with more points between those that lie far apart."""
    known = np.sort(numbers[~np.isnan(numbers)])
    shown = values = np.unique(known)
    if not (discrete := len(values) <= MAX_NUMBERS):
        points = int(np.clip(len(known) // (2 * MIN_ROWS), 3, MAX_NUMBERS))
        quantiles = np.quantile(known, np.linspace(0, 1, points).clip(TAIL, 1 - TAIL), method="nearest")
        # Where one value fills nearly all the rows, the rest are not outliers but the column's point.
        shown = np.unique(
            quantiles if np.ptp(quantiles) else np.quantile(values, [0, 0.5, 1], method="nearest")
        )
        width = STEP_WIDTH * np.ptp(shown)
        between = [np.linspace(a, b, int(np.ceil((b - a) / width)) + 1) for a, b in pairwise(shown)]
        inside = values[(values >= shown[0]) & (values <= shown[-1])]
        values = np.unique(inside[nearest(inside, np.concatenate(between))])
    point = np.where(covered(values, numbers), nearest(values, numbers), -1)
    steps = []
    for end, (low, high) in enumerate(pairwise(values), 1):
        if discrete or high - low > GAP_WIDTH * np.ptp(values):
            sides = np.flatnonzero(point == end - 1), np.flatnonzero(point == end)
            steps.append(Step(end - 1, end, *overlap.movable(column, *sides)))
        else:
            rows = np.flatnonzero((numbers >= low) & (numbers <= high))
            steps.append(Step(end - 1, end, rows[point[rows] < end], rows[point[rows] == end]))
    places = np.searchsorted(values, shown)
    if len(blanks := np.flatnonzero(np.isnan(numbers))) >= MIN_ROWS and len(known):
        middle = int(nearest(values, known[[len(known) // 2]])[0])
        sides = np.flatnonzero(point == middle), blanks
        steps.append(Step(middle, len(values), *overlap.movable(column, *sides)))
        places, values = np.append(places, len(values)), np.append(values, np.nan)
    return Grid(values, places, steps)


def holds(numbers: np.ndarray, value: float) -> np.ndarray:
    """Which of the numbers are this value, which may be NaN."""
    return np.isnan(numbers) if np.isnan(value) else np.asarray(numbers == value)


def covered(values: np.ndarray, numbers: np.ndarray) -> np.ndarray:
    """Which of the numbers lie within the range of these values."""
    return np.asarray((numbers >= values.min(initial=np.inf)) & (numbers <= values.max(initial=-np.inf)))


def nearest(values: np.ndarray, numbers: np.ndarray) -> np.ndarray:
    """For each number, the place of the closest among these rising values."""
    return np.searchsorted(values[:-1] + np.diff(values) / 2, numbers)
