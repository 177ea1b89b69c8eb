"""Adversarial validation: whether a classifier can tell two sets of rows apart, and by which columns."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
import pandas as pd

from basefit.audit.columns import Feature, column_of
from basefit.audit.context import quoted
from basefit.audit.probe import MAX_FEATURES, Probe, dense_ranks
from basefit.audit.sample import distinct_rows
from basefit.audit.skill import ScreeningTarget, unexplained_by_cells
from basefit.data.samples import Samples, kind_of
from basefit.evaluation.correlation import correlation, ranks
from basefit.findings import Finding

MIN_ROWS = 20
MAX_ROWS = 1500  # of each side
MIN_AUC = 0.65
STANDARD_ERRORS = 4.0
# Later rows always differ a little, by season. They are shifted once this share is unlike all earlier rows.
MIN_NOVEL_SHARE = 0.3


@dataclass(frozen=True)
class Side:
    """One of the two sets of rows that are compared."""

    X: pd.DataFrame
    unit: np.ndarray  # rows that share one are not independent
    time: np.ndarray | None = None

    @staticmethod
    def of(rows: Samples) -> "Side":
        rows = rows.take(distinct_rows(rows))
        return Side(rows.X, rows.row if rows.group is None else rows.group, rows.time)

    def sampled(self, random: np.random.Generator) -> "Side":
        kept = np.sort(random.permutation(len(self.X))[:MAX_ROWS])
        return Side(self.X.take(kept), self.unit[kept], None if self.time is None else self.time[kept])

    def halves(self, random: np.random.Generator) -> np.ndarray:
        """Each row's half, 0 or 1: by whole units or stretches of time, so that neighbours cannot leak."""
        if self.time is not None and len(np.unique(self.time)) >= 6:
            return ((ranks(self.time) - 1) * 6 // len(self.time)).astype(int) % 2
        units, code = np.unique(self.unit, return_inverse=True)
        return random.permutation(len(units))[code] % 2


def test_shift(
    train: Samples, test: Samples, sources: dict[str, str], seed: int, without: Collection[str] = ()
) -> list[Finding]:
    """A finding if the test rows differ from the train rows. Call it only once the test set is open."""
    return find_shift(Side.of(train), Side.of(test), "test", sources, seed, without)


test_shift.__test__ = False  # type: ignore[attr-defined]


def find_shift(
    train: Side, other: Side, name: str, sources: dict[str, str], seed: int, without: Collection[str] = ()
) -> list[Finding]:
    """A finding if the AUC of telling `other` from `train` is material and beyond noise."""
    if min(len(train.X), len(other.X)) < MIN_ROWS:
        return []
    random = np.random.default_rng(seed)
    train, other = train.sampled(random), other.sampled(random)
    columns = compared_columns(train, other, sources, without)
    label = np.r_[np.zeros(len(train.X)), np.ones(len(other.X))]
    half = np.r_[train.halves(random), other.halves(random)]
    if not columns or len(np.unique(half * 2 + label)) < 4:
        return []
    probability, gains = classify(columns, label, half, random)
    new = label == 1
    auc = (ranks(probability)[new].mean() - (new.sum() + 1) / 2) / (~new).sum()
    units = [len(np.unique(side.unit)) for side in (train, other)]
    error = np.sqrt((sum(units) + 1) / (12 * units[0] * units[1]))
    if auc < max(MIN_AUC, 0.5 + STANDARD_ERRORS * error):
        return []
    if (
        train.time is not None
        and np.mean(probability[new] > np.quantile(probability[~new], 0.98)) < MIN_NOVEL_SHARE
    ):
        return []
    top = gains.groupby(level=0).sum().nlargest(3)
    names = tuple(top.index[top >= 0.25 * top.max()])
    message = f"The {name} rows differ from the train rows (AUC {auc:.2f}), most in {quoted(names)}."
    return [Finding("shift", "warning", names, message)]


def compared_columns(
    train: Side, other: Side, sources: dict[str, str], without: Collection[str]
) -> list[Feature]:
    """The columns of both sides, stacked. Under a time, those that only tell the time are left out."""
    names = [name for name in train.X if sources.get(name, name) not in without and name in other.X]
    stacked = pd.concat([train.X[names], other.X[names]], ignore_index=True)
    columns = []
    for name, series in stacked.items():
        kind = kind_of(train.X[name])
        if kind == "text":
            series, kind = series.str.len().astype(float), "numeric"
        column = column_of(sources.get(name, name), series, kind)
        if train.time is None or not is_time_proxy(column, train.time):
            columns.append(column)
    return columns


def is_time_proxy(column: Feature, time: np.ndarray) -> bool:
    """Whether the column is a date, follows the time, or changes only with the calendar."""
    values = column.values[: len(time)]
    if column.kind == "datetime" or abs(correlation(ranks(values), time)) > 0.98:
        return True
    # A year, a month or a season holds still for long stretches.
    changes = int(np.count_nonzero(np.diff(column.cells[: len(time)][np.argsort(time, kind="stable")])))
    return column.discrete and 0 < changes < len(time) / 10 and changes < len(np.unique(time)) / 5


def classify(
    columns: list[Feature], label: np.ndarray, half: np.ndarray, random: np.random.Generator
) -> tuple[np.ndarray, pd.Series]:
    """Each row's probability of being new, as judged from the other half, and the gain of each column."""
    weight = np.where(label == 1, 0.5 / label.mean(), 0.5 / (1 - label.mean()))
    probability, gains = np.zeros(len(label)), []
    for held_out in (half == 0, half == 1):
        chosen = strongest_columns(columns, label, ~held_out, random)
        X = np.column_stack([dense_ranks(column.values) for column in chosen])
        categorical = [index for index, column in enumerate(chosen) if not column.ordered]
        probe = Probe(X, categorical, label[:, None], weight)
        leaf = int(np.clip(len(label) / 50, 4, 30))
        model = probe.fitted(
            ~held_out, rounds=15, num_leaves=6, min_data_in_leaf=leaf, min_data_per_group=leaf
        )
        probability[held_out] = model.predict(X[held_out], num_threads=1)
        gains.append(pd.Series(model.feature_importance("gain"), [column.name for column in chosen]))
    return probability, pd.concat(gains)


def strongest_columns(
    columns: list[Feature], label: np.ndarray, rows: np.ndarray, random: np.random.Generator
) -> list[Feature]:
    """The columns that differ most, on the train half alone: a choice on all rows finds shift in noise."""
    if len(columns) <= MAX_FEATURES:
        return columns
    target = ScreeningTarget.build(label[rows], True, np.ones(rows.sum()), np.arange(rows.sum()), random)
    ranked = sorted(columns, key=lambda column: unexplained_by_cells(column.cells[rows], target, shrink=10))
    return ranked[:MAX_FEATURES]
