"""Snapshots: a Parquet copy of each table, named by its content's hash, for the runs that saw it."""

import hashlib
import json
import re
import zlib
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from basefit.data.reading.plain import as_numbers
from basefit.data.values.labels import are_versions
from basefit.errors import BasefitError
from basefit.files import whole_file

# Keys of the Parquet file's metadata.
GIVEN_TEST, SHAPING, DECIMAL = b"basefit.given_test", b"basefit.shaping", b"basefit.decimal_marks"
CATEGORIES = b"basefit.categories"


@dataclass(frozen=True)
class Snapshot:
    """A table, with what is needed to run on it again."""

    frame: pd.DataFrame
    given_test: int  # how many of the last rows came from dataset.test_path
    shaping: dict[str, Any] | None  # the dataset keys that are applied already, if the file says
    decimal_marks: dict[str, str] = field(default_factory=dict)  # that its columns were written with
    categories: frozenset[str] = frozenset()  # the columns that its source stored as categories


def content_hash(frame: pd.DataFrame) -> str:
    """A hash of the names and values, whatever format and roles they were read under."""
    return hashes_of(frame)[0]


def hashes_of(frame: pd.DataFrame, versions: bool = True) -> tuple[str, dict[str, str]]:
    """The content's hash, and one for each column's values.

    With `versions`, 1.1 and 1.10 differ. A snapshot is sound if it is named by either hash.
    """
    digest, columns = hashlib.sha256(), {}
    for name, values in frame.items():
        values = values if versions and are_versions(values) else as_numbers(values)
        if values.dtype == "str" or (values.dtype.kind == "i" and values.abs().max() > 2**53):
            cells = pd.util.hash_pandas_object(values, index=False).to_numpy().tobytes()
        else:
            cells = pd.util.hash_array(values.to_numpy(float) + 0.0).tobytes()
        digest.update(f"{name}\0".encode() + cells)
        columns[name] = f"{zlib.crc32(cells):08x}"
    return digest.hexdigest()[:16], columns


def save_snapshot(snapshot: Snapshot, path: Path) -> None:
    """Writes the snapshot to a `path` that is named by its hash, unless a sound file is there."""
    if _stored_metadata(path) is None:
        stored = pa.Table.from_pandas(snapshot.frame, preserve_index=False)
        with whole_file(path) as draft, draft.open("wb") as stream:
            pq.write_table(stored.replace_schema_metadata(_metadata_of(snapshot)), stream)


def repeatable_snapshot(snapshot: Snapshot, path: Path) -> Path:
    """Saves the snapshot, and returns a file that has its metadata too.

    That is not `path` if the same rows are already stored there with another test set.
    """
    save_snapshot(snapshot, path)
    if _stored_metadata(path) != _metadata_of(snapshot):
        suffix = hashlib.sha256(repr(_metadata_of(snapshot)).encode()).hexdigest()[:8]
        save_snapshot(snapshot, path := path.with_stem(f"{path.stem}-{suffix}"))
    return path


def read_snapshot(path: str | Path) -> Snapshot | None:
    """The snapshot, or None if the file is none. One that does not hold what its name says is refused."""
    try:
        metadata = (pq.read_schema(path).metadata or {}) if str(path).endswith(".parquet") else {}
    except (OSError, ValueError, pa.ArrowException):
        return None
    if GIVEN_TEST not in metadata:
        return None
    with suppress(OSError, ValueError, pa.ArrowException), pq.ParquetFile(path) as file:
        frame, named = file.read().to_pandas(), re.fullmatch("([0-9a-f]{16})(-[0-9a-f]{8})?", Path(path).stem)
        if not named or any(hashes_of(frame, versions)[0] == named[1] for versions in (True, False)):
            shaping, decimal = (
                json.loads(metadata.get(SHAPING, "null")),
                json.loads(metadata.get(DECIMAL, "{}")),
            )
            categories = frozenset(json.loads(metadata.get(CATEGORIES, "[]")))
            return Snapshot(frame, int(metadata[GIVEN_TEST]), shaping, decimal, categories)
    raise damaged(path)


def damaged(path: str | Path) -> BasefitError:
    """The refusal of a snapshot that cannot be read, or does not match its name."""
    return BasefitError(
        f"The run's copy of its table, {path}, is damaged or was changed. Restore it, or run again on the "
        "same table, which mends it."
    )


def _metadata_of(snapshot: Snapshot) -> dict[bytes, bytes]:
    metadata = {GIVEN_TEST: str(snapshot.given_test).encode(), SHAPING: json.dumps(snapshot.shaping).encode()}
    optional = {DECIMAL: snapshot.decimal_marks, CATEGORIES: sorted(snapshot.categories)}
    return metadata | {key: json.dumps(value).encode() for key, value in optional.items() if value}


def _stored_metadata(path: Path) -> dict[bytes, bytes] | None:
    """The metadata of the snapshot at this path; None unless it is there and sound."""
    with suppress(OSError):
        found = path.stat()
        return _verified(path.absolute(), found.st_size, found.st_mtime_ns, found.st_ctime_ns)
    return None


@lru_cache(maxsize=16)
def _verified(path: Path, *version: int) -> dict[bytes, bytes] | None:
    """A sweep's jobs share one snapshot, which is read again only when its file changes."""
    with suppress(BasefitError):
        return _metadata_of(snapshot) if (snapshot := read_snapshot(path)) else None
    return None
