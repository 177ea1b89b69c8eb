"""Finding the rows that hold totals, subtotals or means of other rows.

A label such as `Total`, or a blank among labels, only says where to look. A row is left out if its numbers
agree with that statistic of the other rows, or of its group, to more digits than chance would give. Two cases
need no agreement, in a training table only: a row called just `Total` at an end that dwarfs all others, and
one that is up to 5% above the sum of the rest in two columns.
"""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

import numpy as np
import pandas as pd

from basefit.config.schema import Dataset
from basefit.data.reading.rows import Note, Rows, places
from basefit.data.values.labels import as_text, fold, per_distinct
from basefit.data.values.numbers import marks_shown, parts_of, plain_numbers, read_numbers
from basefit.errors import count

# What a row with such a label may hold. The margins of a pivot table are called All, even if they are means.
STATISTICS = {
    ("sum", "mean"): r"(?:^|[ (])(?:(?:sub-?)?tota+l[es]?|tot|sum(?:me)?|zwischensumme|gesamt\w*|insgesamt|"
    r"ergebnis|all|overall|итого|всего)(?:[:) ]|$)|[合总小][计計]|汇总",
    ("mean",): r"(?:^| )(?:average|avg|mean|mittelwert|durchschnitt|moyenne)(?:[:. ]|$)|平均",
    ("median",): r"^median:?$",
    ("max",): r"^max(?:imum)?:?$",
    ("min",): r"^min(?:imum)?:?$",
    ("count",): r"^count:?$",
    ("std",): r"^(?:std\.? ?(?:dev)?|sd):?$",
}
TOTAL_ALONE = r"(?i)((grand )?totals?|totale|totaal|sum(me)?|gesamt|итого|合[计計]|总计):?"
# How many digits must agree beyond chance, for a row with such a label at an end of the table, for one
# with either of these, and for one with neither.
DIGITS_WITH_BOTH, DIGITS_WITH_EITHER, DIGITS_WITH_NEITHER = 2, 4, 8
MAX_COLUMNS, MAX_MEASURES, MAX_KEYS, MAX_LEVELS = 50, 12, 4, 4
# Longer tables are searched only for totals that have a label or stand at an end, and not for group means.
MAX_ROWS_SEARCHED = 20_000


def without_totals(
    rows: Rows, dataset: Dataset, wanted: Collection[str] = (), to_predict: bool = False
) -> Rows:
    """The rows without their totals, subtotals and means, wherever they stand, and a note on those."""
    frame, names = rows.frame, {fold(name) for name in wanted}
    columns = sorted(frame, key=lambda name: fold(name) not in names)[:MAX_COLUMNS]
    for _ in range(MAX_LEVELS):
        if len(frame) < 4 or not (found := _TotalsSearch(frame[columns], dataset, to_predict).totals()).any():
            break
        frame = frame[~found]
    if len(frame) == len(rows.frame):
        return rows
    gone = rows.frame.index.difference(frame.index)
    note = (
        f"{count(len(gone), 'row')} left out as a total or a summary of other rows "
        f"({places(rows.place, gone)}). To keep such rows, name the column of their label in dataset.trusted."
    )
    return rows.with_frame(frame, Note(note))


@dataclass(frozen=True)
class _TotalsSearch:
    """One pass over a table. Once its totals are gone, another pass finds those of the next level."""

    frame: pd.DataFrame
    dataset: Dataset
    to_predict: bool = False

    def totals(self) -> np.ndarray:
        """Which rows are totals of one level, or of several if they are told by different labels."""
        found = np.zeros(len(self.frame), bool)
        for marked, parts, statistics in self._markers() if self.measures else ():
            at_an_end = marked[0] or marked[-len(STATISTICS) :].any()
            if self.is_long and marked.sum() > 1 and not self._are_larger(marked, parts):
                continue
            needed = DIGITS_WITH_BOTH if statistics and at_an_end else DIGITS_WITH_EITHER
            for statistic in statistics or ("sum",):
                for groups in self._groupings_for(marked, statistic):
                    found |= self._labelled(marked, parts, groups, statistic, needed)
            found |= marked & (at_an_end and not self.to_predict and self._dwarfs(marked, parts))
        if self.measures and not found.any() and (not self.is_long or self._outsized_end()):
            for groups in [self.one_group] if self.is_long else self.groupings:
                found |= self._unlabelled(groups)
        return found & (not self._asked_for(found))

    @property
    def is_long(self) -> bool:
        return len(self.frame) > MAX_ROWS_SEARCHED

    @property
    def one_group(self) -> np.ndarray:
        return np.zeros(len(self.frame), np.int64)

    @cached_property
    def measures(self) -> list[str]:
        """The columns that mostly hold numbers."""
        some = self.frame.iloc[:: max(1, len(self.frame) // 20)]
        texts = [name for name in some if some[name].dtype == "str"]
        cells = pd.Series(some[texts].to_numpy(object).ravel(), np.tile(texts, len(some)), "str").dropna()
        shares = parts_of(cells.reset_index(drop=True))["digits"].notna().groupby(cells.index).mean()
        return [name for name in some if name not in texts or shares.get(name, 0) > 0.5]

    @cached_property
    def numbers(self) -> np.ndarray:
        names = self.measures[: MAX_MEASURES // 2 if self.is_long else MAX_MEASURES]
        return np.column_stack([_numbers(self.frame[name]) for name in names])

    @cached_property
    def precision(self) -> np.ndarray:
        """Of each column of numbers, the last decimal place that it shows."""
        some = np.nan_to_num(self.numbers[:: max(1, len(self.numbers) // 200)])
        steps = 10.0 ** np.arange(-9, 7)[:, None, None]
        multiples = np.round(some / steps)
        exact = (np.abs(some / steps - multiples) < 1e-4) & (multiples != 0)
        shown = exact.sum(axis=1) > 0.7 * (some != 0).sum(axis=0)
        return np.asarray(np.where(shown, steps[:, 0], steps.min()).max(axis=0))

    @cached_property
    def groupings(self) -> list[np.ndarray]:
        """All rows as one group, and the groups of each set of the first columns whose values repeat."""
        keys, groupings = [], [self.one_group]
        for name in sorted(self.frame, key=lambda name: name in self.measures)[: 3 * MAX_KEYS]:
            codes, distinct = self.frame[name].factorize(use_na_sentinel=False)
            keys += [codes] * (1 < len(distinct) <= len(codes) / 3)
        for size in range(1, MAX_KEYS):
            for chosen in combinations(keys[:MAX_KEYS], size):
                groups = groupings[0]
                for codes in chosen:
                    groups = pd.factorize(groups * (codes.max() + 1) + codes)[0]
                groupings += [groups] * int(groups.max() < len(groups) / 2)
        return groupings

    def _groupings_for(self, marked: np.ndarray, statistic: str) -> list[np.ndarray]:
        """The groupings to try: those by keys, and the runs of rows above and below each marked row."""
        # In a small group, any row is its largest or its median often enough.
        if statistic not in ("sum", "mean") or (self.is_long and marked.sum() == 1):
            return [self.one_group]
        return [*self.groupings, np.cumsum(marked) - marked, np.cumsum(marked)]

    def _are_larger(self, marked: np.ndarray, parts: np.ndarray) -> bool:
        """Whether the marked rows are larger than the others: a quick test for a long table."""
        sizes = pd.DataFrame(np.abs(self.numbers))
        return bool((sizes[marked].mean() > 1.3 * sizes[parts].mean()).any())

    def _markers(self) -> Iterator[tuple[np.ndarray, np.ndarray, tuple[str, ...]]]:
        """Rows that a label or the lack of one sets apart, the rows that they may sum up, and how."""
        for at, (name, labels) in enumerate(self.frame.items()):
            # Of the columns of numbers, only the first are keys such as a year, and so hold a label.
            if labels.dtype != "str" or (name in self.measures and at > MAX_KEYS):
                continue
            blank = labels.isna().to_numpy()
            if name not in self.measures and not self.is_long and 0 < blank.mean() <= 1 / 3:
                yield blank, ~blank, ()
            if not labels.str.contains(f"(?i){'|'.join(STATISTICS.values())}").any():
                continue
            short = labels.where(labels.str.len() <= 60).str.lower()
            called = {how: short.str.contains(words).to_numpy(bool) for how, words in STATISTICS.items()}
            for statistics, marked in called.items():
                if 0 < marked.mean() <= 1 / 2:
                    # Beside one Total, many rows called average are data.
                    summaries = [other for other in called.values() if other.sum() <= marked.sum()]
                    yield marked, ~np.any(summaries, axis=0), statistics

    def _labelled(
        self, marked: np.ndarray, parts: np.ndarray, groups: np.ndarray, statistic: str, needed: float
    ) -> np.ndarray:
        """The marked rows that hold this statistic of their group's parts, if most of them do."""
        held, group = self.numbers[marked], groups[marked]
        grouped = pd.DataFrame(self.numbers[parts]).groupby(groups[parts])
        expected, sizes = (grouped.agg(how).reindex(group).to_numpy() for how in (statistic, "count"))
        scale = np.abs(expected) if statistic in ("sum", "count") else grouped.std().reindex(group).to_numpy()
        agrees, digits = self._agreement(held, expected, sizes, scale, statistic)
        # Small whole numbers agree by chance, and so say nothing either way.
        informative = np.isfinite(held) & (sizes > 1) & (scale > 3 * self.precision)
        hits = _half_agree(agrees & informative, informative)
        if statistic == "sum":  # beside its sums, a total may have any number of ratios
            hits |= (digits * informative).sum(axis=1) > 3
        # Totals of a higher level have no parts yet, and are far fewer.
        tested = max(informative.any(axis=1).sum(), len(held) / 3)
        found = np.zeros(len(marked), bool)
        if hits.sum() > tested / 2 and _agreeing_digits(held[hits], (digits * informative)[hits]) >= max(
            needed, hits.sum()
        ):
            found[marked] = hits | _half_agree(agrees, np.isfinite(held))
        return found

    def _dwarfs(self, marked: np.ndarray, parts: np.ndarray) -> bool:
        """Whether one row, called just Total, is far larger than any other, as after rows were deleted."""
        if marked.sum() != 1 or parts.sum() < 10:
            return False
        if not any(re.fullmatch(TOTAL_ALONE, str(cell)) for cell in self.frame[marked].iloc[0]):
            return False
        held, largest = self.numbers[marked], np.nan_to_num(np.abs(self.numbers[parts])).max(axis=0)
        return bool(_half_agree(held > 3 * largest, np.isfinite(held))[0])

    def _unlabelled(self, groups: np.ndarray) -> np.ndarray:
        """Rows that hold the sum of the rest of their group, if nearly all groups have one."""
        whole = not groups.any()
        # Sorted by name, World stands among its countries.
        largest = np.nan_to_num(np.abs(self.numbers[:, 0])).argmax()
        rows = np.unique([0, largest, len(groups) - 1]) if whole else np.arange(len(groups))
        held, filled = self.numbers[rows], np.nan_to_num(self.numbers).T
        sums = np.column_stack([np.bincount(groups, column) for column in filled])[groups[rows]]
        sizes = np.column_stack([np.bincount(groups, column != 0) for column in filled])[groups[rows]] - 1
        agrees, digits = self._agreement(held, sums - held, sizes, np.abs(held), "sum")
        # A number that the whole group shares names it. A lone column must be the first: the target.
        amounts = np.isfinite(held) & (agrees | ~np.isclose(sums, held * (sizes + 1)))
        hits = _half_agree(agrees, amounts) & (agrees & (sizes > 1 + whole)).any(axis=1)
        hits &= agrees[:, 0] | (agrees.sum(axis=1) > 1)
        found, tested = np.zeros(len(groups), bool), (np.bincount(groups) > 2).sum()
        needed = DIGITS_WITH_EITHER if whole else max(DIGITS_WITH_NEITHER, hits.sum())
        if 0.8 * tested <= hits.sum() <= tested and _agreeing_digits(held[hits], digits[hits]) >= needed:
            found[rows[hits]] = True
        elif whole and not self.to_predict:
            # Where small parts are withheld, their total is a little more than the rest.
            total, rest = self.numbers[largest], np.delete(filled, largest, axis=1)
            expected = rest.sum(axis=1)
            near = (total >= expected) & (total < 1.05 * expected) & (total > 10 * rest.max(axis=1))
            found[largest] = near[0] and near.sum() > 1
        return found

    def _agreement(
        self, held: np.ndarray, expected: np.ndarray, sizes: np.ndarray, scale: np.ndarray, statistic: str
    ) -> tuple[np.ndarray, np.ndarray]:
        """Which numbers are as expected, and to how many digits of the `scale` on which they might differ."""
        error, rounding = np.abs(held - expected), 0.51 * self.precision
        if statistic == "sum":  # each part may have been rounded after the sum was taken
            rounding = np.minimum(self.precision * np.sqrt(sizes.clip(1)), 2e-3 * scale)
        # The total itself may be shown with fewer digits than its parts.
        agrees = (error <= np.fmax(rounding, 1e-4 * scale) + 1e-9 * np.abs(held)) & (sizes > 0)
        return agrees, np.where(agrees, np.log10(np.fmax(scale / (2 * error + self.precision), 1)), 0)

    def _outsized_end(self) -> bool:
        """Whether the first or the last row is over ten times as large as a sample of the others."""
        some = self.frame.iloc[np.r_[0, -1, 1 : len(self.frame) - 1 : len(self.frame) // 1000]]
        sizes = np.nan_to_num(np.abs(_TotalsSearch(some, self.dataset).numbers))
        return bool((sizes[:2] > 10 * sizes[2:].max(axis=0)).any())

    def _asked_for(self, found: np.ndarray) -> bool:
        """Whether the config wants these rows: as a series, by a query for their label, or by trusting it."""
        dataset = self.dataset
        kept = {fold(name) for name in (*dataset.series, *dataset.trusted)}
        for name, values in self.frame.items() if found.any() else ():
            labels = as_text(values)
            total_labels = set(labels[found].dropna()) - set(labels[~found].dropna())
            if total_labels and name not in self.measures and fold(name) in kept:
                return True
            quoted = (f"{mark}{label}{mark}" for label in total_labels for mark in "'\"")
            if any(label in (dataset.query or "") for label in quoted):
                return True
        return False


def _half_agree(agrees: np.ndarray, counted: np.ndarray) -> np.ndarray:
    """The rows in which at least half of the numbers agree."""
    return np.asarray(agrees.any(axis=1) & (2 * agrees.sum(axis=1) >= counted.sum(axis=1)))


def _agreeing_digits(held: np.ndarray, digits: np.ndarray) -> float:
    """The digits that agree, over all rows. Equal rows count once: in any three visits, 3 is 1 + 2."""
    return float(digits[~pd.DataFrame(held).duplicated().to_numpy()].sum())


def _numbers(values: pd.Series) -> np.ndarray:
    def read(texts: pd.Series) -> pd.Series:
        if (plain := plain_numbers(texts)).notna().mean() > 0.99:
            return plain
        parts = parts_of(texts)
        shown, units = marks_shown(parts["digits"]), parts["unit"].mode()
        return read_numbers(texts, max(shown, key=shown.__getitem__), units[0] if len(units) else "")

    numbers = (per_distinct(values, read) if values.dtype == "str" else values).to_numpy(float)
    return np.where(np.abs(numbers) < 1e18, numbers, np.nan)
