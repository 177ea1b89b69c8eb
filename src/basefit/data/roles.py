"""The columns that say how rows belong together: group, time, series and weight."""

from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
import pandas as pd

from basefit.data.column_type import ColumnType, apply_type, read_times
from basefit.data.inference import infer_type
from basefit.data.kind import declared_kind
from basefit.data.missing_codes import missing_labels, with_missing_codes
from basefit.data.partial_time import refuse_partial_time
from basefit.data.plan import NO_TIME, SamplePlan
from basefit.data.table import Table
from basefit.data.values.labels import label_key, spelled_as
from basefit.errors import BasefitError, count


@dataclass(frozen=True)
class Roles:
    """Each array has one value per row of the table."""

    group: np.ndarray | None = None
    time: np.ndarray | None = None  # steps from 0, or NO_TIME
    weight: np.ndarray | None = None
    copy: np.ndarray | None = None
    time_type: ColumnType | None = None
    plan: SamplePlan = field(default_factory=SamplePlan)  # which counts the steps of `time`
    notes: tuple[str, ...] = ()

    def at(self, rows: np.ndarray) -> Self:
        arrays = {name: getattr(self, name) for name in ("group", "time", "weight", "copy")}
        return replace(self, **{name: values[rows] for name, values in arrays.items() if values is not None})


def read_roles(table: Table) -> Roles:
    """The roles of all the table's rows. Refuses a config that does not suit its kind of task."""
    dataset = table.config.dataset
    declared_kind(table.config).check_config(table.config)
    roles = _in_file_order(table) if dataset.ordered else _with_time(table) if dataset.time else Roles()
    if dataset.weight:
        roles = replace(roles, weight=_weights(table, dataset.weight))
    if dataset.group:
        values = table.frame[dataset.group]
        codes, blank = label_key(values).factorize()[0], missing_labels(values, dataset)
        if not table.stored and not blank[0] and blank.mean() >= 0.5 and values[~blank].is_unique:
            raise BasefitError(
                f"dataset.group={dataset.group} is mostly blank and names no group twice, as where a name "
                "stands only in its first row. Fill it in for every row, or set dataset.group=null."
            )
        codes[blank] = codes.max() + 1 + np.arange(blank.sum())
        note = f"{count(blank.sum(), 'row')} have no {dataset.group!r}; each counts as a group of its own."
        roles = replace(roles, group=codes, notes=roles.notes + (note,) * bool(blank.any()))
    return roles


def series_codes(frame: pd.DataFrame, columns: tuple[str, ...]) -> np.ndarray:
    """For each row, a number from 0 that names its series."""
    if not columns:
        return np.zeros(len(frame), np.int64)
    keys = pd.DataFrame({name: label_key(frame[name]) for name in columns})
    return np.asarray(keys.groupby(list(columns), dropna=False).ngroup(), np.int64)


def _in_file_order(table: Table) -> Roles:
    """Each row as a time step of its own. A given test set stands last, and so counts as the latest."""
    dataset = table.config.dataset
    if dataset.time:
        raise BasefitError(
            f"dataset.ordered=true and dataset.time={dataset.time} each give the rows an order. "
            "Set dataset.ordered=false or dataset.time=null."
        )
    if dataset.aggregate.functions:
        raise BasefitError(
            "dataset.ordered=true takes the order of the file's rows, which dataset.aggregate combines. "
            "Name a column in dataset.time instead."
        )
    return Roles(time=np.arange(len(table.frame)))


def _with_time(table: Table) -> Roles:
    dataset = table.config.dataset
    name = str(dataset.time)
    stored, series = table.stored, series_codes(table.frame, dataset.series)
    time_type, notes = (
        (stored.time_type, [])
        if stored and stored.time_type
        else infer_type(name, table.frame[name], dataset, role="time")
    )
    kind = declared_kind(table.config)
    times = read_times(time_type, table.frame[name], series if kind.needs_history else None)
    if not stored and time_type.kind == "datetime":  # 2099-12-31 would fill the test set
        wall = times.dt.tz_localize(None)
        time_type, coded = with_missing_codes(name, time_type, table.frame[name], wall)
        times, notes = times.mask(spelled_as(table.frame[name], time_type.missing)), notes + coded
    known = times.notna().to_numpy()
    if not known.any():
        raise BasefitError(f"dataset.time={name} holds no date or number. Set dataset.date_format.")
    if not stored:
        refuse_partial_time(table.frame, time_type, times, dataset)
    plan, plan_notes = kind.make_plan(table, time_type, times[known], series[known])
    plan, steps = plan or SamplePlan(), np.full(len(times), NO_TIME)
    steps[known] = plan.time_steps(times[known])
    return Roles(time=steps, time_type=time_type, plan=plan, notes=(*notes, *plan_notes))


def _weights(table: Table, name: str) -> np.ndarray:
    values = table.frame[name]
    number = infer_type(name, values, table.config.dataset, role="number")[0]
    weight = apply_type(number, values)[0].to_numpy(float)
    if (bad := ~(weight >= 0)).any():
        raise BasefitError(
            f"dataset.weight={name} must be a number of 0 or more, and is not in {count(bad.sum(), 'row')}"
            f"{table.where(np.flatnonzero(bad))}. Mend them, or leave them out with dataset.query."
        )
    if not weight.any():
        raise BasefitError(f"dataset.weight={name} is 0 in every row. Choose another column.")
    return weight
