"""Ways in which a join could show a row what was not known at its time."""

from contextlib import suppress

import numpy as np
import pandas as pd

from basefit.config.schema import Dataset
from basefit.config.words import override
from basefit.data.inference import infer_type
from basefit.data.join.keys import KeyCodes
from basefit.data.join.plan import JoinPlan, reading_options
from basefit.data.join.stamps import MIN_SHARE, known_at
from basefit.data.join.times import date_columns, read_written
from basefit.data.names import matches
from basefit.data.periods import PERIODS
from basefit.data.strays import glance
from basefit.errors import BasefitError, count, listing
from basefit.findings import Finding

MIN_PERIODS, MIN_TIMES_A_PERIOD = 3, 1.5  # before keys count as the periods that the rows lie in
MAX_ROWS = 50_000  # that are looked at for it
MAX_CALENDAR_VALUES = 12  # a number with so few values is a flag or a part of the calendar


def check_later_dates(
    ours: pd.DataFrame, other: pd.DataFrame, codes: KeyCodes, name: str, plan: JoinPlan, dataset: Dataset
) -> list[Finding]:
    """Findings on a join with no `time` that gives a row dates later than all of its own, which are `ours`.

    Dates of birth or of opening lie before, and pass. A sum over events after `dataset.time` is refused.
    The rest is suspicion: a contract's end is known long before it comes, and a sign-up precedes all events.
    """
    key, join = f"dataset.join.{name}", dataset.join[name]
    options = reading_options(join, dataset)
    our_times = [read_written(values, dataset, is_time=bool(dataset.time)) for _, values in ours.items()]
    later = {}
    for column in date_columns(other, plan.keys, options, dataset.time):
        with suppress(BasefitError):
            theirs = read_written(other[column], options, is_time=False)
            if alike := [times.values for times in our_times if times.are_dates == theirs.are_dates]:
                # An event of the row's own day is often its outcome, but a store may sell on its first day.
                known = known_at(theirs, None, None) if plan.functions else theirs
                latest = pd.Series(known.values).groupby(codes.theirs).max().drop(-1, errors="ignore")
                ends, now = latest.reindex(codes.ours).to_numpy(), np.fmax.reduce(alike)
                later[column] = np.flatnonzero(ends >= now if plan.functions else ends > now)
    if not (later := {column: rows for column, rows in later.items() if len(rows)}):
        return []
    column, time = next(iter(later)), ours.columns[-1]
    fact = (
        f"{key} takes rows of {join.source} whose {column!r} is not before the row's own {time!r}, for "
        f"{count(len(later[column]), 'row')}."
    )
    timed, known_ahead = override(f"{key}.time", column), override(f"{key}.known_ahead", True)
    if not plan.functions or not dataset.time:
        message = (
            f"{fact} If they came after the prediction, the scores are too good. If not, set {known_ahead}."
        )
        fix = (timed,) if dataset.time else (override("dataset.time", time), timed)
        return [Finding("join_future", "warning", (), message, fix)]
    others = f" (or {listing([found for found in later if found != column])})" * (len(later) > 1)
    raise BasefitError(
        f"{fact} If they are events, set {timed}{others}, and only earlier ones count. If all are known in "
        f"advance, set {known_ahead}."
    )


def check_unfinished_period(
    ours: pd.Series, added: pd.DataFrame, codes: KeyCodes, name: str, plan: JoinPlan, dataset: Dataset
) -> None:
    """Refuses numbers joined by a period, such as the month, that is not over at the row's time.

    Labels and flags pass, since they are known in advance.
    """
    rows = np.random.default_rng(0).permutation(len(ours))[:MAX_ROWS]
    times = read_written(ours.iloc[rows], dataset, local_clock=True)
    if not times.are_dates:
        return
    counts = (codes.ours[rows] >= 0) & ~np.isnat(times.wall)
    matched, moments = rows[counts], pd.Series(times.wall[counts])
    if dataset.aggregate.period:
        moments = moments.dt.to_period(PERIODS[dataset.aggregate.period]).dt.start_time
    if not (found := _period_of_keys(moments, [column[matched] for column in codes.by_column])):
        return
    few = min(MAX_CALENDAR_VALUES, max(2, len(np.unique(codes.ours[matched])) / 2))
    for column, values in added.iloc[matched].items():
        if values.nunique() <= few or matches(str(column), dataset.known_ahead):
            continue
        if infer_type(str(column), glance(values), dataset)[0].kind == "numeric":
            (period, places), key, join = found, f"dataset.join.{name}", dataset.join[name]
            rest = [entry for at, entry in enumerate(join.by) if at not in places]
            timed = f"set '{override(f'{key}.by', rest)}' {override(f'{key}.time', plan.keys[places[0]])}"
            if len(places) > 1:
                timed = f"give {join.source} one column for the {period}, and name it in {key}.time instead"
            raise BasefitError(
                f"{key} gives a row the {column!r} of its own {period}, which is not over at its "
                f"{dataset.time!r}. If that is known only afterwards, as a total is, {timed}, and a row gets "
                f"the {period} before. If it is known in advance, set {override(f'{key}.known_ahead', True)}."
            )


def _period_of_keys(moments: pd.Series, keys: list[np.ndarray]) -> tuple[str, list[int]] | None:
    """The period, longer than a row's time, that some of the key columns name; and their positions."""
    rows = pd.DataFrame(dict(enumerate(keys))).assign(at=moments).drop_duplicates()
    for period, frequency in (*PERIODS.items(), ("week", "W-SAT")):
        spans = rows.assign(at=rows["at"].dt.to_period(frequency).astype("int64")).drop_duplicates()
        if not MIN_PERIODS <= (size := spans["at"].nunique()) <= rows["at"].nunique() / MIN_TIMES_A_PERIOD:
            continue
        places = [at for at in range(len(keys)) if len(spans.groupby(["at", at])) <= size / MIN_SHARE]
        places = [at for at in places if spans[at].nunique() > 1]
        if places and len(spans.groupby(places)) >= size * MIN_SHARE:
            return period, places
    return None
