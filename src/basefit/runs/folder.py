"""Run folders and sweep folders: making and reading them."""

import re
import secrets
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec

from basefit.config.schema import Config
from basefit.errors import BasefitError
from basefit.files import whole_file
from basefit.formats import StoredFormat
from basefit.runs.files import read_json, write_json
from basefit.runs.outputs import snapshot_path
from basefit.runs.result import PreparedRun, RunRecord, RunResult
from basefit.runs.result_json import record_from_json, record_to_json

if TYPE_CHECKING:
    import numpy as np
    import pandas as pd

RESULT, SWEEP = "result.json", "sweep.json"
STAMPED = re.compile(r"\d{8}-\d{6}-\d{3}")
SPLITS_FORMAT = StoredFormat["pd.DataFrame"]("splits_parquet")


@dataclass(frozen=True)
class RunFolder:
    """A run's folder. Its `result.json` is read once, so `save` returns a new `RunFolder`."""

    path: Path

    def file(self, name: str) -> Path:
        return self.path / name

    @property
    def result(self) -> dict[str, Any]:
        """The file's own JSON. basefit itself reads `record` and `finished`."""
        self.record  # noqa: B018  (a damaged file is refused)
        return self._document

    @cached_property
    def _document(self) -> dict[str, Any]:
        # A folder can be moved, or named from another working directory.
        return read_json(self.file(RESULT)) | {"run": str(self.path)}

    @cached_property
    def record(self) -> RunRecord:
        """The record of a run in any state: a `RunResult` if it finished."""
        document = self._document
        try:
            return record_from_json(document)
        except (msgspec.ValidationError, KeyError, TypeError, ValueError) as error:
            raise BasefitError(f"{self.file(RESULT)} is damaged ({error}). Run it again.") from None

    @property
    def finished(self) -> RunResult:
        """The result of a run that succeeded; a refusal for any other."""
        if not isinstance(record := self.record, RunResult):
            state = (
                f"failed: {record.error}" if record.status == "failed" else "is still running, or was killed."
            )
            raise BasefitError(f"The run {self.path} {state}")
        return record

    @property
    def config(self) -> Config:
        return self.record.config

    @property
    def outputs(self) -> Path:
        """The folder that holds this run's snapshot and ledger."""
        recorded = (self.path / self.record.outputs).resolve()
        table = self.record.table.hash if isinstance(self.record, PreparedRun) else ""
        homes = [recorded, *self.path.resolve().parents, Path(self.config.outputs)]
        return next((home for home in homes if snapshot_path(home, table).exists()), recorded)

    def oof(self) -> "pd.DataFrame":
        """The out-of-fold predictions."""
        return self._parquet("oof.parquet")

    def splits(self) -> "pd.DataFrame":
        """Each row's part in each fold."""
        return SPLITS_FORMAT.upgraded(self._parquet("splits.parquet"))

    def optional_frame(self, name: str) -> "pd.DataFrame | None":
        """A Parquet file that not every run has."""
        return self._parquet(name) if self.file(name).exists() else None

    def lines(self) -> "np.ndarray | None":
        """Each table row's place in the user's file; None where rows were combined."""
        lines = self.optional_frame("lines.parquet")
        return None if lines is None else lines["line"].to_numpy()

    def save(self, record: RunRecord) -> "RunFolder":
        write_json(self.file(RESULT), record_to_json(record))
        return RunFolder(self.path)

    def holding(self, result: RunRecord) -> "RunFolder":
        """This folder as it will read once `result` is saved."""
        folder = RunFolder(self.path)
        vars(folder)["_document"] = record_to_json(result)
        return folder

    def save_frame(self, name: str, frame: "pd.DataFrame") -> None:
        with whole_file(self.file(name)) as draft, draft.open("wb") as stream:
            frame.to_parquet(stream, index=False)

    def copy_from(self, other: "RunFolder", *names: str) -> None:
        """Copies those of the files that the other run has."""
        for name in names:
            if other.file(name).exists():
                with whole_file(self.file(name)) as draft:
                    shutil.copyfile(other.file(name), draft)

    def _parquet(self, name: str) -> "pd.DataFrame":
        from pyarrow import parquet

        with readable(self.file(name)), self.file(name).open("rb") as stream:
            return parquet.ParquetFile(stream).read(use_threads=False).to_pandas()


@contextmanager
def readable(path: Path) -> Iterator[None]:
    """Turns a failure to read this file of a run into a refusal."""
    try:
        yield
    except (OSError, ValueError) as error:
        raise BasefitError(f"{path} is missing or damaged ({error}). Run it again.") from None


def shared_refusal(runs: Iterable[RunFolder]) -> str | None:
    """The one mistake that stopped all these runs, if there is one."""
    refusals = {run.record.error if run.record.refused else None for run in runs}
    return refusals.pop() if len(refusals) == 1 else None


def new_folder(outputs: Path, label: str) -> Path:
    """A fresh folder whose name sorts by time."""
    label = re.sub(r"[^A-Za-z0-9_]+", "-", label).strip("-")[:24] or "run"
    path = outputs / f"{time_stamp()}-{label}-{secrets.token_hex(2)}"
    try:
        path.mkdir(parents=True)
    except FileExistsError:
        if path.is_dir():
            return new_folder(outputs, label)
        raise
    return path


def is_sweep(path: Path) -> bool:
    return (path / SWEEP).is_file()


def is_run(path: Path) -> bool:
    return (path / RESULT).is_file()


def time_stamp() -> str:
    """Now, as the start of a folder's name. `STAMPED` matches it."""
    return datetime.now(UTC).strftime("%Y%m%d-%H%M%S-%f")[:-3]
