"""What fitted models consist of: the objects and the texts in their pickle."""

import io
from types import FunctionType, ModuleType
from typing import Any

import cloudpickle
import numpy as np
import pandas as pd

from basefit.models.features.preprocessor import Preprocessor
from basefit.models.transformer import FittedTransformer


class Inventory(cloudpickle.Pickler):
    """Every object and text that pickling the models would store, even inside a notebook's functions."""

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


def module_of(part: object) -> str:
    """The name of the module that defines an object's class, a class or a function."""
    if isinstance(part, ModuleType):
        return part.__name__
    return (part if isinstance(part, type | FunctionType) else type(part)).__module__ or ""
