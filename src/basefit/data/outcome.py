"""What kind of value a head predicts."""

from dataclasses import dataclass
from typing import Literal

Label = str | int | float | bool
OutcomeKind = Literal["binary", "multiclass", "regression"]


@dataclass(frozen=True)
class Outcome:
    """A target column as a model sees it: its classes, or that it is a number."""

    column: str
    kind: OutcomeKind
    classes: tuple[Label, ...] = ()  # in the user's own type and spelling, sorted
    positive: int | None = None  # binary: an index into `classes`
    transform: str | None = None

    @property
    def has_classes(self) -> bool:
        return self.kind != "regression"

    @property
    def is_binary(self) -> bool:
        return self.kind == "binary"

    @property
    def is_multiclass(self) -> bool:
        return self.kind == "multiclass"

    @property
    def names(self) -> tuple[str, ...]:
        """The classes as they are written in headers and messages."""
        return tuple(str(label) for label in self.classes)
