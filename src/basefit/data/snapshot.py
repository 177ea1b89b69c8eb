"""The copy of a table that is kept with the runs that saw it."""

from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from basefit.config.schema import Config
from basefit.data.table import Table, content_hash
from basefit.errors import BasefitError
from basefit.files import whole_file

# Marks a file as already shaped, so that a run repeated on it does not melt it twice.
GIVEN_TEST = b"basefit.given_test"


def save_snapshot(table: Table, path: Path) -> None:
    if path.exists():
        return
    stored = pa.Table.from_pandas(table.frame, preserve_index=False)
    with whole_file(path) as draft:
        pq.write_table(stored.replace_schema_metadata({GIVEN_TEST: str(table.given_test)}), draft)


def read_snapshot(path: str | Path) -> tuple[pd.DataFrame, int] | None:
    """The rows and how many were given as the test set; None if this is no snapshot."""
    if not str(path).endswith(".parquet"):
        return None
    try:
        file = pq.ParquetFile(path)
        given_test = (file.schema_arrow.metadata or {}).get(GIVEN_TEST)
        return None if given_test is None else (file.read().to_pandas(), int(given_test))
    except (OSError, pa.ArrowException):
        return None


def load_snapshot(path: Path, config: Config, given_test: int, source: str) -> Table:
    if not (stored := read_snapshot(path)):
        raise BasefitError(f"The run's copy of its table, {path}, is missing or damaged. Run it again.")
    return Table(stored[0], config, given_test, content_hash(stored[0]), source)
