"""The regular grid of times on which a forecast counts its steps."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from basefit.config.schema import Dataset
from basefit.data.column_type import ColumnType
from basefit.data.join.times import FIRST_YEAR, LAST_YEAR
from basefit.errors import BasefitError, count

HOUR, DAY, WEEK = 3600, 86_400, 604_800
UNITS = {"week": WEEK, "day": DAY, "hour": HOUR, "minute": 60, "second": 1}
# A holiday may move a few dates off the grid.
ON_GRID = 0.9
MONTH_END = 31
MONTH = 30.44 * DAY
# The steps in which a series may have one row at any place, each with the number of places to part them at.
LOOSE_STEPS = {HOUR: 12, DAY: 24, WEEK: 7, 2 * WEEK: 14, 4 * WEEK: 28}
RECENT_ROWS = 7  # that show a series' usual place in its step
WEEKDAYS = ("MON", "TUE", "WED", "THU", "FRI", "SAT", "SUN")


@dataclass(frozen=True)
class Calendar:
    """A grid of times: steps of one size from an origin, or the same places in each week or month.

    It knows no holidays, so they are forecast like other days.
    """

    unit: str  # month, second or number
    origin: float
    step: float
    # The only places that have rows: seconds into the week, as for working days, or days of the month.
    slots: tuple[float, ...] = ()
    # Each series' own "day" of the month or "place" in a step, or a pandas offset of months such as BME.
    anchor: str | None = None
    elapsed: bool = False  # whether a step is time that passes, or a move of the local clock
    shift: int = 0  # months: they begin so many days early, where rows fall on both sides of their turn

    def steps(self, times: pd.Series) -> np.ndarray:
        """Each time's step on the grid; NaN where the time is missing."""
        if self.slots:
            cycle, place = _cycle_and_place(times, self.unit)
            return np.asarray(
                cycle * len(self.slots) + np.searchsorted(self.slots, place, "right") - 1 - self.origin
            )
        # Among plain dates, a time of day belongs to its own day, unless it is another zone's midnight.
        are_dates = self.unit == "second" and self.step == DAY and not (self.origin % DAY or self.anchor)
        early = 0.1 if are_dates and not self.elapsed else 0.5
        return np.floor((self._measure(times) - self.origin) / self.step + early)

    def usual_places(self, times: pd.Series, series: np.ndarray) -> np.ndarray | None:
        """For each series, its day of the month or its seconds into a step, whatever a holiday moved."""
        if self.unit == "month":
            return _usual_days(times, series)
        if self.anchor != "place":
            return None
        rows = pd.DataFrame({"series": series, "at": self._measure(times), "place": self._place(times)})
        recent = rows.sort_values("at").groupby("series").tail(RECENT_ROWS)
        recent["rows"] = recent.groupby(["series", "place"])["at"].transform("size")
        return np.asarray(recent.sort_values(["rows", "at"]).groupby("series")["place"].last())

    def later(self, times: pd.Series, steps: int, usual: np.ndarray | None = None) -> pd.Series:
        """The times so many steps later. `usual` has the `usual_places` of their series."""
        if self.unit == "number":
            return times + steps * self.step
        if self.elapsed:
            return times + pd.Timedelta(seconds=steps * self.step)
        moved = self._later_on_the_clock(times.dt.tz_localize(None), steps, usual)
        return moved.dt.tz_localize(times.dt.tz, ambiguous=True, nonexistent="shift_forward")

    def _later_on_the_clock(self, times: pd.Series, steps: int, usual: np.ndarray | None) -> pd.Series:
        if self.slots:
            cycle, place = _cycle_and_place(times, self.unit)
            cycles, slot = np.divmod((self.steps(times) + self.origin + steps).astype(int), len(self.slots))
            due = np.array(self.slots)[slot]
            if self.unit == "month":
                return _on_day(times, (cycles - cycle).astype(int), due)
            return times + pd.to_timedelta((cycles - cycle) * WEEK + due - place, unit="s")
        if self.unit == "second":
            back = 0 if usual is None else self._place(times) - usual
            return times + pd.to_timedelta(steps * self.step - back, unit="s")
        months = int(steps * self.step)
        if self.anchor not in (None, "day"):
            return _on_day(times, months, 1).map(pd.tseries.frequencies.to_offset(self.anchor).rollforward)
        day = usual if self.anchor and usual is not None else _day(times)
        strayed = (self._measure(times) - self._measure(_on_day(times, 0, day))).astype(int)
        return _on_day(times, months + strayed, day)

    def _measure(self, times: pd.Series) -> np.ndarray:
        return _measured(
            times + pd.Timedelta(days=self.shift) if self.shift else times, self.unit, self.elapsed
        )

    def _place(self, times: pd.Series) -> np.ndarray:
        return np.asarray(self._measure(times) - self.origin - self.steps(times) * self.step)

    @property
    def season(self) -> int:
        """The steps in the usual cycle; 1 where there is none."""
        if self.unit == "number":
            return 1
        if self.slots:
            by_day = np.unique(np.array(self.slots) // DAY, return_counts=True)[1]
            daily = by_day.min() == by_day.max() > 1
            return (
                12 * len(self.slots) if self.unit == "month" else int(by_day[0]) if daily else len(self.slots)
            )
        cycles = (12,) if self.unit == "month" else (DAY, WEEK, 364 * DAY)
        return next((int(c // self.step) for c in cycles if c > self.step and not c % self.step), 1)

    def __str__(self) -> str:
        if self.slots:
            noun = "times" if self.unit == "second" and self.step < DAY else "days"
            cycle = "month" if self.unit == "month" else "week"
            return f"1 of the {len(self.slots)} {noun} a {cycle} that have rows"
        if self.unit == "month":
            return count(int(self.step), "month")
        whole = [name for name, size in UNITS.items() if self.unit == "second" and not self.step % size]
        return count(int(self.step // UNITS[whole[0]]), whole[0]) if whole else f"{self.step:g}"


def find_calendar(name: str, times: pd.Series, series: np.ndarray) -> Calendar:
    """The grid of these times, none of them missing. Each series may have one row at each."""
    unit = "second" if times.dtype.kind == "M" else "number"
    gaps = _gaps(_measured(times, unit, elapsed=True), series)
    if repeats := int((gaps == 0).sum()):
        clock_change = unit == "second" and times.dt.tz is None and repeats < len(times) / 20
        raise BasefitError(
            f"A forecast needs one row per time and series, but {count(repeats, 'row')} repeat a value of "
            f"{name!r}. Name the columns that tell the series apart with dataset.series, or combine the rows "
            "with dataset.aggregate. "
            + ("If a clock change repeats an hour, set dataset.timezone." if clock_change else "")
            + ("" if clock_change else "A time of day in another column is dataset.time_of_day.")
        )
    if not len(gaps):
        raise BasefitError(f"No series has two values of {name!r}, so there is no past to forecast from.")
    for calendar in _dated(times, series) if unit == "second" else _even(times, series, unit):
        if _gaps(calendar.steps(times), series).min() > 0:
            if unit == "second":
                refuse_longer_steps(name, calendar, times, series)
            return calendar
    raise BasefitError(
        f"The values of {name!r} are not evenly spaced, so a forecast has no step to count in. Make them "
        "regular with dataset.aggregate.period=day (or hour, week, month)."
    )


def refuse_unnamed_part(dataset: Dataset, column: ColumnType, times: pd.Series) -> None:
    """Years with a second column that was read as hours, though it holds months, quarters or weeks."""
    if column.kind != "numeric" or dataset.time in dataset.numeric or not dataset.time_of_day:
        return
    if (times // DAY).between(FIRST_YEAR, LAST_YEAR).all() and times.mod(DAY).max() <= DAY / 2:
        raise BasefitError(
            f"{dataset.time!r} holds years, and the name {dataset.time_of_day!r} does not say which part of "
            "one it holds. Call that column month, quarter or week."
        )


def refuse_longer_steps(name: str, calendar: Calendar, times: pd.Series, series: np.ndarray) -> None:
    """Refuses series that have a longer step than the calendar, such as weekly ones among daily ones.

    Their gaps are steady, where those of a daily series with missing rows would come at random.
    """
    rows = pd.DataFrame({"series": series, "step": calendar.steps(times), "at": _measured(times, "second")})
    gaps = rows.sort_values("at").groupby("series").diff().assign(series=rows["series"]).dropna()
    typical = gaps.groupby("series").transform("median")
    steady = ((gaps["at"] / typical["at"] - 1).abs() <= 0.3) & (typical["step"] >= 2)
    shares = steady.groupby(gaps["series"]).agg(["mean", "size"])
    # Chance gives short gaps alike more often than long ones.
    needed = np.where(typical["step"].groupby(gaps["series"]).first() >= 4, 0.6, ON_GRID)
    slow = shares.index[(shares["mean"] > needed) & (shares["size"] >= 12)]
    if len(slow) > 0.1 * len(shares):
        usual = typical["at"][gaps["series"].isin(slow)].median()
        spans = {"hour": HOUR, "day": DAY, "week": WEEK, "month": MONTH, "quarter": 3 * MONTH}
        period = next((period for period, size in spans.items() if usual <= 1.2 * size), "year")
        others = " Or forecast those series in a run of their own." * (len(slow) < len(shares))
        raise BasefitError(
            f"{len(slow):,} series with a row about every {usual / DAY:.3g} days would be forecast in "
            f"steps of {calendar}, which other values of {name!r} have set. Run with one step for all, by "
            f"dataset.aggregate.period={period} and dataset.aggregate.functions.{others}"
        )


def follows_other_clocks(times: pd.Series, series: np.ndarray) -> bool:
    """Whether whole days are now and then an hour longer or shorter, as local midnights are in UTC."""
    if times.dtype.kind != "M":
        return False
    gaps = [_gaps(_measured(times, "second", elapsed), series) for elapsed in (True, False)]
    return all(
        spans.min() >= DAY - HOUR and set(spans % DAY) - {0} in ({HOUR}, {DAY - HOUR}, {HOUR, DAY - HOUR})
        for spans in gaps
    )


def _usual_days(times: pd.Series, series: np.ndarray) -> np.ndarray:
    """By series, its day of the month. A month's last day says only that it is no earlier."""
    is_end = times.dt.is_month_end
    day = times.dt.day.where(~is_end).groupby(series).transform("median").round()
    fits = times.dt.day == np.minimum(day, times.dt.days_in_month)
    at_ends = is_end.groupby(series).sum() > fits.groupby(series).sum()
    return np.asarray(day.groupby(series).first().mask(at_ends, MONTH_END))


def _dated(times: pd.Series, series: np.ndarray) -> Iterator[Calendar]:
    """The calendars that may hold these dates, the likeliest first."""
    exact = [
        replace(calendar, anchor="place") if _has_weeks(calendar) else calendar
        for calendar in _exact(times, series)
    ]
    # A series on the 1st, with some rows on the 31st, has its months in order only once they are shifted.
    days = pd.DataFrame({"early": times.dt.day <= 7, "late": times.dt.day >= 24})
    turns = days.any(axis=1).all() and days.groupby(series).any().all(axis=1).any()
    if turns:
        yield from _loose(times, series, shift=15)
    yield from (calendar for calendar in exact if np.median(_gaps(calendar.steps(times), series)) <= 1)
    yield from _loose(times, series)
    yield from exact


def _has_weeks(calendar: Calendar) -> bool:
    return calendar.unit == "second" and not (calendar.slots or calendar.elapsed or calendar.step % WEEK)


def _loose(times: pd.Series, series: np.ndarray, shift: int = 0) -> list[Calendar]:
    """The calendar with the fewest gaps in which each series has one row a week or month, on any day."""
    seconds, found = _measured(times, "second"), []
    usual = np.median(_gaps(seconds, series))
    for step, places in LOOSE_STEPS.items():
        if abs(usual / step - 1) <= 0.2 and not shift:
            first = seconds.min() - (seconds.min() + 3 * DAY) % step  # a week begins on its Monday
            middles = first + step * (0.5 - np.arange(places) / places)
            found += [Calendar("second", float(at), float(step), anchor="place") for at in middles]
    for step in (1, 3, 6, 12):
        if abs(usual / (step * MONTH) - 1) <= 0.2:
            month = _measured(times, "month").min()
            middles = month - (month - 1) % step + (step - 1) / 2 - np.arange(step)
            found += [Calendar("month", float(at), float(step), anchor="day", shift=shift) for at in middles]
    gaps = {calendar: _gaps(calendar.steps(times), series) for calendar in found}
    return sorted((c for c in found if gaps[c].min() > 0), key=lambda c: gaps[c].sum())[:1]


def _exact(times: pd.Series, series: np.ndarray) -> list[Calendar]:
    """Those on whose grid nearly all of the dates lie."""
    gaps = _gaps(_measured(times, "second"), series)
    if gaps.min() >= 26 * DAY and (times.dt.day.nunique() < 4 or np.any(gaps % gaps.min())):
        return [replace(calendar, anchor=_anchor(times)) for calendar in _even(times, series, "month")]
    elapsed = _gaps(_measured(times, "second", elapsed=True), series)
    regular = [np.mean(spans == pd.Series(spans).mode()[0]) for spans in (elapsed, gaps)]
    # With no clock change to tell, hours pass, and longer steps keep their time of day.
    passes = regular[0] > regular[1] or (regular[0] == regular[1] and np.median(gaps) <= HOUR)
    even = _even(times, series, "second", elapsed=bool(passes and times.dt.tz))
    return [*_in_slots(times, "second"), *(_in_slots(times, "month") if gaps.min() > WEEK else []), *even]


def _even(times: pd.Series, series: np.ndarray, unit: str, elapsed: bool = False) -> list[Calendar]:
    values = _measured(times, unit, elapsed)
    gaps = np.round(_gaps(values, series), 9)
    usual = pd.Series(gaps).mode()[0]
    if unit == "second" and np.mean(gaps == usual) < 0.5 and usual >= 50:  # a logger is a few seconds off
        usual = np.round(np.median(gaps) / 60) * 60 if np.any(gaps % usual) else usual
    return [
        Calendar(unit, float(values.min()), float(step), elapsed=elapsed)
        for step in (usual, gaps.min())
        if step > 0
        and np.mean(np.abs(gaps / step - np.round(gaps / step)) < 0.1) >= ON_GRID
        and np.median(gaps) <= 30 * step
    ]


def _in_slots(times: pd.Series, unit: str) -> list[Calendar]:
    """A calendar of the same few places in every week or month, if chance cannot explain the empty ones."""
    distinct = times.drop_duplicates()
    slots = np.unique(_cycle_and_place(distinct, unit)[1])
    if unit == "second":
        spaces = np.diff(slots, append=slots[0] + WEEK)
        # A clock change moves a series that keeps to UTC between two sets of places.
        if np.ptp(spaces) == 0 or np.ptp(_measured(distinct, unit, True) % spaces.max()) == 0:
            return []
        step, places = spaces.min(), WEEK / spaces.min()
    else:
        step, places = 1, MONTH_END
    calendar = Calendar(unit, 0.0, float(step), tuple(slots.astype(float).tolist()))
    steps = calendar.steps(distinct)
    span = np.ptp(steps) + 1
    filled, cycles = len(np.unique(steps)) / span, span // len(slots)
    certain = cycles >= 2 and filled > 0.7 and places * (1 - filled) ** cycles < 0.01
    return [replace(calendar, origin=float(steps.min()))] if certain and len(slots) > 1 else []


def _anchor(times: pd.Series) -> str:
    """The rule, such as the last working day, that gives more of these dates than one day of the month."""
    days = times.dt.tz_localize(None).drop_duplicates()
    weekday, week = WEEKDAYS[days.dt.day_of_week.mode()[0]], min(4, (days.dt.day.mode()[0] + 6) // 7)
    shares = {"day": max(days.dt.day.value_counts(normalize=True).max(), days.dt.is_month_end.mean())}
    for rule in ("BME", "BMS", f"WOM-{week}{weekday}", f"LWOM-{weekday}"):
        share = days.map(pd.tseries.frequencies.to_offset(rule).is_on_offset).mean()
        shares[rule] = share * (share >= 0.75)
    return max(shares, key=shares.__getitem__)


def _day(times: pd.Series) -> np.ndarray:
    return np.asarray(times.dt.day.mask(times.dt.is_month_end, MONTH_END), float)


def _on_day(times: pd.Series, months: int | np.ndarray, day: int | np.ndarray) -> pd.Series:
    """So many months later, on this day or else the month's last, at the same time of day."""
    month = times.dt.to_period("M") + months
    days = np.minimum(day, month.dt.days_in_month) - 1
    return (
        month.dt.start_time.dt.as_unit("us")
        + pd.to_timedelta(days, unit="D")
        + (times - times.dt.normalize())
    )


def _cycle_and_place(times: pd.Series, unit: str) -> tuple[np.ndarray, np.ndarray]:
    if unit == "month":
        return _measured(times, unit), _day(times)
    return np.divmod(_measured(times, unit) + 3 * DAY, WEEK)  # 1970 began on a Thursday


def _measured(times: pd.Series, unit: str, elapsed: bool = False) -> np.ndarray:
    if unit == "number":
        return np.asarray(times, float)
    if unit == "month":
        return np.asarray(times.dt.year * 12.0 + times.dt.month, float)
    naive = times.dt.tz_convert(None) if elapsed and times.dt.tz else times.dt.tz_localize(None)
    return np.asarray((naive - pd.Timestamp(0).as_unit("s")).dt.total_seconds(), float)


def _gaps(values: np.ndarray, series: np.ndarray) -> np.ndarray:
    order = np.lexsort((values, series))
    return np.diff(values[order])[np.diff(series[order]) == 0]
