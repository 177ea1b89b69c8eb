"""The drift between a stored run's table and later rows."""

from dataclasses import replace

import numpy as np
import pandas as pd

from basefit.data.roles import Roles
from basefit.data.schema import Schema, typed_features
from basefit.data.table import Table
from basefit.monitoring.drift import Period, importances, moved_columns
from basefit.monitoring.groups import unnamed_group_size
from basefit.monitoring.later_rows import LaterRows
from basefit.monitoring.result import ColumnDrift
from basefit.runs.predictor import Predictor
from basefit.runs.stored import StoredRun


def drift_since_run(
    stored: StoredRun,
    predictor: Predictor,
    later: LaterRows,
    counted: np.ndarray,
    scored: np.ndarray,
) -> tuple[tuple[ColumnDrift, ...], tuple[ColumnDrift, ...]]:
    """The features that drifted, the most important first, and the targets that did.

    The reference is the rows outside the test set. The time column is never listed.
    """
    setup, schema, roles = stored.setup, later.table.stored, stored.seal.roles
    assert schema
    learned = setup.task.rows
    now = _period(later.table, schema, later.roles, counted)
    if (size := round(unnamed_group_size(stored, later))) > 1:
        now = replace(now, unit=np.arange(len(counted)) // size)
    features = moved_columns(_period(stored.table, schema, roles, learned), now)
    inputs, built = setup.task.heads[0].samples.inputs, {moved.column: list[str]() for moved in features}
    for name in inputs.X:
        built.get(predictor.schema.sources.get(name, name), []).append(name)
    importance = importances(predictor.models[0], inputs, built, setup.config.dataset.segment)
    for moved in features:
        moved.importance = importance[moved.column]
    targets = moved_columns(
        _period(stored.table, schema, roles, learned, of_targets=True),
        _period(later.table, schema, later.roles, scored, of_targets=True),
    )
    return tuple(sorted(features, key=lambda moved: (-(moved.importance or 0), -moved.size))), tuple(targets)


def _period(table: Table, schema: Schema, roles: Roles, rows: np.ndarray, of_targets: bool = False) -> Period:
    frame, dataset, roles = table.frame.iloc[rows], table.config.dataset, roles.at(rows)
    unit = roles.group if roles.group is not None else roles.copy if roles.copy is not None else rows
    if not of_targets:
        types = {name: column for name, column in schema.types.items() if name != dataset.time}
        return Period(typed_features(replace(schema, types=types), frame)[0], unit, roles.time)
    columns = {}
    for target in schema.targets:
        outcome, values = target.outcome, target.values(frame[target.outcome.column], dataset)
        names = pd.Series(values).map(dict(enumerate(outcome.names)) | {-1: "another class"})
        columns[outcome.column] = values if target.number else names.astype("category")
    return Period(pd.DataFrame(columns), unit, roles.time)
