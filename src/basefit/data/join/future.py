"""Ways in which a join could show a row what was not known at its time."""

from collections.abc import Collection
from contextlib import suppress

import numpy as np
import pandas as pd

from basefit.config.schema import Config, Dataset
from basefit.config.words import override
from basefit.data.join.keys import KeyCodes
from basefit.data.join.plan import JoinPlan, reading_options
from basefit.data.join.times import date_columns, read_written
from basefit.data.names import matches
from basefit.errors import BasefitError, count, listing
from basefit.findings import Finding


def check_later_dates(
    ours: pd.Series, other: pd.DataFrame, codes: KeyCodes, name: str, plan: JoinPlan, dataset: Dataset
) -> list[Finding]:
    """For a join with no `time`, whose table has dates from after those of the rows that it is joined to.

    Dates of birth or of opening lie before, and pass. A sum over later events is refused. A lookup only
    raises suspicion, since the end of a contract is known long before it comes.
    """
    key, join = f"dataset.join.{name}", dataset.join[name]
    options, own = reading_options(join, dataset), read_written(ours, dataset)
    later = {}
    for column in date_columns(other, plan.keys, options, dataset.time):
        with suppress(BasefitError):
            theirs = read_written(other[column], options, is_time=False)
            if theirs.are_dates == own.are_dates:
                latest = pd.Series(theirs.values).groupby(codes.theirs).max().drop(-1, errors="ignore")
                ends = latest.reindex(codes.ours).to_numpy()
                # An event of the row's own time is often its outcome, but a store may sell on its first day.
                later[column] = np.flatnonzero(ends >= own.values if plan.functions else ends > own.values)
    if not (later := {column: rows for column, rows in later.items() if len(rows)}):
        return []
    column = next(iter(later))
    fact = (
        f"{key} takes rows of {join.path} whose {column!r} is not before the row's own {dataset.time!r}, for "
        f"{count(len(later[column]), 'row')}."
    )
    timed, known = override(f"{key}.time", column), override(f"{key}.known_ahead", True)
    if not plan.functions:
        message = f"{fact} If they were written then, the scores are too good. If not, set {known}."
        return [Finding("join_future", "warning", (), message, (timed,))]
    others = f" (or {listing([found for found in later if found != column])})" * (len(later) > 1)
    raise BasefitError(
        f"{fact} If they are events, set {timed}{others}, and only earlier ones count. If all are known in "
        f"advance, set {known}."
    )


def check_known_ahead(added: Collection[str], times: np.ndarray, name: str, config: Config) -> None:
    """A timed join shows a row all that came before it, which is more than is known when it is forecast."""
    dataset, target, key = config.dataset, config.target, f"dataset.join.{name}"
    ahead = [column for column in dataset.known_ahead if matches(column, added)]
    if target.task != "forecast" or not ahead or dataset.join[name].known_ahead:
        return
    if target.horizon + target.steps == 2 and not dataset.aggregate.period and _begin_their_steps(times):
        return
    rest = [column for column in dataset.known_ahead if column not in ahead]
    raise BasefitError(
        f"{ahead[0]!r} is in dataset.known_ahead, but {key} takes it from rows up to the time predicted, "
        "which come after the forecast is made. To use it as it stood then, set "
        f"'{override('dataset.known_ahead', rest)}'. If those rows are plans that are known in advance, set "
        f"{override(f'{key}.known_ahead', True)}."
    )


def _begin_their_steps(times: np.ndarray) -> bool:
    """Whether a row's time is when the step before it ends. A month's last day is not."""
    distinct = np.unique(times[~np.isnan(times)])
    if times.dtype.kind != "M" or len(distinct) < 2:
        return True
    days = pd.DatetimeIndex(distinct)
    is_short = np.median(np.diff(distinct)) <= np.timedelta64(1, "D")
    return bool(is_short or days.is_month_start.all() or (days.day_of_week == 0).all())
