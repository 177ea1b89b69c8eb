"""A column as numbers that are the same in any file format: its values, or a code for each text."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from basefit.config.schema import Dataset
from basefit.data.column_type import ColumnType, apply_type
from basefit.data.inference import likely_type
from basefit.data.values.labels import label_key

# Codes are whole multiples of the first, and so lie beyond any measurement.
CODE_UNIT, BLANK = 2.0**70, -(2.0**110)
# Not the readers' list of such words, which may grow: stored ledgers depend on this one.
TRUTH = {"true": "1", "yes": "1", "t": "1", "y": "1", "false": "0", "no": "0", "f": "0", "n": "0"}


@dataclass(frozen=True)
class Cells:
    values: np.ndarray
    free_text: bool = False

    def take(self, rows: np.ndarray) -> "Cells":
        return Cells(self.values[rows], self.free_text)


def cells_of(values: pd.Series, kind: ColumnType | None = None) -> Cells:
    """The column's cells. Ledgers store them, so the same column must always give the same ones."""
    if kind is None and values.dtype == "str":
        kind = likely_type(str(values.name), values, Dataset())
    if kind and kind.kind in ("numeric", "datetime"):
        values = apply_type(kind, values)[0]
    if values.dtype.kind in "iuf":
        numbers = values.to_numpy(float)
        return Cells(np.where(np.isfinite(numbers), numbers + 0.0, BLANK))
    positions, distinct = values.factorize(use_na_sentinel=False)
    # A date is written with its time only if some other in the column has one.
    keys = label_key(pd.Series(distinct.astype("str")).str.removesuffix(" 00:00:00")).replace(TRUTH)
    numbers = pd.to_numeric(keys, errors="coerce").to_numpy(float)
    codes = code_of(pd.util.hash_array(keys.fillna("").to_numpy(object)).astype(np.uint32))
    cells = np.select([keys.isna(), np.isfinite(numbers)], [BLANK, numbers + 0.0], codes)
    return Cells(cells[positions], kind is not None and kind.kind == "text")


def code_of(hashes: np.ndarray) -> np.ndarray:
    """The cells of texts that have these 32-bit hashes."""
    return (hashes + 1.0) * CODE_UNIT


def is_number(cells: np.ndarray) -> np.ndarray:
    return np.asarray(abs(cells) < CODE_UNIT)


def single_precision(cells: np.ndarray) -> np.ndarray:
    """The cells with their fractions in 32 bits, as some formats keep them."""
    with np.errstate(over="ignore"):
        return np.where(cells == np.rint(cells), cells, cells.astype(np.float32)) + 0.0
