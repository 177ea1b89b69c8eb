"""How a table's rows become the samples of each head. A task kind makes the plan, and the schema keeps it."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
import pandas as pd

from basefit.config.schema import Config
from basefit.data.outcome import Outcome
from basefit.data.samples import Head, Inputs

if TYPE_CHECKING:
    from basefit.data.schema import Schema
    from basefit.data.table import Table

NO_TIME = -1  # the time step of a row that has no time


@dataclass(frozen=True)
class SamplePlan:
    """The plan of an ordinary table: each row is a sample, and each target a head."""

    def time_steps(self, times: pd.Series) -> np.ndarray:
        """Whole numbers from 0, in the order of these times."""
        return np.asarray(times.factorize(sort=True)[0])

    def heads(self, outcomes: list[Outcome]) -> dict[str, Outcome]:
        """What each head predicts, by its name."""
        return {outcome.column: outcome for outcome in outcomes}

    @property
    def columns(self) -> tuple[str, ...]:
        """The columns that it reads besides the features."""
        return ()

    def sources(self, features: list[str]) -> dict[str, str]:
        """The table's column behind each feature that it builds."""
        return {}

    def visible_rows(self, rows: np.ndarray, time: np.ndarray | None) -> np.ndarray:
        """The table rows that the features of `rows` are built from."""
        return rows

    def inputs(
        self, schema: Schema, frame: pd.DataFrame, typed: pd.DataFrame, wanted: np.ndarray
    ) -> list[Inputs]:
        """Each head's inputs at the positions `wanted` of the visible rows, given as read and as typed."""
        return [Inputs(X=typed)] * len(schema.targets)

    def check_heads(self, heads: tuple[Head, ...], rows: int) -> list[str]:
        """Notes on the heads that were made of so many rows. Refuses heads that cannot be learned."""
        return []


@dataclass(frozen=True)
class NextRows:
    """The rows that follow a history. Each list has an entry for each head."""

    keys: list[pd.DataFrame]  # the series and the time of each row
    inputs: list[Inputs]
    notes: list[str]


@dataclass(frozen=True)
class AppendedRows:
    """Later rows, with a run's table before them as their history."""

    table: Table  # ends with the later rows
    taken: np.ndarray  # their positions among those that were given
    replaces: np.ndarray  # for each, the row of the run's table that has its series and time, or -1
    notes: list[str]


@dataclass(frozen=True)
class HistoryPlan(SamplePlan, ABC):
    """The plan of a kind that `needs_history`: a row's features come from earlier rows of its series."""

    kind: ClassVar[str]

    target: str
    time: str
    series: tuple[str, ...]

    @property
    def columns(self) -> tuple[str, ...]:
        return self.time, *self.series, self.target

    def visible_rows(self, rows: np.ndarray, time: np.ndarray | None) -> np.ndarray:
        assert time is not None
        return np.flatnonzero((time != NO_TIME) & (time <= time[rows].max()))

    @property
    @abstractmethod
    def lookback(self) -> int:
        """The time steps of history that the features cover."""

    @property
    @abstractmethod
    def reads_whole_history(self) -> bool:
        """Whether values from before the `lookback` have a say too."""

    @abstractmethod
    def can_learn_from(self, frame: pd.DataFrame, time: np.ndarray) -> bool:
        """Whether these rows, at these time steps, would give every head a sample."""

    @abstractmethod
    def val_starts(self, last_head: Head, folds: int, gap: int) -> np.ndarray:
        """The time steps at which val parts begin, where the history is too short for even folds."""

    @abstractmethod
    def next_rows(
        self,
        schema: Schema,
        rows: pd.DataFrame,
        table: Callable[[], Table] | None,
        config: Config | None = None,
        joined: Mapping[str, pd.DataFrame] | None = None,
    ) -> NextRows:
        """What is predicted from new rows. The run's `table` fills in the history that they lack."""

    @abstractmethod
    def fallback_note(self, keys: pd.DataFrame) -> str:
        """The warning for those of the next rows for which the model fell back on a simpler rule."""

    @abstractmethod
    def append_rows(self, schema: Schema, table: Table, rows: pd.DataFrame) -> AppendedRows:
        """Later rows that are to be scored, after the run's `table`."""

    @abstractmethod
    def to_json(self) -> dict[str, Any]:
        """As the kind's `read_plan` takes it."""
