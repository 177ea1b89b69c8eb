"""One join, for the training table and for new rows: the columns that it adds, and its refusals."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from basefit.config.schema import Config, Dataset, Join
from basefit.data.column_type import ColumnType
from basefit.data.join.as_of import check_ages, early_end, usual_ages
from basefit.data.join.future import check_later_dates, check_unfinished_period
from basefit.data.join.pairing import TablePair, key_examples, pair_tables
from basefit.data.join.plan import (
    key_pairs,
)
from basefit.data.join.record import JoinRecord
from basefit.data.join.times import date_columns
from basefit.data.kind import declared_kind
from basefit.data.names import matches
from basefit.data.values.labels import NO_NUMBER, spelled_as
from basefit.errors import BasefitError, count, listing
from basefit.findings import Finding

# New rows have lost their matches if this share has none, on top of three times the share in training.
MAX_UNMATCHED_SHARE, UNMATCHED_FACTOR = 0.25, 3
MAX_NEW_KEYS = 4  # so few may just be new, however many rows they have


def join_inputs(join: Join, dataset: Dataset) -> tuple[str, ...]:
    """The main table's columns that the join reads."""
    times = (dataset.time, *dataset.time_parts) if join.time else ()
    return tuple(dict.fromkeys([*(ours for ours, _ in key_pairs(join)), *filter(None, times)]))


@dataclass(frozen=True)
class FittedJoin:
    columns: pd.DataFrame  # the new ones alone
    notes: list[str]
    findings: list[Finding]
    record: JoinRecord


def fit_join(
    frame: pd.DataFrame,
    other: pd.DataFrame,
    name: str,
    config: Config,
    targets: Sequence[str],
    sealed: np.ndarray | None = None,
) -> FittedJoin:
    """Joins `other` to the training table, and records what new rows will be held to.

    No row's values depend on another row of `frame`, and no message quotes a row that is `sealed`.
    """
    quotable = np.ones(len(frame), bool) if sealed is None else ~sealed
    pair = pair_tables(frame, other, name, config, targets, {}, True, quotable)
    plan, join, dataset = pair.plan, pair.join, config.dataset
    if len(frame) and not pair.has_key.any():
        raise BasefitError(
            f"dataset.join.{name} matches no row: the table has keys such as "
            f"{key_examples(pair.keys[quotable])}, and {join.source} has "
            f"{key_examples(other[list(plan.keys)])}. Check dataset.join.{name}.by."
        )
    record, findings = JoinRecord(numeric_keys=True), list(pair.codes.findings)
    found = pair.joined_rows({}, None)
    if (timed := found.timed) and len(frame):
        _require_earlier(pair, timed.seen.latest >= 0)
        if not (found.rows >= 0).any():
            raise BasefitError(
                f"dataset.join.{name} adds nothing: no row has one with its key in {join.source} within "
                f"{listing(plan.windows)} before it. Widen dataset.join.{name}.window."
            )
        findings += early_end(timed, name, join.source)
        table_age, match_age = usual_ages(timed, bool(pair.by and plan.columns and not plan.windows))
        record = replace(
            record, period=timed.period, zone=timed.zone, table_age=table_age, match_age=match_age
        )
    if len(frame):
        record = replace(record, matched=float(pair.matched(found).mean()))
    columns, column_notes = pair.added_columns(found, record.types, is_training=True)
    notes = [*pair.unmatched_notes(), *found.row_notes, *pair.codes.notes, *found.table_notes, *column_notes]
    if timed:
        declared_kind(config).check_timed_join(config, name, list(columns), timed.now)
    elif len(frame) and not join.known_ahead:
        findings += _check_untimed(pair, columns)
        if pair.by_date and not declared_kind(config).needs_history:
            notes.append(
                f"dataset.join.{name} gives a row the values of its own {dataset.time!r}. If they are not "
                f"known in advance, name that column in dataset.join.{name}.time instead."
            )
    return FittedJoin(columns, notes, findings, record)


def repeat_join(
    frame: pd.DataFrame,
    other: pd.DataFrame,
    name: str,
    config: Config,
    targets: Sequence[str],
    types: Mapping[str, ColumnType],
    record: JoinRecord,
    sealed: bool = False,
) -> tuple[pd.DataFrame, list[str]]:
    """The columns that the join adds to new rows, whose columns have these `types`; with notes.

    Refused if the rows find far fewer matches, or far older ones, than the `record` has of training.
    """
    quotable = np.full(len(frame), not sealed)
    pair = pair_tables(frame, other, name, config, targets, types, record.numeric_keys, quotable)
    found = pair.joined_rows(types, record)
    notes, used = [*pair.unmatched_notes(), *found.row_notes], _rows_used(frame, config, pair.join, targets)
    if found.timed and len(frame):
        times = None if sealed else pair.times
        notes += check_ages(found.timed, times, used, name, pair.join.source, record)
    _check_matches(pair, pair.matched(found), used, record)
    return pair.added_columns(found, dict(record.types), is_training=False)[0], notes


def joined_columns(
    frame: pd.DataFrame,
    other: pd.DataFrame,
    name: str,
    config: Config,
    targets: Sequence[str],
    types: Mapping[str, ColumnType] | None = None,
    stored: JoinRecord | None = None,
    *,
    sealed: np.ndarray | None = None,
) -> tuple[pd.DataFrame, list[str], list[Finding], JoinRecord]:
    if stored:
        hidden = sealed is not None and bool(sealed.any())
        return *repeat_join(frame, other, name, config, targets, types or {}, stored, hidden), [], stored
    fitted = fit_join(frame, other, name, config, targets, sealed)
    return fitted.columns, fitted.notes, fitted.findings, fitted.record


def _check_untimed(pair: TablePair, columns: pd.DataFrame) -> list[Finding]:
    """Looks for signs that a join with no `time` shows a row what came after it."""
    frame, dataset = pair.frame, pair.dataset
    about_join = pair.codes, pair.name, pair.plan, dataset
    if matches(dataset.time or "", frame.columns):
        findings = [] if pair.by_date else check_later_dates(pair.times.to_frame(), pair.other, *about_join)
        check_unfinished_period(pair.times, columns, *about_join)
        return findings
    if pair.plan.functions and (dates := date_columns(frame, pair.by, dataset, None)):
        return check_later_dates(frame[dates], pair.other, *about_join)
    return []


def _rows_used(frame: pd.DataFrame, config: Config, join: Join, targets: Sequence[str]) -> np.ndarray:
    """The rows whose joined values are used. Of the rows that follow a history, only plans are."""
    if not declared_kind(config).needs_history or (join.known_ahead and config.dataset.known_ahead):
        return np.ones(len(frame), bool)
    blank, used = (*NO_NUMBER, *config.dataset.na_values), np.zeros(len(frame), bool)
    for target in set(targets) & set(frame):
        used |= frame[target].notna().to_numpy() & ~spelled_as(frame[target], blank)
    return used


def _check_matches(pair: TablePair, matched: np.ndarray, used: np.ndarray, record: JoinRecord) -> None:
    """A model that has hardly seen a row without the joined values cannot do without them."""
    keys, lost, path = pair.keys, used & ~matched, pair.join.source
    allowed = MAX_UNMATCHED_SHARE + UNMATCHED_FACTOR * (1 - record.matched)
    if keys[used].empty or lost[used].mean() <= allowed:
        return
    if pair.by_date or len(keys[lost].drop_duplicates()) > MAX_NEW_KEYS:
        shown = keys[lost & pair.quotable]
        examples = f", such as {listing(map(repr, keys.columns))} {key_examples(shown)}" * bool(len(shown))
        raise BasefitError(
            f"dataset.join.{pair.name} finds nothing in {path} for {lost.sum():,} of "
            f"{count(int(used.sum()), 'row')}{examples}. In training, {record.matched:.0%} had a match. "
            f"Spell the keys as that table does, or put one that has them at {path}."
        )


def _require_earlier(pair: TablePair, matched: np.ndarray) -> None:
    if matched.any():
        return
    key, ours, theirs = f"dataset.join.{pair.name}", pair.times[pair.quotable], pair.other[pair.plan.time]
    fix = f"Take {ours.name!r} out of {key}.by" if pair.by_date else f"Check {key}.time"
    raise BasefitError(
        f"{key} adds nothing: no row of {pair.join.source} is earlier than a row with its key. "
        f"{theirs.name!r} holds {listing(theirs.dropna()[:2])}, and {ours.name!r} "
        f"{listing(ours.dropna()[:2])}. {fix}."
    )
