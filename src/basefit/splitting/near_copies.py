"""Near copies: rows that a second export has respelt, rounded, or stamped with its date or source.

The rule reads the table alone, since the test rows must not depend on the choice of features.
"""

import numpy as np
import pandas as pd

from basefit.data.values.labels import label_key
from basefit.splitting.row_codes import column_hashes, row_hashes
from basefit.splitting.same_rows.rounding import DECIMALS, digit_counts

# A looser comparison is used if it reveals this share of the rows as copies, and this many.
MIN_SHARE, MIN_ROWS = 0.03, 10
# Chance, and rows that differ in their label, may be at most this share of the revealed copies.
MAX_DOUBT = 0.1
# Larger blocks are the cases of a coarse table.
MAX_MEAN_BLOCK = 20
# By chance, a tenth of a column's numbers end a digit sooner than the others.
MIN_ROUNDED_SHARE = 0.2

Codes = dict[str, np.ndarray]  # by column


def loose_codes(values: pd.Series) -> np.ndarray:
    """Equal for labels that differ in spelling, and for numbers that agree in the digits that all keep."""
    if values.dtype.kind != "f":
        return np.asarray((label_key(values) if values.dtype == "str" else values).factorize()[0])
    *ending, total = digit_counts(values.to_numpy())[0]
    places = DECIMALS[np.array(ending) > MIN_ROUNDED_SHARE * total]
    return np.asarray((values.round(places[0]) + 0.0 if len(places) else values).factorize()[0])


def min_near_copies(rows: int) -> float:
    """How many of so many rows must be near copies for that to count."""
    return max(MIN_SHARE * rows, MIN_ROWS)


def reveals_copies(strict: Codes, loose: Codes, label: np.ndarray) -> bool:
    """Whether the rows that are equal only in the `loose` columns are many, and no chance."""
    before, after = row_hashes(strict.values()), row_hashes(loose.values())

    def joined(labels: np.ndarray | int) -> int:
        return _distinct(before, labels) - _distinct(after, labels)

    if (revealed := joined(label)) < min_near_copies(len(label)):
        return False
    agree = np.sum((np.bincount(label) / len(label)) ** 2)
    differing = (max(joined(0) - revealed, 0) + 0.5) * max(1, agree / (1 - agree + 1e-9))
    if differing >= MAX_DOUBT * revealed or len(label) >= MAX_MEAN_BLOCK * _distinct(after, 0):
        return False
    random = np.random.default_rng(0)
    shuffled = row_hashes(map(random.permutation, loose.values()))
    return len(label) - _distinct(shuffled, label) < MAX_DOUBT * revealed


def stamp_among(columns: Codes, label: np.ndarray) -> str | None:
    """The one column in which alone many rows differ. Where several would do, the table is a full grid."""
    whole, found = row_hashes(columns.values()), []
    max_distinct = _distinct(whole, label) - min_near_copies(len(label))
    for position, (name, codes) in enumerate(columns.items()):
        rest = whole - column_hashes(codes, position)
        if len(columns) > 1 and _distinct(rest, label) <= max_distinct:
            others = {other: kept for other, kept in columns.items() if other != name}
            found += [name] * reveals_copies(columns, others, label)
    return found[0] if len(found) == 1 else None


def _distinct(hashes: np.ndarray, label: np.ndarray | int) -> int:
    return len(pd.unique(hashes + np.asarray(label).astype(np.uint64)))
