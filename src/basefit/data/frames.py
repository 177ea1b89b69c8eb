"""The tables that a Python call accepts: pandas, polars, or a path."""

from __future__ import annotations

import os
import sys
from typing import TYPE_CHECKING, TypeAlias

from basefit.errors import BasefitError

if TYPE_CHECKING:
    import pandas as pd
    import polars as pl

TableLike: TypeAlias = "pd.DataFrame | pl.DataFrame | pl.LazyFrame | str | os.PathLike[str]"


def frame_or_path(table: TableLike, role: str) -> pd.DataFrame | str:
    """The table as a pandas DataFrame or a path. `role` names the argument in a refusal."""
    import pandas as pd

    if isinstance(table, pd.DataFrame):
        return table
    if isinstance(table, str | os.PathLike):
        return os.fspath(table)
    # Polars is no dependency: whoever holds one of its frames has imported it.
    polars = sys.modules.get("polars")
    if polars and isinstance(table, polars.DataFrame | polars.LazyFrame):
        rows = table.lazy().collect()
        # Unlike pandas' NaN, a null among text cannot have been a label such as NA.
        frame = rows.with_columns(polars.col(polars.String).fill_null("")).to_pandas()
        for column in rows.iter_columns():
            # As floats, long ids beside a blank would run into each other.
            if column.dtype.is_integer() and column.has_nulls() and frame[column.name].abs().max() >= 2**53:
                frame[column.name] = pd.array(column.to_list())
        return frame
    raise BasefitError(f"{role} must be a pandas or polars DataFrame or a path, not {type(table).__name__}.")
