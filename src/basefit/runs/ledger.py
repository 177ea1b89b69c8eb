"""The ledger: one small file for each look at a test set, kept by the hash of the target's values.

Beside each lies a fingerprint of its rows, by which they are known again in a table with another hash.
A fit on all rows is no look, so its file lies one folder down, where no release counts it as one.
"""

import hashlib
from collections.abc import Iterable
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING

from basefit.files import whole_file
from basefit.runs.files import FORMAT, read_json, write_json

if TYPE_CHECKING:
    import pandas as pd

FINAL = "final"


def entry_path(outputs: Path, target_hash: str, run_id: str) -> Path:
    name = hashlib.sha256(run_id.encode(errors="surrogatepass")).hexdigest()[:16]
    return outputs / "ledger" / target_hash / f"{name}.json"


def log_look(outputs: Path, target_hash: str, run_id: str, run: str) -> int:
    """Record a run's look, once however often it asks, and return the number of looks under its hash."""
    if not (entry := entry_path(outputs, target_hash, run_id)).exists():
        write_json(entry, {"format": FORMAT, "run": run, "opened": datetime.now(UTC).isoformat()})
    return count_looks(outputs, target_hash)


def final_path(outputs: Path, target_hash: str, run_id: str) -> Path:
    return entry_path(outputs, f"{target_hash}/{FINAL}", run_id)


def log_final(entry: Path, run: str, parent: str) -> None:
    finalized = datetime.now(UTC).isoformat()
    write_json(entry, {"format": FORMAT, "run": run, "parent": parent, "finalized": finalized})


def final_entries(outputs: Path, target_hash: str = "*") -> list[Path]:
    return entries(outputs, [f"{target_hash}/{FINAL}"])


def count_looks(outputs: Path, *target_hashes: str) -> int:
    return len(entries(outputs, target_hashes))


def entries(outputs: Path, target_hashes: Iterable[str] = ("*",)) -> list[Path]:
    return sorted(path for name in target_hashes for path in outputs.glob(f"ledger/{name}/[!.]*.json"))


def run_of(entry: Path) -> str:
    return str(read_json(entry).get("run", ""))


def save_fingerprint(entry: Path, fingerprint: "pd.DataFrame") -> None:
    with whole_file(entry.with_suffix(".parquet")) as draft, draft.open("wb") as stream:
        fingerprint.to_parquet(stream, index=False)


def read_fingerprint(entry: Path) -> "pd.DataFrame | None":
    from pyarrow import parquet

    try:
        with entry.with_suffix(".parquet").open("rb") as stream:
            return parquet.ParquetFile(stream).read(use_threads=False).to_pandas()
    except (OSError, ValueError):
        return None
