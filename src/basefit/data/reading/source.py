"""The entry point of reading: the rows of a path or a DataFrame, whole or a block at a time."""

from collections.abc import Collection, Iterator
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import TypeAlias

import pandas as pd

from basefit.config.schema import Config, Dataset
from basefit.data.limits import check_size
from basefit.data.names import matches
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
FORMAT_OF = {suffix: name for name, known in (FORMATS | OTHER_FORMATS).items() for suffix in known.split()}
PACKED = (*UNPACKERS, ".gzip", ".snappy", ".zstd", ".lz4", ".br")
WORKBOOK_STARTS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")  # a zip archive, and the older compound file
Source: TypeAlias = str | Path | pd.DataFrame


def read_rows(source: Source, dataset: Dataset, wanted: Collection[str]) -> Rows:
    """All rows of a labelled table. `wanted` are names that the header is known to hold."""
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
        if not isinstance(source, pd.DataFrame):
            rows = without_totals(rows, dataset, wanted, to_predict=True)
        yield rows


def blocks_like_table(
    source: Source, config: Config, known: Collection[str], whole: bool = False
) -> Iterator[Rows]:
    """New rows or a test set, in the first layout under which they have half of the `known` columns.

    They may be an ordinary file with a header, or be laid out like the table's file, perhaps without the
    target. A test set is read `whole`, as the table is, and is first tried in the table's layout.
    """
    dataset = config.dataset
    plain = replace(dataset, sep=None, header="auto", names=(), sheet=None)
    unlabelled = tuple(name for name in dataset.names if not matches(name, config.target_columns))
    layouts = [dataset, plain] if whole else [plain, dataset, replace(dataset, names=unlabelled)]
    readable, refusals = [], []
    for layout in (layout for at, layout in enumerate(layouts) if layout not in layouts[:at]):
        try:
            blocks = iter([read_rows(source, layout, known)]) if whole else row_blocks(source, layout, known)
            first = next(blocks)
        except BasefitError as refusal:
            refusals.append(refusal)
            continue
        if sum(bool(matches(name, first.frame.columns)) for name in known) >= len(known) / 2:
            return chain([first], blocks)
        readable.append(chain([first], blocks))
    if not readable:
        raise refusals[0 if whole else -1]
    return readable[0]  # the caller names the columns that it lacks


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
            yield from _file_blocks(_existing_file(source), dataset, wanted, whole)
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
    """The format that the suffix names; None for a text file."""
    return FORMAT_OF.get((path.with_suffix("") if path.suffix.lower() in PACKED else path).suffix.lower())


def _true_format(path: Path) -> str | None:
    """A file's format. Many programs export text or a web page under a workbook's name, for Excel."""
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


def _existing_file(source: str | Path) -> Path:
    path = Path(source).expanduser()
    if not path.exists():
        beside = sorted(p.name for p in path.parent.iterdir() if p.is_file()) if path.parent.is_dir() else []
        raise BasefitError(
            f"There is no file {source}. {suggest(path.name, beside) if beside else ''}".strip()
        )
    return path
