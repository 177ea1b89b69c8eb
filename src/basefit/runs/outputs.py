"""The outputs folder: where the snapshot of a table goes."""

from pathlib import Path


def snapshot_path(outputs: Path, table_hash: str) -> Path:
    """Where the copy of a table is kept. All runs on that table share it."""
    return outputs / "tables" / f"{table_hash}.parquet"
