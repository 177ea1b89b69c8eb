"""Rows that are equal in every column but identifiers, unless they are equal by chance."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from basefit.data.columns import apply_type, exclusion, infer_type
from basefit.data.table import Table
from basefit.errors import count
from basefit.findings import Finding

# Where chance explains this share of the equal rows, keeping them together would hide common
# cases from the model, and the score would be too low.
BY_CHANCE = 1 / 3
# A row that stands this often is a common case, and would make one fold far larger than the rest.
COMMON_SHARE, COMMON_ROWS = 0.05, 20
PROBE_ROWS = 1000


@dataclass(frozen=True)
class Copies:
    codes: np.ndarray | None = None  # per row asked about; None if there are no copies
    notes: tuple[str, ...] = ()

    @property
    def count(self) -> int:
        return 0 if self.codes is None else len(self.codes) - len(np.unique(self.codes))


def find_copies(table: Table, rows: np.ndarray) -> Copies:
    targets = [table.frame[name].to_numpy()[rows] for name in table.config.target_columns]
    alike = _equal_rows(_compared(table, rows), np.zeros(len(rows), np.int64))
    codes = _equal_rows(targets, alike)
    if not (equal := _repeats(codes)):
        return Copies()
    sizes, notes = np.bincount(codes), []
    common = sizes[codes] > max(COMMON_SHARE * len(rows), COMMON_ROWS, 5 * np.median(sizes[sizes > 0]))
    if common.any():
        notes.append(f"One row stands {sizes.max():,} times: a common case, free to be on every side.")
        codes = np.where(common, len(sizes) + np.arange(len(rows)), codes)
    if not _repeats(codes):
        return Copies(None, tuple(notes))
    if _by_chance(table, rows[~common], alike[~common], codes[~common]) >= BY_CHANCE * _repeats(codes):
        return Copies(
            None,
            (
                f"{count(equal, 'row')} equal another, as chance has it in so coarse a table; "
                "they are no copies.",
            ),
        )
    return Copies(codes, tuple(notes))


def copies_finding(copies: Copies, together: bool) -> list[Finding]:
    if copies.codes is None:
        return []
    rows = f"{copies.count:,} {'row is a copy' if copies.count == 1 else 'rows are copies'} of another"
    if together:
        return [Finding("copies", "info", (), f"{rows}; copies stay on one side.")]
    message = f"{rows}, and copies may fall on both sides, which flatters the score."
    many = copies.count > 0.01 * len(copies.codes)
    return [Finding("copies", "warning" if many else "info", (), message, ("splitter.copies=together",))]


def _compared(table: Table, rows: np.ndarray) -> Iterator[np.ndarray]:
    config = table.config
    # Types are inferred afresh, since the test rows must not depend on the choice of features.
    dataset = replace(config.dataset, categorical=(), numeric=(), text=())
    for name, whole in table.base.items():
        if name in (dataset.id, config.splitter.column, *config.target_columns) and name != dataset.group:
            continue
        column = whole.iloc[rows]
        probe = column.iloc[:PROBE_ROWS].dropna()
        if name not in (dataset.group, dataset.time) and probe.nunique() > len(probe) / 2:
            typed = apply_type(infer_type(name, column, dataset)[0], column)[0]
            if exclusion(name, column, typed) == "identifier":
                continue
        yield column.factorize()[0]


def _equal_rows(columns: Iterable[np.ndarray], codes: np.ndarray) -> np.ndarray:
    """Codes refined by each column in turn. Most tables have no equal rows left after a few."""
    for values in columns:
        codes = pd.factorize(codes * (len(codes) + 1) + pd.factorize(values)[0] + 1)[0]
        if codes.max() + 1 == len(codes):
            break
    return codes


def _repeats(codes: np.ndarray) -> int:
    return len(codes) - int(np.count_nonzero(np.bincount(codes)))


def _by_chance(table: Table, rows: np.ndarray, alike: np.ndarray, codes: np.ndarray) -> float:
    """How many equal rows chance would give, by the larger of two estimates."""
    rng, none = np.random.default_rng(0), np.zeros(len(rows), np.int64)
    target = _equal_rows((table.frame[name].to_numpy()[rows] for name in table.config.target_columns), none)
    shuffled = _equal_rows(map(rng.permutation, _compared(table, rows)), target)
    # Related columns hide from a shuffle, but rows alike by chance also often differ in their target.
    agree = min(float(np.sum((np.bincount(target) / len(rows)) ** 2)), 0.9)
    differing = max(_repeats(alike) - _repeats(codes) - 1, 0)
    return max(_repeats(shuffled) - 1, differing * agree / (1 - agree))
