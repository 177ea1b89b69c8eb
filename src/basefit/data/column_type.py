"""A column's type: decided once, stored with the run, and applied to any rows."""

from dataclasses import asdict, dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from basefit.data.values.dates import read_dates
from basefit.data.values.labels import (
    NO_NUMBER,
    NO_VALUE,
    TRUTH,
    as_text,
    label_key,
    per_distinct,
    spelled_as,
)
from basefit.data.values.numbers import read_numbers

LARGEST = 1e38  # most estimators compute in 32 bits


@dataclass(frozen=True)
class ColumnType:
    kind: str  # numeric, categorical, datetime or text
    missing: tuple[str, ...] = ()  # dataset.na_values
    decimal: str = "."
    unit: str = ""
    order: str = "ymd"
    local: bool = True
    date_format: str | None = None
    boolean: bool = False
    spellings: tuple[str, ...] = ()  # for labels that are shown to the user

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        fields: dict[str, Any] = {name: tuple(v) if isinstance(v, list) else v for name, v in stored.items()}
        return cls(**fields)


def apply_type(column: ColumnType, values: pd.Series) -> tuple[pd.Series, int, int]:
    """The typed values, and how many became missing for being unreadable and for being infinite."""
    if column.missing:
        values = values.mask(spelled_as(values, column.missing))
    if column.kind == "text":
        return as_text(values.mask(spelled_as(values, NO_VALUE))), 0, 0
    if column.kind == "categorical":
        return _labels(column, values).astype("category"), 0, 0
    typed = _dates(column, values) if column.kind == "datetime" else _numbers(column, values)
    lost = values[typed.isna().to_numpy() & values.notna().to_numpy()]
    unreadable = int((~spelled_as(lost, NO_NUMBER)).sum()) if len(lost) else 0
    if column.kind == "datetime":
        return typed, unreadable, 0
    infinite = np.abs(typed.to_numpy()) > LARGEST
    return typed.mask(infinite) if infinite.any() else typed, unreadable, int(infinite.sum())


def _numbers(column: ColumnType, values: pd.Series) -> pd.Series:
    if values.dtype != "str":
        return values.astype(float)

    def read(texts: pd.Series) -> pd.Series:
        numbers = read_numbers(texts, column.decimal, column.unit)
        # A column of 0 and 1 comes back from other tools as False and True.
        return numbers.fillna(
            texts[numbers.isna()].str.lower().map({"true": 1.0, "false": 0.0}).astype(float)
        )

    return per_distinct(values, read)


def _dates(column: ColumnType, values: pd.Series) -> pd.Series:
    return per_distinct(
        values, lambda texts: read_dates(as_text(texts), column.order, column.local, column.date_format)
    )


def _labels(column: ColumnType, values: pd.Series) -> pd.Series:
    def keys_of(distinct: pd.Series) -> pd.Series:
        keys = label_key(distinct)
        keys = keys.mask(keys.isin(NO_NUMBER if column.boolean else NO_VALUE))
        return keys.replace(TRUTH) if column.boolean else keys

    keys = per_distinct(values, keys_of)
    if not column.spellings:
        return keys
    shown = dict(zip(keys_of(pd.Series(column.spellings, dtype="str")), column.spellings, strict=True))
    return keys.map(shown).astype("str").fillna(keys)
