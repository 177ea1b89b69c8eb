"""What the steps did to a table. It is stored with the run, so that new rows are treated alike."""

from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any, Self

import pandas as pd

from basefit.data.column_type import ColumnType

Types = dict[str, ColumnType]


def as_read(name: str) -> str:
    """The column that keeps the values of one that a step has changed."""
    return f"{name} (as read)"


@dataclass(frozen=True)
class Steps:
    types: dict[str, Types] = field(default_factory=dict)  # by step, how each of its inputs is read
    made: dict[str, tuple[str, ...]] = field(default_factory=dict)  # by step, the columns that it sets
    added: tuple[str, ...] = ()
    changed: tuple[str, ...] = ()
    left_out: tuple[str, ...] = ()  # by dataset.prepare; they stay in the table, to slice by

    @property
    def no_features(self) -> dict[str, str]:
        """With the reason."""
        replaced = dict.fromkeys(map(as_read, self.changed), "replaced")
        return dict.fromkeys(self.left_out, "not kept by dataset.prepare") | replaced

    @property
    def inputs(self) -> set[str]:
        """The columns of the file that the steps read."""
        return {name for own in self.types.values() for name in own} - set(self.added)

    def undone(self, frame: pd.DataFrame, targets: Collection[str]) -> pd.DataFrame:
        """The table as it is without the steps, but for a target that they make."""
        kept = {as_read(name): name for name in self.changed if as_read(name) in frame}
        gone = {*self.added, *kept} - set(targets)
        restored = {name: frame[copy] for copy, name in kept.items()}
        return frame.assign(**restored)[[name for name in frame if name not in gone]] if gone else frame

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        types = {
            step: {name: ColumnType.from_json(fields) for name, fields in own.items()}
            for step, own in stored.get("types", {}).items()
        }
        made = {step: tuple(names) for step, names in stored.get("made", {}).items()}
        return cls(types, made, *(tuple(stored.get(key, ())) for key in ("added", "changed", "left_out")))
