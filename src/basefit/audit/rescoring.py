"""An estimate of the run's val score under the audit's fixes. No test row takes part."""

from dataclasses import dataclass, replace

import numpy as np

from basefit.audit.columns import numbers_of
from basefit.data.samples import Head
from basefit.data.task import Task
from basefit.errors import BasefitError
from basefit.evaluation.crossval import cross_validate
from basefit.evaluation.intervals import mean_defined
from basefit.evaluation.setup import Setup
from basefit.findings import Finding
from basefit.splitting.inner import inner_folds
from basefit.splitting.max_train import limited_folds

# The findings whose fix changes the folds, in the order of `Change`'s fields.
REFOLDING_CHECKS = ("undeclared_group", "undeclared_time")


@dataclass(frozen=True)
class Change:
    """What some fixes do together: the columns they drop, and the group or time they declare."""

    without: tuple[str, ...] = ()
    group: str | None = None
    time: str | None = None


def change_of(findings: list[Finding]) -> Change:
    roles = {finding.check: finding.columns[0] for finding in findings if finding.columns}
    without = [
        name for finding in findings if finding.check not in REFOLDING_CHECKS for name in finding.columns
    ]
    return Change(tuple(dict.fromkeys(without)), *map(roles.get, REFOLDING_CHECKS))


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
    task, config = setup.task, setup.config
    if config.routes_by(change.without):
        setup = replace(setup, config=replace(config, model=replace(config.model, per_segment=False)))
    if change.group or change.time:
        task = replace(task, heads=tuple(with_roles(task, head, change) for head in task.heads))
        head = task.heads[0]
        folds = max(setup.config.splitter.folds, 2)
        classes = head.outcome.has_classes
        made = inner_folds(head.samples, folds, setup.config.seed, classes=classes, gap=task.gap)
        setup = replace(setup, folds=limited_folds(made, task, config))
    # A group is never a feature.
    without = [name for name in task.schema.used if name in change.without or name == change.group]
    return replace(setup, task=task.without(without) if without else task)


def with_roles(task: Task, head: Head, change: Change) -> Head:
    """The head with the group and the time that the change declares."""
    rows = head.samples

    def codes(name: str) -> np.ndarray:
        series = rows.X[name] if name in rows.X else task.spare.loc[rows.row, name]
        return np.unique(numbers_of(series), return_inverse=True, equal_nan=False)[1]

    if change.group:
        rows = replace(rows, group=codes(change.group))
    if change.time and rows.time is None:
        rows = replace(rows, time=codes(change.time))
    return replace(head, samples=rows)
