"""`dataset.time_of_day`: a date and a clock, or a year and its month, in two columns become one."""

import re

import pandas as pd

from basefit.config.schema import Dataset
from basefit.data.column_type import ColumnType
from basefit.data.expression import names_in
from basefit.data.values.dates import parts_of
from basefit.data.values.durations import read_durations
from basefit.data.values.labels import NO_NUMBER, as_text, fold, per_distinct, spelled_as
from basefit.errors import BasefitError, listing

DAY_NUMBER, YEAR = "[0-9]{1,4}", "(?:1[6-9]|2[01])[0-9]{2}"
BARE_YEAR = rf"(?<!['\"\w.]){YEAR}(?![-\w.])"
# The parts of a time, the longest first, each with its largest value and the names that its column goes by.
PARTS = {
    "year": (9999, ("year", "yr")),
    "quarter": (4, ("quarter", "qtr", "q")),
    "month": (12, ("month", "mnth", "mon")),
    "week": (53, ("week", "wk", "weekofyear")),
    "day": (31, ("day", "dom", "dayofmonth")),
    "hour": (24, ("hour", "hr", "hourofday")),
}
# What stands between a year and the number of its part, and that number's digits.
WITHIN_YEAR = {"quarter": ("Q", 1), "month": ("-", 2), "week": ("-W", 2)}


def part_named(name: str) -> str | None:
    """The part of a time, such as "month", that a column of this name holds."""
    word = "".join(filter(str.isalpha, fold(name)))
    return next((part for part, (_, names) in PARTS.items() if word in names), None)


def with_time_of_day(frame: pd.DataFrame, dataset: Dataset, stored: ColumnType | None = None) -> pd.DataFrame:
    """The frame with `dataset.time_of_day` joined to `dataset.time`.

    The day stays as it is written, so that the `stored` type reads new rows as it read the table.
    """
    day, clock = dataset.time, dataset.time_of_day
    if not clock:
        return frame
    if not day or day == clock:
        raise BasefitError(
            f"dataset.time_of_day={clock} needs another column for the date. Set dataset.time."
        )
    if absent := [name for name in (day, clock) if name not in frame]:
        raise BasefitError(
            f"The time needs {listing(map(repr, absent))}. The columns are: {listing(frame, 25)}."
        )
    written = as_text(frame[clock])
    days = per_distinct(as_text(frame[day]), lambda texts: parts_of(texts)["day"])
    part = str(part_named(clock))
    if part in WITHIN_YEAR and days.str.fullmatch(YEAR).any() and not (stored and stored.kind == "numeric"):
        clocks = per_distinct(written, lambda texts: _within_year(texts, part))
        needs = f"the {part} of a year"
        if not stored and day in names_in(dataset.query or "0") and re.search(BARE_YEAR, str(dataset.query)):
            raise BasefitError(
                f"With dataset.time_of_day={clock}, {day!r} holds whole dates, so a year in dataset.query "
                f"would mean its first day. Compare it with a date, as in {day} < '2021-01-01'."
            )
        if part == "week":  # only some years have a week 53
            mondays = pd.to_datetime(days + clocks + "-1", format="%G-W%V-%u", errors="coerce")
            clocks, needs = clocks.mask(mondays.isna() & days.notna()), "the ISO weeks of each year"
    else:
        clocks, needs = " " + per_distinct(written, _as_clock), "times such as 08:15, or whole hours up to 24"
    odd = written[clocks.isna() & written.notna() & ~spelled_as(written, (*NO_NUMBER, *dataset.na_values))]
    if len(odd):
        raise BasefitError(
            f"dataset.time_of_day={clock} needs {needs}, and holds {listing(odd.unique(), 3)}."
        )
    frame = frame.assign(**{day: days + clocks})
    # A date gives the model its hour, but a count of seconds since day 0 does not.
    counts_days = frame[day].dropna().str.fullmatch(f"{DAY_NUMBER} [0-9:.]+").all()
    return frame if counts_days else frame.drop(columns=clock)


def _within_year(texts: pd.Series, part: str) -> pd.Series:
    """3, `Q3`, `W03` or `March`, as it follows the year in `2021Q3`, `2021-W03` or `2021-03`."""
    numbers = pd.to_numeric(texts.str.extract("^[A-Za-z]* ?([0-9]{1,2})$")[0])
    if part == "month":
        numbers = numbers.fillna(pd.to_datetime(texts.str[:3], format="%b", errors="coerce").dt.month)
    mark, digits = WITHIN_YEAR[part]
    return mark + as_text(numbers.where(numbers.between(1, PARTS[part][0]))).str.zfill(digits)


def _as_clock(texts: pd.Series) -> pd.Series:
    # A spreadsheet may hold a time of day as a moment of some first day.
    parts = parts_of(texts)
    texts = texts.mask(parts["day"].str.fullmatch("[0-9]{4}-[0-9-]{5}"), parts["clock"].replace("", "0"))
    seconds = read_durations(texts.str.replace("^([0-9]{1,2})$", r"\1:00", regex=True))

    def written(total: float) -> str:
        return f"{total // 3600:02.0f}:{total % 3600 // 60:02.0f}:{total % 60:09.6f}".removesuffix(".000000")

    return seconds.where(seconds.between(0, 86_400)).map(written, na_action="ignore").astype("str")
