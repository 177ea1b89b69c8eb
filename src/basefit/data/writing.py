"""Tables written for the user. Text that a spreadsheet would run as a formula stays text."""

import io
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from basefit.data.values.numbers import PLAIN
from basefit.errors import BasefitError
from basefit.files import whole_file

MAX_SHEET_ROWS = 1_048_575
Chunks = Iterator[pd.DataFrame]


def spreadsheet_safe(frame: pd.DataFrame) -> pd.DataFrame:
    """The frame with an apostrophe before each cell and header that starts like a formula."""

    def guarded(values: pd.Series) -> pd.Series:
        if values.dtype.kind in "biufM":
            return values
        texts = values.astype("str")
        risky = texts.str.match(r"\s*[=+@-]|[\t\r]") & ~texts.str.fullmatch(PLAIN)
        return texts.mask(risky, "'" + texts)

    safe = pd.concat([guarded(values) for _, values in frame.items()], axis=1) if frame.shape[1] else frame
    return safe.set_axis(guarded(pd.Series(frame.columns, dtype="str")).tolist(), axis=1)


def write_table(
    chunks: Iterable[pd.DataFrame],
    path: Path,
    raw: bool = False,
    drafting: AbstractContextManager[Path] | None = None,
) -> int:
    """Write the file whole or not at all, and count its rows.

    `raw` leaves text files unguarded. `drafting` stands in for `whole_file(path)`.
    """
    suffix, rows = path.suffix.lower(), 0
    writers: dict[str, Callable[[Chunks, Path], None]] = {
        ".csv": lambda frames, draft: _delimited(frames, draft, ",", raw),
        ".tsv": lambda frames, draft: _delimited(frames, draft, "\t", raw),
        ".parquet": _parquet,
        ".xlsx": _workbook,
    }
    if suffix not in writers:
        raise BasefitError(f"{path} must end in one of: {', '.join(writers)}.")

    def counted() -> Chunks:
        nonlocal rows
        for chunk in chunks:
            rows += len(chunk)
            yield chunk

    with drafting or whole_file(path) as draft:
        writers[suffix](counted(), draft)
    return rows


def _delimited(chunks: Chunks, path: Path, sep: str, raw: bool) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        for at, chunk in enumerate(chunks):
            (chunk if raw else spreadsheet_safe(chunk)).to_csv(file, sep=sep, index=False, header=at == 0)


def _parquet(chunks: Chunks, path: Path) -> None:
    first = pa.Table.from_pandas(next(chunks), preserve_index=False)
    with path.open("wb") as stream, pq.ParquetWriter(stream, first.schema) as writer:
        writer.write_table(first)
        for chunk in chunks:
            writer.write_table(pa.Table.from_pandas(chunk, first.schema, preserve_index=False))


def _workbook(chunks: Chunks, path: Path) -> None:
    frame = pd.concat(chunks)
    if len(frame) > MAX_SHEET_ROWS:
        raise BasefitError(
            f"A sheet holds {MAX_SHEET_ROWS:,} rows, not {len(frame):,}. Write .csv or .parquet."
        )
    # A sheet has no time zones, so such times keep their offset as text.
    frame = frame.astype(dict.fromkeys(frame.select_dtypes("datetimetz"), "str"))
    options = {"strings_to_formulas": False, "strings_to_urls": False, "in_memory": True}
    # Built in memory: XlsxWriter would leave files of its own behind, and wrap a full disk in its own error.
    workbook = io.BytesIO()
    frame.to_excel(workbook, index=False, engine="xlsxwriter", engine_kwargs={"options": options})
    path.write_bytes(workbook.getbuffer())
