"""One made-up row that stands for the train rows, for a stored model to compare new rows with."""

from typing import Any

import numpy as np
import pandas as pd

from basefit.data.samples import kind_of
from basefit.models.features.preprocessor import Preprocessor


def typical_row(X: pd.DataFrame) -> pd.DataFrame:
    """Each column's median or commonest label. A text is empty, since any other would be one row's own."""

    def typical(column: pd.Series) -> pd.Series:
        kind, known = kind_of(column), column.dropna()
        if kind == "categorical":
            return _label(known.mode().iloc[0] if len(known) else None)
        if kind == "text" or not len(known):
            return pd.Series(["" if kind == "text" else None], dtype=column.dtype)
        # The lower median is a value that occurs, as a column of codes needs.
        return known.sort_values().iloc[[(len(known) - 1) // 2]].reset_index(drop=True)

    return pd.DataFrame({name: typical(column) for name, column in X.items()})


def recovered_row(preprocessor: Any) -> pd.DataFrame | None:
    """A typical row from the medians that a preprocessor fills blanks with. None if it keeps none."""
    scaler = getattr(preprocessor, "scaler_", None)
    medians = getattr(getattr(scaler, "filler", scaler), "median", None)
    if not isinstance(preprocessor, Preprocessor) or medians is None:
        return None
    row = {name: pd.Series([medians[at]], dtype=float) for at, name in enumerate(preprocessor.numeric_)}
    row |= {name: pd.Series([None], dtype="datetime64[us]") for name in preprocessor.dates_}
    row |= {name: pd.Series([""], dtype="str") for name in preprocessor.encoders_}
    for name, levels in preprocessor.levels_.items():
        row[name] = _label(levels.seen[np.argmax(levels.rows)] if len(levels.seen) else None)
    return pd.DataFrame(row)


def _label(label: str | None) -> pd.Series:
    return pd.Series([label], dtype="str").astype("category")
