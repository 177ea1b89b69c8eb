"""What fitted models consist of: the objects in their pickle, and those that keep train rows."""

import io
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from types import FunctionType, ModuleType
from typing import Any

import cloudpickle

from basefit.models.fitted import Average

# Where scikit-learn keeps rows: neighbours and KNNImputer, SVMs, Gaussian processes, kernel methods, and
# label propagation.
ROW_ATTRIBUTES = ("_fit_X", "support_vectors_", "X_train_", "X_fit_", "X_", "component_indices_")
# Of basefit's Gaussian process: a bounded sample of the rows, without their targets.
LANDMARKS = "landmarks_"


@dataclass(frozen=True)
class KeptRows:
    holder: str  # the name of a class
    rows: int  # the most that one fit keeps
    landmarks: bool


class _Inventory(cloudpickle.Pickler):
    """Unlike a plain pickler, it also meets what a notebook's functions refer to."""

    def __init__(self) -> None:
        super().__init__(io.BytesIO(), protocol=5, buffer_callback=lambda _: False)
        self.found: list[Any] = []

    def reducer_override(self, value: Any) -> Any:
        self.found.append(value)
        return super().reducer_override(value)


def parts_of(models: Any) -> list[Any]:
    """Every object, class and function that is stored with the models."""
    inventory = _Inventory()
    inventory.dump(models)
    return inventory.found


def drop_unweighted(models: Any) -> None:
    """A blend's member with no weight changes no prediction, yet may keep rows or need a library."""
    for blend in (part for part in parts_of(models) if isinstance(part, Average)):
        pairs = [
            (member, weight) for member, weight in zip(blend.members, blend.weights, strict=True) if weight
        ]
        vars(blend)["members"], vars(blend)["weights"] = zip(*pairs, strict=True)


def module_of(part: Any) -> str:
    if isinstance(part, ModuleType):
        return part.__name__
    return (part if isinstance(part, type | FunctionType) else type(part)).__module__ or ""


def kept_rows(parts: list[Any], train_sizes: Collection[int]) -> list[KeptRows]:
    """`train_sizes` are the numbers of rows that a fit may have been given."""
    most: dict[tuple[str, bool], int] = {}
    for part in parts:
        if not isinstance(part, type | FunctionType | ModuleType):
            for name, rows in _row_attributes(part, train_sizes):
                key = type(part).__name__, name == LANDMARKS
                most[key] = max(rows, most.get(key, 0))
    return [KeptRows(holder, rows, landmarks) for (holder, landmarks), rows in most.items()]


def _row_attributes(part: Any, train_sizes: Collection[int]) -> Iterator[tuple[str, int]]:
    package = module_of(part).partition(".")[0]
    if package in ("numpy", "pandas", "scipy", "pyarrow"):
        return
    for name, value in getattr(part, "__dict__", {}).items():
        if package in ("sklearn", "basefit"):
            if name in (*ROW_ATTRIBUTES, LANDMARKS) and (shape := getattr(value, "shape", None)):
                yield name, shape[0]
            continue
        # Other code may call them anything, so a table with a line for each train row is taken for them.
        inner = (
            value.values() if isinstance(value, dict) else value if isinstance(value, list | tuple) else ()
        )
        for own in (value, *inner):
            shape = getattr(own, "shape", None)
            if (
                isinstance(shape, tuple)
                and len(shape) == 2
                and (name in ROW_ATTRIBUTES or shape[0] in train_sizes)
            ):
                yield name, shape[0]
