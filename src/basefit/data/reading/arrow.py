"""Parquet and Feather files: whole, a batch at a time, or only some of their rows and columns."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.parquet as pq

from basefit.data.reading.rows import Rows
from basefit.data.reading.typed import frame_rows, look_numeric
from basefit.data.values.labels import fold
from basefit.errors import BasefitError
from basefit.memory import out_of_memory

BATCH_ROWS = 2**16


@dataclass(frozen=True)
class ArrowFile:
    path: Path
    kind: str  # parquet or feather
    wanted: Collection[str] = ()

    def shape(self) -> tuple[int, int]:
        with self._opened() as stored:
            return stored.count_rows(), len(stored.schema)

    def rows(self, positions: np.ndarray | None = None) -> Rows:
        """All rows, or those at these ascending positions."""
        with self._opened() as stored:
            if positions is None:
                return arrow_rows(stored.to_table(), self.wanted)
            taken = []
            for batch, start in self._batches():
                low, high = np.searchsorted(positions, [start, start + len(batch)])
                taken.append(batch.take(positions[low:high] - start))
            table = pa.Table.from_batches(taken) if taken else stored.schema.empty_table()
            table = table.replace_schema_metadata(stored.schema.metadata)
            return arrow_rows(table, self.wanted, pd.Index(positions[: len(table)]))

    def blocks(self, names: Collection[str] | None = None) -> Iterator[Rows]:
        """At least one block: of all columns, or of those that may have these names."""
        with self._opened() as stored:
            columns, total = None, stored.count_rows()
            if names is not None:
                keys = {fold(part) for name in names for part in (name, name.partition(".")[0])}
                columns = [column for column in stored.schema.names if fold(column) in keys]
            if not total or columns == []:
                empty = stored.schema.empty_table().select(stored.schema.names if columns is None else [])
                for start in range(0, total or 1, size := 16 * BATCH_ROWS):
                    yield arrow_rows(empty, self.wanted, pd.RangeIndex(start, min(start + size, total)))
                return
            for batch, start in self._batches(columns):
                table = pa.table(batch).replace_schema_metadata(stored.schema.metadata)
                yield arrow_rows(table, self.wanted, pd.RangeIndex(start, start + len(batch)))

    def _batches(self, columns: list[str] | None = None) -> Iterator[tuple[pa.RecordBatch, int]]:
        """Each batch, and where it starts. A dataset's scan would run ahead until it held all rows."""
        start = 0
        with pa.OSFile(str(self.path)) as stream:
            if self.kind == "parquet":
                file = pq.ParquetFile(stream, pre_buffer=False, buffer_size=2**20)
                groups = range(file.num_row_groups)
                batches = (batch for at in groups for batch in file.iter_batches(BATCH_ROWS, [at], columns))
            else:
                file = pa.ipc.open_file(stream)
                whole = map(file.get_batch, range(file.num_record_batches))
                batches = (batch.select(columns) if columns else batch for batch in whole)
            for batch in batches:
                yield batch, start
                start += len(batch)

    @contextmanager
    def _opened(self) -> Iterator[ds.Dataset]:
        try:
            yield ds.dataset(self.path, format=self.kind)
        except MemoryError:
            raise out_of_memory() from None
        except pa.ArrowException as error:
            raise BasefitError(f"{self.path} cannot be read as {self.kind.title()}: {error}") from None


def arrow_rows(table: pa.Table, wanted: Collection[str], places: pd.Index | None = None) -> Rows:
    """The rows of an Arrow table, which stand at these `places` of their source."""
    places = pd.RangeIndex(len(table)) if places is None else places
    frame, described = pd.DataFrame(index=places), table.schema.pandas_metadata or {}
    if table.num_columns:
        frame = table.to_pandas(integer_object_nulls=True, maps_as_pydicts="lossy")
    for index in described.get("index_columns", ()):
        if (
            isinstance(index, dict) and index["name"] is not None
        ):  # a range, of which only the ends are stored
            frame.index = pd.Index(index["start"] + index["step"] * places, name=index["name"])
    rows = frame_rows(frame, wanted)
    # Parquet gives a category of numbers back as numbers; only pandas' own metadata remembers it.
    coded = {c["field_name"] for c in described.get("columns", ()) if c["pandas_type"] == "categorical"}
    numbered = {name for name in coded & set(rows.frame) if look_numeric(rows.frame[name])}
    return replace(rows, frame=rows.frame.set_axis(places), categories=rows.categories | numbered)
