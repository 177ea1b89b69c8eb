"""The windows of a join: spans such as `30d`, and the time at which each begins."""

import re
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from basefit.data.join.stamps import on_the_clock
from basefit.data.values.zones import in_zone
from basefit.errors import BasefitError

DAY = 86_400
# A month and a year at their shortest.
SECONDS = {"s": 1, "min": 60, "h": 3600, "d": DAY, "w": 7 * DAY, "mo": 28 * DAY, "y": 365 * DAY}
MONTHS = {"mo": 1, "y": 12}
PERIOD_SPANS = {"hour": "1h", "day": "1d", "week": "1w", "month": "1mo", "quarter": "3mo", "year": "12mo"}
MAX_YEARS = 200
SPAN = re.compile(f"([1-9][0-9]{{0,14}})({'|'.join(SECONDS)})?")


@dataclass(frozen=True)
class Window:
    """A span of time. With no `unit`, it counts as the numbers in a time column do."""

    size: int
    unit: str

    @classmethod
    def read(cls, text: str, key: str) -> Self:
        found = SPAN.fullmatch(text)
        window = cls(int(found[1]), found[2] or "") if found else None
        if not window or (window.unit and window.length > MAX_YEARS * SECONDS["y"]):
            raise BasefitError(
                f"{key}.window={text} is no span of up to {MAX_YEARS} years. Write a whole number and one of "
                f"{', '.join(SECONDS)}, such as 30d or 6mo; or the number alone, if the times are numbers."
            )
        return window

    def __str__(self) -> str:
        return f"{self.size}{self.unit}"

    @property
    def length(self) -> int:
        """In seconds, or as the times count."""
        return self.size * SECONDS.get(self.unit, 1)

    def starts(self, now: np.ndarray, zone: str | None) -> np.ndarray:
        """When it begins, for each of these ends. Days and longer follow the clock of `zone`, if in UTC."""
        if not self.unit:
            return np.asarray(now - self.size)
        zone = zone if SECONDS[self.unit] >= DAY else None
        wall = on_the_clock(now, zone) if zone else now
        if self.unit in MONTHS:
            wall = (pd.DatetimeIndex(wall) - pd.DateOffset(months=self.size * MONTHS[self.unit])).to_numpy()
        else:
            wall = wall - np.timedelta64(self.length, "s")
        if zone:
            local = pd.DataFrame({"wall": wall, "offset": np.full(len(wall), None, "m8[us]")})
            # Told nothing, in_zone would settle a repeated hour by the other rows.
            wall = in_zone(local, (zone,), again=np.zeros(len(wall), bool)).dt.tz_convert(None).to_numpy()
        return np.asarray(wall, now.dtype)


def check_windows(windows: tuple[Window, ...], are_dates: bool, summed: str | None, key: str) -> None:
    """Refuses a window that does not suit the times, or is shorter than the period of a `summed` row."""
    for window in windows:
        if are_dates != bool(window.unit):
            held, fix = ("dates", f"{window.size}d") if are_dates else ("numbers", window.size)
            raise BasefitError(
                f"{key}.window={window} does not suit its times, which are {held}. Write it like {fix}."
            )
        span = PERIOD_SPANS.get(summed or "")
        if are_dates and span and window.length < Window.read(span, key).length:
            raise BasefitError(
                f"{key}.window={window} is shorter than the whole {summed} that each of its rows stands for. "
                f"Use {span} or more; or if a row is a single event, set {key}.period=instant."
            )
