"""What the steps did to a table. It is stored with the run, so that new rows are treated alike."""

from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any, Self

import pandas as pd

from basefit.data.aggregate import Aggregation
from basefit.data.column_type import ColumnType
from basefit.data.exclusion import Exclusion
from basefit.data.join.record import JoinRecord

Types = dict[str, ColumnType]
# By column that dataset.prepare makes only of rows that need it, its value for others: 0, or None for blank.
Unmade = dict[str, int | None]
PREPARE, QUERY = "dataset.prepare", "dataset.query"


def as_read(name: str) -> str:
    """The name under which a column that a step has changed keeps its first values."""
    return f"{name} (as read)"


@dataclass(frozen=True)
class StepRules:
    """How new rows are stepped and reshaped. A run keeps those that it had; a new one has the defaults."""

    # In a derived target's inputs, as in the target itself, a comparison with a blank is blank.
    target_inputs_keep_blanks: bool = True
    # A column of numbers is refused where training told labels apart by their spelling, as 1.1 and 1.10.
    refuses_lost_spellings: bool = True
    # Melted or aggregated rows are predicted in the order of their file, and with the keys that name them.
    keys_reshaped_rows: bool = True
    # Whether `Steps.label_dependence` was measured.
    knows_label_dependence: bool = True


@dataclass(frozen=True)
class Steps:
    """The record of a table's steps and reshaping. A step goes by its config key."""

    types: dict[str, Types] = field(default_factory=dict)  # by step, how each of its inputs is read
    made: dict[str, tuple[str, ...]] = field(default_factory=dict)  # by step, the columns that it sets
    added: tuple[str, ...] = ()
    changed: tuple[str, ...] = ()
    left_out: tuple[str, ...] = ()  # by dataset.prepare; they stay in the table, to slice by
    rules: StepRules = StepRules()
    joins: dict[str, JoinRecord] = field(default_factory=dict)
    aggregation: Aggregation | None = None
    # The columns that a target is made from, and others that are made from those.
    target_sources: tuple[str, ...] = ()
    # By label that dataset.prepare makes, the columns without which it is unknown.
    blank_with: dict[str, tuple[str, ...]] = field(default_factory=dict)
    filled: tuple[str, ...] = ()  # the inputs of dataset.derive that are seldom blank
    statistics: dict[str, float] = field(default_factory=dict)  # that the query takes of the table
    scope: str | None = None  # the part of the query that names kinds of row
    # By column, its labels such as NA, which pandas reads as blank; and "" if it has blanks too.
    na_labels: dict[str, tuple[str, ...]] = field(default_factory=dict)
    unmade: Unmade = field(default_factory=dict)
    # The share of aggregated rows whose features would differ without the query's conditions on the target.
    label_dependence: float = 0

    @property
    def no_features(self) -> dict[str, Exclusion]:
        """The columns that the steps keep from being features, with the reason."""
        replaced = dict.fromkeys(map(as_read, self.changed), Exclusion.REPLACED)
        sources = dict.fromkeys(self.target_sources, Exclusion.TARGET_SOURCE)
        return dict.fromkeys(self.left_out, Exclusion.NOT_PREPARED) | sources | replaced

    @property
    def inputs(self) -> set[str]:
        """The columns of the file that the steps read."""
        return {name for types in self.types.values() for name in types} - set(self.added)

    def undone(self, frame: pd.DataFrame, targets: Collection[str]) -> pd.DataFrame:
        """The table as it is without the steps, but for a target that they make."""
        kept = {as_read(name): name for name in self.changed if as_read(name) in frame}
        gone = {*self.added, *kept} - set(targets)
        restored = {name: frame[copy] for copy, name in kept.items()}
        return frame.assign(**restored)[[name for name in frame if name not in gone]] if gone else frame

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        types = {
            step: {name: ColumnType.from_json(fields) for name, fields in inputs.items()}
            for step, inputs in stored["types"].items()
        }

        def frozen(value: Any) -> Any:
            if isinstance(value, dict):
                return {name: frozen(inner) for name, inner in value.items()}
            return tuple(value) if isinstance(value, list) else value

        joins = {name: JoinRecord.from_json(join) for name, join in stored["joins"].items()}
        aggregation = stored["aggregation"] and Aggregation.from_json(stored["aggregation"])
        rules = StepRules(**stored["rules"])
        parts = {"types": types, "joins": joins, "aggregation": aggregation, "rules": rules}
        return cls(**frozen(stored) | parts)
