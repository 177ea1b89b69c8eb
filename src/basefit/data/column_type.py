"""A column's type: decided once, stored with the run, and applied to any rows."""

from collections.abc import Callable
from dataclasses import asdict, dataclass
from typing import Any, Literal, Self

import numpy as np
import pandas as pd

from basefit.data.values.dates import NO_DATE, DateStyle, read_stamps
from basefit.data.values.durations import read_durations
from basefit.data.values.labels import (
    NO_NUMBER,
    NO_VALUE,
    TRUTH,
    as_text,
    label_key,
    per_distinct,
    respelled,
    spelled_as,
)
from basefit.data.values.numbers import (
    read_numbers,
    spelled_out,
    with_decimal_commas,
    without_currency,
    written_out,
)
from basefit.data.values.units import ends_of, sizes_in
from basefit.data.values.zones import in_zone

MAX_SIZE = 1e38  # most estimators compute in 32 bits
# What a column is typed for. A "model" feature is handed to one, so a guess at its dates is refused; any
# other "feature" is only looked at or computed with. A "number" must be read as one.
Role = Literal["feature", "model", "time", "number"]


@dataclass(frozen=True)
class ColumnType:
    """All that is needed to read a column's cells. The defaults read them as they are written."""

    kind: str  # numeric, categorical, datetime or text
    missing: tuple[str, ...] = ()  # dataset.na_values, and a spreadsheet's error cells
    decimal: str = "."
    unit: str = ""  # that numbers are given in, such as kg, % or €
    order: str = "ymd"  # this, `date_format`, `period` and `first_year` are as in `DateStyle`
    local: bool = True  # with no `zones`: whether offsets are ignored, or lead to UTC
    date_format: str | None = None
    boolean: bool = False  # any spelling of true and false is understood
    spellings: tuple[str, ...] = ()  # for labels that are shown to the user
    notation: str | None = None  # the key in READERS, where it is not the kind
    period: str | None = None
    first_year: int | None = None
    zones: tuple[str, ...] = ()  # the time zones that fit the column's offsets, the likeliest first
    codes: tuple[str, ...] | None = None  # labels such as 007; if not None, labels match by value
    cased: bool = False  # labels that differ in case, such as Aa and aa, are different
    converts: bool = False  # reads other units, bounds, ranges, and a spreadsheet's serial numbers as dates
    percent: float | None = None  # with no `unit`: what 1% is on this column's scale

    @property
    def date_style(self) -> DateStyle:
        return DateStyle(self.order, self.date_format, self.period, self.first_year, self.converts)

    def for_values(self, values: pd.Series) -> Self:
        """The type by which a step reads these values. One that hides its labels reveals theirs."""
        return self

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        fields: dict[str, Any] = {name: tuple(v) if isinstance(v, list) else v for name, v in stored.items()}
        return cls(**fields)


def apply_type(column: ColumnType, values: pd.Series) -> tuple[pd.Series, int, int]:
    """The typed values, and how many became missing for being unreadable and for being infinite."""
    values = _without_missing(column, values)
    if column.kind == "numeric" and values.dtype != "str":
        typed, unreadable = values.astype(float), 0
    elif column.decimal == "," and (simple := with_decimal_commas(values)) is not None:
        typed, unreadable = simple, 0
    else:
        read = _with_bounds if column.kind == "numeric" else READERS[column.kind]
        typed = per_distinct(values, lambda distinct: read(column, as_text(distinct)))
        if column.kind in ("categorical", "text"):
            return typed.astype("category") if column.kind == "categorical" else typed, 0, 0
        lost = values[typed.isna().to_numpy() & values.notna().to_numpy()]
        if column.kind == "datetime" and column.converts:
            lost = lost[~as_text(lost).str.fullmatch(NO_DATE)]
        unreadable = int((~spelled_as(lost, NO_NUMBER)).sum()) if len(lost) else 0
    if column.kind == "datetime":
        return typed, unreadable, 0
    infinite = np.abs(typed.to_numpy()) > MAX_SIZE
    # -200 in dataset.na_values is also -200,0.
    typed = _without_missing(column, typed.mask(infinite) if infinite.any() else typed)
    return typed, unreadable, infinite.sum().item()


def read_times(column: ColumnType, values: pd.Series, series: np.ndarray | None = None) -> pd.Series:
    """The typed times with their zone, so that the hour that a clock change repeats keeps its order."""
    if not column.zones:
        return apply_type(column, values)[0]
    stamps = read_stamps(as_text(_without_missing(column, values)), column.date_style)
    again = None if series is None else stamps.assign(series=series).duplicated().to_numpy()
    return in_zone(stamps, column.zones, again)


def _without_missing(column: ColumnType, values: pd.Series) -> pd.Series:
    return values.mask(spelled_as(values, column.missing)) if column.missing else values


def _with_bounds(column: ColumnType, texts: pd.Series) -> pd.Series:
    """The numbers, with a bound such as <5 or 10+ as its number, and a range as its middle."""
    read = READERS[column.notation or column.kind]
    numbers = read(column, texts)
    if not column.converts or (rest := texts[numbers.isna()]).empty:
        return numbers
    lows, highs = ends_of(rest)
    low, high = read(column, lows), read(column, highs)
    # In 500-600 g, the first number has no unit of its own to be converted by.
    alike = (
        (lows == highs)
        | ~highs.str.contains("[^0-9., ]")
        | highs.str.lower().str.endswith(column.unit or "?")
    )
    return numbers.fillna(((low + high) / 2).where((low <= high) & alike))


def _other_units(column: ColumnType) -> dict[str, float]:
    if column.percent:
        return {"%": column.percent}
    return sizes_in(column.unit) if column.converts else {}


def _numbers(column: ColumnType, texts: pd.Series) -> pd.Series:
    numbers = read_numbers(texts, column.decimal, column.unit, _other_units(column))
    if (rest := texts[numbers.isna()]).empty:
        return numbers
    if not column.unit:  # a sheet holds 1200, and its export $1,200
        numbers = numbers.fillna(read_numbers(without_currency(written_out(rest)), column.decimal, ""))
    # A column of 0 and 1 comes back from other tools as False and True.
    words = label_key(rest)
    meanings = words.map(TRUTH) if column.boolean else words
    return numbers.fillna(meanings.map({"true": 1.0, "false": 0.0}).astype(float))


def _amounts(column: ColumnType, texts: pd.Series) -> pd.Series:
    texts = spelled_out(texts) if column.converts else texts
    texts = written_out(texts, dash_is_zero=column.notation == "accounting")
    return read_numbers(texts, column.decimal, column.unit, _other_units(column))


def _durations(column: ColumnType, texts: pd.Series) -> pd.Series:
    return read_durations(texts, minutes_first=column.unit == "min")


def _in_a_unit_of_time(column: ColumnType, texts: pd.Series) -> pd.Series:
    numbers = read_numbers(texts, column.decimal, column.unit)
    size = read_durations(pd.Series([f"1 {column.unit}"], dtype="str"))[0]
    return numbers.fillna(read_durations(texts[numbers.isna()]) / size)


def _dates(column: ColumnType, texts: pd.Series) -> pd.Series:
    stamps = read_stamps(texts, column.date_style)
    if column.zones:
        return in_zone(stamps, column.zones).dt.tz_localize(None)
    if column.local and "%z" not in (column.date_format or "").lower():
        return stamps["wall"]
    return (stamps["wall"] - stamps["offset"].fillna(pd.Timedelta(0))).dt.as_unit("us")


def _labels(column: ColumnType, texts: pd.Series) -> pd.Series:
    def keys_of(spellings: pd.Series) -> pd.Series:
        keys = label_key(spellings)
        keys = keys.mask(keys.isin(NO_NUMBER if column.boolean else NO_VALUE))
        if column.cased:
            return spellings.where(keys.notna())
        keys = keys if column.codes is None else respelled(keys, column.codes)
        return keys.replace(TRUTH) if column.boolean else keys

    keys = keys_of(texts)
    shown = dict(zip(keys_of(pd.Series(column.spellings, dtype="str")), column.spellings, strict=True))
    return keys.map(shown).astype("str").fillna(keys) if shown else keys


def _text(column: ColumnType, texts: pd.Series) -> pd.Series:
    return texts.mask(spelled_as(texts, NO_VALUE))


# Every kind of value, and how its distinct texts are read. Fitting and predicting both come here.
READERS: dict[str, Callable[[ColumnType, pd.Series], pd.Series]] = {
    "numeric": _numbers,  # 43,10   12%   5 kg
    "amount": _amounts,  # $1.2M   950k   $ -
    "accounting": _amounts,  # (1,200.00)   -
    "time unit": _in_a_unit_of_time,  # 142 min, and later 2 h
    "duration": _durations,  # 08:15   1 days 02:00:00   PT5M
    "datetime": _dates,
    "categorical": _labels,
    "text": _text,
}
