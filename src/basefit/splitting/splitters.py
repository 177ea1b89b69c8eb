"""The splitters. Each takes a request, and gives its folds and a few words that describe them."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from basefit.config.schema import Splitter
from basefit.data.roles import Roles
from basefit.data.table import Table
from basefit.data.task import Task
from basefit.errors import BasefitError, count
from basefit.splitting.fold import Fold
from basefit.splitting.given import given_folds
from basefit.splitting.ordered import Parts, last_part, ordered_folds, parts_from
from basefit.splitting.seal import Seal, cost_reason, size_of_test
from basefit.splitting.shuffled import count_units, k_folds, random_splits, units_of
from basefit.splitting.strata import strata_of


@dataclass(frozen=True)
class FoldRequest:
    """What a splitter is given."""

    table: Table
    seal: Seal
    task: Task
    method: str

    @property
    def asked(self) -> Splitter:
        return self.table.config.splitter

    @property
    def roles(self) -> Roles:
        return self.seal.roles.at(self.seal.rows)

    @property
    def levels(self) -> list[np.ndarray]:
        return [level.codes for level in strata_of(self.table, self.seal.rows, self.task.schema.outcomes)]

    def units(self, parts: int) -> np.ndarray | None:
        """What stays whole in a shuffle into so many parts; refused if there are too few."""
        roles, dataset = self.roles, self.table.config.dataset
        if (kind := self.task.kind).needs_history:
            raise BasefitError(
                f"splitter={self.method} would train a {kind.name} on its future. Use splitter=time_series."
            )
        units, noun = units_of(roles.group, roles.copy), "distinct row" if roles.copy is not None else "row"
        if roles.group is not None:
            noun = f"{dataset.group!r} group"
        elif dataset.time:
            units, noun = roles.time, f"{dataset.time!r} value"
        if (have := count_units(len(self.seal.rows), units)) < parts:
            if have > 1:
                way_out = f"Set splitter.folds={have}, or add rows."
            elif roles.group is not None:
                way_out = "Set dataset.group=null, or add rows of other groups."
            else:
                way_out = "Lower splitter.test.size, or add rows."
            raise BasefitError(
                f"{count(have, noun)} left outside the test set cannot fill {parts} folds. {way_out}"
            )
        return units

    @property
    def val_size(self) -> int:
        """The number of val rows, rounded together with the test set, so that train gets its share too."""
        seal, share = self.seal, self.asked.val_size
        test = self.asked.test.size if seal.method in ("random", "latest") else 0
        size = max(
            math.floor(round(seal.whole * (share + test), 6) + 0.5) - size_of_test(seal.whole, test), 1
        )
        if size >= len(seal.rows):
            raise BasefitError(
                f"splitter.val_size={share:g} takes {size:,} of the {len(seal.rows):,} "
                "rows outside the test set, and leaves none to train on. Lower it, or splitter.test.size."
            )
        return size


def _holdout(request: FoldRequest) -> tuple[tuple[Fold, ...], str]:
    roles, rows = request.roles, request.seal.rows
    if roles.time is None:
        return _random(request, 1), "holdout"
    parts = last_part(roles.time, request.val_size, roles.group, request.task.gap)
    return _in_order(request, [parts], rows), "holdout in time order"


def _shuffle(request: FoldRequest) -> tuple[tuple[Fold, ...], str]:
    return _random(request, request.asked.folds), count(request.asked.folds, "random split")


def _random(request: FoldRequest, splits: int) -> tuple[Fold, ...]:
    seed = request.table.config.seed
    return random_splits(request.seal.rows, request.val_size, splits, request.levels, request.units(2), seed)


def _k_fold(request: FoldRequest) -> tuple[tuple[Fold, ...], str]:
    folds = request.asked.folds
    if folds < 2:
        raise BasefitError("K-fold needs splitter.folds=2 or more. For one split, use splitter=holdout.")
    repeats = request.asked.repeats or (3 if request.method == "repeated_kfold" else 1)
    made = k_folds(
        request.seal.rows, folds, repeats, request.levels, request.units(folds), request.table.config.seed
    )
    return made, f"{folds}-fold" + (f" x {repeats}" if repeats > 1 else "")


def _time_series(request: FoldRequest) -> tuple[tuple[Fold, ...], str]:
    roles, folds = request.roles, request.asked.folds
    if roles.time is None:
        raise BasefitError(
            "splitter=time_series needs the column that holds the time. Set dataset.time, or "
            "dataset.ordered=true."
        )
    task = request.task
    parts = ordered_folds(roles.time, folds, roles.group, task.gap)
    if plan := task.schema.history_plan:
        # The first rows have no past, and a fold of them alone would have nothing to fit.
        last_head = task.heads[-1]
        assert last_head.samples.time is not None
        first = last_head.samples.time.min()
        parts = [part if part and roles.time[part[0]].max() >= first else None for part in parts]
        if not (parts and all(parts)) and roles.group is None:
            parts = parts_from(roles.time, plan.val_starts(last_head, folds, task.gap), None, task.gap)
    return _in_order(request, parts, request.seal.rows), count(len(parts), "time-ordered fold")


def _in_order(request: FoldRequest, parts: Sequence[Parts | None], rows: np.ndarray) -> tuple[Fold, ...]:
    if not parts or any(part is None for part in parts):
        roles, wanted = request.roles, count(len(parts) or request.asked.folds, "fold")
        times = count(count_units(0, roles.time), "time")
        groups = "" if roles.group is None else f" and {count(len(np.unique(roles.group)), 'group')}"
        size = "val_size" if request.method == "holdout" else "folds"
        last = (
            "add rows" if roles.group is None else "set dataset.group=null to predict the same groups later"
        )
        raise BasefitError(
            f"{times}{groups} outside the test set cannot give {wanted} whose val "
            f"is {cost_reason(request.table, roles)}. Lower splitter.{size} or the gap, or {last}."
        )
    return tuple(Fold(rows[train], rows[val]) for train, val in filter(None, parts))


def _predefined(request: FoldRequest) -> tuple[tuple[Fold, ...], str]:
    folds, time, gap = (
        given_folds(request.table, request.seal.rows),
        request.seal.roles.time,
        request.task.gap,
    )
    if gap and time is not None:
        folds = tuple(
            Fold(
                f.train[(time[f.train] < time[f.val].min() - gap) | (time[f.train] >= time[f.val].min())],
                f.val,
            )
            for f in folds
        )
    return folds, f"{count(len(folds), 'fold')} from {request.asked.column}"


SPLITTERS: dict[str, Callable[[FoldRequest], tuple[tuple[Fold, ...], str]]] = {
    "holdout": _holdout,
    "kfold": _k_fold,
    "repeated_kfold": _k_fold,
    "shuffle": _shuffle,
    "time_series": _time_series,
    "predefined": _predefined,
}
