"""A target that is given as a Series, beside a table of features."""

import sys
from typing import Any

import pandas as pd

from basefit.data.frames import frame_or_path
from basefit.data.names import matches
from basefit.errors import BasefitError

UNNAMED = "target"


def is_series(target: object) -> bool:
    polars = sys.modules.get("polars")
    return isinstance(target, pd.Series) or bool(polars and isinstance(target, polars.Series))


def with_target(table: pd.DataFrame | str | None, target: Any, has_index: bool) -> tuple[pd.DataFrame, str]:
    """The table with the Series as a column, and its name. A polars table has no index of its own."""
    if not isinstance(table, pd.DataFrame):
        raise BasefitError("target= is a Series, so data= must be the DataFrame that it belongs to.")
    if len(target) != len(table):
        raise BasefitError(f"target= has {len(target):,} values, and data= has {len(table):,} rows.")
    name = UNNAMED if target.name is None or target.name == "" else str(target.name)
    if not isinstance(target, pd.Series):
        frame: Any = frame_or_path(target.to_frame(), "target=")
        target = frame.iloc[:, 0].set_axis(table.index)
    values, columns = _aligned(target, table.index, has_index), [str(column) for column in table.columns]
    if not (taken := matches(name, columns)):
        labelled = table.copy(deep=False)
        labelled[name] = values
        return labelled, name
    if not table.iloc[:, columns.index(taken[0])].equals(values):
        raise BasefitError(
            f"data= has a column {taken[0]!r} with other values than the Series in target=. If the target "
            "was made from it, drop it, since it would give the answer away. If not, rename the Series."
        )
    return table, taken[0]


def _aligned(target: pd.Series, index: pd.Index, has_index: bool) -> pd.Series:
    if target.index.equals(index):
        return target.set_axis(index)
    # An index that counts from 0 may have been reset, and then no longer says which row is which.
    are_labels = all(
        each.is_unique and not each.equals(pd.RangeIndex(len(each))) for each in (target.index, index)
    )
    if are_labels and index.isin(target.index).all():
        return target.reindex(index)
    by_label = "If its labels name the rows, pass y.loc[X.index]. " * has_index
    in_order = "y.set_axis(X.index)" if has_index else "y.reset_index(drop=True)"
    raise BasefitError(
        f"target= has another index than data=, so it is unclear which value is whose. {by_label}"
        f"If its values are in the order of the rows, pass {in_order}."
    )
