"""What the rest of basefit asks about a single column."""

import re

import numpy as np
import pandas as pd

from basefit.config.schema import Dataset
from basefit.data.column_type import ColumnType, apply_type
from basefit.data.inference import infer_type, likely_type
from basefit.data.values.labels import NO_VALUE, label_key, spelled_as

__all__ = [
    "ColumnType",
    "apply_type",
    "exclusion",
    "infer_type",
    "label_key",
    "likely_type",
    "missing_labels",
]

EXPORTED_INDEX = re.compile(r"unnamed: \d+|row_?names?|level_0|__index_level_\d+__", re.IGNORECASE)
NAMED_AS_ID = re.compile(
    r"(?i:(^|[^a-z])(id|uid|uuid|key|no|nr|idx)\.?$|^id[^a-z]|^index$)|[a-z]I[dD]$|编号|序号"
)
MIN_TO_JUDGE = 8
NEARLY_ALL = 0.95  # copies of rows repeat their identifier


def missing_labels(values: pd.Series, dataset: Dataset) -> np.ndarray:
    """Which values of a target or a group are missing. `None` and `NA` are labels."""
    missing = values.isna().to_numpy() | spelled_as(values, (*NO_VALUE, *dataset.na_values))
    return np.asarray(missing | np.isinf(values.to_numpy()) if values.dtype.kind == "f" else missing)


def exclusion(name: str, raw: pd.Series, typed: pd.Series) -> str | None:
    """Why this column is no feature: empty, constant or identifier. None if it is one."""
    if (
        typed.dtype.kind == "f"
        and len(typed) > 1
        and (first := typed.to_numpy()[:2])[0] != first[1]
        and (first % 1 > 0).all()
    ):
        return None  # the usual case, told at once
    present = typed.dropna()
    distinct = present.nunique()
    if distinct == 0:
        return "empty"
    if distinct == 1 and len(present) == len(typed):  # with blanks, it tells who has a value
        return "constant"
    if len(present) < max(MIN_TO_JUDGE, len(typed) / 2):
        return None
    unique = distinct >= NEARLY_ALL * len(present)
    if typed.dtype == "category":
        named = unique and NAMED_AS_ID.search(name)
        return "identifier" if named or distinct >= 0.98 * len(present) else None
    if typed.dtype.kind != "f" or (present % 1 != 0).any():
        return None
    if raw.dtype == "str" and raw.str.isdigit().sum() < len(present) / 2:
        return None  # written with a unit or with thousands, so a measurement
    # The sealed rows leave holes in a counter.
    counts_rows = unique and present.max() - present.min() < 1.5 * distinct
    steps = present.diff().dropna()
    climbs = (steps > 0).all() and (steps == 1).mean() >= 0.4
    named = (unique and NAMED_AS_ID.search(name)) or (
        EXPORTED_INDEX.fullmatch(name) and distinct > len(present) / 4
    )
    return "identifier" if counts_rows or climbs or named else None
