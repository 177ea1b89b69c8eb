"""Aggregated rows that hold totals by period, of which the first and the last may be too low."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from basefit.data.periods import Margins, coverage, unfinished
from basefit.errors import BasefitError, listing

MIN_WHOLE_PERIODS = 3  # to tell what is usual for one series
MIN_GROUPS = 20  # for new rows to cover their periods as densely as the whole table did


@dataclass(frozen=True)
class PeriodTotals:
    table: pd.DataFrame
    columns: list[str]  # that hold totals
    time: str  # the column with each period's start
    period: str
    groups: np.ndarray  # each row's value of `by`
    source_times: pd.Series  # of the rows that were aggregated
    source_groups: np.ndarray
    # As in `Aggregation`.
    table_margins: Margins | None
    group_margins: Margins | None
    closed: tuple[int, ...]
    are_new: bool
    notes: list[str]  # added to as rows are left out or blanked

    @property
    def starts(self) -> pd.Series:
        return self.table[self.time]

    def partial_rows(self, times: pd.Series) -> np.ndarray:
        """The rows whose period began before these times of the source rows do, or ends after them."""
        covered = coverage(times, np.zeros_like(self.source_groups), self.period)
        few_groups = self.source_groups.max() + 1 < MIN_GROUPS
        sparse = self.are_new and few_groups and covered["whole_periods"].max() < MIN_WHOLE_PERIODS
        margins = self.group_margins if sparse else self.table_margins
        for limit, usual in zip(("max_lead", "max_tail"), margins or (), strict=True):
            covered[limit] = usual if sparse else np.fmax(covered[limit], usual)
        if not self.are_new and covered["first"].equals(covered["last"]):
            return np.zeros(len(self.table), bool)  # every row is of the same stretch of time
        return unfinished(covered, np.zeros_like(self.groups), self.starts)

    def without(self, partial: np.ndarray) -> pd.DataFrame:
        """The table without these rows; refused if none would be left."""
        if partial.all():
            raise BasefitError(
                f"{self.describe_partial(partial)}, so the totals of dataset.aggregate would be too low. "
                f"Give the rows of a whole {self.period}."
            )
        if partial.any():
            self.notes.append(
                f"{self.describe_partial(partial)}. Such totals would be too low, and are left out."
            )
        return self.table[~partial].reset_index(drop=True)

    def blanked(self, partial: np.ndarray) -> pd.DataFrame:
        """The table with no totals in these rows."""
        if not partial.any():
            return self.table
        self.notes.append(
            f"{self.describe_partial(partial)}, so there {listing(map(repr, self.columns))} is left blank."
        )
        return self.table.assign(**{name: self.table[name].mask(partial) for name in self.columns})

    def describe_partial(self, rows: np.ndarray) -> str:
        starts = self.starts[rows].drop_duplicates().astype("str")
        return f"The rows cover only part of the {self.period} from {listing(starts, 3)}"
