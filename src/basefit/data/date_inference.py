"""Whether a column holds dates; and if so, the order of their parts, their century and their time zone."""

from dataclasses import replace

import numpy as np
import pandas as pd

from basefit.config.schema import Dataset
from basefit.config.words import override
from basefit.data.column_type import ColumnType, Role, apply_type
from basefit.data.strays import MAX_STRAYS, glance, share_matches, strays_note
from basefit.data.values import dates
from basefit.data.values.labels import as_text
from basefit.data.values.zones import check_zone, fitting_zones
from basefit.errors import BasefitError, count, listing

# Two-digit years start in the hundred years from 1930, as in Excel, and end by 2068, as in strptime.
EARLIEST_START, LATEST_END = 1930, 2068
MIN_MONTHS = 6  # distinct values such as 202301, for a feature to be read as months
COMPACT_FORMATS = {"%y%m%d": ("[0-9]{6}$", "M"), "%Y%j": ("(19|20)[0-9]{5}$", "Y")}


class AmbiguousDateOrder(BasefitError):
    """Dates that read as well with the day first as with the month first."""

    def __init__(self, message: str, formats: dict[str, str] | None = None) -> None:
        super().__init__(message)
        self.formats = formats or {}  # by order


def as_dates(
    name: str, values: pd.Series, base: ColumnType, dataset: Dataset, role: Role
) -> tuple[ColumnType, list[str]] | None:
    """`base` as a type of dates, with notes; None if the values are no dates."""
    is_time = role == "time"
    if values.dtype == "str" and share_matches(values, dates.NO_DATE, 0.01):
        never = values.str.fullmatch(dates.NO_DATE)
        base, values = replace(base, missing=(*base.missing, *values[never].unique())), values[~never]
    if values.empty or not (column := _candidate_type(name, values, base, dataset, is_time)):
        return None
    texts = as_text(values)
    distinct = texts.drop_duplicates()
    orders = ["ymd"] if column.date_format else dates.possible_orders(dates.parts_of(distinct)["day"])
    orders = _likely_orders(distinct, orders) if role == "model" else orders
    column = replace(column, order=orders[0])
    stamps = dates.read_stamps(distinct, column.date_style)
    strays = texts[texts.isin(distinct[stamps["wall"].isna()])]
    notes = [] if is_time else strays_note(name, strays, "date")  # the seal names those rows, by their lines
    clash = (
        not column.date_format
        and strays.str.match(dates.YEAR_LAST).any()
        and _read_in_other_order(strays, column)
    )
    if len(orders) > 1 or clash:
        example = (strays if clash else distinct[distinct.str.match(dates.YEAR_LAST)]).iloc[0]
        formats = {order: _format_like(example, order) for order in dates.ORDER_FORMATS}
        fixes = " or ".join(override("dataset.date_format", spelling) for spelling in formats.values())
        doubt = f"{name!r} does not settle whether the day or the month comes first."
        if role in ("time", "model"):
            raise AmbiguousDateOrder(
                f"{doubt[:-1]} (as in {example}). Set {fixes}.", None if clash else formats
            )
        notes.append(f"{doubt} It is read {'day' if column.order == 'dmy' else 'month'} first; set {fixes}.")
    if len(strays) > (0 if values.dtype != "str" else MAX_STRAYS * len(values)):
        if is_time and values.dtype == "str" and not texts.str.isdigit().all():
            raise BasefitError(
                f"dataset.time={name} has {count(len(strays), 'value')} that cannot be read as dates, such "
                f"as {listing(strays.unique(), 3)}. Set dataset.date_format, or name them in "
                "dataset.na_values."
            )
        return None
    if column.period:
        notes.append(f"{name!r} is read as year and {column.period}; dataset.numeric overrules.")
    column, century = _with_century(name, stamps.dropna(subset="wall"), column, is_time)
    column, zone = _with_zone(name, stamps, column, dataset)
    return column, notes + century + zone


def refuse_year_last(name: str, values: pd.Series) -> None:
    """Refuses a time such as 3.2021 or 15032021, which as a number would be ordered by its month or day."""
    texts = as_text(glance(values))
    year_first = texts.str.fullmatch(r"(19|20)[0-9]{2}(0[1-9]|1[0-2])([0-9]{2})?").all()
    if texts.str.fullmatch(r"[0-9]{1,4}\.?(19|20)[0-9]{2}").all() and not year_first:
        raise BasefitError(
            f"dataset.time={name} holds {listing(texts.unique(), 3)}, which look like dates that end in "
            "their year. Set dataset.date_format, such as %m.%Y or %d%m%Y; or name it in dataset.numeric."
        )


def _likely_orders(days: pd.Series, orders: list[str]) -> list[str]:
    """Of several orders, the one that a feature is read by, if that is no guess or cannot matter."""
    if len(orders) == 1 or len(days) <= 2 or days.str.match(r"[0-9]+\.").all():
        return orders[:1]  # no one writes the month first with dots
    # Over several years, the first of each month is far likelier than the first days of each January.
    for order in orders:
        read = dates.read_stamps(days, dates.DateStyle(order))["wall"].dropna().dt
        if (read.day == 1).all() and (read.year.nunique() > 1 or read.month.nunique() == 12):
            return [order]
    return orders


def _candidate_type(
    name: str, values: pd.Series, base: ColumnType, dataset: Dataset, is_time: bool
) -> ColumnType | None:
    """A type under which most of a sample of the values are dates."""
    known_format = dataset.date_format if is_time or values.dtype == "str" else None
    known_format = known_format or (_compact_format(as_text(values)) if is_time else None)
    if values.dtype != "str" and not known_format:
        low, high = values.to_numpy().min(), values.to_numpy().max()
        # A round amount is seldom a whole number of minutes, and many never are.
        if 1e11 < high < 4e12 and not (values % 60_000).any() and values.nunique() > 10:
            return replace(base, kind="datetime")
        digits = (0, 1, 2, 4, 6, 8, 10) if is_time else (2, 4, 6, 8, 10)
        if not any(1900 * 10**n <= low <= high < 2101 * 10**n for n in digits):
            return None
    texts = as_text(values)
    if not known_format and not share_matches(texts, r"(?s)(?=.{5,60}$).*\d\d", 0.5):
        return None
    some = glance(texts)
    # Serial numbers are dates only among written ones. Alone they stay numbers, which keeps their order.
    if not known_format and (some := some[~some.str.fullmatch(dates.SERIAL)]).size <= MAX_STRAYS * len(
        glance(texts)
    ):
        return None
    for date_format in dict.fromkeys([known_format, None]):
        period = None if date_format else _period(texts, is_time)
        column = replace(base, kind="datetime", date_format=date_format, period=period)
        order = dates.possible_orders(dates.parts_of(some)["day"])[0]
        if apply_type(replace(column, order=order, converts=False), some)[0].notna().mean() > 0.5:
            return None if not date_format and _are_days_without_a_year(texts) else column
        if date_format and is_time:
            raise BasefitError(
                f"dataset.date_format={date_format} does not fit {name!r}, "
                f"which holds {listing(texts.unique(), 3)}."
            )
    return None


def _compact_format(texts: pd.Series) -> str | None:
    """The format of days such as 231230 or 2023364, if all values fit it and span two months or years."""
    for date_format, (pattern, unit) in COMPACT_FORMATS.items():
        if share_matches(texts, pattern, 1) and _period(texts, is_time=True) in (None, "week"):
            days = pd.to_datetime(texts.drop_duplicates(), format=date_format, errors="coerce")
            if days.notna().all() and days.dt.to_period(unit).nunique() > 1 and len(days) > 31:
                return date_format
    return None


def _period(texts: pd.Series, is_time: bool) -> str | None:
    """What follows the year in 202301. In a feature, which may be any number, only months count."""
    if not share_matches(texts, dates.YEAR_AND_PERIOD, 0.9):
        return None
    distinct = texts.drop_duplicates()
    found = distinct.str.extract(dates.YEAR_AND_PERIOD).dropna()
    numbers, padded = found[1].astype(int), found[1].str.len() == 2
    dotted, hyphenated = (distinct.str.contains(mark, regex=False).any() for mark in ".-")
    if numbers.min() < 1 or numbers.max() > 53 or ((dotted or hyphenated) and not is_time):
        return None
    if is_time and set(numbers) == {1, 2, 3, 4} and found[0].nunique() > 2:
        return "quarter"
    if numbers.max() > 12:
        # 2019-20 is a season, and 2023.25 a quarter of a year.
        return "week" if is_time and not dotted and found[0].value_counts().max() >= 4 else None
    whole_months = (padded | (dotted & (numbers == 1))).all() and padded.any()
    return "month" if whole_months and not hyphenated and (is_time or len(found) >= MIN_MONTHS) else None


def _are_days_without_a_year(texts: pd.Series) -> bool:
    """Whether the texts run from Jan-01 to Jan-31. Otherwise Jan-15 is January 2015, as Excel writes it."""
    if not share_matches(texts, dates.MONTH_AND_SHORT_YEAR, 0.5):
        return False
    ends = pd.to_numeric(texts.drop_duplicates().str[-2:], errors="coerce")
    return bool(ends.min() >= 1 and 28 <= ends.max() <= 31 and ends.min() < 10)


def _read_in_other_order(strays: pd.Series, column: ColumnType) -> bool:
    """Whether some values are dates only with day and month the other way round."""
    other = replace(column, order="mdy" if column.order == "dmy" else "dmy")
    return bool(apply_type(other, strays)[0].notna().any())


def _format_like(example: str, order: str) -> str:
    """The strptime format of the example's day, in this order. A clock after it needs none."""
    day = example.split()[0].split("T")[0].rstrip(",")
    mark = next((mark for mark in "/.-" if mark in day), "/")
    date_format = dates.ORDER_FORMATS[order].replace("/", mark)
    return date_format if len(day.split(mark)[-1]) == 4 else date_format.replace("%Y", "%y")


def _with_century(
    name: str, stamps: pd.DataFrame, column: ColumnType, is_time: bool
) -> tuple[ColumnType, list[str]]:
    """The type with its `first_year`. Two-digit years are one run, which starts after their widest gap."""
    years = stamps["wall"].dt.year
    if not stamps["short_year"].any():  # new rows may have them
        return replace(column, first_year=int(years.min() + years.max()) // 2 - 50), []
    ends = np.unique(years[stamps["short_year"]] % 100)
    gaps = np.diff(ends, prepend=ends[-1] - 100)
    if is_time and (gaps == gaps.max()).sum() > 1:
        raise BasefitError(
            f"dataset.time={name} has two-digit years, and nothing shows where one century ends and the "
            "next begins. Write the years with four digits."
        )
    start, span = EARLIEST_START + (ends[gaps.argmax()] - EARLIEST_START) % 100, 100 - gaps.max()
    start -= 100 * (start + span > LATEST_END)
    note = f"The two-digit years of {name!r} are read as starting in {start}."
    return replace(column, first_year=int(start - (gaps.max() - 1) // 2)), [note]


def _with_zone(
    name: str, stamps: pd.DataFrame, column: ColumnType, dataset: Dataset
) -> tuple[ColumnType, list[str]]:
    if dataset.timezone:
        check_zone(dataset.timezone)
        return replace(column, zones=(dataset.timezone,)), []
    if stamps["offset"].isna().all():
        return column, []
    zones, wall = fitting_zones(stamps), stamps["wall"].dropna()
    if not zones and (wall == wall.dt.normalize()).all():
        return column, []  # whole days of several places
    cause = (
        f"{zones[0]}, which fits its offsets" if zones else "UTC, since no one zone has all of its offsets"
    )
    note = f"{name!r} is read as the time in {cause}; dataset.timezone overrules."
    return replace(column, zones=zones or ("UTC",)), [note] * (zones != ("UTC",))
