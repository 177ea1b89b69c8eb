"""Splits inside a fold's train rows. They respect groups, copies and time, as the outer ones do."""

import numpy as np

from basefit.data.samples import Samples
from basefit.splitting.divide import divide
from basefit.splitting.fold import Fold
from basefit.splitting.ordered import Parts, last_part, ordered_folds
from basefit.splitting.shuffled import count_units, k_folds, units_of


def inner_split(samples: Samples, share: float, seed: int, *, classes: bool, gap: int = 0) -> Parts | None:
    """Positions to fit on and to hold out; None if the rows cannot be parted."""
    rows = len(samples)
    size = max(round(rows * share), 1)
    if samples.time is not None:
        return last_part(samples.time, size, samples.group, gap)
    units = units_of(samples.group, samples.copy)
    if size >= rows or count_units(rows, units) < 2:
        return None
    held = divide([size, rows - size], [samples.y] if classes else [], units, seed) == 0
    return (np.flatnonzero(~held), np.flatnonzero(held)) if 0 < held.sum() < rows else None


def inner_folds(samples: Samples, folds: int, seed: int, *, classes: bool, gap: int = 0) -> tuple[Fold, ...]:
    """Up to `folds` folds of table rows; none if the rows cannot be parted."""
    row = samples.row
    if samples.time is not None:
        folds = min(folds, len(np.unique(samples.time)) - 1)
        parts = ordered_folds(samples.time, folds, samples.group, gap) if folds > 0 else []
        return tuple(Fold(row[part[0]], row[part[1]]) for part in parts if part)
    units = units_of(samples.group, samples.copy)
    folds = min(folds, count_units(len(row), units))
    made = k_folds(row, folds, 1, [samples.y] if classes else [], units, seed) if folds > 1 else ()
    return tuple(fold for fold in made if len(fold.val) and len(fold.train))
