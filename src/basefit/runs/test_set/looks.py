"""Which looks in the ledger were at a run's test rows."""

import zlib
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

import msgspec
import numpy as np

from basefit.data.table import Table
from basefit.runs.final_run import FITTED_ON_TEST, FinalRun
from basefit.runs.result import RunResult
from basefit.runs.test_set import ledger
from basefit.runs.test_set.fingerprint import Fingerprint, LabelledRows, stored_fingerprints
from basefit.splitting.copies import find_copies

TEST, DRAWN_FROM = "test", "drawn from"
# Sorted or alternating labels shrink to less than this share of what shuffled ones do.
MAX_PATTERNED_SIZE = 0.75


@dataclass(frozen=True)
class SealedRows:
    """A table's test rows, as the ledger knows them. They are only compared here, and nothing is learned."""

    table: Table
    test: np.ndarray
    # Most looks repeat a fingerprint, and a sweep's jobs all ask about the same ones.
    judged: dict[Fingerprint, bool] = field(default_factory=dict)

    def log_look(self, outputs: Path, result: RunResult) -> None:
        """Records in the ledger that this run was scored on the rows."""
        key = self._key(result.table.target_hash)
        ledger.save_fingerprint(ledger.entry_path(outputs, key, result.id), self.fingerprint)
        ledger.log_look(outputs, key, result.id, result.run)

    def log_final(self, outputs: Path, result: FinalRun) -> None:
        """Records that a model learned from the rows. That shows no score, so it is no look."""
        entry = ledger.final_path(outputs, self._key(result.table.target_hash), result.id)
        if len(self.test):
            ledger.save_fingerprint(entry, self.fingerprint)
        ledger.log_final(entry, result.run, result.final.parent)

    def final_notes(self, outputs: Path, target_hash: str) -> tuple[str, ...]:
        """A note if a final run was fitted on these rows, under this key or another."""
        fitted = (
            self._is_of(entry, entry.parents[1].name, outputs, target_hash)
            for entry in ledger.final_entries(outputs)
        )
        return (FITTED_ON_TEST,) if len(self.test) and any(fitted) else ()

    def keys(self, outputs: Path, target_hash: str) -> set[str]:
        """The ledger's keys under which these rows were looked at, with the table's own."""
        found = {self._key(target_hash)}
        for entry in ledger.entries(outputs) if len(self.test) else ():
            if entry.parent.name not in found and self._is_of(entry, entry.parent.name, outputs, target_hash):
                found.add(entry.parent.name)
        return found

    def count_looks(self, outputs: Path, target_hash: str) -> int:
        """How often these rows were scored, by any run in the outputs folder."""
        return ledger.count_looks(outputs, *self.keys(outputs, target_hash))

    @cached_property
    def fingerprint(self) -> bytes:
        return msgspec.msgpack.encode({part: rows.fingerprint for part, rows in self._parts.items()})

    def _key(self, target_hash: str) -> str:
        return ledger.keys_of(target_hash, self.table.hash)[self._has_patterned_labels]

    @cached_property
    def _has_patterned_labels(self) -> bool:
        """Whether an unrelated table may well have the same labels in the same order."""
        labels = self.table.frame[min(self.table.config.target_columns)].factorize()[0]
        if labels.max() > min(np.iinfo(np.uint8).max, len(labels) / 2):
            return False
        shuffled = np.random.default_rng(0).permutation(labels)
        sizes = [len(zlib.compress(order.astype(np.uint8).tobytes(), 1)) for order in (labels, shuffled)]
        return sizes[0] < MAX_PATTERNED_SIZE * sizes[1]

    @cached_property
    def _parts(self) -> dict[str, LabelledRows]:
        table, config = self.table, self.table.config
        whole = LabelledRows.of(table.base, config.target_columns)

        def at(rows: np.ndarray) -> LabelledRows:
            return replace(whole.take(rows), copy=lambda: find_copies(table, rows).codes)

        if table.given_test or config.splitter.method == "predefined" or config.dataset.in_time:
            return {TEST: at(self.test)}
        # One more row or another order gives another draw, but no fresh test set.
        return {TEST: at(self.test), DRAWN_FROM: at(np.arange(len(table.frame)))}

    def _is_of(self, entry: Path, key: str, outputs: Path, target_hash: str) -> bool:
        if key == self._key(target_hash):
            return True
        rows = self._parts.get(DRAWN_FROM, self._parts[TEST])
        if not (earlier := stored_fingerprints(entry, outputs, rows)):
            return key == target_hash
        part = DRAWN_FROM if DRAWN_FROM in earlier and DRAWN_FROM in self._parts else TEST
        if earlier[part] not in self.judged:
            self.judged[earlier[part]] = self._parts[part].are(earlier[part])
        return self.judged[earlier[part]]
