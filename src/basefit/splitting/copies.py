"""Duplicate rows, grouped so that a split can keep each group on one side.

A block is a set of rows with equal features. Grouping a block's rows by their label would put one label in
val and the others in train, so a block is kept whole or left free, alike for all blocks of its size.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from basefit.config.schema import Dataset
from basefit.data.column_type import apply_type
from basefit.data.identifiers import exclusion_by_values
from basefit.data.inference import likely_type
from basefit.data.table import Table
from basefit.errors import count
from basefit.findings import Finding
from basefit.splitting.near_copies import Codes, loose_codes, min_near_copies, reveals_copies, stamp_among

# Where chance explains this share of the equal rows, keeping them together would hide common
# cases from the model, and the score would be too low.
MAX_SHARE_BY_CHANCE = 1 / 3
# A row that stands this often is a common case, and would make one fold far larger than the rest.
COMMON_SHARE, COMMON_ROWS = 0.05, 20
# Up to so many blocks that dwarf all others are common cases too. More are a sign of oversampling.
MAX_OUTSIZED = 3
# A label that a block would repeat by chance less often than this, such as a price, does mark a copy.
MAX_LABEL_CHANCE = 0.05
# A smaller share of the rows cannot move a score.
MATERIAL_SHARE = 0.01
MAX_REPEATED_TEXT = 0.2
PROBE_ROWS = 1000

# Codes for each compared column, made only as far as they are needed.
Columns = Callable[[], Iterable[np.ndarray]]
Coder = Callable[[pd.Series], np.ndarray]


@dataclass(frozen=True)
class Copies:
    """Groups of duplicate rows. Each array has a code for every row, and is None if no two share one."""

    codes: np.ndarray | None = None
    notes: tuple[str, ...] = ()
    exact: np.ndarray | None = None  # of the rows that are equal in their label too
    regrouped: float = 0.0  # the share of the rows, or of a class, on which the two differ

    @property
    def count(self) -> int:
        return 0 if self.codes is None else _repeats(self.codes)

    @property
    def for_test_set(self) -> np.ndarray | None:
        """The groups to draw the test set by: `exact`, unless `codes` differs enough to matter.

        Any change of the groups draws other test rows.
        """
        return self.codes if self.regrouped >= MATERIAL_SHARE else self.exact


def find_copies(table: Table, rows: np.ndarray, by_label: bool = False) -> Copies:
    """Groups the rows that are equal in every column but identifiers, unless they are equal by chance.

    With `by_label`, only rows that are exactly equal, in their label too, form a group.
    """
    if table.config.dataset.ordered:  # another time is another row
        return Copies()
    if not by_label and (near := _near_copy_columns(table, rows)):
        columns, label, note = near
        found = _grouped(table, rows, columns.values, label, by_label)
        return replace(found, notes=(note,) * bool(found.count) + found.notes)
    label = _label(table, rows, _codes)
    found = _grouped(table, rows, lambda: _compared(table, rows, _codes), label, by_label)
    return found if by_label or found.count or found.notes else _copies_in_counts(table, rows, label)


def _grouped(table: Table, rows: np.ndarray, columns: Columns, label: np.ndarray, by_label: bool) -> Copies:
    block = _equal_rows(columns(), np.zeros(len(rows), np.int64))
    equal = _equal_rows([label], block)
    if not _repeats(equal):
        return Copies()
    sizes = np.bincount(equal)
    common = sizes[equal] > max(COMMON_SHARE * len(rows), COMMON_ROWS, 5 * np.median(sizes))
    exact = _ungrouped(equal, common)
    if not _repeats(exact):
        return Copies(None, _common_note(block, common))
    rest = ~common
    shuffle = by_label or not _repeats_free_text(table, rows, exact)
    chance = _by_chance(
        (column[rest] for column in columns()), block[rest], exact[rest], label[rest], shuffle
    )
    if chance >= MAX_SHARE_BY_CHANCE * _repeats(exact):
        note = f"{count(_repeats(equal), 'row')} equal another, as chance has it in so coarse a table"
        return Copies(None, (f"{note}; they are no copies.",))
    if by_label:
        return Copies(exact, _common_note(block, common), exact)
    whole, free = _whole_and_free(block, equal, label)
    free |= common
    codes = _ungrouped(np.where(whole, _first_of(block, equal), equal), free)
    # A label that is a sliver of its block barely moved the block's prediction.
    weight = np.minimum(2 * sizes[equal] / np.bincount(block)[block], 1)
    moved = weight * (np.bincount(codes)[codes] != np.bincount(exact)[exact])
    classes = np.bincount(label) >= MATERIAL_SHARE * len(rows) + COMMON_ROWS
    regrouped = (np.bincount(label, moved) / np.bincount(label))[classes].max(initial=moved.mean())
    return Copies(codes if _repeats(codes) else None, _common_note(block, free), exact, float(regrouped))


def copies_finding(copies: Copies, together: bool) -> list[Finding]:
    if copies.codes is None:
        return []
    rows = f"{copies.count:,} {'row is a copy' if copies.count == 1 else 'rows are copies'} of another"
    if together:
        return [Finding("copies", "info", (), f"{rows}; copies stay on one side.")]
    message = f"{rows}, and copies may fall on both sides, which flatters the score."
    many = copies.count > MATERIAL_SHARE * len(copies.codes)
    return [Finding("copies", "warning" if many else "info", (), message, ("splitter.copies=together",))]


def _whole_and_free(block: np.ndarray, equal: np.ndarray, label: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The rows whose block stays whole, and those that are free. The others are grouped by their label."""
    rows, size, agreeing = len(block), np.bincount(block), np.bincount(equal)[equal]
    chance = size[block] * (np.bincount(label)[label] - agreeing) / rows
    coarse = np.bincount(block, (chance >= MAX_LABEL_CHANCE) | (agreeing > COMMON_ROWS)) > 0
    coarse &= size > 1
    # Copies agree on their label. Rows that are alike by nature differ nearly as often as any two do.
    differing = np.bincount(block, size[block] - agreeing) / np.maximum(size * (size - 1), 1)
    octave = np.log2(size).astype(int)
    usual = np.bincount(octave, differing * coarse) / np.maximum(np.bincount(octave, coarse), 1)
    natural = (usual[octave] > 0) & (usual[octave] >= MAX_SHARE_BY_CHANCE * (1 - _agreement(label)))
    outsized = size > max(MATERIAL_SHARE * rows, 5 * np.sort(size)[::-1][: MAX_OUTSIZED + 1][-1])
    # Oversampled rows of one class may be as many as those of a mixed block, but chance cannot explain them.
    plausible = np.bincount(block, np.log(np.bincount(label)[label] / rows)) > np.log(MAX_LABEL_CHANCE**3)
    free = np.where(size > COMMON_ROWS, (differing > 0) | outsized | (natural & plausible), natural)
    return (coarse & ~free)[block], (coarse & free)[block]


def _ungrouped(codes: np.ndarray, free: np.ndarray) -> np.ndarray:
    return np.where(free, codes.max() + 1 + np.arange(len(codes)), codes)


def _first_of(block: np.ndarray, codes: np.ndarray) -> np.ndarray:
    return np.asarray(codes[np.unique(block, return_index=True)[1]][block])


def _common_note(block: np.ndarray, free: np.ndarray) -> tuple[str, ...]:
    largest = np.bincount(block)[block[free]].max(initial=0)
    note = f"One row stands {largest:,} times: a common case, free to be on every side."
    return (note,) if largest > COMMON_ROWS else ()


def compared_columns(table: Table, rows: np.ndarray) -> Iterator[str]:
    """The columns that say what a row is: all but its identifiers, its targets and its given part."""
    config = table.config
    # Types are inferred afresh, since the test rows must not depend on the choice of features.
    dataset = replace(config.dataset, categorical=(), numeric=(), text=())
    for name, whole in table.base.items():
        if (
            name in (*dataset.id_columns, config.splitter.column, *config.target_columns)
            and name != dataset.group
        ):
            continue
        probe = whole.iloc[rows[:PROBE_ROWS]].dropna()
        if name not in (dataset.group, dataset.time) and probe.nunique() > len(probe) / 2:
            column = whole.iloc[rows]
            typed = apply_type(likely_type(name, column, dataset), column)[0]
            if exclusion_by_values(name, column, typed) == "identifier":
                continue
        yield name


def _near_copy_columns(table: Table, rows: np.ndarray) -> tuple[Codes, np.ndarray, str] | None:
    """The columns and the label to compare, with a note, if many copies differ in spelling or a stamp."""
    base, dataset, label = table.base, table.config.dataset, _label(table, rows, loose_codes)
    if dataset.time:  # another time is another row
        return None
    lazy = _compared(table, rows, loose_codes, dataset.weight)
    # A stamp is in at most one of two sets of columns. Most tables show after a few that neither has copies.
    if all(_repeats(_equal_rows(lazy, label)) < min_near_copies(len(rows)) for _ in range(2)):
        return None
    exact = {name: _codes(base[name].iloc[rows]) for name in compared_columns(table, rows)}
    loose = {name: loose_codes(base[name].iloc[rows]) for name in exact if name != dataset.weight}
    if not loose:
        return None
    ways = ["spelling, digits or weight"] * reveals_copies(exact, loose, label)
    if stamp := stamp_among(loose, label):
        del loose[stamp]
        ways.append(repr(stamp))
    note = f"Rows that differ only in {' and in '.join(ways)} count as copies."
    return (loose, label, note) if ways else None


def _copies_in_counts(table: Table, rows: np.ndarray, label: np.ndarray) -> Copies:
    """Groups the rows of one case, in a table of counts that has a row for each of its classes.

    Split apart, each such row would be predicted from the others.
    """
    block = _equal_rows(_compared(table, rows, _codes, table.config.dataset.weight), np.zeros_like(label))
    if _repeats(block) * _agreement(label) < min_near_copies(len(rows)) or _repeats(
        _equal_rows([label], block)
    ):
        return Copies()
    return Copies(block, ("Rows that differ only in their label and weight count as copies.",), block)


def _compared(table: Table, rows: np.ndarray, codes: Coder, but: str | None = None) -> Iterator[np.ndarray]:
    base = table.base
    return (codes(base[name].iloc[rows]) for name in compared_columns(table, rows) if name != but)


def _codes(values: pd.Series) -> np.ndarray:
    return np.asarray(values.factorize()[0])


def _label(table: Table, rows: np.ndarray, codes: Coder) -> np.ndarray:
    targets = (codes(table.frame[name].iloc[rows]) for name in table.config.target_columns)
    return _equal_rows(targets, np.zeros(len(rows), np.int64))


def _equal_rows(columns: Iterable[np.ndarray], codes: np.ndarray) -> np.ndarray:
    """Codes refined by each column in turn. Most tables have no equal rows left after a few."""
    for values in columns:
        codes = pd.factorize(codes * (len(codes) + 1) + pd.factorize(values)[0] + 1)[0]
        if codes.max() + 1 == len(codes):
            break
    return codes


def _repeats(codes: np.ndarray) -> int:
    return len(codes) - int(np.count_nonzero(np.bincount(codes)))


def _agreement(label: np.ndarray) -> float:
    """How often two rows have the same label."""
    return float(np.sum((np.bincount(label) / len(label)) ** 2))


def _repeats_free_text(table: Table, rows: np.ndarray, codes: np.ndarray) -> bool:
    """Whether many rows repeat free text. That is no chance, though a shuffled column repeats as often."""
    if _repeats(codes) < MAX_REPEATED_TEXT * len(rows):
        return False
    distinct, dataset = rows[np.unique(codes, return_index=True)[1]], Dataset()
    columns = (table.base[name].iloc[distinct] for name in compared_columns(table, rows))
    return any(likely_type(str(column.name), column, dataset).kind == "text" for column in columns)


def _by_chance(
    columns: Iterable[np.ndarray], block: np.ndarray, codes: np.ndarray, label: np.ndarray, shuffle: bool
) -> float:
    """How many equal rows chance would give, by the larger of two estimates."""
    shuffled = _equal_rows(map(np.random.default_rng(0).permutation, columns), label)
    # Related columns hide from a shuffle, but rows alike by chance also often differ in their target.
    agree = min(_agreement(label), 0.9)
    differing = max(_repeats(block) - _repeats(codes) - 1, 0)
    return max(shuffle * (_repeats(shuffled) - 1), differing * agree / (1 - agree))
