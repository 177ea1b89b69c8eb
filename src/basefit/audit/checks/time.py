"""Folds that train on the future: a time that is not declared, or is declared and shuffled."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd

from basefit.audit.columns import numbers_of
from basefit.audit.context import AuditContext, Skipped
from basefit.audit.probe import LENIENT_STANDARD_ERRORS, STANDARD_ERRORS, probe_of, skill_drop
from basefit.audit.sample import Sample
from basefit.config.words import override
from basefit.evaluation.correlation import correlation, ranks
from basefit.findings import Finding
from basefit.splitting.inner import inner_folds

MIN_TIMES = 8
MIN_ROWS = 100
MAX_MEASURED = 2
BLOCKS = 8  # of each val window; rows close in time err together
TIME_NAME = re.compile(
    r"^(t|ts|time|timestamp|epoch|date|datetime|year|yr|day|week|month|period|step)$|timestamp|日期|时间"
    r"| (date|ts|at)$|^(time|day|week|month) (index|id|no)$"
)


def check(context: AuditContext, sample: Sample) -> list[Finding]:
    if context.dataset.time:
        return [] if context.setup.time_ordered else [shuffled_time_finding(context, context.dataset.time)]
    if context.setup.method == "predefined":
        raise Skipped("the parts are predefined")
    times = time_columns(context, sample)
    if not times:
        raise Skipped("no column looks like a time")
    if len(sample.y) < MIN_ROWS:
        raise Skipped(f"fewer than {MIN_ROWS} rows")
    for name in list(times)[:MAX_MEASURED]:
        if (lost := skill_lost(context, sample, times[name])) is not None:
            message = f"The folds mix past and future. In the order of {name!r}, skill falls by {lost:.2f}."
            fix = (override("dataset.time", name), *ordered_splitter(context))
            return [Finding("undeclared_time", "warning", (name,), message, fix)]
    return []


def shuffled_time_finding(context: AuditContext, name: str) -> Finding:
    message = f"{name!r} is the time, but the folds train on rows later than those they score."
    return Finding("undeclared_time", "warning", (name,), message, ("splitter=time_series",))


def ordered_splitter(context: AuditContext) -> tuple[str, ...]:
    """The override that makes the folds follow the time, unless the splitter would already."""
    follows_time = context.setup.config.splitter.method in ("auto", "holdout", "time_series")
    return () if follows_time else ("splitter=time_series",)


def time_columns(context: AuditContext, sample: Sample) -> dict[str, np.ndarray]:
    """Dates, and numbers named as a time; those that follow the file's order come first."""
    table_rows = sample.head.samples.row[sample.positions]
    excluded = context.dropped("error") | set(context.dataset.trusted)
    series: dict[str, pd.Series] = {column.name: column.raw for column in sample.columns}
    series |= dict(context.setup.task.spare.loc[table_rows].items())
    times = {}
    for name, column in series.items():
        date = column.dtype.kind == "M"
        if name in excluded or not (date or (column.dtype.kind == "f" and names_a_time(name))):
            continue
        values = numbers_of(column)
        if np.isfinite(values).mean() < 0.95 or column.nunique() < MIN_TIMES:
            continue
        in_order = abs(correlation(ranks(values), table_rows))
        # A small number that starts over, such as a month, is a season and orders nothing.
        if date or in_order > 0.9 or np.nanmax(values) > 60:
            times[name] = (in_order, values)
    return {name: times[name][1] for name in sorted(times, key=lambda name: -times[name][0])}


def names_a_time(name: str) -> bool:
    """Whether the name suggests a time. That only picks what to measure; alone it raises no finding."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)
    return bool(TIME_NAME.search(" ".join(re.findall(r"[^\W\d_]+", spaced)).lower()))


def skill_lost(context: AuditContext, sample: Sample, times: np.ndarray) -> float | None:
    """Score the same rows twice, with as many train rows: from the past alone, and from any time."""
    known = np.isfinite(times)
    time = np.unique(times[known], return_inverse=True)[1]
    rows = replace(sample.head.samples.take(sample.positions[known]), time=time, group=None)
    probe = probe_of(sample, rows, context.dropped("error"))
    if probe is None:
        return None
    random = np.random.default_rng(context.setup.config.seed)
    mixed, ordered, blocks = [], [], []
    for number, fold in enumerate(inner_folds(rows, 4, context.setup.config.seed, classes=sample.classes)):
        past, window = rows.positions(fold.train), rows.positions(fold.val)
        val = random.permutation(window)[: (len(window) + 1) // 2]
        anytime = random.permutation(np.setdiff1d(np.arange(len(rows)), val))[: len(past)]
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
