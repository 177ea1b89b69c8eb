"""The strata that a split keeps even, and each one's share of every set."""

import shlex
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from basefit.config.schema import Config
from basefit.config.words import override
from basefit.data.column_type import apply_type
from basefit.data.inference import infer_type
from basefit.data.outcome import Outcome
from basefit.data.table import Table
from basefit.data.target import read_target
from basefit.data.values.labels import label_key
from basefit.errors import BasefitError, count, listing
from basefit.splitting.divide import nest
from basefit.splitting.fold import Fold

MAX_UNBINNED = 20
DEFAULT_BINS = 5
MAX_SHOWN = 40


@dataclass(frozen=True)
class Level:
    """One column's strata: a code for each row, and a name for each code."""

    codes: np.ndarray
    names: list[str]


def stratified_by(config: Config, outcomes: tuple[Outcome, ...]) -> tuple[str, ...]:
    """The columns to stratify by."""
    stratify, bins = config.splitter.stratify, config.splitter.bins
    if isinstance(stratify, bool):
        auto = [o.column for o in outcomes if o.has_classes or {"*", o.column} & set(bins)]
        stratify = tuple(auto) if stratify else ()
    if unused := [name for name in bins if name not in stratify and (name != "*" or not stratify)]:
        raise BasefitError(
            f"splitter.bins is set for {listing(unused)}, which is no stratum. "
            "Name the column in splitter.stratify."
        )
    return stratify


def strata_of(table: Table, rows: np.ndarray, outcomes: tuple[Outcome, ...], sealed: int = 0) -> list[Level]:
    """The nested strata of these rows, outermost first. No name quotes one of the last `sealed` rows."""
    classes = {outcome.column for outcome in outcomes if outcome.has_classes}
    return [
        _level(table.frame[name].iloc[rows], table.config, name in classes, sealed)
        for name in stratified_by(table.config, outcomes)
    ]


def shares(table: Table, outcomes: tuple[Outcome, ...], fold: Fold, test: np.ndarray) -> list[dict[str, Any]]:
    """Each stratum's share of the table, of each set, and of a plain random draw of the last set's size."""
    rows = np.r_[fold.train, fold.val, test]
    if not (levels := strata_of(table, rows, outcomes, len(test))):
        return []
    stratum = nest([level.codes for level in levels], len(rows))[-1]
    train, val, held = np.split(stratum, [len(fold.train), len(fold.train) + len(fold.val)])
    drawn = np.random.default_rng(table.config.splitter.test.seed).choice(
        stratum, len(held) or len(val), False
    )
    sets = {"overall": stratum, "train": train, "val": val, "test": held, "random": drawn}
    counts = {name: np.bincount(codes, minlength=stratum.max() + 1) for name, codes in sets.items()}
    first = np.unique(stratum, return_index=True)[1]
    return [
        {"stratum": " / ".join(level.names[level.codes[first[code]]] for level in levels)}
        | {name: sizes[code] / sizes.sum() if sizes.any() else None for name, sizes in counts.items()}
        for code in np.sort(np.argsort(-counts["overall"], kind="stable")[:MAX_SHOWN])
        if counts["train"][code] or counts["val"][code]  # else its name would be a sealed value
    ]


def refuse_lone_classes(table: Table, rows: np.ndarray, where: str = "") -> None:
    """Refuses a class with one row, which cannot be both learned and validated."""
    config = table.config
    for name in config.target_columns:
        column = table.frame[name].iloc[rows]
        target = read_target(column, config)[0]
        if target.number:
            continue
        y = target.values(column, config.dataset)
        sizes = np.bincount(y[y >= 0].astype(np.int64))
        if lone := [label for label, size in zip(target.outcome.classes, sizes, strict=True) if size == 1]:
            kept = f"`{name}` not in {lone!r}"
            query = f"({config.dataset.query}) and {kept}" if config.dataset.query else kept
            number = "" if isinstance(lone[0], str) else " If it is a number, set target=regression."
            raise BasefitError(
                f"{name!r} has {count(len(lone), 'label')} with only 1 row{where}: {listing(lone, 8)}. "
                "A class needs a row to learn from and one to validate on. Merge it with another, or "
                f"leave it out: {shlex.quote(override('dataset.query', query))}.{number}"
            )


def _level(column: pd.Series, config: Config, classes: bool, sealed: int) -> Level:
    name = str(column.name)
    bins = config.splitter.bins.get(name, config.splitter.bins.get("*"))
    named_in_bins = name in config.splitter.bins
    if not classes and (named_in_bins or column.nunique() > MAX_UNBINNED):
        number = infer_type(name, column, config.dataset, role="number" if named_in_bins else "feature")[0]
        if number.kind == "numeric":
            return _binned(
                name, apply_type(number, column)[0], DEFAULT_BINS if bins is None else bins, sealed
            )
    codes = label_key(column).factorize(sort=True, use_na_sentinel=False)[0]
    spellings = column.iloc[np.unique(codes, return_index=True)[1]]
    return Level(codes, ["missing" if pd.isna(value) else str(value) for value in spellings])


def _binned(name: str, values: pd.Series, bins: int | list[float], sealed: int) -> Level:
    valid = bins >= 2 if isinstance(bins, int) else len(bins) > 2 and bool(np.all(np.diff(bins) > 0))
    if not valid or values.isna().all():
        raise BasefitError(
            f"splitter.bins for {name!r} needs a column of numbers, and a count of 2 or more or at least "
            f"three rising edges; it is {bins}."
        )
    edges = (
        np.unique(values.quantile(np.linspace(0, 1, bins + 1))) if isinstance(bins, int) else np.array(bins)
    )
    if (outside := (values < edges[0]) | (values > edges[-1])).any():
        raise BasefitError(
            f"splitter.bins leaves out {count(outside.sum(), 'value')} of {name!r}. "
            "Widen the edges; -inf and inf are allowed."
        )
    names = [f"{low:g} to {high:g}" for low, high in pairwise(edges)] or [f"{edges[0]:g}"]
    codes = np.where(values.isna(), len(names), np.searchsorted(edges[1:-1], values))
    if isinstance(bins, int):
        shown = values.iloc[: len(values) - sealed].groupby(codes[: len(values) - sealed])
        lows, highs = (ends.reindex(range(len(names))) for ends in (shown.min(), shown.max()))
        names = [f"{low:g} to {high:g}" for low, high in zip(lows, highs, strict=True)]
    return Level(codes, [*names, "missing"])
