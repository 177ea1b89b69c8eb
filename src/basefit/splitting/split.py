"""The folds of a run, made from the rows outside the test set."""

from collections.abc import Sequence
from dataclasses import dataclass
from operator import attrgetter
from typing import Any

import numpy as np
import pandas as pd

from basefit.config.schema import Dataset, Splitter
from basefit.data.table import Table
from basefit.data.task import Task
from basefit.errors import BasefitError, count, listing
from basefit.findings import Finding
from basefit.splitting.fold import Fold
from basefit.splitting.given import breaches
from basefit.splitting.growth import packed
from basefit.splitting.max_train import limited_folds
from basefit.splitting.seal import Seal, cost_reason
from basefit.splitting.splitters import SPLITTERS, FoldRequest
from basefit.splitting.strata import refuse_lone_classes, shares, stratified_by

SMALL_TABLE, LARGE_TABLE = 1000, 200_000
READ_BY = {
    "folds": ("kfold", "repeated_kfold", "shuffle", "time_series"),
    "repeats": ("kfold", "repeated_kfold"),
    "val_size": ("holdout", "shuffle"),
    "column": ("predefined",),
}
PARTS = ("train", "val", "test", "unused")
# In the metadata of splits.parquet, since a row may be unused for other reasons too.
LEFT_OUT = "left_out_by_max_train"
# There too: whether copies were grouped by their features. Otherwise it was by their label as well.
BY_BLOCK = "copies_by_block"
# And if the test set extends an earlier one: what that run made of each row.
ORIGIN = "origin"
# How many rows have a label, where some have none.
LABELLED = "labelled"


@dataclass(frozen=True)
class Split:
    """The folds and the test rows of a run, with what it reports of them."""

    folds: tuple[Fold, ...]
    whole_folds: tuple[Fold, ...]  # before `splitter.max_train`
    test: np.ndarray
    method: str
    description: str
    strata: list[dict[str, Any]]
    notes: tuple[str, ...] = ()
    findings: tuple[Finding, ...] = ()


def make_split(table: Table, seal: Seal, task: Task) -> Split:
    """The folds that `splitter` asks for, among the rows that the seal leaves."""
    config, method = table.config, table.config.splitter.method
    if method == "auto":
        method = _automatic(seal, config.splitter)
    if method != "predefined":
        refuse_lone_classes(table, seal.rows, " outside the test set" if len(seal.test) else "")
    folds, description = SPLITTERS[method](FoldRequest(table, seal, task, method))
    ordered = method == "time_series" or (method == "holdout" and seal.roles.time is not None)
    if not ordered and method != "predefined" and (by := stratified_by(config, task.schema.outcomes)):
        description += f", stratified by {listing(by, 3)}"
    if config.dataset.group and method != "predefined":
        description += f", grouped by {config.dataset.group}"
    notes, findings = _unused_rows(table, seal, folds[-1]) if ordered else ((), ())
    if method == "predefined":
        findings += tuple(breaches(table, seal.roles, [(fold.train, fold.val) for fold in folds], "val"))
    elif seal.roles.time is not None and not ordered:
        findings += (shuffled_time(config.dataset),)
    whole, folds, limit = folds, limited_folds(folds, task, config), config.splitter.max_train
    if any(fold.left_out for fold in folds):
        description += (
            f", train cut to {'the latest' if config.dataset.in_time else 'at most'} {limit:,} rows"
        )
    elif limit:
        notes += (f"splitter.max_train={limit} cuts no fold: none has more train rows than that.",)
    strata = shares(table, task.schema.outcomes, folds[-1 if ordered else 0], seal.test)
    findings += _unseen_classes(task, folds) + _ignored(config.splitter, method, seal)
    return Split(folds, whole, seal.test, method, description, strata, notes, findings)


def shuffled_time(dataset: Dataset) -> Finding:
    """The finding on folds that shuffle a declared time."""
    name = dataset.time
    message = f"{name!r} is the time" if name else "The rows are in time order"
    message += ", but the folds train on rows later than those they score."
    return Finding("undeclared_time", "warning", (name,) if name else (), message, ("splitter=time_series",))


def _automatic(seal: Seal, asked: Splitter) -> str:
    if asked.column:
        raise BasefitError(
            f"splitter.column={asked.column} names your own parts, which splitter=auto would not keep. "
            "Add splitter=predefined to use them, or splitter=kfold to draw other parts."
        )
    if seal.roles.time is not None:
        return "time_series"
    if len(seal.rows) < SMALL_TABLE:
        return "repeated_kfold"
    return "kfold" if len(seal.rows) <= LARGE_TABLE else "holdout"


def _ignored(asked: Splitter, method: str, seal: Seal) -> tuple[Finding, ...]:
    unread = {key: f"the splitter is {method}" for key, readers in READ_BY.items() if method not in readers}
    if seal.method == "given":
        unread |= dict.fromkeys(("test.size", "test.seed", "test.method"), "the test rows are given")
    if seal.method in ("given", "hash", "none"):
        unread["test.extends"] = "no test rows are drawn"
    values = {key: attrgetter(key)(asked) for key in unread}
    return tuple(
        Finding(
            "ignored_setting", "info", (), f"splitter.{key} is set to {value}, and ignored: {unread[key]}."
        )
        for key, value in values.items()
        if value != attrgetter(key)(Splitter())
    )


def splits_frame(
    split: Split, total: int, origin: np.ndarray | None = None, labelled: int | None = None
) -> pd.DataFrame:
    """`splits.parquet`: each table row's part in each fold."""
    columns: dict[str, Any] = {"row": np.arange(total)}
    for number, fold in enumerate(split.folds):
        codes = np.full(total, PARTS.index("unused"), np.int8)
        codes[fold.train], codes[fold.val], codes[split.test] = range(3)
        columns[f"fold_{number}"] = pd.array(PARTS, "str").take(codes)
    frame = pd.DataFrame(columns)
    frame.attrs[BY_BLOCK] = True
    if origin is not None:
        frame.attrs[ORIGIN] = packed(origin)
    if labelled not in (None, total):
        frame.attrs[LABELLED] = labelled
    if any(left_out := [fold.left_out for fold in split.folds]):
        frame.attrs[LEFT_OUT] = left_out
    return frame


def folds_from_frame(frame: pd.DataFrame, repeats: Sequence[int]) -> tuple[tuple[Fold, ...], np.ndarray]:
    """The folds and the test rows that `splits_frame` stored."""

    def rows(number: int, part: str) -> np.ndarray:
        return np.asarray(frame["row"][frame[f"fold_{number}"] == part])

    left_out = frame.attrs.get(LEFT_OUT, [0] * len(repeats))
    folds = tuple(
        Fold(rows(n, "train"), rows(n, "val"), repeat, left_out[n]) for n, repeat in enumerate(repeats)
    )
    return folds, rows(0, "test")


def _unused_rows(table: Table, seal: Seal, last: Fold) -> tuple[tuple[str, ...], tuple[Finding, ...]]:
    """The rows that gaps and groups keep out of the last fold."""
    lost = len(seal.rows) - len(last.train) - len(last.val)
    notes = (
        f"{count(lost, 'more row')} unused in the last fold, to keep val {cost_reason(table, seal.roles)}.",
    )
    unused = seal.whole - len(last.train) - len(last.val) - (len(seal.test) if seal.method == "latest" else 0)
    if seal.roles.group is None or unused < seal.whole / 4:
        return notes * bool(lost), ()
    group = str(table.config.dataset.group)
    message = (
        f"A group with a time means new groups, later, which costs {unused:,} of {seal.whole:,} rows. "
        f"To predict the same {group!r} later, declare the time alone."
    )
    return notes, (Finding("costly_split", "warning", (group,), message, ("dataset.group=null",)),)


def _unseen_classes(task: Task, folds: tuple[Fold, ...]) -> tuple[Finding, ...]:
    """Classes that some fold must predict without having seen them."""
    findings = []
    for head in task.heads:
        samples, outcome = head.samples, head.outcome
        if not outcome.has_classes:
            continue
        seen = np.array(
            [
                np.bincount(samples.y[samples.positions(f.train)], minlength=len(outcome.classes))
                for f in folds
            ]
        )
        if absent := [outcome.names[code] for code in np.flatnonzero(seen.min(axis=0) == 0)]:
            message = (
                f"In {int((seen.min(axis=1) == 0).sum())} of {count(len(folds), 'fold')}, "
                f"no train row has the class {listing(absent, 5)} of {outcome.column!r}, "
                "so it cannot be predicted there."
            )
            findings.append(Finding("rare_class", "warning", (outcome.column,), message))
    return tuple(findings)
