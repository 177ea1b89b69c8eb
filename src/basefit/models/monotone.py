"""Monotone constraints, which users give by column and estimators take by position."""

from collections.abc import Sequence

import pandas as pd

from basefit.errors import BasefitError, suggest


def directions(
    parameter: str, by_column: dict[str, int], X: pd.DataFrame, sources: Sequence[str]
) -> list[int]:
    """One direction for each column of the matrix, whose `sources` are columns of X."""
    numeric = [name for name, dtype in X.dtypes.items() if dtype.kind == "f"]
    for name, direction in by_column.items():
        if str(name) not in numeric:
            raise BasefitError(
                f"model.params.{parameter} names {name!r}, which is no numeric feature. "
                + suggest(str(name), numeric)
            )
        if direction not in (-1, 0, 1):
            raise BasefitError(f"model.params.{parameter} gives {name!r} {direction!r}. Give 1, -1 or 0.")
    # A number stands before the indicator of its blanks, which stays free.
    remaining = {str(name): int(direction) for name, direction in by_column.items()}
    return [remaining.pop(source, 0) for source in sources]
