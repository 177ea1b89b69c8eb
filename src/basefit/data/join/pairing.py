"""Two tables side by side: the rows of the other that each of ours gets, and the columns made of them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
import pandas as pd

from basefit.config.schema import Config, Dataset, Join
from basefit.data.column_type import ColumnType
from basefit.data.join.as_of import AsOf, as_of
from basefit.data.join.keys import KeyCodes, key_codes
from basefit.data.join.operands import Summarise, picked, summed_up
from basefit.data.join.plan import (
    JoinPlan,
    about,
    check_join,
    key_pairs,
    plan_of,
    reading_options,
    refusals_about,
)
from basefit.data.join.record import JoinRecord
from basefit.data.join.summaries import over_histories, over_keys, over_windows
from basefit.data.names import matches, resolve
from basefit.data.time_of_day import with_time_of_day
from basefit.data.values.labels import as_text
from basefit.errors import BasefitError, count, listing

MAX_UNCOVERED_SHARE = 0.2  # of a window, before the other table's first row


@dataclass(frozen=True)
class JoinedRows:
    """What each of our rows gets of the other table."""

    rows: np.ndarray  # the row whose values it takes, or -1
    summarise: Summarise  # applies functions to all the rows that it sees
    timed: AsOf | None  # of a join with a `time`
    row_notes: list[str]  # on our rows
    table_notes: list[str]  # on the other table alone, which new rows need not be told again


@dataclass(frozen=True)
class TablePair:
    """The two tables of the join `name`, with their keys matched."""

    frame: pd.DataFrame
    other: pd.DataFrame
    name: str
    dataset: Dataset
    targets: Sequence[str]
    plan: JoinPlan
    by: list[str]  # the keys, as `frame` spells them
    codes: KeyCodes
    quotable: np.ndarray  # the rows of `frame` that a message may quote

    @property
    def join(self) -> Join:
        return self.dataset.join[self.name]

    @property
    def keys(self) -> pd.DataFrame:
        return self.frame[self.by]

    @property
    def has_key(self) -> np.ndarray:
        """Our rows whose key the other table has."""
        return self.codes.ours >= 0

    @property
    def by_date(self) -> bool:
        """Whether `dataset.time` is one of the keys."""
        return bool(matches(self.dataset.time or "", self.by))

    @cached_property
    def times(self) -> pd.Series:
        """Each of our rows' time, with its time of day."""
        frame, dataset = self.frame, self.dataset
        day = resolve(str(dataset.time), frame.columns, "dataset.time")
        parts = {
            name: frame[found[0]] for name in dataset.time_parts if (found := matches(name, frame.columns))
        }
        if not parts:  # none, or already in the day
            return frame[day]
        whole = pd.DataFrame({day: frame[day], **parts}).reset_index(drop=True)
        return with_time_of_day(whole, Dataset(time=day, time_of_day=dataset.time_of_day))[day]

    def joined_rows(self, types: Mapping[str, ColumnType], record: JoinRecord | None) -> JoinedRows:
        """New rows come with the `types` of their columns and the run's `record`."""
        if not self.plan.time:
            rows, notes = self._rows_by_key()
            return JoinedRows(rows, partial(over_keys, codes=self.codes), None, [], notes)
        time_type = types.get(str(self.times.name))
        theirs = self.other[self.plan.time]
        timed = as_of(self.times, theirs, self.codes, self.name, self.dataset, time_type, record)
        notes = [*timed.notes, *self._time_notes(timed)]
        summarise = partial(over_windows if timed.windows else over_histories, seen=timed.seen)
        return JoinedRows(timed.seen.latest_in_window, summarise, timed, notes, [])

    def matched(self, found: JoinedRows) -> np.ndarray:
        """Our rows that get values. The sum of a window in which nothing happened is a value too."""
        if not found.timed:
            return self.has_key
        return (found.rows if self.plan.columns else found.timed.seen.latest) >= 0

    def added_columns(
        self, found: JoinedRows, types: dict[str, ColumnType], is_training: bool
    ) -> tuple[pd.DataFrame, list[str]]:
        """The new columns, with notes. `types` gains those of the columns that have functions."""
        name, other, options = self.name, self.other, reading_options(self.join, self.dataset)
        added, notes = [(column, picked(other[column], found.rows)) for column in self.plan.columns], []
        for column, functions in self.plan.functions.items():
            with refusals_about(name):
                results, more = summed_up(
                    other[column], functions, found.summarise, options, types, is_training
                )
            for _, function, window in (entry for entry in self.plan.summaries if entry[0] == column):
                values, label = results[function], f"{name}_{column}_{function}"
                if window:
                    at = self.plan.windows.index(window) * len(self.frame)
                    values, label = values.iloc[at : at + len(self.frame)], f"{label}_{window}"
                added.append((label, values))
            notes += about(name, more)
        names, more = _free_names([column for column, _ in added], [*self.frame.columns, *self.targets], name)
        columns = {new: values.array for new, (_, values) in zip(names, added, strict=True)}
        return pd.DataFrame(columns, copy=False).set_axis(self.frame.index), notes + more

    def unmatched_notes(self) -> list[str]:
        if self.has_key.all():
            return []
        shown = self.keys[~self.has_key & self.quotable]
        return [
            f"dataset.join.{self.name}: {self.join.source} has no match for {(~self.has_key).sum():,} of "
            f"{count(len(self.frame), 'row')}{f', such as {key_examples(shown)}' if len(shown) else ''}."
        ]

    def _rows_by_key(self) -> tuple[np.ndarray, list[str]]:
        """For each of our rows, the one of theirs with its key, or -1. Repeats of a key must agree."""
        other, plan, codes, key = self.other, self.plan, self.codes, f"dataset.join.{self.name}"
        row_of = np.full(codes.size + 1, -1)
        if not plan.columns:
            return row_of[codes.ours], []
        keyed = np.flatnonzero(codes.theirs >= 0)
        row_of[codes.theirs[keyed]] = keyed
        if not (repeats := len(keyed) - int((row_of >= 0).sum())):
            return row_of[codes.ours], []
        for column in plan.columns:
            labels = other[column].factorize()[0]
            if len(differing := keyed[labels[keyed] != labels[row_of[codes.theirs[keyed]]]]):
                rows = other[codes.theirs == codes.theirs[differing[0]]]
                function = "last" if other[column].dtype == "str" else "mean"
                raise BasefitError(
                    f"{self.join.source} has {len(rows):,} rows for the key "
                    f"{key_examples(rows[list(plan.keys)][:1])}, which differ in {column!r}, so the join "
                    f"would multiply rows. Sum them up, as with '{key}.functions={{{column}:[{function}]}}'; "
                    f"take the latest earlier one with {key}.time; or add a column to {key}.by."
                )
        note = f"{self.join.source} has {count(repeats, 'repeat')} of a key with the same values, taken once."
        return row_of[codes.ours], [f"{key}: {note}"]

    def _time_notes(self, timed: AsOf) -> list[str]:
        seen, known, path = timed.seen, timed.known, self.join.source
        sizes, undated = seen.end - seen.start, np.isnan(timed.now)
        is_recent = seen.latest_in_window >= 0
        last = seen.end[(sizes > 1) & is_recent] - 1
        tied = (known[seen.order[last]] == known[seen.order[last - 1]]).sum() if self.plan.columns else 0
        too_early = self.has_key & ~undated & (sizes == 0)
        facts = {
            f"{path} has {{}} with no {self.plan.time!r}, left out.": np.isnan(known).sum(),
            "Nothing is joined to {} with no time.": (self.has_key & undated).sum(),
            f"{path} has the key but nothing earlier for {{}}.": too_early.sum(),
            f"For {{}}, several in {path} are the latest, and the last in the file is taken.": tied,
        }
        if timed.windows:
            window = max(timed.windows, key=lambda window: window.length)
            if self.plan.columns:
                facts[f"{path} has the key but nothing within {window} for {{}}."] = (
                    (sizes > 0) & ~is_recent
                ).sum()
            if self.plan.functions:
                # A file that holds just the window has no row at its very start.
                first, since = np.fmin.reduce(known), timed.windows[window]
                cut = (first - since > (timed.now - since) * MAX_UNCOVERED_SHARE) & self.has_key
                facts[f"{path} begins within the last {window} of {{}}, whose summaries cover less."] = (
                    cut.sum()
                )
        return [
            f"dataset.join.{self.name}: {text.replace('{}', count(int(rows), 'row'))}"
            for text, rows in facts.items()
            if rows
        ]


def pair_tables(
    frame: pd.DataFrame,
    other: pd.DataFrame,
    name: str,
    config: Config,
    targets: Sequence[str],
    types: Mapping[str, ColumnType],
    numeric_keys: bool,
    quotable: np.ndarray,
) -> TablePair:
    """Checks the join's config against both tables, and matches their keys."""
    dataset, join = config.dataset, config.dataset.join[name]
    check_join(name, join, dataset)
    plan, options = plan_of(name, join, other.columns), reading_options(join, dataset)
    by = [resolve(ours, frame.columns, f"dataset.join.{name}.by") for ours, _ in key_pairs(join)]
    _refuse_targets(name, join, plan, by, targets)
    if by:
        ours, theirs = [frame[key] for key in by], [other[key] for key in plan.keys]
        codes = key_codes(ours, theirs, name, dataset, options, types, numeric_keys, quotable)
    else:
        codes = KeyCodes(np.zeros(len(frame), np.int64), np.zeros(len(other), np.int64), 1)
    return TablePair(frame, other, name, dataset, targets, plan, by, codes, quotable)


def _refuse_targets(name: str, join: Join, plan: JoinPlan, by: list[str], targets: Sequence[str]) -> None:
    for target in targets:
        if matches(target, by):
            raise BasefitError(
                f"dataset.join.{name}.by names the target {target!r}, so the added columns would give the "
                "answer away. Join by columns that are known before it is."
            )
        if matches(target, [*plan.columns, *plan.functions]):
            raise BasefitError(
                f"dataset.join.{name} takes {target!r} from {join.source}, and that is the target, so the "
                "answers of val and test rows could reach the features. For its past values, use "
                "target=forecast; for its mean by a key, model.transformer. To join the rest, name them in "
                f"dataset.join.{name}.{'functions' if plan.functions else 'columns'}."
            )


def _free_names(wanted: list[str], taken: list[str], name: str) -> tuple[list[str], list[str]]:
    names: list[str] = []
    for column in wanted:
        new = column
        while new in taken or new in names or (new != column and new in wanted):
            new = f"{name}_{new}"
        names.append(new)
    renamed = [f"{old!r} is added as {new!r}" for old, new in zip(wanted, names, strict=True) if old != new]
    return names, [f"dataset.join.{name}: {listing(renamed, 4)}, since the name is taken."] * bool(renamed)


def key_examples(keys: pd.DataFrame) -> str:
    """The first few keys, for a message."""
    shown = [as_text(values).fillna("(blank)") for _, values in keys[:1000].drop_duplicates()[:3].items()]
    return listing(" + ".join(key) for key in zip(*shown, strict=True))
