"""The copy of a table that is kept with the runs that saw it."""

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

GIVEN_TEST, SHAPING, DECIMAL = b"basefit.given_test", b"basefit.shaping", b"basefit.decimal_marks"
CATEGORIES = b"basefit.categories"


@dataclass(frozen=True)
class Snapshot:
    frame: pd.DataFrame
    given_test: int  # how many of the last rows came from dataset.test_path
    shaping: dict[str, Any] | None  # the dataset keys that are applied already; format 1 does not say
    decimal_marks: dict[str, str] = field(default_factory=dict)  # that its columns were written with
    categories: frozenset[str] = frozenset()  # the columns that its source stored as categories


def content_hash(frame: pd.DataFrame) -> str:
    """The same for the same values, in whatever format and under whatever roles they were read."""
    return hashes_of(frame)[0]


def hashes_of(frame: pd.DataFrame, versions: bool = True) -> tuple[str, dict[str, str]]:
    """The content's hash, and one for each column's values.

    With `versions`, 1.1 and 1.10 differ. Older snapshots are named by the hash without.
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
    """`path` is named after the content. A file that is there stays, unless it is damaged."""
    if _marks(path) is None:
        stored = pa.Table.from_pandas(snapshot.frame, preserve_index=False)
        with whole_file(path) as draft, draft.open("wb") as stream:
            pq.write_table(stored.replace_schema_metadata(_marks_of(snapshot)), stream)


def repeatable_snapshot(snapshot: Snapshot, path: Path) -> Path:
    """A file that gives this very table again: the same rows may be stored with another test set."""
    save_snapshot(snapshot, path)
    if _marks(path) != _marks_of(snapshot):
        mark = hashlib.sha256(repr(_marks_of(snapshot)).encode()).hexdigest()[:8]
        save_snapshot(snapshot, path := path.with_stem(f"{path.stem}-{mark}"))
    return path


def read_snapshot(path: str | Path) -> Snapshot | None:
    """None if this is no snapshot. One that does not hold what its name says is refused."""
    try:
        marks = (pq.read_schema(path).metadata or {}) if str(path).endswith(".parquet") else {}
    except (OSError, ValueError, pa.ArrowException):
        return None
    if GIVEN_TEST not in marks:
        return None
    with suppress(OSError, ValueError, pa.ArrowException), pq.ParquetFile(path) as file:
        frame, named = file.read().to_pandas(), re.fullmatch("([0-9a-f]{16})(-[0-9a-f]{8})?", Path(path).stem)
        if not named or any(hashes_of(frame, versions)[0] == named[1] for versions in (True, False)):
            shaping, decimal = json.loads(marks.get(SHAPING, "null")), json.loads(marks.get(DECIMAL, "{}"))
            categories = frozenset(json.loads(marks.get(CATEGORIES, "[]")))
            return Snapshot(frame, int(marks[GIVEN_TEST]), shaping, decimal, categories)
    raise damaged(path)


def damaged(path: str | Path) -> BasefitError:
    return BasefitError(
        f"The run's copy of its table, {path}, is damaged or was changed. Restore it, or run again on the "
        "same table, which mends it."
    )


def _marks_of(snapshot: Snapshot) -> dict[bytes, bytes]:
    marks = {GIVEN_TEST: str(snapshot.given_test).encode(), SHAPING: json.dumps(snapshot.shaping).encode()}
    optional = {DECIMAL: snapshot.decimal_marks, CATEGORIES: sorted(snapshot.categories)}
    return marks | {key: json.dumps(value).encode() for key, value in optional.items() if value}


def _marks(path: Path) -> dict[bytes, bytes] | None:
    """None unless the file is there and sound."""
    with suppress(OSError):
        found = path.stat()
        return _verified(path.absolute(), found.st_size, found.st_mtime_ns, found.st_ctime_ns)
    return None


@lru_cache(maxsize=16)
def _verified(path: Path, *version: int) -> dict[bytes, bytes] | None:
    """A sweep's jobs share one snapshot, which is read again only when its file changes."""
    with suppress(BasefitError):
        return _marks_of(snapshot) if (snapshot := read_snapshot(path)) else None
    return None
