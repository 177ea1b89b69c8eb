"""Dates as people write them. A text is split into day, clock and offset, and pandas reads each."""

import re
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from basefit.data.values.durations import read_durations
from basefit.data.values.labels import per_distinct
from basefit.data.values.zones import OFFSET, read_offset
from basefit.errors import BasefitError

CLOCK = r"[0-9]{1,2}:[0-9]{2}(?::[0-9]{2}(?:[.,][0-9]+)?)?(?: ?[AaPp][Mm])?"
STAMP = rf"(?s)^(?P<day>.*?)(?:(?:[T ,_]+| at )(?P<clock>{CLOCK}) ?(?P<offset>{OFFSET})?(?:\[.+\])?)?$"
YEAR = r"((?:1[6-9]|2[0-2])[0-9]{2})"
RECENT_YEAR = r"((?:19|20)[0-9]{2})"
YEAR_FIRST = rf"^{YEAR}[-/.]([0-9]{{1,2}})[-/.]([0-9]{{1,2}})$"
YEAR_LAST = r"^([0-9]{1,2})[-/.]([0-9]{1,2})[-/.]([0-9]{4}|[0-9]{2})($|[T ,].*)"
YEAR_AND_PERIOD = rf"^{RECENT_YEAR}[-.]?([0-9]{{1,2}})$"
MONTHS = (
    r"jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    r"|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?"
)
MONTH_NAME = rf"(?i)(^|[^a-z])({MONTHS})([^a-z]|$)"
VERSION = r"([0-9]\.[0-9]+|[0-9]+\.[0-9])\.[0-9]{2}"  # 1.2.10 is no date
MONTH_AND_SHORT_YEAR = rf"(?i)^({MONTHS})-([0-9]{{2}})$"
NAMED_YEAR = r"[0-9]{4}|^[0-9]{1,2}[- ]?[A-Za-z]+[- ]?[0-9]{2}$"
# Times such as 2021063014, and the same with a clock.
DIGITS_ONLY = (
    (rf"^{RECENT_YEAR}([0-9]{{4}})T?([01][0-9]|2[0-3])$", r"\1\2 \3:00"),
    (rf"^{RECENT_YEAR}([0-9]{{4}})T?([01][0-9]|2[0-3])([0-5][0-9])$", r"\1\2 \3:\4"),
    (rf"^{RECENT_YEAR}([0-9]{{4}})T?([01][0-9]|2[0-3])([0-5][0-9])([0-5][0-9])(Z?)$", r"\1\2 \3:\4:\5\6"),
)
# Other spellings of a day, a month or a quarter, and the same in one that is read below.
REWRITES = (
    (r"^([0-9]{4}) ?年 ?([0-9]{1,2}) ?月 ?([0-9]{1,2}) ?日", r"\1-\2-\3"),
    (rf"^{YEAR}(?:[-/M]|年)([0-9]{{1,2}})月?$", r"\1-\2-01"),
    (rf"^([0-9]{{1,2}})[-/]{YEAR}$", r"\2-\1-01"),
    (rf"^(0[1-9]|1[0-2])\.{RECENT_YEAR}$", r"\2-\1-01"),
    (rf"^{YEAR}([01][0-9])([0-3][0-9])$", r"\1-\2-\3"),
    (r"^([0-9-]{10})/[0-9-]{10}$", r"\1"),  # a week, as pandas writes it
    (r"^([0-9]{1,2})\. ([0-9]{1,2})\. ([0-9]{4})$", r"\1.\2.\3"),
    (MONTH_AND_SHORT_YEAR, r"01-\1-\2"),
    (rf"^Q([1-4])[- ]?{YEAR}$", r"\2Q\1"),
    *((rf"^{YEAR}[- ]?Q{quarter + 1}$", rf"\1-{3 * quarter + 1}-01") for quarter in range(4)),
)
# A spreadsheet's count of days, from 1927 to 2119.
SERIAL, SERIAL_ZERO = r"[1-7][0-9]{4}(?:[.,][0-9]+)?", pd.Timestamp("1899-12-30")
MILLISECONDS = "-?[1-3]?[0-9]{5,9}000"  # since 1970, as pandas writes dates to JSON
# What databases write for "never" and "not yet".
NEVER = "(?:2[3-9]|[3-9][0-9])[0-9]{2}|000[01]"
NO_DATE = rf"(?:(?:{NEVER})-(?:12-31|01-01|00-00)|(?:12.31|31.12|0?[01].0?[01]).(?:{NEVER}))(?:[T ].*)?"
PERIODS = {"month": r"\1-\2", "week": r"\1W\2", "quarter": r"\1Q\2"}
ORDERS = {"dmy": r"\3-\2-\1", "mdy": r"\3-\1-\2", "ymd": r"\1-\2-\3"}
ORDER_FORMATS = {"dmy": "%d/%m/%Y", "mdy": "%m/%d/%Y"}


@dataclass(frozen=True)
class DateStyle:
    """What is needed to read a column's dates, and that no single one of them shows."""

    order: str = "ymd"  # of day, month and year; `open` if the table did not show it, so new rows must
    date_format: str | None = None
    period: str | None = None  # what follows the year in 202301: a month, a week or a quarter
    first_year: int | None = None  # two-digit years lie in the hundred that start here
    serials: bool = False  # 45123 is a spreadsheet's count of days


def read_stamps(texts: pd.Series, style: DateStyle) -> pd.DataFrame:
    """Each text's `wall` clock time and `offset` from UTC, NaT where it has none; and its `short_year`."""
    parts = parts_of(texts)
    day = per_distinct(parts["day"], lambda distinct: _days(distinct, style))
    if style.first_year and not style.date_format and (day.isna() & parts["day"].str.match(YEAR_LAST)).any():
        # New rows may be written in another order than the table was, if they all show which.
        order, *others = possible_orders(parts["day"])
        reordered = per_distinct(parts["day"], lambda distinct: _days(distinct, replace(style, order=order)))
        day = reordered if not others and reordered[parts["day"].str.match(YEAR_LAST)].notna().all() else day
    offset = per_distinct(parts["offset"], lambda texts: pd.Series(map(read_offset, texts), dtype="m8[us]"))
    seconds = per_distinct(parts["clock"], read_durations).mask(parts["clock"] == "", 0)
    wall = day + pd.to_timedelta(seconds.where(seconds <= 86_400), unit="s")
    if style.date_format:
        by_format = _parse(texts, style.date_format)
        if "%z" in style.date_format.lower():
            by_format += offset.fillna(pd.Timedelta(0))
        wall = by_format.fillna(wall)
    short = ~parts["day"].str.contains("^[0-9]{4}-" if "%y" in (style.date_format or "") else "[0-9]{4}")
    if style.serials and (serial := wall.isna() & texts.str.fullmatch(SERIAL)).any():
        days = pd.to_timedelta(texts.where(serial).str.replace(",", ".").astype(float), unit="D")
        wall = wall.fillna((SERIAL_ZERO + days.dt.round("s")).dt.as_unit("us"))
    if style.serials and (epoch := wall.isna() & texts.str.fullmatch(MILLISECONDS)).any():
        wall = wall.fillna(pd.to_datetime(texts.where(epoch).astype(float), unit="ms").dt.as_unit("us"))
    if style.first_year and short.any():
        wall = _in_century(wall, short, style.first_year)
    return pd.DataFrame(
        {"wall": wall.dt.as_unit("us"), "offset": offset.where(wall.notna()), "short_year": short}
    )


def parts_of(texts: pd.Series) -> pd.DataFrame:
    """The `day`, `clock` and `offset` of each text, as written."""
    cells = pc.utf8_normalize(pa.array(texts, pa.large_string()), "NFKC")
    for pattern, replacement in DIGITS_ONLY:
        cells = pc.replace_substring_regex(cells, pattern, replacement)
    found = pc.extract_regex(cells, STAMP)
    return pa.table(found.flatten(), names=found.type.names).to_pandas().set_axis(texts.index)


def timed_with_offset(values: pd.Series) -> int:
    """How many values have an offset and a time of day, which another zone would change."""
    if values.dtype != "str":
        return 0
    return int((values.str.contains(rf":[0-9.]+ ?(?:{OFFSET})$") & ~values.str.contains("[T ]00:00")).sum())


def possible_orders(days: pd.Series) -> list[str]:
    """The orders of day, month and year that read the most of these days; `open` if none needs an order."""
    days = days.drop_duplicates().str.replace(". ", ".")
    days = days[days.str.match(YEAR_LAST)]
    if days.empty:
        return ["open"]
    dotted = days.str.match(r"[0-9]+\.").all()
    orders = ("dmy", "mdy", "ymd") if dotted else ("mdy", "dmy", "ymd")
    readings = {order: _days(days, DateStyle(order)) for order in orders}
    readable = max(dates.count() for dates in readings.values())
    best = {order: dates for order, dates in readings.items() if dates.count() == readable}
    if readable > 1 and "ymd" in best and len(best) > 1:
        # 21-03-15 has its year at either end; the wrong end scatters the days over decades.
        spans = {order: dates.max() - dates.min() for order, dates in best.items()}
        if 3 * spans.pop("ymd") < min(spans.values()):
            return ["ymd"]
        del best["ymd"]
    first = next(iter(best.values()))
    return list(best)[:1] if all(first.equals(dates) for dates in best.values()) else list(best)


def _days(texts: pd.Series, style: DateStyle) -> pd.Series:
    days = _parse(texts, style.date_format) if style.date_format else pd.Series(pd.NaT, texts.index, "M8[us]")
    spelling = replace(style, first_year=None)  # the century is set later, and would only crowd the cache
    known = pd.DataFrame(
        [_for_pandas(text, spelling) for text in texts.tolist()], texts.index, ["text", "format"]
    )
    for date_format, alike in known.groupby("format")["text"]:
        days = days.fillna(_parse(alike, date_format))
    return days


@lru_cache(maxsize=2**15)
def _for_pandas(day: str, style: DateStyle) -> tuple[str, str | None]:
    """A day in a spelling that pandas reads in one way only, and that format. None if it is no day."""
    # ISO stays readable under any format: spreadsheets and Parquet hand their dates over that way.
    if re.fullmatch(rf"{YEAR}-[0-9]{{2}}-[0-9]{{2}}", day):
        return day, "ISO8601"
    if style.date_format:
        return day, None
    if style.period:
        # As a number, October in 2023.10 has lost its zero.
        day = day + "0" if style.period == "month" and day.endswith(".1") else day
        day = re.sub(YEAR_AND_PERIOD, PERIODS[style.period], day).replace("Q0", "Q")
    for pattern, replacement in () if re.match(YEAR_LAST, day) else REWRITES:
        day = re.sub(pattern, replacement, day)
    if style.order in ORDERS and re.match(YEAR_LAST, day) and not re.fullmatch(VERSION, day):
        day = re.sub(YEAR_LAST, ORDERS[style.order] + r"\4", day)
        day = ("19" if day >= "69" else "20") + day if day[2] == "-" else day
    if re.match(YEAR_FIRST, day):
        return re.sub(YEAR_FIRST, ORDERS["ymd"], day), "ISO8601"
    if week := re.fullmatch("([0-9]{4})[- ]?W([0-9]{1,2})", day):
        return f"{week[1]} {week[2]} 1", "%G %V %u"
    named = len(day) < 50 and re.search(MONTH_NAME, day) and re.search(NAMED_YEAR, day)
    return day, "mixed" if named else None


def _in_century(wall: pd.Series, short: pd.Series, first_year: int) -> pd.Series:
    centuries = -((wall.dt.year - first_year) // 100).where(short, 0).fillna(0)
    for moved in np.setdiff1d(centuries.unique(), [0]):
        wall = wall.mask(centuries == moved, wall + pd.DateOffset(years=100 * int(moved)))
    return wall


def _parse(texts: pd.Series, date_format: str) -> pd.Series:
    try:
        dates = pd.to_datetime(texts, format=date_format, errors="coerce", utc=True)
    except ValueError as error:
        raise BasefitError(f"dataset.date_format={date_format} is no strptime format: {error}.") from None
    return dates.dt.tz_localize(None).dt.as_unit("us")
