"""What fitted models consist of: the objects and the texts in their pickle, and what keeps train rows."""

import io
import secrets
from collections.abc import Collection, Iterator, Mapping
from types import FunctionType, ModuleType
from typing import Any

import cloudpickle
import numpy as np
import pandas as pd

from basefit.data.column_type import ColumnType
from basefit.handover.export.manifest import Kept
from basefit.models.features.categories import Codes, OneHot, TargetMeans
from basefit.models.features.preprocessor import Preprocessor
from basefit.models.fitted import Average
from basefit.models.transformer import FittedTransformer

# Where scikit-learn keeps rows: neighbours and KNNImputer, SVMs, Gaussian processes, kernel methods, and
# label propagation.
ROW_ATTRIBUTES = ("_fit_X", "support_vectors_", "X_train_", "X_fit_", "X_", "component_indices_")
# Of basefit's Gaussian process: a bounded sample of the rows, without their targets.
LANDMARKS = "landmarks_"


class Inventory(cloudpickle.Pickler):
    """What is stored with the models. Unlike a plain pickler, it looks into a notebook's functions."""

    def __init__(self, models: Any) -> None:
        super().__init__(io.BytesIO(), protocol=5, buffer_callback=lambda _: False)
        self.parts: list[Any] = []  # every object, class and function
        self.texts: set[str] = set()
        self.dump(models)

    def reducer_override(self, value: Any) -> Any:
        self.parts.append(value)
        is_array = isinstance(value, np.ndarray | pd.api.extensions.ExtensionArray)
        if is_array and value.dtype.kind in "OUT":  # these may be stored as one block of bytes
            self.texts.update(cell for cell in np.asarray(value).ravel().tolist() if isinstance(cell, str))
        return super().reducer_override(value)

    def persistent_id(self, value: Any) -> None:
        if isinstance(value, str):
            self.texts.add(value)

    @property
    def settings(self) -> list[str]:
        """The objects' attributes that hold text, as assignments."""
        objects = (part for part in self.parts if not isinstance(part, type | ModuleType))
        pairs = (pair for part in objects for pair in getattr(part, "__dict__", {}).items())
        return [f"{name} = {value!r}" for name, value in pairs if isinstance(value, str)]

    @property
    def reads_raw_columns(self) -> bool:
        """Whether the user's own transformer or pipeline is handed labels and text as they are."""
        return any(
            isinstance(part, FittedTransformer) or (isinstance(part, Preprocessor) and part.style == "raw")
            for part in self.parts
        )


def parts_of(models: Any) -> list[Any]:
    return Inventory(models).parts


def drop_unneeded(models: Any) -> None:
    """Removes what changes no prediction: a blend's members with no weight, and labels that are pooled."""
    for part in parts_of(models):
        if isinstance(part, Average):
            pairs = [pair for pair in zip(part.members, part.weights, strict=True) if pair[1]]
            vars(part)["members"], vars(part)["weights"] = zip(*pairs, strict=True)
        elif isinstance(part, OneHot | Codes):
            levels = part.levels
            # The last code is that of a new label, which joins the pool of rare ones.
            apart = levels.code_of_seen[:-2] != levels.code_of_seen[-1]
            levels.seen, levels.rows = levels.seen[apart], levels.rows[apart]
            levels.code_of_seen = levels.code_of_seen[np.append(apart, [True, True])]


def hide_levels(models: Any, types: Mapping[str, ColumnType]) -> set[str]:
    """A target encoding needs even the rarest label, but only to look it up. Returns the columns."""
    inventory, salt = Inventory(models), secrets.token_hex(16)
    names = {name for name, column in types.items() if column.codes is not None and not column.boolean}
    encoders = [part for part in inventory.parts if isinstance(part, TargetMeans) and part.name in names]
    if inventory.reads_raw_columns:  # a column of that name may hold anything
        return set()
    for encoder in (own for own in encoders if not own.levels.salt):
        encoder.levels.hide(salt)
    return {encoder.name for encoder in encoders}


def module_of(part: Any) -> str:
    if isinstance(part, ModuleType):
        return part.__name__
    return (part if isinstance(part, type | FunctionType) else type(part)).__module__ or ""


def kept_rows(parts: list[Any], train_sizes: Collection[int]) -> list[Kept]:
    """`train_sizes` are the numbers of rows that a fit may have been given."""
    most: dict[tuple[str, bool], int] = {}
    for part in parts:
        if not isinstance(part, type | FunctionType | ModuleType):
            for name, rows in _row_attributes(part, train_sizes):
                key = type(part).__name__, name == LANDMARKS
                most[key] = max(rows, most.get(key, 0))
    return [
        Kept("landmarks" if landmarks else "train rows", holder, rows, needs_consent=True)
        for (holder, landmarks), rows in most.items()
    ]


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
        for held in (value, *inner):
            is_table = isinstance(shape := getattr(held, "shape", None), tuple) and len(shape) == 2
            if is_table and shape and (name in ROW_ATTRIBUTES or shape[0] in train_sizes):
                yield name, shape[0]
            elif (
                isinstance(held, list)
                and len(held) in train_sizes
                and isinstance(held[0], list | tuple | dict)
            ):
                yield name, len(held)
