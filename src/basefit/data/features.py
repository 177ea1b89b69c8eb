"""Which columns become features, and as what type. It is decided from the rows outside the test set."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import pandas as pd

from basefit.config.schema import Config, Dataset
from basefit.data.column_type import ColumnType, apply_type
from basefit.data.date_inference import AmbiguousDateOrder
from basefit.data.exclusion import Exclusion
from basefit.data.identifiers import exclusion_by_values
from basefit.data.inference import Inferred, infer_type
from basefit.data.missing_codes import with_missing_codes
from basefit.data.schema import Schema
from basefit.data.strays import share_matches
from basefit.data.values.dates import YEAR_LAST, parts_of, possible_orders
from basefit.errors import BasefitError


@dataclass
class Features:
    """The features' types and typed values, and the reason for each other column."""

    types: dict[str, ColumnType] = field(default_factory=dict)
    typed: dict[str, pd.Series] = field(default_factory=dict)
    excluded: dict[str, str] = field(default_factory=dict)
    spare: dict[str, pd.Series] = field(default_factory=dict)  # identifiers, which the audit looks at
    notes: list[str] = field(default_factory=list)


def choose_features(
    frame: pd.DataFrame,
    config: Config,
    time_type: ColumnType | None,
    stored: Schema | None,
    unused: Mapping[str, Exclusion],
) -> Features:
    """The features of these rows, or those that a `stored` run chose. The steps rule out `unused` ones."""
    if stored:
        typed = {name: apply_type(column, frame[name])[0] for name, column in stored.types.items()}
        return Features(stored.types, typed, stored.excluded)
    dataset, chosen = config.dataset, Features()
    by_role = _role_columns(config)
    wanted, dropped = set(dataset.features), {*dataset.drop, *dataset.without}
    dataset = replace(dataset, categorical=(*dataset.categorical, *dataset.series))
    for name, raw in frame.items():
        if name in config.target_columns:
            continue
        reason = by_role.get(name) or (Exclusion.DROPPED if name in dropped else unused.get(name))
        reason = reason or (Exclusion.NOT_CHOSEN if wanted and name not in wanted else None)
        if reason:
            chosen.excluded[name] = reason
            if reason is Exclusion.ID:
                chosen.spare[name] = _identifier(raw)
            continue
        is_time = name == dataset.time
        column, notes = (time_type, []) if is_time and time_type else _feature_type(name, frame, dataset)
        typed = apply_type(column, raw)[0]
        reason = exclusion_by_values(name, raw, typed)
        if reason is Exclusion.IDENTIFIER and (name in wanted or name in (dataset.time, *dataset.text)):
            reason = None
        if reason:
            chosen.excluded[name] = reason
            if reason is Exclusion.IDENTIFIER:
                chosen.spare[name] = typed if typed.dtype.kind in "fM" else _identifier(raw)
            continue
        if not is_time and name not in dataset.numeric:
            column, codes = with_missing_codes(name, column, raw, typed)
            typed, notes = apply_type(column, raw)[0] if codes else typed, notes + codes
        chosen.types[name], chosen.typed[name] = column, typed
        chosen.notes += notes
    return chosen


def _feature_type(name: str, frame: pd.DataFrame, dataset: Dataset) -> Inferred:
    """A feature's type. Dates that do not show their order follow the table's other dates, if those agree."""
    try:
        return infer_type(name, frame[name], dataset, role="model")
    except AmbiguousDateOrder as doubt:
        others = (values.dropna() for _, values in frame.items() if values.dtype == "str")
        shown = [
            possible_orders(parts_of(values)["day"])
            for values in others
            if share_matches(values, YEAR_LAST, 0.5)
        ]
        settled = {orders[0] for orders in shown if len(orders) == 1}
        if len(settled) != 1 or not (date_format := doubt.formats.get(settled.pop())):
            raise
        return infer_type(name, frame[name], replace(dataset, date_format=date_format), role="model")


def _role_columns(config: Config) -> dict[str, Exclusion]:
    """The columns whose role keeps them from being features."""
    dataset = config.dataset
    roles = [
        *((Exclusion.ID, name) for name in dataset.id_columns),
        (Exclusion.GROUP, dataset.group),
        (Exclusion.WEIGHT, dataset.weight),
        (Exclusion.SPLIT, config.splitter.column),
    ]
    for role, name in (*roles, ("time", dataset.time)):
        if name in config.target_columns:
            raise BasefitError(f"{name!r} is the target, so it cannot be the {role} column too.")
    by_role = {name: role for role, name in roles if name}
    for name in dataset.features:
        if held := "target" if name in config.target_columns else by_role.get(name):
            raise BasefitError(
                f"{name!r} is the {held} column, which is never a feature. Take it out of dataset.features."
            )
    return by_role


def _identifier(raw: pd.Series) -> pd.Series:
    if raw.dtype != "str":
        return raw.astype(float)
    digits = raw.str.fullmatch(r"[0-9]{1,15}").all()
    return raw.astype(float) if digits else raw.astype("category")
