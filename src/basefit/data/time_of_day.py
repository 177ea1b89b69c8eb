"""`dataset.time_of_day`: a date and a time in two columns become one."""

import pandas as pd

from basefit.config.schema import Dataset
from basefit.data.values.dates import parts_of
from basefit.data.values.durations import read_durations
from basefit.data.values.labels import NO_NUMBER, as_text, per_distinct, spelled_as
from basefit.errors import BasefitError, listing

DAY_NUMBER = "[0-9]{1,4}"


def with_time_of_day(frame: pd.DataFrame, dataset: Dataset) -> pd.DataFrame:
    """The day stays as it is written, so that a stored type reads new rows as it read the table."""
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
    clocks = per_distinct(written, _as_clock)
    if len(
        odd := written[
            clocks.isna() & written.notna() & ~spelled_as(written, (*NO_NUMBER, *dataset.na_values))
        ]
    ):
        raise BasefitError(
            f"dataset.time_of_day={clock} needs times such as 08:15, or whole hours up to 24, and holds "
            f"{listing(odd.unique(), 3)}."
        )
    days = per_distinct(as_text(frame[day]), lambda texts: parts_of(texts)["day"])
    frame = frame.assign(**{day: days + " " + clocks})
    # A date gives the model its hour, but a count of seconds since day 0 does not.
    return frame if days.dropna().str.fullmatch(DAY_NUMBER).all() else frame.drop(columns=clock)


def _as_clock(texts: pd.Series) -> pd.Series:
    # A spreadsheet may hold a time of day as a moment of some first day.
    parts = parts_of(texts)
    texts = texts.mask(parts["day"].str.fullmatch("[0-9]{4}-[0-9-]{5}"), parts["clock"].replace("", "0"))
    seconds = read_durations(texts.str.replace("^([0-9]{1,2})$", r"\1:00", regex=True))

    def written(total: float) -> str:
        return f"{total // 3600:02.0f}:{total % 3600 // 60:02.0f}:{total % 60:09.6f}".removesuffix(".000000")

    return seconds.where(seconds.between(0, 86_400)).map(written, na_action="ignore").astype("str")
