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
from basefit.data.columns import ColumnType, apply_type, infer_type
from basefit.data.join.plan import about, refusals_about
from basefit.data.strays import glance
from basefit.data.values.dates import read_stamps
from basefit.data.values.durations import read_durations
from basefit.data.values.labels import NO_NUMBER, as_text, spelled_as
from basefit.data.values.zones import check_zone, in_zone
from basefit.errors import BasefitError, listing

DAY = np.timedelta64(1, "D")
INSTANT = np.timedelta64(1, "us")
CLOCK = "(?:[01]?[0-9]|2[0-3]):[0-5][0-9](?::[0-5][0-9])?"
DAY_AND_CLOCK = f"[^ ]+[0-9] {CLOCK}"


@dataclass(frozen=True)
class WrittenTimes:
    """Numbers or dates, NaN or NaT where there is none."""

    values: np.ndarray
    utc: np.ndarray  # which had an offset, and so are in UTC now
    notes: tuple[str, ...] = ()

    @property
    def are_dates(self) -> bool:
        return self.values.dtype.kind == "M"

    @property
    def local(self) -> np.ndarray:
        return np.asarray(~self.utc & ~np.isnan(self.values))

    @property
    def are_days(self) -> bool:
        def whole(moments: np.ndarray) -> bool:
            return bool(((moments == moments.astype("M8[D]")) | np.isnat(moments)).all())

        return self.are_dates and not self.utc.any() and whole(self.values[:100]) and whole(self.values)


def comparable_times(
    ours: pd.Series,
    theirs: pd.Series,
    name: str,
    dataset: Dataset,
    options: Dataset,
    stored: ColumnType | None,
) -> tuple[np.ndarray, np.ndarray, list[str]]:
    """Both columns, such that one of their rows is known to be earlier exactly if its value is less."""
    with refusals_about(name):
        other = _written(theirs, options)
    own, notes = _written(ours, dataset, stored), list(other.notes)
    if np.isnan(own.values).all():
        return np.full(len(ours), None, other.values.dtype), other.values, []
    if own.are_dates != other.are_dates:
        raise BasefitError(
            f"dataset.join.{name} cannot compare {theirs.name!r} ({listing(theirs.dropna()[:2])}) with "
            f"{ours.name!r} ({listing(ours.dropna()[:2])}): both must hold dates, or both numbers. If "
            f"the numbers are dates, set dataset.{f'join.{name}.' * own.are_dates}date_format."
        )
    if other.are_days:
        # What happened on a day may have happened at its very end.
        other = replace(other, values=other.values + (DAY - INSTANT))
        if not own.are_days:
            notes.append(f"{theirs.name!r} has no time of day, so its rows count from the next day.")
    if not (own.utc.any() or other.utc.any()) or not (own.local.any() or other.local.any()):
        return own.values, other.values, about(name, notes)
    if not (zone := dataset.timezone or (stored.zones[0] if stored and stored.zones else None)):
        zoned, local = ours if own.utc.any() else theirs, theirs if other.local.any() else ours
        raise BasefitError(
            f"dataset.join.{name}: {zoned.name!r} has times with an offset from UTC and {local.name!r} has "
            "times without, so their order is unknown. Set dataset.timezone to the zone of those "
            "without, such as UTC or Europe/Berlin."
        )
    check_zone(zone)
    # In the hour that a clock change repeats, assume the order that shows less.
    return _in_utc(own, zone, later=False), _in_utc(other, zone, later=True), about(name, notes)


def date_type(values: pd.Series, dataset: Dataset) -> ColumnType | None:
    """The type of a column that holds dates, as far as a glance at it shows."""
    with suppress(BasefitError):
        column = infer_type(str(values.name), glance(values).dropna(), dataset)[0]
        return column if column.kind == "datetime" else None
    return None


def date_column(frame: pd.DataFrame, keys: Collection[str], dataset: Dataset) -> str | None:
    return next((name for name in frame if name not in keys and date_type(frame[name], dataset)), None)


def _written(values: pd.Series, dataset: Dataset, stored: ColumnType | None = None) -> WrittenTimes:
    if values.dtype == "str" and not dataset.date_format and (found := _in_iso(values, dataset)):
        return found
    return _by_day_and_clock(values, dataset, stored) or _as_whole(values, dataset, stored)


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
    return replace(dated, values=dated.values + since_midnight[codes])


def _as_whole(values: pd.Series, dataset: Dataset, stored: ColumnType | None) -> WrittenTimes:
    codes, found = values.factorize(use_na_sentinel=False)
    distinct = pd.Series(found)
    column, notes = (stored, []) if stored else _time_type(str(values.name), values, dataset)
    if column.kind != "datetime":
        numbers = apply_type(column, distinct)[0].to_numpy()
        return WrittenTimes(numbers[codes], np.zeros(len(values), bool), tuple(notes))
    stamps = read_stamps(as_text(distinct.mask(spelled_as(distinct, column.missing))), column.date_style)
    moments = (stamps["wall"] - stamps["offset"].fillna(pd.Timedelta(0))).to_numpy("M8[us]")
    return WrittenTimes(moments[codes], stamps["offset"].notna().to_numpy()[codes], tuple(notes))


def _in_iso(texts: pd.Series, dataset: Dataset) -> WrittenTimes | None:
    """ISO 8601, as most long files have it, is read many times faster."""
    short = texts[texts.str.len() < len("2024-01-01")].drop_duplicates()
    missing = [*short[spelled_as(short, NO_NUMBER)], *dataset.na_values]
    cells = pa.array(texts.mask(texts.isin(missing)) if missing else texts)
    for zone in (None, "UTC"):
        with suppress(pa.ArrowInvalid):
            pc.cast(cells[:100], pa.timestamp("us", zone))  # a cast that fails takes long
            moments = pc.cast(cells, pa.timestamp("us", zone)).to_numpy(zero_copy_only=False)
            return WrittenTimes(moments, ~np.isnat(moments) & bool(zone))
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
