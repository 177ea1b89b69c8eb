"""When a row of the other table becomes known: at the end of the period that its time stands for."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from basefit.data.join.times import WrittenTimes
from basefit.data.periods import PERIODS
from basefit.data.strays import glance
from basefit.data.values.dates import parts_of
from basefit.data.values.labels import as_text
from basefit.data.values.zones import POPULOUS, fitting_zones, in_zone

SHORTEST_FIRST = ("instant", *PERIODS)
MONTHS = {"month": 1, "quarter": 3, "year": 12}
# Shanghai is not tried, since 16:00 UTC is more often a closing time than its midnight.
LIKELY_ZONES = (*POPULOUS, "Asia/Tokyo", "Asia/Kolkata", "America/Sao_Paulo")
MIN_HOURS, MIN_WEEKS = 12, 3  # before stamps count as a regular series
MIN_SHARE = 0.9  # of the stamps; a correction or an unfinished last period may have another kind
WEEK_ENDS = (4, 5)  # a Friday or a Saturday stamps the week that it ends
INSTANT = np.timedelta64(1, "us")


@dataclass(frozen=True)
class StampPeriods:
    """What a column's times may stand for. 2021-03 is a month, but 2021-03-01 may be a day or a month."""

    periods: tuple[str, ...]  # the shortest first
    zone: str | None = None  # where the periods begin, if the times were converted to another


def read_periods(column: pd.Series, times: WrittenTimes, zones: Iterable[str | None]) -> StampPeriods:
    """The periods that a column's times may stand for. `zones` are those that the run is known to use."""
    present = ~np.isnan(times.values)
    if not times.are_dates:  # a whole number counts days, or some other unit
        return StampPeriods(("instant" if (times.values[present] % 1).any() else "day",))
    if not present.any() or not _are_multiples(times.values[present][:100], "15m", MIN_SHARE):
        return StampPeriods(("instant",))
    walls, instants = pd.unique(times.wall[present]), pd.unique(times.values[present])
    if _are_multiples(walls, "D", MIN_SHARE):
        written = times.period or written_period(column[present])
        return StampPeriods(_with_longer(written, _grid(walls)))
    known = [*filter(None, zones), "UTC"]
    for zone in (*known, *LIKELY_ZONES) if times.utc.any() else known[:0]:
        if _are_multiples(local := on_the_clock(instants, zone), "D"):
            # Any fixed hour is midnight somewhere, but one that follows a zone's clock changes is no chance.
            is_certain = zone in known or np.ptp(local - instants) > np.timedelta64(0)
            return StampPeriods(("instant",) * (not is_certain) + _with_longer("day", _grid(local)), zone)
    hours = np.diff(np.sort(instants)) / np.timedelta64(1, "h")
    is_hourly = len(hours) >= MIN_HOURS and np.median(hours) == 1 and not (hours % 1).any()
    if is_hourly and _are_multiples(walls, "h"):
        return StampPeriods(("instant", "hour"))
    # Noon on each first of the month may stamp that month as well as its midnight may.
    grid = _grid(walls) if len(np.unique(walls.astype("M8[D]"))) == len(walls) else "day"
    return StampPeriods(("instant",) if grid == "day" else ("instant", grid))


def known_at(times: WrittenTimes, period: str | None, zone: str | None) -> WrittenTimes:
    """The last instant of each time's period. With no `period`, only midnights with no offset are days."""
    if period is None:
        are_days = times.are_dates and not times.utc.any() and _are_multiples(times.values, "D")
        period = "day" if are_days else "instant"
    if period == "instant":
        return times
    if not times.are_dates:
        return replace(times, values=np.nextafter(np.floor(times.values) + 1, -np.inf))
    wall = np.where(times.utc, on_the_clock(times.values, zone), times.wall) if zone else times.wall
    ends, offsets = _ends(pd.Series(wall), period).to_numpy("M8[us]"), wall - times.values
    instants = ends - offsets
    if times.utc.any() and np.ptp(offsets[times.utc]) > np.timedelta64(0):
        # The clocks may change before a period ends.
        stamps = pd.DataFrame({"wall": wall, "offset": offsets})[times.utc].drop_duplicates()
        if zone := zone or next(iter(fitting_zones(stamps)), None):
            local = pd.DataFrame({"wall": ends, "offset": np.full(len(ends), None, "m8[us]")})
            moved = in_zone(local, (zone,)).dt.tz_convert(None).to_numpy("M8[us]")
            instants = np.where(times.utc, moved, instants)
    return replace(times, values=instants - INSTANT, zone=zone)


def _ends(wall: pd.Series, period: str) -> pd.Series:
    """A week may begin on any day, and a quarter or a year on the first of any month."""
    if period == "week":
        return wall.dt.normalize() + pd.Timedelta(weeks=1)
    if period not in MONTHS:
        return wall.dt.floor(PERIODS[period]) + pd.Timedelta(1, PERIODS[period])
    ends = (wall.dt.to_period(PERIODS[period]) + 1).dt.start_time
    return ends.mask(wall.dt.is_month_start, wall.dt.normalize() + pd.DateOffset(months=MONTHS[period]))


def written_period(column: pd.Series) -> str:
    """The shortest period that the texts spell out: 2021Q1 has no month, and Mar 2021 no day."""

    def period(text: str) -> str:
        if re.search("Q[1-4]", text):
            return "quarter"
        if re.search("W[0-9]|^[0-9-]{10}/", text):  # pandas writes a week as its first and last day
            return "week"
        parts = re.findall("[0-9]{1,4}|[A-Za-z]{3,}", text)
        return (
            "day" if len(parts) > 2 or sum(map(str.isdigit, text)) > 6 else "month" if parts[1:] else "year"
        )

    days = parts_of(as_text(glance(column)))["day"].drop_duplicates()
    return str(days.map(period).mode()[0])


def _grid(midnights: np.ndarray) -> str:
    """The period whose first days these are, one after the other. Scattered days are no such series."""
    days = pd.DatetimeIndex(midnights).normalize().unique().sort_values()
    # A month's first working day may be its third.
    starts = days[days.day <= 3]
    months = np.diff(starts.year * 12 + starts.month)
    if len(months) and len(starts) >= MIN_SHARE * len(days) and months.all():
        period = next(name for name, size in reversed(MONTHS.items()) if not (months % size).any())
        return period if np.median(months) <= 2 * MONTHS[period] else "day"
    is_weekly = len(days) > MIN_WEEKS and np.median(np.diff(days) / np.timedelta64(1, "D")) == 7
    shares = days.day_of_week.value_counts(normalize=True)
    return "week" if is_weekly and shares.max() >= MIN_SHARE and shares.idxmax() not in WEEK_ENDS else "day"


def _with_longer(written: str, grid: str) -> tuple[str, ...]:
    return (written, grid) if SHORTEST_FIRST.index(grid) > SHORTEST_FIRST.index(written) else (written,)


def on_the_clock(instants: np.ndarray, zone: str) -> np.ndarray:
    return np.asarray(pd.DatetimeIndex(instants, tz="UTC").tz_convert(zone).tz_localize(None), "M8[us]")


def _are_multiples(moments: np.ndarray, unit: str, share: float = 1) -> bool:
    fit = (moments == moments.astype(f"M8[{unit}]")) | np.isnat(moments)
    return bool(fit.sum() >= share * len(fit))
