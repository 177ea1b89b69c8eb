"""The columns that one join adds to a table."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from basefit.config.schema import Config, Dataset, Join
from basefit.data.columns import ColumnType
from basefit.data.join.as_of import AsOf, as_of, check_ages, early_end, usual_ages
from basefit.data.join.future import check_later_dates, check_own_period
from basefit.data.join.keys import KeyCodes, key_codes
from basefit.data.join.operands import Summarise, picked, summed_up
from basefit.data.join.plan import (
    JoinPlan,
    about,
    check_join,
    key_pairs,
    plan_of,
    reading_options,
    refusals_about,
)
from basefit.data.join.record import JoinRecord
from basefit.data.join.summaries import over_histories, over_keys
from basefit.data.join.times import date_columns
from basefit.data.kind import declared_kind
from basefit.data.names import matches, resolve
from basefit.data.time_of_day import with_time_of_day
from basefit.data.values.labels import NO_NUMBER, as_text, spelled_as
from basefit.errors import BasefitError, count, listing
from basefit.findings import Finding

# New rows have lost their matches if this share has none, on top of three times the share in training.
MAX_UNMATCHED_SHARE, UNMATCHED_FACTOR = 0.25, 3
MAX_NEW_KEYS = 4  # so few may just be new, however many rows they have


def join_inputs(join: Join, dataset: Dataset) -> tuple[str, ...]:
    """The main table's columns that the join reads."""
    times = (dataset.time, dataset.time_of_day) if join.time else ()
    return tuple(dict.fromkeys([*(ours for ours, _ in key_pairs(join)), *filter(None, times)]))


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
    """The new columns alone, with notes and findings. No row's values depend on another row of `frame`.

    New rows come with the `types` of their columns and with what the run `stored` of the join.
    No message quotes a row that is `sealed`.
    """
    dataset, join, types = config.dataset, config.dataset.join[name], types or {}
    check_join(name, join, dataset)
    plan, options = plan_of(name, join, other.columns), reading_options(join, dataset)
    by = [resolve(ours, frame.columns, f"dataset.join.{name}.by") for ours, _ in key_pairs(join)]
    _refuse_targets(name, join, plan, by, targets)
    record = stored or JoinRecord(numeric_keys=True)
    quotable = np.ones(len(frame), bool) if sealed is None else ~sealed
    if by:
        ours, theirs = [frame[key] for key in by], [other[key] for key in plan.keys]
        codes = key_codes(ours, theirs, name, dataset, options, types, record.numeric_keys, quotable)
    else:
        codes = KeyCodes(np.zeros(len(frame), np.int64), np.zeros(len(other), np.int64), 1)
    findings, matched = list(codes.findings), codes.ours >= 0
    notes = _on_keys(frame[by], other[list(plan.keys)], matched, name, join, not stored, quotable)
    on_reading = list(codes.notes)  # new rows are told only what concerns them
    judged, by_date = _judged(frame, config, join, targets), bool(matches(dataset.time or "", by))
    summarise: Summarise
    if plan.time:
        own = _own_times(frame, dataset)
        timed = as_of(own, other[plan.time], codes, name, dataset, types.get(str(own.name)), stored)
        notes += [*timed.notes, *_on_times(name, join, plan, timed, matched)]
        rows, summarise = timed.seen.latest, partial(over_histories, seen=timed.seen)
        matched = rows >= 0
        if stored and len(frame):
            notes += check_ages(timed, own, judged, name, str(join.path), stored)
        elif len(frame):
            _require_earlier(matched, name, join, own[quotable], other[plan.time], by_date)
            findings += early_end(timed, name, str(join.path))
            table_age, match_age = usual_ages(timed, bool(by and plan.columns))
            record = JoinRecord(timed.period, timed.zone, True, 0.0, table_age, match_age)
    else:
        rows, more = _only_rows(other, name, join, plan, codes)
        on_reading, summarise = on_reading + more, partial(over_keys, codes=codes)
    record = replace(record, types=dict(record.types))
    if stored:
        _check_matches(frame[by][judged], matched[judged], name, join, stored, by_date)
    elif len(frame):
        record = replace(record, matched=float(matched.mean()))
    added = [(column, picked(other[column], rows)) for column in plan.columns]
    for column, functions in plan.functions.items():
        with refusals_about(name):
            results, more = summed_up(other[column], functions, summarise, options, record.types, not stored)
        added += [(f"{name}_{column}_{f}", results[f]) for f in dict.fromkeys(functions)]
        on_reading += about(name, more)
    names, more = _free_names([column for column, _ in added], [*frame.columns, *targets], name)
    if plan.time and not stored:
        declared_kind(config).check_timed_join(config, name, names, timed.now)
    columns = {new: values.array for new, (_, values) in zip(names, added, strict=True)}
    notes += [] if stored else on_reading + more
    joined = pd.DataFrame(columns, copy=False).set_axis(frame.index)
    if not (plan.time or stored or join.known_ahead or frame.empty):
        if matches(dataset.time or "", frame.columns):
            own = _own_times(frame, dataset)
            findings += (
                [] if by_date else check_later_dates(own.to_frame(), other, codes, name, plan, dataset)
            )
            check_own_period(own, joined, codes, name, plan, dataset)
            notes += [_on_same_date(name, dataset)] * (by_date and not declared_kind(config).needs_history)
        elif plan.functions and (dates := date_columns(frame, by, dataset, None)):
            findings += check_later_dates(frame[dates], other, codes, name, plan, dataset)
    return joined, notes, findings, record


def _on_keys(
    ours: pd.DataFrame,
    theirs: pd.DataFrame,
    matched: np.ndarray,
    name: str,
    join: Join,
    is_training: bool,
    quotable: np.ndarray,
) -> list[str]:
    if matched.all():
        return []
    if is_training and not matched.any():
        raise BasefitError(
            f"dataset.join.{name} matches no row: the table has keys such as {_examples(ours[quotable])}, "
            f"and {join.path} has {_examples(theirs)}. Check dataset.join.{name}.by."
        )
    shown = ours[~matched & quotable]
    return [
        f"dataset.join.{name}: {join.path} has no match for {(~matched).sum():,} of "
        f"{count(len(ours), 'row')}{f', such as {_examples(shown)}' if len(shown) else ''}."
    ]


def _on_same_date(name: str, dataset: Dataset) -> str:
    return (
        f"dataset.join.{name} gives a row the values of its own {dataset.time!r}. If they are not known in "
        f"advance, name that column in dataset.join.{name}.time instead."
    )


def _judged(frame: pd.DataFrame, config: Config, join: Join, targets: Sequence[str]) -> np.ndarray:
    """The rows whose joined values are used. Of the rows that follow a history, only plans are."""
    if not declared_kind(config).needs_history or (join.known_ahead and config.dataset.known_ahead):
        return np.ones(len(frame), bool)
    blank, judged = (*NO_NUMBER, *config.dataset.na_values), np.zeros(len(frame), bool)
    for target in set(targets) & set(frame):
        judged |= frame[target].notna().to_numpy() & ~spelled_as(frame[target], blank)
    return judged


def _check_matches(
    keys: pd.DataFrame, matched: np.ndarray, name: str, join: Join, stored: JoinRecord, by_date: bool
) -> None:
    """A model that has hardly seen a row without the joined values cannot do without them."""
    allowed = MAX_UNMATCHED_SHARE + UNMATCHED_FACTOR * (1 - stored.matched)
    if keys.empty or (~matched).mean() <= allowed:
        return
    if by_date or len(keys[~matched].drop_duplicates()) > MAX_NEW_KEYS:
        raise BasefitError(
            f"dataset.join.{name} finds nothing in {join.path} for {(~matched).sum():,} of "
            f"{count(len(keys), 'row')}, such as {listing(map(repr, keys.columns))} "
            f"{_examples(keys[~matched])}. In training, {stored.matched:.0%} had a match. Spell the keys as "
            f"that table does, or put one that has them at {join.path}."
        )


def _refuse_targets(name: str, join: Join, plan: JoinPlan, by: list[str], targets: Sequence[str]) -> None:
    for target in targets:
        if matches(target, by):
            raise BasefitError(
                f"dataset.join.{name}.by names the target {target!r}, so the added columns would give the "
                "answer away. Join by columns that are known before it is."
            )
        if matches(target, [*plan.columns, *plan.functions]):
            raise BasefitError(
                f"dataset.join.{name} takes {target!r} from {join.path}, and that is the target, so the "
                "answers of val and test rows could reach the features. For its past values, use "
                "target=forecast; for its mean by a key, model.transformer. To join the rest, name them in "
                f"dataset.join.{name}.{'functions' if plan.functions else 'columns'}."
            )


def _own_times(frame: pd.DataFrame, dataset: Dataset) -> pd.Series:
    day = resolve(str(dataset.time), frame.columns, "dataset.time")
    if not (clock := matches(dataset.time_of_day or "", frame.columns)):  # none, or already part of the day
        return frame[day]
    both = frame[list({day, clock[0]})].reset_index(drop=True)
    return with_time_of_day(both, Dataset(time=day, time_of_day=clock[0]))[day]


def _only_rows(
    other: pd.DataFrame, name: str, join: Join, plan: JoinPlan, codes: KeyCodes
) -> tuple[np.ndarray, list[str]]:
    """For each of our rows, the one of theirs with its key, or -1."""
    row_of = np.full(codes.size + 1, -1)
    if not plan.columns:
        return row_of[codes.ours], []
    keyed = np.flatnonzero(codes.theirs >= 0)
    row_of[codes.theirs[keyed]] = keyed
    if not (repeats := len(keyed) - int((row_of >= 0).sum())):
        return row_of[codes.ours], []
    for column in plan.columns:
        labels = other[column].factorize()[0]
        if len(differing := keyed[labels[keyed] != labels[row_of[codes.theirs[keyed]]]]):
            rows = other[codes.theirs == codes.theirs[differing[0]]]
            function = "last" if other[column].dtype == "str" else "mean"
            raise BasefitError(
                f"{join.path} has {len(rows):,} rows for the key {_examples(rows[list(plan.keys)][:1])}, "
                f"which differ in {column!r}, so the join would multiply rows. Sum them up, as with "
                f"'dataset.join.{name}.functions={{{column}:[{function}]}}'; take the latest earlier one "
                f"with dataset.join.{name}.time; or add a column to dataset.join.{name}.by."
            )
    note = f"{join.path} has {count(repeats, 'repeat')} of a key with the same values, taken once."
    return row_of[codes.ours], [f"dataset.join.{name}: {note}"]


def _on_times(name: str, join: Join, plan: JoinPlan, timed: AsOf, matched: np.ndarray) -> list[str]:
    seen, now, then = timed.seen, timed.now, timed.known
    sizes = seen.end - seen.start
    last = seen.end[sizes > 1] - 1
    tied = (then[seen.order[last]] == then[seen.order[last - 1]]).sum() if plan.columns else 0
    facts = {
        f"{join.path} has {{}} with no {plan.time!r}, left out.": np.isnan(then).sum(),
        "Nothing is joined to {} with no time.": (matched & np.isnan(now)).sum(),
        f"{join.path} has the key but nothing earlier for {{}}.": (
            matched & ~np.isnan(now) & (sizes == 0)
        ).sum(),
        f"For {{}}, several in {join.path} are the latest, and the last in the file is taken.": tied,
    }
    return [
        f"dataset.join.{name}: {text.replace('{}', count(int(rows), 'row'))}"
        for text, rows in facts.items()
        if rows
    ]


def _require_earlier(
    matched: np.ndarray, name: str, join: Join, ours: pd.Series, theirs: pd.Series, by_date: bool
) -> None:
    if not matched.any():
        fix = (
            f"Take {ours.name!r} out of dataset.join.{name}.by"
            if by_date
            else f"Check dataset.join.{name}.time"
        )
        raise BasefitError(
            f"dataset.join.{name} adds nothing: no row of {join.path} is earlier than a row with its key. "
            f"{theirs.name!r} holds {listing(theirs.dropna()[:2])}, and {ours.name!r} "
            f"{listing(ours.dropna()[:2])}. {fix}."
        )


def _free_names(wanted: list[str], taken: list[str], name: str) -> tuple[list[str], list[str]]:
    names: list[str] = []
    for column in wanted:
        new = column
        while new in taken or new in names or (new != column and new in wanted):
            new = f"{name}_{new}"
        names.append(new)
    renamed = [f"{old!r} is added as {new!r}" for old, new in zip(wanted, names, strict=True) if old != new]
    return names, [f"dataset.join.{name}: {listing(renamed, 4)}, since the name is taken."] * bool(renamed)


def _examples(keys: pd.DataFrame) -> str:
    shown = [as_text(values).fillna("(blank)") for _, values in keys[:1000].drop_duplicates()[:3].items()]
    return listing(" + ".join(key) for key in zip(*shown, strict=True))
