"""Keys that are dates, in one spelling for both tables."""

from dataclasses import replace

import pandas as pd

from basefit.config.schema import Dataset
from basefit.data.column_type import ColumnType
from basefit.data.join.stamps import written_period
from basefit.data.join.times import date_type
from basefit.data.periods import PERIODS
from basefit.data.values.dates import ORDER_FORMATS, DateStyle, parts_of, possible_orders, read_stamps
from basefit.data.values.zones import check_zone, in_zone
from basefit.errors import BasefitError


def dates_respelled(
    ours: pd.Series,
    theirs: pd.Series,
    name: str,
    dataset: Dataset,
    options: Dataset,
    stored: ColumnType | None,
    within: bool,
) -> tuple[pd.Series, pd.Series]:
    """Both tables' distinct keys, with their dates in ISO 8601 if the other table's keys are dates.

    With `within`, a time is spelt as the day or month that it lies in, if that is what their keys name.
    """
    if ours.empty or theirs.empty or not (column := date_type(theirs, options)):
        return ours, theirs
    their_style = DateStyle(date_format=column.date_format, period=column.period)
    our_style = DateStyle(date_format=dataset.date_format, period=column.period)
    their_orders = _orders(theirs, their_style)
    our_orders = _orders(ours, our_style)
    if our_orders[1:] and stored and stored.kind == "datetime" and stored.order in our_orders:
        our_orders = [stored.order]
    if "open" not in (*our_orders, *their_orders):
        # Alike in form, they must be alike in order: a few new rows could not show that they are not.
        most = _read(ours, replace(our_style, order=our_orders[0]))
        alike = [order for order in their_orders if _read(ours, replace(our_style, order=order)) >= most]
        alike = our_orders[:1] if our_orders[0] in alike else alike
        our_orders, their_orders = alike[:1], alike[:1] or their_orders
    for keys, orders, key in (ours, our_orders, "dataset"), (theirs, their_orders, f"dataset.join.{name}"):
        if len(orders) != 1:
            raise BasefitError(
                f"dataset.join.{name} needs to know whether the day or the month comes first in "
                f"{keys.name!r} (as in {keys.iloc[0]}). Set {key}.date_format, such as "
                f"{' or '.join(ORDER_FORMATS.values())}."
            )
    our_stamps = read_stamps(ours, replace(our_style, order=our_orders[0]))
    if dataset.timezone:
        check_zone(dataset.timezone)
    their_stamps = read_stamps(theirs, replace(their_style, order=their_orders[0]))
    wall = their_stamps["wall"].dropna()
    are_days = bool((wall == wall.dt.normalize()).all())
    if within and are_days and len(wall) and our_stamps["wall"].notna().any():
        period = column.period or written_period(theirs[wall.index])
        if dataset.timezone and their_stamps["offset"].isna().all():
            our_stamps["wall"] = in_zone(our_stamps, (dataset.timezone,)).dt.tz_localize(None)
        for stamps in our_stamps, their_stamps:
            stamps["wall"] = stamps["wall"].dt.to_period(PERIODS[period]).dt.start_time
    return (
        _in_iso(our_stamps, are_days, dataset.timezone).fillna(ours).rename(ours.name),
        _in_iso(their_stamps, are_days, dataset.timezone).fillna(theirs).rename(theirs.name),
    )


def _orders(texts: pd.Series, style: DateStyle) -> list[str]:
    if style.date_format and _read(texts, style):
        return ["open"]
    return possible_orders(parts_of(texts)["day"])


def _read(texts: pd.Series, style: DateStyle) -> int:
    return int(read_stamps(texts, style)["wall"].count())


def _in_iso(stamps: pd.DataFrame, are_days: bool, zone: str | None) -> pd.Series:
    """A day is the same day in any zone. Other times match as instants, where their offset is known."""
    moments = stamps["wall"]
    if not are_days and zone:
        moments = in_zone(stamps, (zone,)).dt.tz_convert(None)
    elif not are_days:
        moments = moments - stamps["offset"].fillna(pd.Timedelta(0))
    texts = pd.Series(moments.to_numpy("M8[us]").astype(str), stamps.index, "str").where(moments.notna())
    return texts.str.removesuffix(".000000").str.removesuffix("T00:00:00")
