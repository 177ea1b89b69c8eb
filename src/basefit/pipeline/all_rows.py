"""A run's validated model, fitted on every labelled row: the only fit that reads sealed rows."""

from dataclasses import dataclass, replace

import numpy as np

from basefit.config.schema import Config
from basefit.data.roles import NO_TIME, Roles
from basefit.data.schema import Schema
from basefit.data.table import Table
from basefit.data.target import TargetType
from basefit.data.task import Task, make_task
from basefit.errors import count, listing
from basefit.evaluation.crossval import CrossValidation, cross_validate, final_models
from basefit.evaluation.setup import Setup
from basefit.models.blend import equal_weights
from basefit.models.fitted import Fitted
from basefit.models.spec import for_rows, members_of
from basefit.pipeline.stored import StoredRun
from basefit.splitting.max_train import kept_rows


@dataclass(frozen=True)
class WholeFit:
    schema: Schema  # the run's, with the classes that only its sealed rows have
    models: tuple[Fitted, ...]  # one a head
    rows: np.ndarray  # of the table
    notes: tuple[str, ...]


def fit_on_all_rows(stored: StoredRun) -> WholeFit:
    """Nothing is chosen anew: types, parameters, blend weights and calibration are the validated ones."""
    setup, (table, task, notes) = stored.validated_setup, _whole_task(stored)
    widened = task.schema.outcomes != setup.task.schema.outcomes
    cv = _validated_choices(replace(setup, task=stored.dev_task(table)) if widened else setup, stored)
    config = _final_config(setup.config)
    models = final_models(replace(setup, config=config, task=task), cv)
    labelled, rows = _rows_of(task), kept_rows(_rows_of(task), task, config)
    if len(rows) < len(labelled):
        notes.append(f"As in validation, splitter.max_train keeps the latest of {len(labelled):,} rows.")
    elif (most := setup.config.splitter.max_train) and most < len(rows):
        notes.append(f"splitter.max_train={most} limited the folds, and does not limit this fit.")
    return WholeFit(task.schema, models, rows, tuple(notes))


def fitted_rows(stored: StoredRun) -> np.ndarray:
    """The table rows that `fit_on_all_rows` learns from."""
    task = _whole_task(stored)[1]
    return kept_rows(_rows_of(task), task, _final_config(stored.table.config))


def _rows_of(task: Task) -> np.ndarray:
    return np.unique(np.concatenate([head.samples.row for head in task.heads]))


def _final_config(config: Config) -> Config:
    """With a time, `max_train` is a window, and older rows may mislead. Without one, it only saved work."""
    splitter = config.splitter if config.dataset.time else replace(config.splitter, max_train=None)
    return replace(config, splitter=splitter, evaluation=replace(config.evaluation, predictor="refit"))


def _whole_task(stored: StoredRun) -> tuple[Table, Task, list[str]]:
    """A gap guards a score, so its rows are in. A row without a time has no place in the order."""
    table, schema, roles = stored.table, stored.setup.task.schema, stored.seal.roles
    rows, notes = _dated(table, roles), list[str]()
    targets = tuple(_with_sealed_classes(table, target, rows, notes) for target in schema.targets)
    values = [own.values(table.frame[own.outcome.column].iloc[rows], table.config.dataset) for own in targets]
    table = replace(table, stored=replace(schema, targets=targets))
    return table, make_task(table, rows[~np.isnan(values).all(axis=0)], roles), notes


def _dated(table: Table, roles: Roles) -> np.ndarray:
    return np.arange(len(table.frame)) if roles.time is None else np.flatnonzero(roles.time != NO_TIME)


def _with_sealed_classes(table: Table, target: TargetType, rows: np.ndarray, notes: list[str]) -> TargetType:
    outcome, column = target.outcome, table.frame[target.outcome.column].iloc[rows]
    if (
        not outcome.has_classes
        or (unknown := column[target.values(column, table.config.dataset) == -1]).empty
    ):
        return target
    these = f"{count(len(unknown), 'row')} with a new class of {outcome.column!r} ({listing(unknown.unique(), 4)})"
    if outcome.is_binary:
        notes.append(f"Left out, as the model was validated on two classes: {these}.")
        return target
    notes.append(f"Learned, but never validated: {these}.")
    return target.with_classes_of(unknown)


def _validated_choices(setup: Setup, stored: StoredRun) -> CrossValidation:
    """The folds are fitted again only for what the result does not hold: calibration, or weights by head."""
    heads = setup.task.heads
    model = for_rows(setup.config.model, max(len(head.samples) for head in heads))
    names = list(members_of(model))
    shares = (stored.folder.finished.model_details or {}).get("blend_weights", {})
    weighed = len(names) > 1 and bool(model.members)
    if model.calibrate or (weighed and (len(heads) > 1 or not set(names) <= set(shares))):
        return cross_validate(setup, train=False)
    weights = tuple(shares[name] for name in names) if weighed else equal_weights(len(names))
    return CrossValidation((), model=model, weights=(weights,) * len(heads))
