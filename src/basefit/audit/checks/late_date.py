"""A date that the outcome sets: the time from another date to it gives the target away.

A booking's last change lies before its arrival if it was cancelled, and after it if not. An honest span,
such as an age, can be strong too, so this is only a warning.
"""

from itertools import combinations, islice

import numpy as np
import pandas as pd

from basefit.audit.columns import column_of
from basefit.audit.context import AuditContext, as_skill, quoted
from basefit.audit.dates import split_dates
from basefit.audit.sample import Sample
from basefit.audit.strength import NOISY_LABELS
from basefit.findings import Finding

MAX_DATES = 6
MIN_LEAD = 3  # either date alone leaves this many times as much as the span between them


def check(context: AuditContext, sample: Sample) -> list[Finding]:
    columns = list(context.candidates(sample))
    whole = list(islice((column for column in columns if column.kind == "datetime"), MAX_DATES))
    if not whole or context.forecast:
        return []
    dates: dict[tuple[str, ...], np.ndarray] = {(column.name,): seconds_of(column.raw) for column in whole}
    for date in split_dates({column.name: column.raw for column in columns}, context.setup.task.schema):
        dates[date.columns] = date.values
    known = (context.dataset.time, *context.dataset.known_ahead)
    for pair in combinations(dates, 2):
        # The later date is the suspect, and one in parts is a plan, such as the day of arrival.
        start, end = sorted(pair, key=lambda names: (len(names) == 1, np.nanmean(dates[names])))
        start, end = (end, start) if end[0] in known else (start, end)
        span = column_of("span", pd.Series(dates[end] - dates[start]))
        unexplained = sample.unexplained_by(span)
        if sample.classes and unexplained < 0.5:
            unexplained = min(unexplained, sample.unexplained_by_splits(span))
        if len(end) > 1 or unexplained > NOISY_LABELS or not sample.is_significant(unexplained, 3):
            continue
        alone = min(sample.unexplained_by(column_of("date", pd.Series(dates[names]))) for names in pair)
        if alone > MIN_LEAD * unexplained:
            message = f"The time from {quoted(start)} to {end[0]!r} gives {sample.outcome.column!r} away"
            if findings := context.leak(end, f"{message} (skill {as_skill(unexplained)}).", "warning"):
                context.late_dates.add(end[0])
                return findings
    return []


def seconds_of(dates: pd.Series) -> np.ndarray:
    """Seconds since 1970 by the local clock, as a date in parts counts them."""
    return np.asarray((dates.dt.tz_localize(None) - pd.Timestamp(0)).dt.total_seconds(), float)
