"""An estimate of the run's val score under the audit's fixes. No test row takes part."""

from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
import pandas as pd

from basefit.data.samples import Head
from basefit.errors import BasefitError
from basefit.evaluation.crossval import cross_validate
from basefit.evaluation.intervals import mean_defined
from basefit.evaluation.setup import Setup
from basefit.splitting.inner import inner_folds
from basefit.splitting.max_train import limited_folds


@dataclass(frozen=True, eq=False)
class Role:
    """A group or a time that a fix declares."""

    kind: Literal["group", "time"]
    column: str | None  # None for the order of the rows
    values: pd.Series  # numbers, by table row; NaN where blank

    def codes(self, rows: np.ndarray) -> np.ndarray:
        """Whole numbers from 0, in the order of the values. Each blank has one of its own."""
        values = self.values.reindex(rows).to_numpy(float)
        return np.unique(values, return_inverse=True, equal_nan=False)[1]


@dataclass(frozen=True)
class Change:
    """What some fixes do together: the columns they drop, and the roles they declare."""

    without: tuple[str, ...] = ()
    roles: tuple[Role, ...] = ()


def score_with(setup: Setup, change: Change) -> float | None:
    """The val score under the change; None where the changed run could not be made."""
    try:
        changed = changed_setup(setup, change)
        if not changed.folds or not changed.task.heads[0].samples.X.shape[1]:
            return None
        score = mean_defined(cross_validate(changed, train=False, stage="fix").val_scores(setup.metric))
    except BasefitError:
        return None
    return float(score) if score is not None and np.isfinite(score) else None


def changed_setup(setup: Setup, change: Change) -> Setup:
    """The setup without the dropped columns, and with new folds if a group or a time is declared."""
    task, config, folds = setup.task, setup.config, setup.folds
    if config.routes_by(change.without):
        config = replace(config, model=replace(config.model, per_segment=False))
    for role in change.roles:
        task = replace(task, heads=tuple(with_role(head, role) for head in task.heads))
        declared: dict[str, Any] = {role.kind: role.column} if role.column else {"ordered": True}
        config = replace(config, dataset=replace(config.dataset, **declared))
    if change.roles:
        head, number = task.heads[0], max(config.splitter.folds, 2)
        made = inner_folds(head.samples, number, config.seed, classes=head.outcome.has_classes, gap=task.gap)
        folds = limited_folds(made, task, config)
    # A group is never a feature.
    without = [name for name in task.schema.used if name in (*change.without, config.dataset.group)]
    return replace(setup, config=config, folds=folds, task=task.without(without) if without else task)


def with_role(head: Head, role: Role) -> Head:
    rows, codes = head.samples, role.codes(head.samples.row)
    return replace(
        head, samples=replace(rows, group=codes) if role.kind == "group" else replace(rows, time=codes)
    )
