"""Smaller train sets that keep groups, copies and times whole."""

from dataclasses import replace

import numpy as np
import pandas as pd

from basefit.evaluation.crossval import CrossValidation, cross_validate
from basefit.evaluation.intervals import resampling_units
from basefit.evaluation.setup import Setup, silent
from basefit.splitting.fold import Fold

MAX_FOLDS = 5


def study_folds(setup: Setup) -> range:
    """The folds that the slow studies use: the first few, or under time the latest."""
    total = len(setup.folds)
    return range(max(0, total - MAX_FOLDS), total) if setup.time_ordered else range(min(total, MAX_FOLDS))


def row_roles(setup: Setup) -> pd.DataFrame:
    """By table row: its resampling unit, its time, and the class to spread evenly."""
    parts = []
    for head in setup.task.heads:
        samples = head.samples
        columns = {"group": samples.group, "time": samples.time, "copy": samples.copy}
        stratum = samples.y if head.outcome.has_classes and samples.group is None else 0
        known = {name: values for name, values in columns.items() if values is not None}
        parts.append(pd.DataFrame(known | {"stratum": stratum}, index=samples.row))
    table = pd.concat(parts)
    table = table[~table.index.duplicated()].sort_index()
    units = resampling_units(replace(samples, **{name: table[name].to_numpy() for name in known}))
    return table.assign(unit=table.index if units is None else units)


def share_of(train: pd.DataFrame, share: float, latest: bool, seed: int) -> np.ndarray:
    """About this share of the rows: the latest, or a random draw. With one seed, the draws are nested."""
    if latest:
        return np.asarray(
            train.index[train["time"] >= train["time"].quantile(1 - share, interpolation="higher")]
        )
    units = train.drop_duplicates("unit").sample(frac=1, random_state=seed)
    by_class = units.groupby("stratum")["unit"]
    kept = units["unit"][by_class.cumcount() < share * by_class.transform("size")]
    return np.asarray(train.index[train["unit"].isin(kept)])


def quarters(train: pd.DataFrame, random: np.random.Generator) -> list[np.ndarray]:
    """Four disjoint parts of the rows, which are as good as four independent samples."""
    parts = np.array_split(random.permutation(train["unit"].unique()), 4)
    return [np.asarray(train.index[train["unit"].isin(part)]) for part in parts]


def refit(setup: Setup, folds: list[Fold], train: bool) -> CrossValidation | None:
    """The cross-validation on these smaller folds; None if the model cannot be fitted on so few rows."""
    if min(len(fold.train) for fold in folds) < 2:
        return None
    # Each fold is a repeat of its own, since their val sets may overlap.
    apart = tuple(replace(fold, repeat=number) for number, fold in enumerate(folds))
    try:
        return cross_validate(replace(setup, folds=apart, progress=silent), train=train)
    except Exception:  # estimators refuse a small or one-class sample in ways of their own
        return None
