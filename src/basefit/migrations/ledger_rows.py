"""The fingerprint of the test rows beside a ledger entry.

The first release stored none, and 0.2.0 stored a Parquet file with a hash of each cell.
"""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path, PurePath

import numpy as np
import pandas as pd
from pyarrow import parquet

from basefit.errors import BasefitError
from basefit.formats import Migration
from basefit.runs.folder import RunFolder
from basefit.runs.stored import StoredRun
from basefit.runs.test_set import ledger
from basefit.runs.test_set.fingerprint import Fingerprint, LabelledRows, StoredLook, decoded
from basefit.runs.test_set.looks import SealedRows
from basefit.splitting.same_rows.cells import BLANK, CODE_UNIT, code_of, is_number, single_precision

FEATURE = "feature:"


def _from_its_run(look: StoredLook) -> StoredLook:
    """An entry without a fingerprint gets one from its run, if that is still there."""
    entry, outputs = look.entry, look.outputs
    if ledger.read_fingerprint(entry):
        return look
    with suppress(BasefitError, KeyError, OSError):
        parts, key = PurePath(ledger.run_of(entry)).parts, entry.parent.relative_to(outputs / "ledger")
        # The folder may have moved, but a run's id is the end of its path: a name, or a sweep's and a number.
        for run_id in ("/".join(parts[-1:]), "/".join(parts[-2:])):
            if ledger.entry_path(outputs, key.as_posix(), run_id) == entry:
                stored = StoredRun(RunFolder(outputs / run_id))
                if len(test := stored.parts[1]):
                    ledger.save_fingerprint(entry, fingerprint := SealedRows(stored.table, test).fingerprint)
                    return replace(look, fingerprints=decoded(fingerprint))
    return look


def _from_hashed_cells(look: StoredLook) -> StoredLook:
    if look.fingerprints or (hashed := _read_hashes(look.entry)) is None:
        return look
    parts = {str(part): from_hashes(sample, look.rows) for part, sample in hashed.groupby("part")}
    return replace(look, fingerprints=parts)


def _read_hashes(entry: Path) -> pd.DataFrame | None:
    try:
        with entry.with_suffix(".parquet").open("rb") as stream:
            return parquet.ParquetFile(stream).read(use_threads=False).to_pandas()
    except (OSError, ValueError):
        return None


def from_hashes(sample: pd.DataFrame, rows: LabelledRows) -> Fingerprint:
    """Each hash becomes the value of `rows` that has it, or else a code that equals none."""
    names = [name for name in sample if name.startswith(FEATURE)]
    features, labels = (
        np.unique([cells.values for cells in part]) for part in (rows.columns, rows.columns[-1:])
    )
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


MIGRATIONS = (Migration(1, 1, _from_its_run), Migration(1, 1, _from_hashed_cells))
