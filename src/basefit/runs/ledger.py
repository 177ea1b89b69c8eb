"""The ledger: one small file for each look at a test set, kept by the hash of the target's values."""

import hashlib
from datetime import UTC, datetime
from pathlib import Path

from basefit.findings import Finding
from basefit.runs.files import FORMAT, write_json


def log_look(outputs: Path, target_hash: str, run_id: str, run: str) -> int:
    """Record a run's look, once however often it asks, and return the number of looks so far."""
    entry = _folder(outputs, target_hash) / f"{hashlib.sha256(run_id.encode()).hexdigest()[:16]}.json"
    if not entry.exists():
        write_json(entry, {"format": FORMAT, "run": run, "opened": datetime.now(UTC).isoformat()})
    return count_looks(outputs, target_hash)


def count_looks(outputs: Path, target_hash: str) -> int:
    return sum(1 for _ in _folder(outputs, target_hash).glob("[!.]*.json"))


def reuse_findings(looks: int) -> list[Finding]:
    if looks < 2:
        return []
    message = (
        f"This table's test set has had {looks} looks. If earlier ones guided any choice, "
        "it now acts as a second val set, and its score is too optimistic."
    )
    return [Finding("test_reuse", "warning", (), message)]


def _folder(outputs: Path, target_hash: str) -> Path:
    return outputs / "ledger" / target_hash
