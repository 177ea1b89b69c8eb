"""A join with a `time`: which of the other table's rows each row sees, and how old those are."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from basefit.config.schema import Dataset
from basefit.config.words import override
from basefit.data.column_type import ColumnType
from basefit.data.join.keys import KeyCodes
from basefit.data.join.plan import about, reading_options, refusals_about, windows_of
from basefit.data.join.record import JoinRecord
from basefit.data.join.stamps import known_at, read_periods
from basefit.data.join.summaries import Histories, histories, searched
from basefit.data.join.times import alike, on_one_scale, read_written
from basefit.data.join.windows import DAY, Window, check_windows
from basefit.data.values.labels import as_text
from basefit.errors import BasefitError, count, listing
from basefit.findings import Finding

# A match is out of date at this many times the greatest age in training, plus a week or a few numbered steps.
MAX_AGE_FACTOR, GRACE_DAYS, GRACE_STEPS = 3, 7, 3


@dataclass(frozen=True)
class AsOf:
    """An as-of join: the rows of the other table that each of ours sees, and the times that decide it."""

    seen: Histories
    now: np.ndarray  # each row's own time
    known: np.ndarray  # when each row of the other table becomes known, on the same scale
    period: str | None
    zone: str | None
    windows: dict[Window, np.ndarray]  # each with the time at which it begins for each row
    notes: tuple[str, ...] = ()

    @cached_property
    def table_ages(self) -> np.ndarray:
        """How long before each row the other table last had a row, in seconds or as the times count."""
        known = self.known[~np.isnan(self.known)]
        kind = np.int64 if known.dtype.kind == "M" else float  # whole numbers sort faster
        known.view(kind).sort()
        return self._since(known, searched(known.view(kind), self.now.astype(known.dtype).view(kind)) - 1)

    @property
    def match_ages(self) -> np.ndarray:
        """The same for the rows with its key."""
        return self._since(self.known, self.seen.latest)

    def limit(self, usual_age: float) -> float:
        """The age at which a match is out of date. A short window is soon empty, and gets less grace."""
        grace = GRACE_DAYS * DAY if self.now.dtype.kind == "M" else GRACE_STEPS
        return MAX_AGE_FACTOR * usual_age + min([grace, *(window.length for window in self.windows)])

    def span(self, age: float) -> str:
        """An age in words."""
        if self.now.dtype.kind != "M":
            return f"{age:,.0f}"
        return count(round(age / DAY), "day") if age >= DAY else "under a day"

    def _since(self, known: np.ndarray, rows: np.ndarray) -> np.ndarray:
        ages = np.full(len(rows), np.nan)
        gaps = self.now[rows >= 0] - known[rows[rows >= 0]]
        ages[rows >= 0] = gaps / np.timedelta64(1, "s") if gaps.dtype.kind == "m" else gaps
        return ages


def as_of(
    ours: pd.Series,
    theirs: pd.Series,
    codes: KeyCodes,
    name: str,
    dataset: Dataset,
    time_type: ColumnType | None,
    stored: JoinRecord | None,
) -> AsOf:
    """Each row sees those of its key whose period was over by its own time."""
    join = dataset.join[name]
    with refusals_about(name):
        their_times = read_written(theirs, reading_options(join, dataset), local_clock=bool(join.period))
    our_times, their_times = alike(read_written(ours, dataset, time_type), their_times, ours, theirs, name)
    our_zone = dataset.timezone or next(iter(time_type.zones if time_type else ()), None)
    periods: tuple[str | None, ...]
    if stored:
        periods, zone = (stored.period,), stored.zone
    else:
        stamps = read_periods(theirs, their_times, [our_zone])
        periods, zone = (join.period,) if join.period else stamps.periods, stamps.zone
    readings, windows = [], windows_of(name, join)
    check_windows(
        windows, their_times.are_dates, periods[0] if join.functions else None, f"dataset.join.{name}"
    )
    for period in periods:
        ends = known_at(their_times, period, zone)
        now, known = on_one_scale(our_times, ends, ours, theirs, name, our_zone)
        # Where the clocks change, a window of 30 days must still hold 30 daily rows.
        clock = ends.zone if ends.utc.any() and period not in ("instant", "hour") else dataset.timezone
        in_utc = ends.utc.any() or our_times.utc.any()
        since = {window: window.starts(now, clock if in_utc else None) for window in windows}
        readings.append(
            AsOf(histories(codes, now, known, list(since.values())), now, known, period, zone, since)
        )
    short, long = readings[0].seen, readings[-1].seen
    if not (np.array_equal(short.end, long.end) and np.array_equal(short.window_starts, long.window_starts)):
        raise _either_period(name, theirs, str(periods[0]), str(periods[-1]))
    notes, period = list(their_times.notes), periods[-1]
    dates = our_times.values
    by_day = not our_times.are_dates or (period == "day" and not (dates != dates.astype("M8[D]")).any())
    if not stored and not join.period and period != "instant" and not by_day:
        place = f" in {zone}" if zone else ""
        notes.append(
            f"Each {theirs.name!r} stands for a whole {period}{place}, and counts once that is over."
        )
    return replace(readings[-1], notes=tuple(about(name, notes)))


def usual_ages(found: AsOf, by_key: bool) -> tuple[float | None, float | None]:
    """The `table_age` and `match_age` of a record. A key may fall silent unless all were kept up to date."""
    table, keyed = (ages[~np.isnan(ages)] for ages in (found.table_ages, found.match_ages))
    is_kept_up = by_key and len(keyed) and keyed.max() <= found.limit(np.quantile(keyed, 0.75))
    return float(table.max()) if len(table) else None, float(keyed.max()) if is_kept_up else None


def early_end(found: AsOf, name: str, path: str) -> list[Finding]:
    """Warns of a table that stops long before the training rows do. It may only list changes."""
    ages, end = np.nan_to_num(found.table_ages), np.nanmax(found.known)
    within = ages[found.now <= end]
    if not len(within) or not (late := int((ages > found.limit(within.max())).sum())):
        return []
    message = (
        f"{path} ends long before {count(late, 'row')} of the table, which dataset.join.{name} gives its "
        "last values. If the file is out of date, the scores are worse than they need be."
    )
    return [Finding("join_time", "warning", (), message)]


def check_ages(
    found: AsOf, times: pd.Series | None, used: np.ndarray, name: str, path: str, stored: JoinRecord
) -> list[str]:
    """Refuses new rows whose matches are far older than any in training, and notes a lesser excess.

    Only the rows that are `used` count. `times` names the worst one, unless the rows are sealed.
    """
    notes = []
    for usual, of_key in (stored.table_age, False), (stored.match_age, True):
        if usual is None:
            continue
        ages = np.nan_to_num(found.match_ages if of_key else found.table_ages) * used
        row = "one row" if times is None else f"the row of {as_text(times).iloc[ages.argmax()]}"
        fact = (
            f"dataset.join.{name}: for {row}, the newest one"
            f"{' with its key' * of_key} in {path} is {found.span(ages.max())} old. In training the most was "
            f"{found.span(usual)}."
        )
        if ages.max() > found.limit(usual):
            raise BasefitError(
                f"{fact} Put an up-to-date table at {path}. If nothing has changed, add a recent row that "
                "says so."
            )
        notes += [f"{fact} Is the file up to date?"] * bool(ages.max() > found.limit(usual) / 2)
    return notes[:1]


def _either_period(name: str, theirs: pd.Series, short: str, long: str) -> BasefitError:
    key = f"dataset.join.{name}"
    return BasefitError(
        f"{key} cannot tell when its rows become known: {theirs.name!r} holds "
        f"{listing(as_text(theirs.dropna()[:1000]).unique()[:3])}, and each is the start of a whole {long}. "
        f"If a row sums up that {long}, set {override(f'{key}.period', long)}, and it counts once the {long} "
        f"is over. If it is known from that {short} on, set {override(f'{key}.period', short)}."
    )
