"""The columns that one join adds to a table."""

from collections.abc import Mapping, Sequence
from functools import partial

import numpy as np
import pandas as pd

from basefit.config.schema import Config, Dataset, Join
from basefit.config.words import override
from basefit.data.columns import ColumnType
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
from basefit.data.join.read import read_joined
from basefit.data.join.record import JoinRecord
from basefit.data.join.summaries import Histories, histories, over_histories, over_keys
from basefit.data.join.times import comparable_times, date_column
from basefit.data.names import matches, resolve
from basefit.data.time_of_day import with_time_of_day
from basefit.data.values.labels import as_text
from basefit.errors import BasefitError, count, listing
from basefit.findings import Finding

__all__ = ["attach", "join_inputs", "read_joined"]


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
) -> tuple[pd.DataFrame, list[str], list[Finding], JoinRecord]:
    dataset = config.dataset
    return *attach(frame, other, name, dataset.join[name], dataset, targets, types), stored or JoinRecord()


def attach(
    frame: pd.DataFrame,
    other: pd.DataFrame,
    name: str,
    join: Join,
    dataset: Dataset,
    targets: Sequence[str],
    types: Mapping[str, ColumnType] | None = None,
) -> tuple[pd.DataFrame, list[str], list[Finding]]:
    """The new columns alone, with notes and findings. No row's values depend on another row of `frame`.

    New rows come with the `types` that a run stored. These read their dates, and none of them need match.
    """
    check_join(name, join, dataset)
    plan, options = plan_of(name, join, other.columns), reading_options(join, dataset)
    by = [resolve(ours, frame.columns, f"dataset.join.{name}.by") for ours, _ in key_pairs(join)]
    _refuse_targets(name, join, plan, by, targets)
    if by:
        ours, theirs = [frame[key] for key in by], [other[key] for key in plan.keys]
        codes = key_codes(ours, theirs, name, dataset, options, types or {})
    else:
        codes = KeyCodes(np.zeros(len(frame), np.int64), np.zeros(len(other), np.int64), 1)
    findings, matched = list(codes.findings), codes.ours >= 0
    notes, on_reading = list[str](), list(codes.notes)  # new rows are told only what concerns them
    if types is None and len(frame) and not matched.any():
        raise BasefitError(
            f"dataset.join.{name} matches no row: the table has keys such as {_examples(frame[by])}, and "
            f"{join.path} has {_examples(other[list(plan.keys)])}. Check dataset.join.{name}.by."
        )
    if not matched.all():
        notes.append(
            f"dataset.join.{name}: {join.path} has no match for {(~matched).sum():,} of "
            f"{count(len(frame), 'row')}, such as {_examples(frame[by][~matched])}."
        )
    summarise: Summarise
    if plan.time:
        own = _own_times(frame, dataset)
        stored = (types or {}).get(str(own.name))
        now, then, more = comparable_times(own, other[plan.time], name, dataset, options, stored)
        seen = histories(codes, now, then)
        notes += more + _on_times(name, join, plan, seen, matched, now, then)
        if types is None and len(frame) and not (seen.end > seen.start).any():
            findings.append(_nothing_earlier(name, join, own, other[plan.time]))
        rows, summarise = seen.latest, partial(over_histories, seen=seen)
    else:
        rows, more = _only_rows(other, name, join, plan, codes)
        on_reading, summarise = on_reading + more, partial(over_keys, codes=codes)
        findings += _unused_time(other, name, join, plan, dataset, by)
    added = [(column, picked(other[column], rows)) for column in plan.columns]
    for column, functions in plan.functions.items():
        with refusals_about(name):
            results, more = summed_up(other[column], functions, summarise, options)
        added += [(f"{name}_{column}_{f}", results[f]) for f in dict.fromkeys(functions)]
        on_reading += about(name, more)
    names, more = _free_names([column for column, _ in added], [*frame.columns, *targets], name)
    columns = {new: values.array for new, (_, values) in zip(names, added, strict=True)}
    notes += on_reading + more if types is None else []
    return pd.DataFrame(columns, copy=False).set_axis(frame.index), notes, findings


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


def _on_times(
    name: str,
    join: Join,
    plan: JoinPlan,
    seen: Histories,
    matched: np.ndarray,
    now: np.ndarray,
    then: np.ndarray,
) -> list[str]:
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


def _nothing_earlier(name: str, join: Join, ours: pd.Series, theirs: pd.Series) -> Finding:
    message = (
        f"dataset.join.{name} adds nothing: no row of {join.path} is earlier than a row with its key. "
        f"{theirs.name!r} holds {listing(theirs.dropna()[:2])}, "
        f"and {ours.name!r} {listing(ours.dropna()[:2])}."
    )
    return Finding("join_time", "warning", (str(ours.name),), message)


def _unused_time(
    other: pd.DataFrame, name: str, join: Join, plan: JoinPlan, dataset: Dataset, by: list[str]
) -> list[Finding]:
    if not plan.functions or not dataset.time or matches(dataset.time, by):
        return []
    if not (dated := date_column(other, plan.keys, reading_options(join, dataset))):
        return []
    message = (
        f"dataset.join.{name} sums up all rows of {join.path}, even those whose {dated!r} is after the "
        f"row's own {dataset.time!r}. They would not be known in time, so the scores may be too good."
    )
    return [Finding("join_future", "warning", (), message, (override(f"dataset.join.{name}.time", dated),))]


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
