"""The times of two tables, on one scale."""

import re
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from basefit.config.schema import Dataset
from basefit.data.column_type import ColumnType, apply_type
from basefit.data.date_inference import COMPACT_FORMATS
from basefit.data.inference import infer_type
from basefit.data.names import matches
from basefit.data.strays import glance
from basefit.data.values.dates import read_stamps
from basefit.data.values.durations import read_durations
from basefit.data.values.labels import NO_NUMBER, as_text, spelled_as
from basefit.data.values.zones import check_zone, in_zone
from basefit.errors import BasefitError, listing

FIRST_YEAR, LAST_YEAR = 1600, 2200
CLOCK = "(?:[01]?[0-9]|2[0-3]):[0-5][0-9](?::[0-5][0-9])?"
DAY_AND_CLOCK = f"[^ ]+[0-9] {CLOCK}"


@dataclass(frozen=True)
class WrittenTimes:
    """Numbers or dates, NaN or NaT where there is none."""

    values: np.ndarray
    utc: np.ndarray  # which had an offset, and so are in UTC now
    wall: np.ndarray  # as their own clock showed them, where that can matter
    period: str | None = None  # where digits alone, such as 202103, were read as one
    notes: tuple[str, ...] = ()
    zone: str | None = None  # in which their periods end, where that is known

    @property
    def are_dates(self) -> bool:
        return self.values.dtype.kind == "M"

    @property
    def local(self) -> np.ndarray:
        return np.asarray(~self.utc & ~np.isnan(self.values))


def read_written(
    values: pd.Series,
    dataset: Dataset,
    stored: ColumnType | None = None,
    local_clock: bool = False,
    is_time: bool = True,
) -> WrittenTimes:
    """A column as times. `local_clock` asks for each one's `wall` too.

    Unless the column `is_time`, a doubt about its format is no refusal.
    """
    is_plain = values.dtype == "str" and not dataset.date_format
    if is_plain and (found := _in_iso(values, dataset, local_clock)):
        return found
    if not is_time:
        return _as_whole(values, dataset, infer_type(str(values.name), values, dataset)[0])
    return _by_day_and_clock(values, dataset, stored) or _as_whole(values, dataset, stored)


def alike(
    our_times: WrittenTimes, their_times: WrittenTimes, ours: pd.Series, theirs: pd.Series, name: str
) -> tuple[WrittenTimes, WrittenTimes]:
    """Both as dates, or both as numbers. Beside dates, whole numbers such as 2021 are years."""
    if np.isnan(our_times.values).all():
        blank = np.full(len(ours), None, their_times.values.dtype)
        return WrittenTimes(blank, our_times.utc, blank), their_times
    if our_times.are_dates == their_times.are_dates:
        return our_times, their_times
    numbers = their_times.values if our_times.are_dates else our_times.values
    years = numbers[~np.isnan(numbers)]
    if (years % 1).any() or (years < FIRST_YEAR).any() or (years > LAST_YEAR).any():
        raise BasefitError(
            f"dataset.join.{name} cannot compare {theirs.name!r} ({listing(theirs.dropna()[:2])}) with "
            f"{ours.name!r} ({listing(ours.dropna()[:2])}): both must hold dates, or both numbers. If "
            f"the numbers are dates, set dataset.{f'join.{name}.' * our_times.are_dates}date_format."
        )
    starts = np.full(len(numbers), None, "M8[us]")
    starts[~np.isnan(numbers)] = (years - 1970).astype(np.int64).astype("M8[Y]")
    dated = WrittenTimes(starts, np.zeros(len(starts), bool), starts, "year")
    return (our_times, dated) if our_times.are_dates else (dated, their_times)


def on_one_scale(
    our_times: WrittenTimes,
    their_times: WrittenTimes,
    ours: pd.Series,
    theirs: pd.Series,
    name: str,
    zone: str | None,
) -> tuple[np.ndarray, np.ndarray]:
    """Both tables' times as values that compare rightly. `zone` is that of the times with no offset."""
    both = our_times, their_times
    if not any(times.utc.any() for times in both) or not any(times.local.any() for times in both):
        return our_times.values, their_times.values
    if not zone:
        zoned, local = ours if our_times.utc.any() else theirs, theirs if their_times.local.any() else ours
        raise BasefitError(
            f"dataset.join.{name}: {zoned.name!r} has times with an offset from UTC and {local.name!r} has "
            "times without, so their order is unknown. Set dataset.timezone to the zone of those "
            "without, such as UTC or Europe/Berlin."
        )
    check_zone(zone)
    # In the hour that a clock change repeats, assume the order that shows less.
    return _in_utc(our_times, zone, later=False), _in_utc(their_times, zone, later=True)


def date_type(values: pd.Series, dataset: Dataset) -> ColumnType | None:
    """The type of a column that holds dates, as far as a glance at it shows."""
    with suppress(BasefitError):
        column = infer_type(str(values.name), glance(values).dropna(), dataset)[0]
        return column if column.kind == "datetime" else None
    return None


def date_columns(frame: pd.DataFrame, keys: Collection[str], dataset: Dataset, time: str | None) -> list[str]:
    """Those beside the keys that hold dates, or have the name of the main table's `time`."""
    named = matches(time or "", frame.columns)
    return [name for name in frame if name not in keys and (name in named or date_type(frame[name], dataset))]


def _by_day_and_clock(texts: pd.Series, dataset: Dataset, stored: ColumnType | None) -> WrittenTimes | None:
    """Millions of different times have few different days and clocks, and each is read once."""
    if texts.dtype != "str" or stored or dataset.na_values:
        return None
    if not glance(texts).dropna().str.fullmatch(DAY_AND_CLOCK).all():
        return None
    parts = pc.split_pattern(pa.array(texts), " ", max_splits=1)
    if not pc.all(pc.equal(pc.list_value_length(parts), 2)).as_py():
        return None
    days, clocks = (pd.Series(pc.list_element(parts, at), dtype="str", name=texts.name) for at in (0, 1))
    codes, found = clocks.factorize()
    distinct = pd.Series(found)
    day_format = re.sub(" %H:%M(:%S)?$", "", dataset.date_format or "")
    if not distinct.str.fullmatch(CLOCK).all() or " " in day_format:
        return None
    dated = _as_whole(days, replace(dataset, date_format=day_format or None), None)
    if not dated.are_dates:
        return None
    since_midnight = pd.to_timedelta(read_durations(distinct), unit="s").to_numpy("m8[us]")
    moments = dated.values + since_midnight[codes]
    return replace(dated, values=moments, wall=moments)


def _as_whole(values: pd.Series, dataset: Dataset, stored: ColumnType | None) -> WrittenTimes:
    codes, found = values.factorize(use_na_sentinel=False)
    distinct = pd.Series(found)
    column, notes = (stored, []) if stored else _time_type(str(values.name), values, dataset)
    if column.kind != "datetime":
        numbers = apply_type(column, distinct)[0].to_numpy()
        return WrittenTimes(numbers[codes], np.zeros(len(values), bool), numbers[codes], None, tuple(notes))
    stamps = read_stamps(as_text(distinct.mask(spelled_as(distinct, column.missing))), column.date_style)
    moments = (stamps["wall"] - stamps["offset"].fillna(pd.Timedelta(0))).to_numpy("M8[us]")
    utc, wall = stamps["offset"].notna().to_numpy(), stamps["wall"].to_numpy("M8[us]")
    period = "day" if column.date_format in COMPACT_FORMATS else column.period
    return WrittenTimes(moments[codes], utc[codes], wall[codes], period, tuple(notes))


def _in_iso(texts: pd.Series, dataset: Dataset, local_clock: bool) -> WrittenTimes | None:
    """ISO 8601, as most long files have it, is read many times faster. That loses the local clock."""
    short = texts[texts.str.len() < len("2024-01-01")].drop_duplicates()
    missing = [*short[spelled_as(short, NO_NUMBER)], *dataset.na_values]
    cells = pa.array(texts.mask(texts.isin(missing)) if missing else texts)
    local_clock = local_clock or texts[:100].dropna().str.contains("[T ]00:00").all()
    for zone in (None,) if local_clock else (None, "UTC"):
        with suppress(pa.ArrowInvalid):
            pc.cast(cells[:100], pa.timestamp("us", zone))  # a cast that fails takes long
            moments = pc.cast(cells, pa.timestamp("us", zone)).to_numpy(zero_copy_only=False)
            return WrittenTimes(moments, ~np.isnat(moments) & bool(zone), moments)
    return None


def _time_type(name: str, values: pd.Series, dataset: Dataset) -> tuple[ColumnType, list[str]]:
    if values.isna().all():
        return ColumnType("numeric"), []
    return infer_type(name, values, dataset, role="time")


def _in_utc(times: WrittenTimes, zone: str, later: bool) -> np.ndarray:
    stamps = pd.DataFrame({"wall": times.values})
    stamps["offset"] = pd.Series(pd.Timedelta(0), stamps.index).where(times.utc)
    instants = in_zone(stamps, (zone,), again=np.full(len(stamps), later))
    return np.asarray(instants.dt.tz_convert(None).to_numpy("M8[us]"))
