"""A run's validated model, fitted on every labelled row: the only fit that reads sealed rows."""

from dataclasses import dataclass, replace

import numpy as np

from basefit.config.options import is_shipped
from basefit.config.schema import Config
from basefit.data.roles import NO_TIME, Roles
from basefit.data.schema import Schema
from basefit.data.table import Table
from basefit.data.target import TargetType
from basefit.data.task import Task, make_task
from basefit.errors import BasefitError, count, figure, listing
from basefit.evaluation.crossval import cross_validate
from basefit.evaluation.final_models import final_models, restored
from basefit.evaluation.intervals import mean_defined
from basefit.evaluation.setup import Setup
from basefit.models.fitted import Fitted
from basefit.runs.result import RunResult
from basefit.runs.stored import StoredRun
from basefit.splitting.max_train import kept_rows


@dataclass(frozen=True)
class AllRowsFit:
    """The models of a final run, and the rows that they learned from."""

    schema: Schema  # the run's, with the classes that only its sealed rows have
    models: tuple[Fitted, ...]  # one a head
    rows: np.ndarray  # of the table
    notes: tuple[str, ...]


def fit_on_all_rows(stored: StoredRun) -> AllRowsFit:
    """Refits the run's model on its train, val and test rows.

    Nothing is chosen anew: types, parameters, blend weights and calibration are the validated ones. What
    a fold learns from its train rows is learned again, such as imputing, encoding and early stopping.
    """
    setup, (task, notes) = stored.validated_setup, _task_of_all_rows(stored)
    _check_partners(setup, stored.folder.finished)
    cv = restored(setup, stored.folder.finished.model_details or {})
    config = _final_config(setup.config)
    models = final_models(replace(setup, config=config, task=task), cv)
    labelled = task.rows
    rows = kept_rows(labelled, task, config)
    if len(rows) < len(labelled):
        notes.append(f"As in validation, splitter.max_train keeps the latest of {len(labelled):,} rows.")
    elif (limit := setup.config.splitter.max_train) and limit < len(rows):
        notes.append(f"splitter.max_train={limit} limited the folds, and does not limit this fit.")
    return AllRowsFit(task.schema, models, rows, tuple(notes))


def _check_partners(setup: Setup, result: RunResult) -> None:
    """Refuses an average whose partner is read from a user's file, and no longer gives the run's val."""
    model, scored = setup.config.model, result.scores.val
    unknown = [
        name for name in model.average_with if name not in model.partners and not is_shipped("model", name)
    ]
    if (
        not unknown
        or scored is None
        or (result.config.tuning.method != "none" and result.config.tuning.nested)
    ):
        return
    val = mean_defined(cross_validate(setup, train=False).val_scores(setup.metric))
    if not np.isclose(val, scored, rtol=1e-4, atol=0):
        raise BasefitError(
            f"The run averages with {listing(unknown)}, which is no longer the model that was scored: val is "
            f"now {figure(val)}, and was {figure(scored)}. Restore its file, or run again."
        )


def _final_config(config: Config) -> Config:
    """The config of one fit on all rows.

    With a time, `max_train` stays: it is a window, and older rows may mislead. Else it only saved work.
    """
    splitter = config.splitter if config.dataset.in_time else replace(config.splitter, max_train=None)
    return replace(config, splitter=splitter, evaluation=replace(config.evaluation, predictor="refit"))


def _task_of_all_rows(stored: StoredRun) -> tuple[Task, list[str]]:
    """The task of every labelled row, and notes.

    The rows of a gap are in, since a gap only guards a score. A row without a time has no place in the order.
    """
    table, schema, roles = stored.table, stored.setup.task.schema, stored.seal.roles
    rows, notes = _dated(table, roles), list[str]()
    targets = tuple(_with_sealed_classes(table, target, rows, notes) for target in schema.targets)
    values = [
        target.values(table.frame[target.outcome.column].iloc[rows], table.config.dataset)
        for target in targets
    ]
    table = replace(table, stored=replace(schema, targets=targets))
    return make_task(table, rows[~np.isnan(values).all(axis=0)], roles), notes


def _dated(table: Table, roles: Roles) -> np.ndarray:
    return np.arange(len(table.frame)) if roles.time is None else np.flatnonzero(roles.time != NO_TIME)


def _with_sealed_classes(table: Table, target: TargetType, rows: np.ndarray, notes: list[str]) -> TargetType:
    """A multiclass target gains the classes that only test rows have. A binary one leaves those rows out."""
    outcome, column = target.outcome, table.frame[target.outcome.column].iloc[rows]
    unknown = column[target.values(column, table.config.dataset) == -1] if outcome.has_classes else column[:0]
    if unknown.empty:
        return target
    labels = listing(unknown.unique(), 4)
    these = f"{count(len(unknown), 'row')} with a new class of {outcome.column!r} ({labels})"
    if outcome.is_binary:
        notes.append(f"Left out, as the model was validated on two classes: {these}.")
        return target
    notes.append(f"Learned, but never validated: {these}.")
    return target.with_classes_of(unknown)
