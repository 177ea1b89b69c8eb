"""Single cells of a run's table, read from its snapshot without loading the rest."""

from contextlib import suppress

import numpy as np
import pandas as pd
import pyarrow.parquet as pq

from basefit.runs.folder import RunFolder
from basefit.runs.outputs import snapshot_path


def snapshot_cells(folder: RunFolder, columns: list[str], rows: np.ndarray) -> pd.DataFrame:
    """These columns and rows of the run's table, or a frame without columns if the snapshot is gone."""
    with suppress(OSError, ValueError):
        path = snapshot_path(folder.outputs, folder.finished.table.hash)
        return pq.ParquetFile(path).read(columns).take(rows).to_pandas()
    return pd.DataFrame(index=range(len(rows)))
