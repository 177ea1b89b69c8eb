"""What the parts of `result.json` are made of, and how a feature adds a field to it."""

from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from msgspec import Struct

from basefit.extensions import ExtensionPoint

T = TypeVar("T")
Score = float | None
Bounds = tuple[Score, Score]


class Part(Struct, omit_defaults=True):
    """A nested object of `result.json`. A field that has its default is left out of the file."""


@dataclass(frozen=True)
class ResultField(Generic[T]):
    """A top-level key of `result.json` that belongs to a feature. Read it as `result[FIELD]`."""

    name: str
    type: type[T]


FEATURE_FIELDS = ExtensionPoint[ResultField[Any]]("result", "FIELDS")
