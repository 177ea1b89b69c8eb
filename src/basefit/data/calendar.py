"""The regular grid of times on which a forecast counts its steps."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from basefit.errors import BasefitError, count

DAY = 86_400
UNITS = {"week": 7 * DAY, "day": DAY, "hour": 3600, "minute": 60, "second": 1}
# A holiday may move a few dates off the grid.
ON_GRID = 0.9


@dataclass(frozen=True)
class Calendar:
    unit: str  # month, second or number
    origin: float
    step: float

    def steps(self, times: pd.Series) -> np.ndarray:
        """NaN where the time is missing."""
        return np.floor((_measured(times, self.unit) - self.origin) / self.step + 0.5)

    def later(self, times: pd.Series, steps: int) -> pd.Series:
        if self.unit == "number":
            return times + steps * self.step
        if self.unit == "second":
            return times + pd.Timedelta(seconds=steps * self.step)
        moved = times + pd.DateOffset(months=int(steps * self.step))
        return moved.mask(times.dt.is_month_end, moved + pd.offsets.MonthEnd(0))

    @property
    def season(self) -> int:
        """The steps in the usual cycle; 1 where there is none."""
        if self.unit == "number":
            return 1
        cycles = (12,) if self.unit == "month" else (DAY, 7 * DAY, 364 * DAY)
        return next((int(c // self.step) for c in cycles if c > self.step and not c % self.step), 1)

    def __str__(self) -> str:
        if self.unit == "month":
            return count(int(self.step), "month")
        whole = [name for name, size in UNITS.items() if self.unit == "second" and not self.step % size]
        return count(int(self.step // UNITS[whole[0]]), whole[0]) if whole else f"{self.step:g}"


def find_calendar(name: str, times: pd.Series, series: np.ndarray) -> Calendar:
    """The grid of these times, none of them missing. Each series may have one row at each."""
    unit = "second" if times.dtype.kind == "M" else "number"
    gaps = _gaps(_measured(times, unit), series)
    if repeats := int((gaps == 0).sum()):
        raise BasefitError(
            f"A forecast needs one row per time and series, but {count(repeats, 'row')} repeat a value of "
            f"{name!r}. Name the columns that tell the series apart with dataset.series, or combine the rows "
            "with dataset.aggregate."
        )
    if not len(gaps):
        raise BasefitError(f"No series has two values of {name!r}, so there is no past to forecast from.")
    if (
        unit == "second"
        and gaps.min() >= 26 * DAY
        and (times.dt.day.nunique() < 8 or np.any(gaps % (7 * DAY)))
    ):
        unit = "month"
    values = _measured(times, unit)
    gaps = np.round(_gaps(values, series), 9)
    for step in (pd.Series(gaps).mode()[0], gaps.min()):
        if step > 0 and np.mean(np.abs(gaps / step - np.round(gaps / step)) < 0.1) >= ON_GRID:
            calendar = Calendar(unit, float(values.min()), float(step))
            if _gaps(calendar.steps(times), series).min() > 0 and np.median(gaps) <= 30 * step:
                return calendar
    raise BasefitError(
        f"The values of {name!r} are not evenly spaced, so a forecast has no step to count in. Make them "
        "regular with dataset.aggregate.period=day (or hour, week, month)."
    )


def _measured(times: pd.Series, unit: str) -> np.ndarray:
    if unit == "month":
        return np.asarray(times.dt.year * 12.0 + times.dt.month, float)
    return np.asarray(
        (times - pd.Timestamp(0).as_unit("s")).dt.total_seconds() if unit == "second" else times, float
    )


def _gaps(values: np.ndarray, series: np.ndarray) -> np.ndarray:
    order = np.lexsort((values, series))
    return np.diff(values[order])[np.diff(series[order]) == 0]
