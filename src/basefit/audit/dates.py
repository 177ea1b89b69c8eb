"""Columns that are named as a time, and dates that are spread over several columns.

A name only picks what to measure. Alone it raises no finding.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import takewhile

import numpy as np
import pandas as pd

from basefit.data.exclusion import Exclusion
from basefit.data.schema import Schema
from basefit.data.time_of_day import part_named, part_numbers
from basefit.data.values.labels import as_text, per_distinct

TIME_NAME = re.compile(
    r"^(t|ts|time|timestamp|epoch|date|datetime|year|yr|day|week|month|period|step)$|timestamp|日期|时间"
    r"| (date|ts|at)$|^(time|day|week|month) (index|id|no)$"
)
PART_NAME = re.compile(
    r"(?:(?P<stem>.*?) )??(?:(?P<year>year|yr|年)|(?P<month>month|mnth|mon|mo|月)"
    r"|(?P<day>day ?of ?month|day|日)|(?P<hour>hour|hr)|(?P<minute>minute|min))"
)
RANGES = {"year": (0, 2199), "month": (1, 12), "day": (1, 31), "hour": (0, 24), "minute": (0, 59)}
FIRST_YEAR = 1600


@dataclass(frozen=True, eq=False)
class SplitDate:
    """A time in several columns, the longest unit first."""

    columns: tuple[str, ...]
    values: np.ndarray  # in seconds; NaN where a part is blank or there is no such day
    plain: bool  # `year` and `month`, and not `birth_year` and `birth_month`
    declarable: bool  # whether `dataset.time` takes these columns


def words_of(name: str) -> str:
    """The name in lower case, with a space between its words."""
    return " ".join(re.findall(r"[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name))).lower()


def names_a_time(name: str) -> bool:
    return bool(TIME_NAME.search(words_of(name)))


def is_calendar_name(name: str) -> bool:
    return bool(names_a_time(name) or part_named(name) or PART_NAME.fullmatch(words_of(name)))


def split_dates(columns: Mapping[str, pd.Series], schema: Schema) -> Iterator[SplitDate]:
    """The dates that these columns spell from the year or the month down."""
    constant = [name for name, reason in schema.excluded.items() if reason == Exclusion.CONSTANT]
    families: dict[str, dict[str, str]] = defaultdict(dict)
    for name in (*columns, *constant):
        if found := PART_NAME.fullmatch(words_of(name)):
            families[found["stem"] or ""].setdefault(str(found.lastgroup), name)
    for stem, names in families.items():
        numbers = {
            unit: values
            for unit, name in names.items()
            if name in columns and (values := numbers_in(columns[name], unit)) is not None
        }
        units = list(takewhile(numbers.__contains__, list(RANGES)[1:]))
        if not units or (len(units) < 2 and "year" not in numbers):
            continue
        # Without a year of its own, as in a table of one year, any leap year gives the days their order.
        year = numbers.get("year", pd.Series(2000.0, numbers["month"].index))
        in_full = year.min() >= FIRST_YEAR
        day = numbers["day"] if "day" in units else 1
        parts = pd.DataFrame(
            {"year": year if in_full else year + 2000, "month": numbers["month"], "day": day}
        )
        seconds = (pd.to_datetime(parts, errors="coerce") - pd.Timestamp(0)).dt.total_seconds()
        for unit, length in (("hour", 3600), ("minute", 60)):
            seconds += numbers[unit] * length if unit in units else 0
        has_year = "year" in numbers or names.get("year") in constant
        impossible = seconds.isna() & parts.notna().all(axis=1)
        declarable = has_year and in_full and not impossible.any()
        declarable &= len(units) > 1 or part_named(names["month"]) == "month"
        spelt = tuple(names[unit] for unit in ["year"] * has_year + units)
        yield SplitDate(spelt, seconds.to_numpy(float), not stem, bool(declarable))


def numbers_in(column: pd.Series, unit: str) -> pd.Series | None:
    """The column as numbers of this unit; None if it holds something else, such as a weekday."""
    column = column.reset_index(drop=True)
    if column.dtype == "category" and unit == "month":
        column = per_distinct(as_text(column.astype(object)), lambda texts: part_numbers(texts, "month"))
    elif column.dtype == "category":
        column = pd.to_numeric(column.astype(object), errors="coerce")
    if column.dtype.kind not in "fi" or column.notna().mean() < 0.95:
        return None
    known = column.dropna()
    fits = known.between(*RANGES[unit]).all() and not (known % 1).any() and (unit != "day" or known.max() > 7)
    return column.astype(float) if fits and (unit != "year" or not 100 <= known.min() < FIRST_YEAR) else None
