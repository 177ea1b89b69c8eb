"""Which looks in the ledger were at a run's test rows."""

from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path, PurePath

import numpy as np
import pandas as pd

from basefit.data.table import Table
from basefit.errors import BasefitError
from basefit.pipeline.stored import StoredRun
from basefit.runs import ledger
from basefit.runs.fingerprint import hashed_cells, same_rows, sample_of
from basefit.runs.folder import RunFolder
from basefit.runs.result import RunResult
from basefit.views.finalized import FITTED_ON_TEST

PART = "part"


@dataclass(frozen=True)
class SealedRows:
    """A table's test rows, as the ledger knows them. They are hashed here, and nothing is learned."""

    table: Table
    test: np.ndarray
    # Most looks repeat a fingerprint, and a sweep's jobs all ask about the same ones.
    judged: dict[bytes, bool] = field(default_factory=dict)

    def log_look(self, outputs: Path, result: RunResult) -> None:
        target_hash = result.table.target_hash
        ledger.save_fingerprint(ledger.entry_path(outputs, target_hash, result.id), self.fingerprint)
        ledger.log_look(outputs, target_hash, result.id, result.run)

    def log_final(self, outputs: Path, result: RunResult) -> None:
        assert result.final
        entry = ledger.final_path(outputs, result.table.target_hash, result.id)
        if len(self.test):
            ledger.save_fingerprint(entry, self.fingerprint)
        ledger.log_final(entry, result.run, result.final.parent)

    def final_notes(self, outputs: Path, own: str) -> tuple[str, ...]:
        """Says so if a final run was fitted on these rows, under this hash or another."""
        others = (self._seen_in(ledger.read_fingerprint(entry)) for entry in ledger.final_entries(outputs))
        fitted = len(self.test) and (ledger.final_entries(outputs, own) or any(others))
        return (FITTED_ON_TEST,) if fitted else ()

    def target_hashes(self, outputs: Path, own: str) -> set[str]:
        """The hashes under which these rows were looked at, with the table's own."""
        found = {own}
        for entry in ledger.entries(outputs) if len(self.test) else ():
            if entry.parent.name not in found and self._seen_in(_fingerprint_of(entry, outputs)):
                found.add(entry.parent.name)
        return found

    def count_looks(self, outputs: Path, own: str) -> int:
        return ledger.count_looks(outputs, *self.target_hashes(outputs, own))

    @cached_property
    def fingerprint(self) -> pd.DataFrame:
        return pd.concat(sample_of(cells).assign(**{PART: part}) for part, cells in self._parts.items())

    @cached_property
    def _parts(self) -> dict[str, pd.DataFrame]:
        config = self.table.config
        cells = hashed_cells(self.table.base, config.target_columns)
        if self.table.given_test or config.splitter.method == "predefined" or config.dataset.time:
            return {"test": cells.iloc[self.test]}
        # One more row or another order gives another draw, but no fresh test set.
        return {"test": cells.iloc[self.test], "drawn from": cells}

    def _seen_in(self, earlier: pd.DataFrame | None) -> bool:
        if earlier is None:
            return False
        if (key := earlier.drop(columns=PART).to_numpy().tobytes()) not in self.judged:
            self.judged[key] = any(
                same_rows(earlier[earlier[PART] == part], cells) for part, cells in self._parts.items()
            )
        return self.judged[key]


def _fingerprint_of(entry: Path, outputs: Path) -> pd.DataFrame | None:
    """A look that was logged without one gets it from its run, if that is still there."""
    if (fingerprint := ledger.read_fingerprint(entry)) is not None:
        return fingerprint
    with suppress(BasefitError, KeyError, OSError):
        parts = PurePath(ledger.run_of(entry)).parts
        # The folder may have moved, but a run's id is the end of its path: a name, or a sweep's and a number.
        for run_id in ("/".join(parts[-1:]), "/".join(parts[-2:])):
            if ledger.entry_path(outputs, entry.parent.name, run_id) == entry:
                stored = StoredRun(RunFolder(outputs / run_id))
                fingerprint = SealedRows(stored.table, stored.parts[1]).fingerprint
                ledger.save_fingerprint(entry, fingerprint)
    return fingerprint
