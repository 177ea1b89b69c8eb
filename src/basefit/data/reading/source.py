"""Any source of rows, as a frame of plain columns."""

from collections.abc import Collection, Iterator
from dataclasses import replace
from pathlib import Path
from typing import TypeAlias

import pandas as pd

from basefit.config.schema import Dataset
from basefit.data.limits import check_size
from basefit.data.reading.delimited import BLOCK, delimited_blocks
from basefit.data.reading.margins import without_empty_ends, without_empty_rows, without_margins
from basefit.data.reading.rows import Rows
from basefit.data.reading.text import UNPACKERS
from basefit.data.reading.totals import without_totals
from basefit.data.reading.typed import arrow_rows, frame_rows, json_rows
from basefit.errors import BasefitError, suggest

BUNDLED = "bundled:"
FORMATS = {
    "workbook": ".xlsx .xlsm .xlsb .xls .ods",
    "parquet": ".parquet .pq .parq",
    "feather": ".feather .ftr .arrow .ipc",
    "json": ".jsonl .ndjson .json",
}
# Read as text, some of these would pass for a table of the wrong rows.
OTHER_FORMATS = {
    "ARFF": ".arff",
    "SPSS": ".sav .zsav .por",
    "Stata": ".dta",
    "SAS": ".sas7bdat .xpt",
    "R": ".rds .rda .rdata",
    "a pickle": ".pkl .pickle .joblib",
    "HDF5 or NetCDF": ".h5 .hdf5 .hdf .nc",
    "ORC": ".orc",
    "Avro": ".avro",
    "a database": ".db .sqlite .sqlite3 .duckdb .mdb .accdb .dbf .sql",
    "NumPy or MATLAB": ".npy .npz .mat",
    "LIBSVM": ".libsvm .svm .svmlight",
    "XML or HTML": ".xml .html .htm",
    "a document": ".pdf .doc .docx .numbers",
    "an archive of files": ".tar .tgz .7z .rar",
}
FORMAT_OF = {suffix: name for name, own in (FORMATS | OTHER_FORMATS).items() for suffix in own.split()}
PACKED = (*UNPACKERS, ".gzip", ".snappy", ".zstd", ".lz4", ".br")
WORKBOOK_STARTS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")  # a zip archive, and the older compound file
Source: TypeAlias = str | Path | pd.DataFrame


def read_rows(source: Source, dataset: Dataset, wanted: Collection[str]) -> Rows:
    """All of the rows. `wanted` are names that the header is known to hold."""
    blocks = list(_blocks(source, dataset, wanted, whole=True))
    check_size(sum(len(rows.frame) for rows in blocks), blocks[0].frame.shape[1])
    frame = pd.concat([rows.frame for rows in blocks]) if blocks[1:] else blocks[0].frame
    unnamed = [name for name in frame if name.startswith("Unnamed: ") and frame[name].isna().all()]
    notes = tuple(note for rows in blocks for note in rows.notes)
    rows = replace(blocks[0], frame=frame.drop(columns=unnamed) if unnamed else frame, notes=notes)
    return without_totals(rows, dataset, wanted)


def row_blocks(source: Source, dataset: Dataset, wanted: Collection[str]) -> Iterator[Rows]:
    """Rows to predict, a block at a time. A DataFrame keeps them all, so that predictions line up with it."""
    for rows in _blocks(source, dataset, wanted, whole=False):
        yield (
            rows
            if isinstance(source, pd.DataFrame)
            else without_totals(rows, dataset, wanted, to_predict=True)
        )


def _blocks(source: Source, dataset: Dataset, wanted: Collection[str], whole: bool) -> Iterator[Rows]:
    """At least one block. Text files come in several, and so does Parquet unless it is wanted `whole`."""
    if isinstance(source, pd.DataFrame):
        yield frame_rows(source, wanted)
    elif not isinstance(source, str | Path):
        raise BasefitError(f"Rows must be a pandas DataFrame or a path, not a {type(source).__name__}.")
    elif str(source).startswith(BUNDLED):
        from basefit.data.bundled import bundled_table

        yield frame_rows(bundled_table(str(source).removeprefix(BUNDLED)).reset_index(drop=True))
    else:
        try:
            yield from _file_blocks(existing_file(source), dataset, wanted, whole)
        except OSError as error:
            raise BasefitError(f"{source} cannot be read: {error.strerror or error}.") from None


def _file_blocks(path: Path, dataset: Dataset, wanted: Collection[str], whole: bool) -> Iterator[Rows]:
    kind = _folder_format(path) if path.is_dir() else _true_format(path)
    if kind in OTHER_FORMATS:
        raise BasefitError(
            f"{path} is {kind}, which basefit does not read. Save it as CSV, Excel or Parquet, or load it in "
            "Python and call basefit.run(data=frame)."
        )
    if kind in ("parquet", "feather", "json"):
        typed = (
            [json_rows(path, dataset.encoding, wanted)]
            if kind == "json"
            else arrow_rows(path, kind, wanted, whole)
        )
        # New rows are all predicted, whatever they hold.
        yield from map(without_empty_rows, typed) if whole else typed
        return
    from basefit.data.reading.sheets import read_sheet

    blocks = [(read_sheet(path, dataset, wanted), True)] if kind else delimited_blocks(path, dataset, wanted)
    for at, (rows, last) in enumerate(blocks):
        if whole and at == 0 and not last:  # the first block tells, before the rest takes minutes
            check_size(len(rows.frame) * path.stat().st_size // BLOCK, rows.frame.shape[1], about=True)
        rows = without_empty_rows(rows) if whole else without_empty_ends(rows, at == 0, last)
        yield without_margins(rows, top=at == 0, bottom=last, labelled=whole)


def _format_of(path: Path) -> str | None:
    """None for a text file."""
    return FORMAT_OF.get((path.with_suffix("") if path.suffix.lower() in PACKED else path).suffix.lower())


def _true_format(path: Path) -> str | None:
    """Many programs export text or a web page under a workbook's name, since Excel opens it."""
    if (kind := _format_of(path)) != "workbook" or path.suffix.lower() in PACKED:
        return kind
    with path.open("rb") as file:
        start = file.read(100)
    if start.startswith(WORKBOOK_STARTS):
        return kind
    return "XML or HTML" if start.lstrip(b"\xef\xbb\xbf \r\n\t").startswith(b"<") else None


def _folder_format(path: Path) -> str:
    parts = (file for file in path.rglob("[!._]*") if file.is_file())
    kinds = {_format_of(file) or _format_of(path) for file in parts}
    if kinds not in ({"parquet"}, {"feather"}):
        raise BasefitError(f"{path} is a folder, and not one of Parquet files alone. Name a file in it.")
    return str(kinds.pop())


def existing_file(source: str | Path) -> Path:
    path = Path(source).expanduser()
    if not path.exists():
        beside = sorted(p.name for p in path.parent.iterdir() if p.is_file()) if path.parent.is_dir() else []
        raise BasefitError(
            f"There is no file {source}. {suggest(path.name, beside) if beside else ''}".strip()
        )
    return path
