"""The table that a run sees: read, shaped, and with the config's names resolved against it."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from basefit.config.schema import Config, Dataset
from basefit.config.validate import plain
from basefit.data.categories import with_categories
from basefit.data.reading.decimal import DecimalMarks
from basefit.data.reading.rows import places
from basefit.data.schema import Schema
from basefit.data.snapshot import Snapshot
from basefit.data.steps.joined import JoinedTable
from basefit.data.steps.record import Steps
from basefit.data.target import TargetType, read_target
from basefit.findings import Finding

# The keys that change a table's rows or columns, in the order in which they apply.
SHAPING = ("time_of_day", "query", "melt", "aggregate")


@dataclass(frozen=True)
class Table:
    """A run's rows, with its config and what reading them found."""

    frame: pd.DataFrame  # int64, float64 or text; a blank is NaN
    config: Config
    given_test: int  # how many of the last rows come from dataset.test_path
    hash: str
    source: str
    notes: tuple[str, ...] = ()
    findings: tuple[Finding, ...] = ()
    place: str | None = None  # what `lines` count, as in `Rows`; None where rows were combined
    lines: np.ndarray | None = field(default=None, repr=False)
    text_targets: frozenset[str] = frozenset()  # those whose labels were given as text, such as "10"
    stored: Schema | None = None  # what a stored run decided about it, which is never decided again
    base_hash: str | None = None  # of `base`, if that is not the table itself
    column_hashes: dict[str, str] = field(default_factory=dict)  # of `base`
    steps: Steps = field(default_factory=Steps)
    joined: dict[str, JoinedTable] = field(default_factory=dict, repr=False)
    unstepped: pd.DataFrame | None = field(default=None, repr=False)  # a DataFrame as read, if steps follow
    prepare_sample: pd.DataFrame | None = field(default=None, repr=False)
    decimal_marks: DecimalMarks = field(default_factory=dict)
    categories: frozenset[str] = frozenset()  # the columns that a source stored as categories
    # For each row, what the run in `splitter.test.extends` made of it. See splitting/growth.py.
    origin: np.ndarray | None = field(default=None, repr=False)

    @property
    def base(self) -> pd.DataFrame:
        """The table without dataset.join, prepare and derive, which have no say in how it is split."""
        return self.steps.undone(self.frame, self.config.target_columns)

    @property
    def snapshot(self) -> Snapshot:
        shaping = shaping_of(self.config.dataset)
        return Snapshot(self.frame, self.given_test, shaping, self.decimal_marks, self.categories)

    @property
    def starting_point(self) -> Snapshot:
        """What stands in for a DataFrame, when its run is repeated from the command line."""
        if self.unstepped is None:
            return self.snapshot
        shaping = shaping_of(Dataset(time_of_day=self.config.dataset.time_of_day))
        return Snapshot(self.unstepped, 0, shaping, self.decimal_marks, self.categories)

    def where(self, rows: np.ndarray) -> str:
        """The end of a note on these rows, which says where the user finds them."""
        if self.place is None or self.lines is None:
            return ""
        given = rows >= len(self.frame) - self.given_test
        parts = {"": rows[~given], "dataset.test_path ": rows[given]}
        found = (
            file + places(self.place, pd.Index(self.lines[part])) for file, part in parts.items() if len(part)
        )
        return f" ({'; '.join(found)})"

    def target(
        self, name: str, rows: np.ndarray, config: Config | None = None
    ) -> tuple[TargetType, list[str]]:
        """The type of a target as these rows show it, with notes."""
        if self.stored:
            return next(target for target in self.stored.targets if target.outcome.column == name), []
        config = with_categories(config or self.config, self.categories)
        target, notes = read_target(self.frame[name].iloc[rows], config)
        return target.with_text_labels() if name in self.text_targets else target, notes


def shaping_of(dataset: Dataset) -> dict[str, Any]:
    """The settings that decide which rows and columns the table has."""
    return {key: plain(getattr(dataset, key)) for key in (*SHAPING, "test_path")}
