"""Telling equal rows by a 64-bit hash of their columns."""

from collections.abc import Iterable

import numpy as np
import pandas as pd


def column_hashes(codes: np.ndarray, position: int) -> np.ndarray:
    """What the column of whole numbers at this position adds to each row's hash."""
    salt = pd.util.hash_array(np.array([position + 1], np.uint64))
    return np.asarray(pd.util.hash_array(codes.astype(np.uint64) + salt))


def row_hashes(columns: Iterable[np.ndarray]) -> np.ndarray:
    """The sum of the `column_hashes`, so that a column can be taken out again."""
    hashes = (column_hashes(codes, position) for position, codes in enumerate(columns))
    return np.asarray(sum(hashes, np.zeros(1, np.uint64)))


def row_codes(columns: Iterable[np.ndarray]) -> np.ndarray:
    """Numbers from 0, equal for the rows that are equal in all these columns."""
    return np.asarray(pd.factorize(row_hashes(columns))[0])
