"""The time zone behind a column's offsets from UTC."""

import datetime as dt
import re
from functools import cache
from zoneinfo import ZoneInfo, available_timezones

import numpy as np
import pandas as pd

from basefit.errors import BasefitError, suggest

# Abbreviations that mean one offset only, in hours.
ABBREVIATIONS = {"Z": 0, "UTC": 0, "GMT": 0, "CET": 1, "CEST": 2, "EET": 2, "EEST": 3, "JST": 9}
ABBREVIATIONS |= {"EST": -5, "EDT": -4, "CDT": -5, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7}
OFFSET = rf"(?:UTC|GMT)?[+-][0-9]{{1,2}}(?::?[0-9]{{2}})?|{'|'.join(ABBREVIATIONS)}"
# Of the zones whose clocks change, those that most people live in. They are preferred where they fit.
POPULOUS = (
    *("Europe/Berlin", "America/New_York", "America/Chicago", "America/Los_Angeles", "Europe/London"),
    *("Europe/Athens", "America/Denver", "Australia/Sydney", "Pacific/Auckland"),
)
STAMPS_CHECKED = 100


def read_offset(text: str) -> pd.Timedelta:
    """The offset from UTC that a text such as +02:00 or CET gives; NaT if it gives none."""
    if text in ABBREVIATIONS:
        return pd.Timedelta(hours=ABBREVIATIONS[text])
    found = re.search(r"([+-])([0-9]{1,2}?):?([0-9]{2})?$", text)
    if not found:
        return pd.NaT
    return pd.Timedelta(hours=int(found[2]), minutes=int(found[3] or 0)) * (-1 if found[1] == "-" else 1)


def check_zone(name: str) -> None:
    """Refuses a `dataset.timezone` that is no time zone."""
    try:
        pd.Timestamp(0, tz=name)
    except (KeyError, ValueError, OSError):
        raise BasefitError(
            f"dataset.timezone={name} is no time zone. {suggest(name, [*POPULOUS, *_all_zones()])}"
        ) from None


def fitting_zones(stamps: pd.DataFrame) -> tuple[str, ...]:
    """The zones that have these offsets at these times, the most populous first.

    Of zones whose clocks agree throughout the next year, only the first is given.
    """
    offsets = stamps["offset"].dropna().unique()
    if len(offsets) == 1 and not offsets[0]:
        return ("UTC",)
    fixed = [str(dt.timezone(offsets[0]))] if len(offsets) == 1 else []
    checks = _checks(stamps)
    later = [checks[-1][0] + dt.timedelta(weeks=weeks) for weeks in range(53)]
    futures: dict[tuple[dt.timedelta | None, ...], str] = {}
    for name in (*POPULOUS, *fixed, *_all_zones()):
        if _fits(name, checks):
            futures.setdefault(tuple(moment.astimezone(_zone(name)).utcoffset() for moment in later), name)
    return tuple(futures.values())


def in_zone(stamps: pd.DataFrame, zones: tuple[str, ...], again: np.ndarray | None = None) -> pd.Series:
    """The instants, in the first of `zones` that they are written in; else in the likeliest.

    A time with no offset is local. When clocks go back it stands twice, and `again` marks the second.
    """
    wall, offset = stamps["wall"], stamps["offset"]
    checks = _checks(stamps) if zones[1:] else []
    zone = next((name for name in zones if _fits(name, checks)), zones[0])
    first = np.ones(len(wall), bool) if again is None else ~again
    local = wall.where(offset.isna()).dt.tz_localize(zone, ambiguous=first, nonexistent="shift_forward")
    return (wall - offset).dt.tz_localize("UTC").dt.tz_convert(zone).fillna(local).dt.as_unit("us")


def _checks(stamps: pd.DataFrame) -> list[tuple[dt.datetime, dt.timedelta]]:
    """Some instants with their offsets, in order: spread out, and on both sides of each change."""
    known = stamps.assign(utc=stamps["wall"] - stamps["offset"]).dropna().sort_values("utc")
    if known.empty:
        return []
    changes = np.flatnonzero(np.diff(known["offset"].to_numpy()))[:STAMPS_CHECKED]
    spread = np.linspace(0, len(known) - 1, STAMPS_CHECKED).astype(int)
    picked = known.iloc[np.unique(np.r_[changes, changes + 1, spread])]
    instants = picked["utc"].dt.as_unit("us").dt.tz_localize("UTC").dt.to_pydatetime()
    return list(zip(instants, picked["offset"], strict=True))


def _fits(name: str, checks: list[tuple[dt.datetime, dt.timedelta]]) -> bool:
    return all(instant.astimezone(_zone(name)).utcoffset() == offset for instant, offset in checks)


@cache
def _zone(name: str) -> dt.tzinfo:
    return dt.timezone(read_offset(name)) if re.fullmatch(OFFSET, name) else ZoneInfo(name)


@cache
def _all_zones() -> list[str]:
    return sorted(name for name in available_timezones() if "/" in name and not name.startswith("Etc/"))
