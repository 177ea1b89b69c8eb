"""A fingerprint of release 0.2.0, which held a hash of each cell, read against the rows in hand."""

import numpy as np
import pandas as pd

from basefit.runs.test_set.fingerprint import Fingerprint, LabelledRows
from basefit.splitting.same_rows.cells import BLANK, CODE_UNIT, code_of, is_number, single_precision

FEATURE = "feature:"


def from_hashes(sample: pd.DataFrame, rows: LabelledRows) -> Fingerprint:
    """Each hash becomes the value of `rows` that has it, or else a code that equals none."""
    names = [name for name in sample if name.startswith(FEATURE)]
    features, labels = (np.unique([own.values for own in some]) for some in (rows.columns, rows.columns[-1:]))
    values = [
        _looked_up(sample[names].to_numpy(), _hashes(features), features),
        _looked_up(
            sample[["label"]].to_numpy(), pd.util.hash_array(_hashes(labels).astype(np.uint64)), labels
        ),
    ]
    names = [name.removeprefix(FEATURE) for name in names]
    return Fingerprint.of(
        names, np.hstack(values), sample["copies"].to_numpy(), float(sample["share"].iloc[0])
    )


def _hashes(cells: np.ndarray) -> np.ndarray:
    numbers = pd.util.hash_array(np.where(is_number(cells), single_precision(cells), np.nan)).astype(
        np.uint32
    )
    is_text = ~is_number(cells) & (cells != BLANK)
    return np.where(is_text, (cells / CODE_UNIT - 1).clip(0, 2**32 - 1).astype(np.uint32), numbers)


def _looked_up(sought: np.ndarray, hashes: np.ndarray, values: np.ndarray) -> np.ndarray:
    order = np.argsort(hashes)
    nearest = order[hashes[order].searchsorted(sought).clip(max=len(order) - 1)]
    return np.where(hashes[nearest] == sought, values[nearest], code_of(sought.astype(np.uint32)))
