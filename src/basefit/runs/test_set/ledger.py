"""The ledger: one small file for each look at a test set, kept under a key of its table.

Beside each lies a fingerprint of its rows, by which they are known again in a table with another key.
A fit on all rows is no look, so its file lies one folder down, where it is not counted as one.
"""

import hashlib
from collections.abc import Iterable
from datetime import UTC, datetime
from pathlib import Path

from basefit.files import whole_file
from basefit.runs.files import read_json, write_json

FINAL = "final"
ENTRY = "ledger.json"  # the kind of file, since each entry is named after its run


def keys_of(target_hash: str, table_hash: str) -> tuple[str, str]:
    """A table's two possible keys: its target's hash, and its own for labels that others may share."""
    return target_hash, table_hash[: len(target_hash)]


def entry_path(outputs: Path, key: str, run_id: str) -> Path:
    name = hashlib.sha256(run_id.encode(errors="surrogatepass")).hexdigest()[:16]
    return outputs / "ledger" / key / f"{name}.json"


def log_look(outputs: Path, key: str, run_id: str, run: str) -> int:
    """Record a run's look, once however often it asks, and return the number of looks under its key."""
    if not (entry := entry_path(outputs, key, run_id)).exists():
        write_json(entry, {"run": run, "opened": datetime.now(UTC).isoformat()}, ENTRY)
    return count_looks(outputs, key)


def final_path(outputs: Path, key: str, run_id: str) -> Path:
    return entry_path(outputs, f"{key}/{FINAL}", run_id)


def log_final(entry: Path, run: str, parent: str) -> None:
    """Records a fit on all rows."""
    finalized = datetime.now(UTC).isoformat()
    write_json(entry, {"run": run, "parent": parent, "finalized": finalized}, ENTRY)


def final_entries(outputs: Path, *keys: str) -> list[Path]:
    return entries(outputs, [f"{key}/{FINAL}" for key in keys or "*"])


def count_looks(outputs: Path, *keys: str) -> int:
    return len(entries(outputs, keys))


def entries(outputs: Path, keys: Iterable[str] = ("*",)) -> list[Path]:
    return sorted(path for name in keys for path in outputs.glob(f"ledger/{name}/[!.]*.json"))


def run_of(entry: Path) -> str:
    """The path that an entry's run had when the entry was written."""
    return str(read_json(entry, ENTRY).get("run", ""))


def save_fingerprint(entry: Path, fingerprint: bytes) -> None:
    with whole_file(entry.with_suffix(".rows")) as draft:
        draft.write_bytes(fingerprint)


def read_fingerprint(entry: Path) -> bytes:
    """The encoded fingerprint beside an entry; empty if there is none."""
    try:
        return entry.with_suffix(".rows").read_bytes()
    except OSError:
        return b""
