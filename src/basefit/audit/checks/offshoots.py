"""Columns that come from a leak, and so are known no sooner: its indicator columns, and its date."""

import numpy as np

from basefit.audit.columns import Feature
from basefit.audit.context import AuditContext, quoted
from basefit.audit.dates import words_of
from basefit.audit.sample import Sample
from basefit.findings import Finding, Level

MAX_LEVELS = 50
MIN_ROWS = 5
MAX_MISMATCHES = 0.02  # as a share of a level's rows
DATE_WORDS = {"date", "time", "datetime", "timestamp", "dt", "ts", "at", "on", "of"}
LEAK_LEVELS: tuple[Level, ...] = ("error", "warning")


def check(context: AuditContext, sample: Sample) -> list[Finding]:
    findings = []
    for level in LEAK_LEVELS:
        dropped = context.dropped(level)
        for leak in (column for column in sample.columns if column.name in dropped):
            others = set(context.candidates(sample))
            columns = [column for column in sample.columns if column in others]
            if names := [column.name for column in columns if is_indicator_of(column, leak)]:
                verb = "each mark" if names[1:] else "marks"
                findings += context.leak(names, f"{quoted(names)} {verb} one value of {leak.name!r}.", level)
            for name in (column.name for column in columns if is_date_of(column, leak)):
                context.late_dates.add(name)
                findings += context.leak([name], f"{name!r} is the date of {leak.name!r}.", level)
    return findings


def is_indicator_of(column: Feature, leak: Feature) -> bool:
    """Whether one of the column's two values stands exactly where the leak has one of its own."""
    if column.levels != 2 or not leak.discrete or not 2 <= leak.levels <= MAX_LEVELS:
        return False
    for cell in (1, 2):
        marked = column.cells == cell
        same = leak.cells == np.bincount(leak.cells[marked]).argmax()
        rarer = min(marked.sum(), (~marked).sum())
        if rarer >= MIN_ROWS and np.count_nonzero(marked != same) <= MAX_MISMATCHES * rarer:
            return True
    return False


def is_date_of(column: Feature, leak: Feature) -> bool:
    """Whether it is a date that bears the leak's name, as `status_date` does that of `status`."""
    if column.kind != "datetime" or leak.kind == "datetime":
        return False
    subject = set(words_of(column.name).split()) - DATE_WORDS
    return bool(subject) and subject == set(words_of(leak.name).split())
