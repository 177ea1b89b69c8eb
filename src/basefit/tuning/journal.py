"""Optuna's journal file, repaired where a full disk or a kill left half a line."""

import json
from pathlib import Path
from typing import Any

from filelock import FileLock
from optuna.storages.journal import JournalFileBackend

RECORD_START = b'{"op_code"'


class SelfRepairingJournal(JournalFileBackend):
    """A journal that clears half-written lines before each read and write, so a crash costs one trial."""

    def __init__(self, path: Path) -> None:
        self.path = path.resolve()
        # The system frees this lock when its process is killed; Optuna's own would stall a resumed study.
        self.lock = FileLock(self.path.with_name(f".{self.path.name}.lock"))
        self.valid_bytes = 0
        super().__init__(str(self.path), lock_obj=self.lock)

    def read_logs(self, log_number_from: int) -> list[dict[str, Any]]:
        with self.lock:
            self._repair()
            return list(super().read_logs(log_number_from))

    def append_logs(self, logs: list[dict[str, Any]]) -> None:
        with self.lock:
            self._repair()
            try:
                super().append_logs(logs)
            except OSError:
                self._repair()
                raise

    def _repair(self) -> None:
        """Cuts off a torn end, and overwrites a torn line before it with spaces, which JSON passes over.

        That needs no free space, and moves no record from where another process expects it.
        """
        with self.path.open("r+b") as journal:
            end = journal.seek(self.valid_bytes)
            for line in journal.readlines():
                start, end = end, end + len(line)
                if (offset := _record_offset(line)) is None:
                    continue
                if torn := start + offset - self.valid_bytes:
                    journal.seek(self.valid_bytes)
                    journal.write(b" " * torn)
                self.valid_bytes = end
            if end > self.valid_bytes:
                journal.truncate(self.valid_bytes)


def starts_as_journal(path: Path) -> bool:
    """Whether the file is a journal. True of an empty file too, and of one whose first record is torn."""
    with path.open("rb") as stream:
        start = stream.readline(2**20).strip(b" \n\0")
    return RECORD_START.startswith(start.partition(RECORD_START)[0][: len(RECORD_START)])


def _record_offset(line: bytes) -> int | None:
    """Where the line's whole record starts. One may have been appended right behind a torn one."""
    for offset in (0, max(0, line.rfind(RECORD_START))) if line.endswith(b"\n") else ():
        try:
            json.loads(line[offset:].decode())
        except ValueError:
            continue
        return offset
    return None
