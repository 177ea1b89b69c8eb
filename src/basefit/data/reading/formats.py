"""The format of a file, and of a folder's files."""

from collections.abc import Sequence
from pathlib import Path

from basefit.data.reading.files import SourceFile
from basefit.data.reading.text import UNPACKERS
from basefit.errors import BasefitError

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


def format_of_all(source: str | Path, files: Sequence[SourceFile]) -> str | None:
    """The one format of a source's files; None for text. Those without a suffix have their folder's."""
    of_folder = _format_of(Path(source)) if Path(source).expanduser().is_dir() else None
    examples = {_true_format(file.path) or of_folder: file.path for file in files[::-1]}
    if len(examples) > 1:
        one, other, *_ = sorted(examples.values())
        raise BasefitError(
            f"{source} has files of several formats, such as {one} and {other}. Choose some with a glob, as "
            f"in '{one.parent / ('*' + one.suffix)}'."
        )
    ((kind, path),) = examples.items()
    if kind in OTHER_FORMATS:
        way_out = (
            "Query it with dataset.sql and dataset.url, such as sqlite:///shop.db."
            if kind == "a database"
            else "Save it as CSV, Excel or Parquet, or load it in Python and call basefit.run(data=frame)."
        )
        raise BasefitError(f"{path} is {kind}, which basefit does not read. {way_out}")
    return kind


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
