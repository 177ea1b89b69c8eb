"""`splitter.max_train`: which train rows are kept. A smaller limit keeps a part of what a larger one does."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from basefit.config.schema import Config
from basefit.data.task import Task
from basefit.splitting.fold import Fold
from basefit.splitting.shuffled import units_of

# Keeps the draw apart from those of the folds and the test set.
STREAM = 2**21


def limited_folds(folds: Sequence[Fold], task: Task, config: Config) -> tuple[Fold, ...]:
    """The folds with their train rows limited.

    Each draws apart: with the same few rows in all, their scores would hide the luck of the draw.
    """
    kept = [kept_rows(fold.train, task, config, draw) for draw, fold in enumerate(folds, 1)]
    return tuple(
        replace(fold, train=rows, left_out=len(fold.train) - len(rows))
        for fold, rows in zip(folds, kept, strict=True)
    )


def kept_rows(rows: np.ndarray, task: Task, config: Config, draw: int = 0) -> np.ndarray:
    """At most `splitter.max_train` of these table rows, ascending. No other row has a say."""
    limit = config.splitter.max_train
    if limit is None or len(rows) <= limit:
        return rows
    random = np.random.default_rng([config.seed, STREAM, draw])
    roles = _roles(task, rows)
    roles = roles.iloc[random.permutation(len(roles))]
    roles = roles.iloc[_even_order(roles["class"].to_numpy())]
    if "time" in roles:
        return np.sort(roles.sort_values("time", ascending=False, kind="stable").index[:limit])
    if "unit" not in roles or len(roles) <= limit:
        return np.sort(roles.index[:limit])
    classes = roles.groupby("unit")["class"].first()
    classes = classes.iloc[random.permutation(len(classes))]
    place = classes.index[_even_order(classes.to_numpy())].get_indexer(pd.Index(roles["unit"]))
    ends = np.cumsum(np.bincount(place))
    whole = ends[ends <= limit].max(initial=0)
    # One group is cut, where whole ones would not give even half of the rows asked for.
    size = whole if whole >= max(limit / 2, 2) else limit
    return np.sort(roles.index[np.argsort(place, kind="stable")[:size]])


def _roles(task: Task, rows: np.ndarray) -> pd.DataFrame:
    """The class, time and unit by table row, for those that some head can learn from."""
    parts = []
    for head in sorted(task.heads, key=lambda head: not head.outcome.has_classes):
        samples = head.samples
        columns = {
            "class": samples.y if head.outcome.has_classes else np.full(len(samples), -1),
            "time": samples.time,
            "group": samples.group,
            "copy": samples.copy,
        }
        known = {name: values for name, values in columns.items() if values is not None}
        parts.append(pd.DataFrame(known, index=samples.row).iloc[samples.positions(rows)])
    roles = pd.concat(parts)
    roles = roles[~roles.index.duplicated()]
    units = units_of(*(roles[name].to_numpy() if name in roles else None for name in ("group", "copy")))
    return roles if units is None else roles.assign(unit=units)


def _even_order(classes: np.ndarray) -> np.ndarray:
    """An order that starts with one of each class, and has their shares right wherever it is cut."""
    by_class = pd.Series(classes).groupby(classes)
    rank, size = by_class.cumcount().to_numpy(), by_class.transform("size").to_numpy()
    return np.argsort(np.where(rank == 0, 0, (rank + 0.5) / size), kind="stable")
