"""A file's text."""

import bz2
import gzip
import lzma
import zipfile
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import IO, Any

import pyarrow as pa

from basefit.errors import BasefitError, listing

MOST_UNPACKED = 2 * 2**30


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
    if size > MOST_UNPACKED:
        raise BasefitError(
            f"{path} unpacks to over {MOST_UNPACKED >> 30} GiB, the limit. Save it as Parquet."
        )


def read_text(path: Path, encoding: str) -> str:
    content = _bytes_of(path)
    try:
        return content.decode(encoding).removeprefix("\ufeff")
    except LookupError:
        raise BasefitError(
            f"dataset.encoding={encoding} is no encoding. Try cp1252, gbk or utf-16."
        ) from None
    except UnicodeError as error:
        line = len((content[: getattr(error, "start", 0)] + b".").splitlines())
        raise BasefitError(
            f"Line {line:,} of {path} is not {encoding} text. Set dataset.encoding to the one it was saved in, "
            "such as cp1252, gbk or utf-16."
        ) from None


def _bytes_of(path: Path) -> bytes | bytearray:
    if not (unpack := UNPACKERS.get(path.suffix.lower())):
        return path.read_bytes()
    content = bytearray()
    try:
        with unpack(path) as stream:
            while block := stream.read(2**24):
                content += block
                check_unpacked(path, len(content))
    except (OSError, EOFError, RuntimeError, zlib.error, lzma.LZMAError, zipfile.BadZipFile) as error:
        raise BasefitError(f"{path} cannot be unpacked: {error}.") from None
    return content
