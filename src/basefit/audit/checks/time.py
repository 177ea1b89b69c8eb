"""Folds that train on the future: a time that is not declared, or is declared and shuffled."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from basefit.audit.columns import numbers_of
from basefit.audit.context import AuditContext, Skipped, quoted
from basefit.audit.dates import names_a_time, split_dates
from basefit.audit.probe import LENIENT_STANDARD_ERRORS, STANDARD_ERRORS, probe_of, skill_drop
from basefit.audit.rescoring import Role
from basefit.audit.sample import Sample
from basefit.config.words import override
from basefit.data.samples import Samples
from basefit.evaluation.correlation import correlation, ranks
from basefit.findings import Finding
from basefit.splitting.inner import inner_folds
from basefit.splitting.ordered import ordered_folds
from basefit.splitting.split import shuffled_time

MIN_TIMES = 8
MIN_ROWS = 100
MAX_MEASURED = 2
BLOCKS = 8  # of each val window; rows close in time err together
# Entities that are seen together at so many times are series, such as shops, and not subjects with visits.
MIN_SERIES_LENGTH = 30
MAX_UNUSED = 1 / 8  # of the rows, in one fold that keeps both a group and a time


@dataclass(frozen=True, eq=False)
class Order:
    """A possible order of the rows in time."""

    columns: tuple[str, ...]  # to declare as the time; none for the order of the file
    values: np.ndarray  # of all the head's samples; NaN where blank


def check(context: AuditContext, sample: Sample) -> list[Finding]:
    if context.setup.method == "predefined":
        raise Skipped("the parts are predefined")
    if context.dataset.in_time:
        return [] if context.setup.time_ordered else follow_declared_time(context, sample)
    orders = find_orders(context, sample)
    if not orders:
        raise Skipped("no column looks like a time")
    if len(sample.y) < MIN_ROWS:
        raise Skipped(f"fewer than {MIN_ROWS} rows")
    for order in orders[:MAX_MEASURED]:
        if findings := findings_for(context, sample, order):
            return findings
    return []


def findings_for(context: AuditContext, sample: Sample, order: Order, why: str = "") -> list[Finding]:
    """A finding if folds in this order lose skill. Its fix never costs most rows by keeping a group too."""
    rows, columns = sample.head.samples, order.columns
    role = Role("time", columns[0] if columns else None, pd.Series(order.values, rows.row))
    time = role.codes(rows.row)
    conflict = rows.group is not None and groups_span(rows.group, time)
    known = sample.positions[np.isfinite(order.values[sample.positions])]
    timed = replace(rows, time=time, group=None if conflict else rows.group).take(known)
    if (lost := skill_lost(context, sample, timed)) is None:
        return []
    message = why or "The folds mix past and future."
    message += f" In the order of {quoted(columns, 6) if columns else 'the file'}, skill falls by {lost:.2f}."
    key = (
        override("dataset.time", columns if columns[1:] else columns[0])
        if columns
        else "dataset.ordered=true"
    )
    if conflict and rows.group is not None:
        group = context.dataset.group
        if not (context.roles and are_series(rows.group, time)):
            message += f" To predict the same {group!r} later, set {key} in place of the group."
            return [Finding("undeclared_time", "info", columns, message)]
        message += f" To predict a new {group!r} instead, declare that as the group."
        context.withdraw(next(iter(context.roles)))
    finding = Finding("undeclared_time", "warning", columns, message, (key, *ordered_splitter(context)))
    return context.declare(finding, role, columns)


def groups_span(group: np.ndarray, time: np.ndarray) -> bool:
    """Whether the groups last so long that scoring new groups at later times would leave out many rows."""
    folds = ordered_folds(time, 5, group, 0)
    last = folds[-1] if folds and all(folds) else None
    return last is None or sum(map(len, last)) < (1 - MAX_UNUSED) * len(time)


def are_series(group: np.ndarray, time: np.ndarray) -> bool:
    """Whether most groups have a row at most of many times."""
    groups, times = len(np.unique(group)), len(np.unique(time))
    return times >= MIN_SERIES_LENGTH and groups * times < 2 * len(np.unique(group * len(time) + time))


def follow_declared_time(context: AuditContext, sample: Sample) -> list[Finding]:
    """The split's own finding, raised again so that its fix is joined with the others and scored."""
    if any(role.kind == "time" for role in context.roles.values()):
        return []
    rows, dataset = sample.head.samples, context.dataset
    role = Role("time", dataset.time, pd.Series(rows.time, rows.row))
    return context.declare(shuffled_time(dataset), role, ())


def ordered_splitter(context: AuditContext) -> tuple[str, ...]:
    """The override that makes the folds follow the time, unless the splitter would already."""
    follows_time = context.setup.config.splitter.method in ("auto", "holdout", "time_series")
    return () if follows_time else ("splitter=time_series",)


def find_orders(context: AuditContext, sample: Sample) -> list[Order]:
    """Dates, whole or in parts, and numbers named as a time; those that follow the file come first."""
    rows = sample.head.samples
    excluded = context.dropped("error") | context.late_dates | set(context.dataset.trusted)
    series: dict[str, pd.Series] = {column.name: rows.X[column.raw.name] for column in sample.columns}
    series |= dict(context.setup.task.spare.loc[rows.row].items())
    series = {name: column for name, column in series.items() if name not in excluded}
    orders, in_parts = [], set[str]()
    for date in split_dates(series, context.setup.task.schema):
        steps = np.diff(date.values[np.isfinite(date.values)])
        # A date with a name of its own, as of a birth, only describes a row unless the file follows it.
        if date.declarable and (date.plain or np.mean(steps >= 0) > 0.99):
            orders.append(Order(date.columns, date.values))
            in_parts |= set(date.columns)
        elif (steps >= 0).all() and len(np.unique(date.values)) >= MIN_TIMES:
            orders.append(Order((), rows.row.astype(float)))

    def follows_file(values: np.ndarray) -> float:
        return abs(correlation(ranks(values[sample.positions]), rows.row[sample.positions]))

    for name, column in series.items():
        is_date = column.dtype.kind == "M"
        if is_date or (column.dtype.kind == "f" and names_a_time(name) and name not in in_parts):
            values = numbers_of(column)
            # A small number that starts over, such as a month, is a season and orders nothing.
            if is_date or follows_file(values) > 0.9 or np.nanmax(values) > 60:
                orders.append(Order((name,), values))
    orders = [
        order
        for order in orders
        if np.isfinite(order.values).mean() >= 0.95 and pd.Series(order.values).nunique() >= MIN_TIMES
    ]
    # Of those that follow it alike, one column is simpler than several, and either says more than none.
    return sorted(
        orders,
        key=lambda order: (not order.columns, -round(follows_file(order.values), 3), len(order.columns)),
    )


def skill_lost(context: AuditContext, sample: Sample, rows: Samples) -> float | None:
    """Score the same rows twice, with as many train rows: from the past alone, and from any time."""
    time, group = rows.time, rows.group
    probe = probe_of(sample, rows, context.dropped())
    if probe is None or time is None:
        return None
    random = np.random.default_rng(context.setup.config.seed)
    mixed, ordered, blocks = [], [], []
    for number, fold in enumerate(inner_folds(rows, 4, context.setup.config.seed, classes=sample.classes)):
        past, window = rows.positions(fold.train), rows.positions(fold.val)
        val = random.permutation(window)[: (len(window) + 1) // 2]
        if group is not None:  # half of the window's groups, so that the others can be trained on
            val = window[np.isin(group[window], random.permutation(np.unique(group[window]))[::2])]
        apart = val if group is None else np.flatnonzero(np.isin(group, group[val]))
        anytime = random.permutation(np.setdiff1d(np.arange(len(rows)), apart))[: len(past)]
        mixed.append(probe.errors(anytime, val))
        ordered.append(probe.errors(past, val))
        blocks.append(number * BLOCKS + ((ranks(time[val]) - 1) * BLOCKS // len(val)).astype(int))
    if not mixed:
        return None
    standard_errors = LENIENT_STANDARD_ERRORS if neighbours_alike(probe.y, time, random) else STANDARD_ERRORS
    return skill_drop(np.concatenate(mixed), np.concatenate(ordered), np.concatenate(blocks), standard_errors)


def neighbours_alike(y: np.ndarray, time: np.ndarray, random: np.random.Generator) -> bool:
    """Whether a row's target resembles those of the rows just before it, by five standard errors."""
    # Equal times are shuffled, since the file may be sorted by its target.
    ordered = pd.DataFrame(y[np.lexsort((random.random(len(time)), time))]).rank()
    before = ordered.rolling(5, min_periods=1).mean().shift()
    correlations = [correlation(ordered[name].to_numpy(), before[name].to_numpy()) for name in ordered]
    return bool(np.nan_to_num(correlations).max() * np.sqrt(len(y)) > 5)
