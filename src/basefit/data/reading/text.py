"""Opening a text file, which may be compressed."""

import bz2
import codecs
import gzip
import io
import lzma
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any, TextIO

import pyarrow as pa

from basefit.errors import BasefitError, listing

MAX_UNPACKED = 2 * 2**30


def _only_member(path: Path) -> IO[bytes]:
    archive = zipfile.ZipFile(path)
    names = [
        name for name in archive.namelist() if not name.endswith("/") and not name.startswith("__MACOSX")
    ]
    if len(names) != 1:
        raise BasefitError(f"{path} must hold one file, and holds: {listing(names) or 'none'}. Unpack it.")
    return archive.open(names[0])


UNPACKERS: dict[str, Callable[[Path], Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zip": _only_member,
    ".zst": lambda path: pa.input_stream(path, compression="zstd"),
}


def check_unpacked(path: Path, size: int) -> None:
    """Refuses a file that unpacks to `size` bytes, if that is past the limit."""
    if size > MAX_UNPACKED:
        raise BasefitError(f"{path} unpacks to over {MAX_UNPACKED >> 30} GiB, the limit. Save it as Parquet.")


@contextmanager
def opened_text(path: Path, encoding: str) -> Iterator[TextIO]:
    """The file's text, with its line ends as they are.

    UTF-16 is known by its byte-order mark. Any other encoding than the given one is refused with its line,
    since a guess would garble labels silently.
    """
    if path.suffix.lower() in UNPACKERS:
        _check_archive(path)
    with _unpacked(path) as content:
        if encoding == "utf-8" and content.read(2) in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE):
            encoding = "utf-16"  # as Excel's "Unicode text" and PowerShell write it
    with _unpacked(path) as content:
        try:
            stream = io.TextIOWrapper(content, encoding, newline="")
        except LookupError:
            raise BasefitError(f"dataset.encoding={encoding} is no encoding. Try cp1252 or gbk.") from None
        try:
            yield stream
        except UnicodeError:
            raise BasefitError(
                f"Line {_first_bad_line(path, encoding):,} of {path} is not {encoding} text. Set "
                "dataset.encoding to the one it was saved in, such as cp1252, gbk or utf-16."
            ) from None


def _unpacked(path: Path) -> IO[bytes]:
    unpack = UNPACKERS.get(path.suffix.lower())
    return unpack(path) if unpack else path.open("rb")


def _check_archive(path: Path) -> None:
    size = 0
    try:
        with _unpacked(path) as stream:
            while block := stream.read(2**24):
                size += len(block)
                check_unpacked(path, size)
    except (OSError, EOFError, RuntimeError, zlib.error, lzma.LZMAError, zipfile.BadZipFile) as error:
        raise BasefitError(f"{path} cannot be unpacked: {error}.") from None


def _first_bad_line(path: Path, encoding: str) -> int:
    with io.TextIOWrapper(_unpacked(path), encoding, errors="replace") as stream, suppress(UnicodeError):
        return next((number for number, line in enumerate(stream, start=1) if "\ufffd" in line), 1)
    return 1
