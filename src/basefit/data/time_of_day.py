"""`dataset.time_of_day`: a time in several columns, such as a date and a clock, becomes one."""

import operator
import re
from functools import reduce

import pandas as pd

from basefit.config.schema import Dataset
from basefit.config.words import override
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
    if absent := [name for name in (day, *dataset.time_parts) if name not in frame]:
        raise BasefitError(
            f"The time needs {listing(map(repr, absent))}. The columns are: {listing(frame, 25)}."
        )
    if len(dataset.time_parts) > 1:
        if not stored:
            _refuse_bare_year(day, dataset)
        whole = _from_year_down(frame, [day, *dataset.time_parts], dataset)
        return frame.assign(**{day: whole}).drop(columns=list(dataset.time_parts))
    written = as_text(frame[clock])
    days = per_distinct(as_text(frame[day]), lambda texts: parts_of(texts)["day"])
    part = str(part_named(clock))
    if part in WITHIN_YEAR and days.str.fullmatch(YEAR).any() and not (stored and stored.kind == "numeric"):
        clocks = per_distinct(written, lambda texts: _within_year(texts, part))
        needs = f"the {part} of a year"
        if not stored:
            _refuse_bare_year(day, dataset)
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


def _refuse_bare_year(name: str, dataset: Dataset) -> None:
    if name in names_in(dataset.query or "0") and re.search(BARE_YEAR, str(dataset.query)):
        raise BasefitError(
            f"With dataset.time_of_day={dataset.time_of_day}, {name!r} holds whole dates, so a year in "
            f"dataset.query would mean its first day. Compare it with a date, as in {name} < '2021-01-01'."
        )


def _from_year_down(frame: pd.DataFrame, names: list[str], dataset: Dataset) -> pd.Series:
    """The dates that columns of the year, the month, the day and so on spell. A blank part leaves a blank."""
    needs = (
        f"{override('dataset.time', names)} needs a year of four digits, a month and a day, and then at most "
        "a clock, or an hour, a minute and a second"
    )
    if len(set(names)) < len(names) or len(names) > 6:
        raise BasefitError(f"{needs}.")
    for name, unit in zip(names, ("year", "month", "day", "hour"), strict=False):
        if part_named(name) not in (None, unit):
            raise BasefitError(f"{needs}, in that order. {name!r} stands where the {unit} should.")
    written = [as_text(frame[name]) for name in names]
    year, month, day, *clock = (texts.str.replace(r"\.0+$", "", regex=True) for texts in written)
    whole = year.where(year.str.fullmatch(YEAR)) + per_distinct(month, lambda m: _within_year(m, "month"))
    whole += "-" + day.str.zfill(2)
    whole = whole.where(pd.to_datetime(whole, format="%Y-%m-%d", errors="coerce").notna())
    if clock:
        whole += " " + per_distinct(reduce(lambda a, b: a + ":" + b.str.zfill(2), clock), _as_clock)
    blanks = (texts.isna() | spelled_as(texts, (*NO_NUMBER, *dataset.na_values)) for texts in written)
    if (odd := whole.isna() & ~reduce(operator.or_, blanks)).any():
        examples = reduce(lambda a, b: a + " " + b, (texts[odd] for texts in written))
        raise BasefitError(f"{needs}, and holds {listing(examples.unique(), 3)}.")
    return whole


def part_numbers(texts: pd.Series, part: str) -> pd.Series:
    """The number in 3, `Q3`, `W03` or `March`; NaN where a year has no such part."""
    numbers = pd.to_numeric(texts.str.extract("^[A-Za-z]* ?([0-9]{1,2})$")[0])
    if part == "month":
        numbers = numbers.fillna(pd.to_datetime(texts.str[:3], format="%b", errors="coerce").dt.month)
    return numbers.where(numbers.between(1, PARTS[part][0]))


def _within_year(texts: pd.Series, part: str) -> pd.Series:
    """The part as it follows the year in `2021Q3`, `2021-W03` or `2021-03`."""
    mark, digits = WITHIN_YEAR[part]
    return mark + as_text(part_numbers(texts, part)).str.zfill(digits)


def _as_clock(texts: pd.Series) -> pd.Series:
    # A spreadsheet may hold a time of day as a moment of some first day.
    parts = parts_of(texts)
    texts = texts.mask(parts["day"].str.fullmatch("[0-9]{4}-[0-9-]{5}"), parts["clock"].replace("", "0"))
    seconds = read_durations(texts.str.replace("^([0-9]{1,2})$", r"\1:00", regex=True))

    def written(total: float) -> str:
        return f"{total // 3600:02.0f}:{total % 3600 // 60:02.0f}:{total % 60:09.6f}".removesuffix(".000000")

    return seconds.where(seconds.between(0, 86_400)).map(written, na_action="ignore").astype("str")
