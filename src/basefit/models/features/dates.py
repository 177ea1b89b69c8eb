"""Dates as a trend and the calendar."""

import numpy as np
import pandas as pd

YEAR = 365.25


class Dates:
    """Encodes a date column.

    With `smooth`, cycles become waves and indicators, which a linear model or a distance can use.
    """

    def __init__(self, column: pd.Series, smooth: bool, trend: bool = True) -> None:
        self.smooth = smooth
        parts = self._parts(column)
        days = parts[" (trend)"]
        span = np.nan_to_num(np.fmax.reduce(days) - np.fmin.reduce(days))
        # A cycle seen less than once is only the trend again, and misleads when it wraps round.
        self.parts = [" (trend)"] * trend + [
            name
            for name, values in list(parts.items())[1:]
            if np.fmax.reduce(values) - np.fmin.reduce(values) > 1e-9 and span >= self._period(name)
        ]

    def transform(self, column: pd.Series) -> np.ndarray:
        parts = self._parts(column)
        return np.column_stack([np.empty((len(column), 0)), *(parts[name] for name in self.parts)])

    @staticmethod
    def _period(name: str) -> float:
        return 360 if "year" in name else 56 if "month" in name else 7 if "week" in name else 0

    def _parts(self, column: pd.Series) -> dict[str, np.ndarray]:
        moments = column.dt.tz_localize(None).to_numpy()

        def days_since(start: np.ndarray | np.datetime64) -> np.ndarray:
            return (moments - start) / np.timedelta64(1, "D")

        days = days_since(np.datetime64("1970-01-01"))
        hour = days_since(moments.astype("datetime64[D]")) * 24
        weekday = (np.floor(days) + 3) % 7
        of_year = np.floor(days_since(moments.astype("datetime64[Y]")))
        parts = {" (trend)": days}
        if not self.smooth:
            return parts | {
                " (hour)": hour,
                " (weekday)": weekday,
                " (day of month)": np.floor(days_since(moments.astype("datetime64[M]"))) + 1,
                " (month of year)": column.dt.month.to_numpy(float, na_value=np.nan),
                " (day of year)": of_year + 1,
            }
        parts |= {f" (weekday {day})": (weekday == day).astype(float) for day in range(7)}
        for name, turn, harmonics in (("day", hour / 24, 4), ("year", of_year / YEAR, 2)):
            for harmonic in range(1, harmonics + 1):
                angle = 2 * np.pi * harmonic * np.nan_to_num(turn)
                parts |= {
                    f" ({name} sin {harmonic})": np.sin(angle),
                    f" ({name} cos {harmonic})": np.cos(angle),
                }
        return parts
