"""A `dataset.time` that is only part of the time, such as a clock or the day of the month."""

import pandas as pd

from basefit.config.schema import Dataset
from basefit.config.words import override
from basefit.data.column_type import ColumnType, apply_type
from basefit.data.join.times import date_type
from basefit.data.time_of_day import PARTS, WITHIN_YEAR, YEAR, part_named
from basefit.data.values.labels import as_text
from basefit.errors import BasefitError

DAY = 86_400


def refuse_partial_time(frame: pd.DataFrame, column: ColumnType, times: pd.Series, dataset: Dataset) -> None:
    """Refuses a time that starts again each day, month or year: a split by it would train on the future."""
    name = str(dataset.time)
    if column.kind != "numeric" or name in dataset.numeric:
        return
    is_clock = column.notation == "duration" and not dataset.time_of_day
    numbers = times // DAY if dataset.time_of_day else times
    if numbers.min() < 0 or numbers.max() > (DAY if is_clock else 366):
        return
    part = "hour" if is_clock else part_named(name)
    if part and not is_clock and numbers.max() > PARTS[part][0]:
        return
    longer, dates = list(PARTS)[: list(PARTS).index(part)] if part else [], {}
    others = frame.drop(columns=[name, *dataset.series, *filter(None, [dataset.group])], errors="ignore")
    for other, values in others.items():
        if kind := date_type(values, dataset):
            dates[other] = apply_type(kind, values)[0]
    for other, moments in dates.items():
        cycles = [cycle for cycle, values in _parts(moments) if (values == numbers).mean() > 0.95]
        if is_clock or part == "hour" or cycles:
            whole = (moments == moments.dt.normalize())[moments.notna()].all() and not cycles
            if _recurs(numbers, moments.dt.to_period(cycles[0] if cycles else "D")):
                raise _refusal(
                    dataset, other, f"set '{override('dataset.time', [other, name] if whole else other)}'"
                )
    above = [other for unit in longer for other in others if part_named(other) == unit]
    above = [other for other in above if frame[other].nunique() > 1]
    if any(_recurs(numbers, frame[other]) for other in above):
        raise _refusal(dataset, above[-1], _one_column(frame, above, name, is_clock))


def _parts(moments: pd.Series) -> list[tuple[str, pd.Series]]:
    """The numbers that a date has, each with the period after which it starts again."""
    at, weekday = moments.dt, moments.dt.day_of_week
    weeks = [("W", day) for day in (weekday, weekday + 1, (weekday + 1) % 7, (weekday + 1) % 7 + 1)]
    years = [
        ("Y", part) for part in (at.month, at.quarter, at.day_of_year, at.isocalendar().week.astype(float))
    ]
    return [("D", at.hour), ("M", at.day), *years, *weeks]


def _recurs(numbers: pd.Series, cycles: pd.Series) -> bool:
    """Whether a later day, month or year has lower values. Names such as `may` show only an overlap."""
    spans = numbers.groupby(cycles).agg(["min", "max"])
    spans = spans.sort_values("min") if cycles.dtype == "str" else spans
    return bool((spans["min"] < spans["max"].cummax().shift()).any())


def _one_column(frame: pd.DataFrame, above: list[str], name: str, is_clock: bool) -> str:
    parts = [part_named(other) for other in (*above, name)]
    is_date = parts[:3] == ["year", "month", "day"] and as_text(frame[above[0]]).str.fullmatch(YEAR).any()
    if is_date or (len(above) == 1 and (is_clock or (parts[0] == "year" and parts[1] in WITHIN_YEAR))):
        return f"set '{override('dataset.time', [*above, name])}'"
    if is_clock or any(frame[other].dtype == "str" for other in (*above, name)):
        return "add a column that holds the whole date, and name that in dataset.time"
    digits = " + ".join(f"`{other}` * {100**at}" for at, other in enumerate(reversed([*above, name])))
    return f"set 'dataset.derive.whole_time={digits.replace(' * 1 ', ' ', 1)}' dataset.time=whole_time"


def _refusal(dataset: Dataset, other: str, fix: str) -> BasefitError:
    name = dataset.time
    return BasefitError(
        f"dataset.time={name} holds only a time of day or a part of a date, and starts again as {other!r} "
        f"changes, so a split by it would train on the future. To order the rows by both, {fix}. If it does "
        f"order them alone, set '{override('dataset.numeric', [*dataset.numeric, name])}'."
    )
