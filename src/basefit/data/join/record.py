"""What a join found in the training rows. It is stored with the run, and new rows are held to it."""

from dataclasses import dataclass, field, replace
from typing import Any, Self

from basefit.data.column_type import ColumnType


@dataclass(frozen=True)
class JoinRecord:
    period: str | None = None  # what a time of the other table stands for; None: a day, if all are midnights
    zone: str | None = None  # in which those periods begin, if their times have offsets
    numeric_keys: bool = False  # whether 1,000 and 1000,0 are the key 1000, and a time matches its day
    matched: float = 0.0  # the share of the rows that got values
    # The most time that lay between a row and the newest one before it: of any key, and of its own.
    table_age: float | None = None
    match_age: float | None = None
    types: dict[str, ColumnType] = field(default_factory=dict)  # of the columns that have functions

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        types = {name: ColumnType.from_json(fields) for name, fields in stored["types"].items()}
        return replace(cls(**stored), types=types)
