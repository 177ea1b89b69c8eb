"""Counts of what is unusual in the rows to predict, and the warnings that they give."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field

import pandas as pd

from basefit.data.schema import TREATMENT, Schema
from basefit.data.steps.operands import refuse_unreadable
from basefit.errors import count

# A column that was filled in training has gone blank if it is blank in this many rows, and this share.
MIN_BLANKS, MIN_BLANK_SHARE = 3, 0.8


@dataclass
class RowCounter:
    """Totals over the chunks of one table of new rows."""

    schema: Schema
    rows: int = 0
    out_of_query: int = 0  # rows that dataset.query would have left out of training
    problems: Counter[tuple[str, str]] = field(default_factory=Counter)  # by column and key of TREATMENT
    blanks: Counter[str] = field(default_factory=Counter)  # of the columns that were filled in training
    filled: Counter[str] = field(default_factory=Counter)  # by feature, the cells that are not blank

    def add_chunk(self, chunk: pd.DataFrame, features: pd.DataFrame, out_of_query: int) -> None:
        """`features` are the chunk's typed columns, in which a cell that could not be read is blank."""
        schema = self.schema
        self.rows += len(chunk)
        self.out_of_query += out_of_query
        self.filled.update(chunk[list(schema.types)].count().to_dict())
        step_inputs = [name for name in schema.steps.filled if name in chunk and name not in schema.filled]
        self.blanks.update(chunk[step_inputs].isna().sum().to_dict())
        self.blanks.update((len(chunk) - features[list(schema.filled)].count()).to_dict())

    def add_unseen(self, by_feature: Mapping[str, int]) -> None:
        """Counts categories that the model never saw, under the user's column that each came from."""
        sources = self.schema.sources
        self.problems.update({(sources.get(name, name), "unseen"): n for name, n in by_feature.items()})

    def require_readable(self) -> None:
        """Refuses a column of which too many cells could not be read as its type."""
        for (column, problem), cells in self.problems.items():
            if problem == "unreadable":
                refuse_unreadable(column, self.schema.used[column], cells, self.filled[column])

    def query_warnings(self, query: str | None) -> list[str]:
        if not self.out_of_query:
            return []
        return [
            f"dataset.query={query} would have left {count(self.out_of_query, 'row')} out of training. They "
            "are predicted, but the val score does not hold for them."
        ]

    def column_warnings(self) -> list[str]:
        gone_blank = [
            f"{name!r} is blank in {blanks:,} of {self.rows:,} rows, but seldom in training. "
            "Expect worse than the val score."
            for name, blanks in self.blanks.items()
            if blanks >= MIN_BLANKS and blanks > MIN_BLANK_SHARE * self.rows
        ]
        treated = [
            f"{column!r}: {count(cells, 'value')} {TREATMENT[problem]}."
            for (column, problem), cells in self.problems.items()
            if cells
        ]
        return [*gone_blank, *treated]
