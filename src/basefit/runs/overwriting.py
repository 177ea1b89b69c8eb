"""What an output that the user names may replace: basefit's own unchanged work, or more with `--force`."""

import os
import re
import shutil
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from basefit.data.reading.files import is_glob, paths_of
from basefit.errors import BasefitError
from basefit.files import whole_file
from basefit.runs.files import read_json
from basefit.runs.folder import RESULT, SWEEP, RunFolder
from basefit.runs.receipts import has_receipt, issue_receipt
from basefit.runs.result import RunRecord, RunResult

# Whatever any run may have stored, so it does not depend on the features that are installed.
RUN_FILES = (
    *(RESULT, SWEEP, "config.yaml", "splits.parquet", "oof.parquet", "test.parquet", "models.pkl"),
    *("models.json", "report.html", "importance.csv", "study.log", "run.log", ".lock"),
    *("lines.parquet", "tracking.json", "prepare_sample.parquet", "series_scores.csv", "traces.parquet"),
    *("slices.json", "against.md"),
)
STORES = ("tables", "ledger", "studies", "links", "estimators")  # under `outputs`
# The same, under an `outputs` that the command does not know of.
STORED_PLACE = re.compile(r"/tables/[0-9a-f-]{16,25}\.parquet$|/ledger/[0-9a-f]{16}/|/\.[^/]+\.log\.lock$")
STORED = "is where basefit keeps a run, a table or the ledger"


class Output(ABC):
    """A path that the user named for an output. It is refused before any work if writing would lose data.

    `runs` and `inputs` are what the command reads. Not even `force` replaces those, or what runs store.
    """

    def __init__(
        self,
        path: Path,
        force: bool = False,
        outputs: str | Path = "outputs",
        runs: Iterable[RunFolder] = (),
        inputs: Iterable[str | Path] = (),
    ) -> None:
        self.path, self.force, self.real = path, force, _real(path)
        records = [(run, record) for run in runs for record in _record(run)]
        homes = {_real(outputs), *(_real(run.path / record.outputs) for run, record in records)}
        if any(_is_stored(place, homes) for place in (self.real, _real(path.parent) / path.name)):
            raise self._refusal(STORED)
        self._check_kind()
        if self.real.exists():
            given = (place for name in inputs for place in _places(name))
            for read in {*given, *(name for _, record in records for name in _inputs(record))}:
                nested = self.real.is_relative_to(read) or read.is_relative_to(self.real)
                if os.path.exists(read) and (nested or self.real.samefile(read)):
                    raise self._refusal("holds an input" if self.real.is_dir() else "is an input")
        self._check_loss()

    @abstractmethod
    def _check_kind(self) -> None:
        """Refuses a place that cannot take this kind of output at all."""

    @abstractmethod
    def _loss(self) -> str | None:
        """What the existing place holds that is not provably basefit's."""

    def _check_loss(self) -> None:
        if not self.force and self.real.exists() and (loss := self._loss()):
            raise BasefitError(
                f"{self.path} {loss}. It is left alone: choose another name, or replace it with --force "
                "(force=True in Python)."
            )

    def _refusal(self, cause: str) -> BasefitError:
        return BasefitError(f"{self.path} {cause}. It is left alone, even with --force: choose another name.")


class OutputFile(Output):
    """A single file to write, such as predictions or a report."""

    @contextmanager
    def draft(self) -> Iterator[Path]:
        """A path to write to, which then replaces the file. It gets a receipt and keeps the permissions."""
        with whole_file(self.real) as draft:
            yield draft
            self._check_loss()  # the work may have taken hours
            issue_receipt(draft, self.real)
            with suppress(OSError):
                shutil.copymode(self.real, draft)

    def write_text(self, text: str) -> None:
        with self.draft() as draft:
            draft.write_text(text, encoding="utf-8", errors="backslashreplace")

    def _check_kind(self) -> None:
        is_stream = os.path.abspath(self.path).startswith(("/dev/std", "/dev/fd/"))
        if is_stream or (self.real.exists() and not self.real.is_file()):
            raise self._refusal("is no ordinary file")

    def _loss(self) -> str | None:
        if not self.real.stat().st_size or has_receipt(self.real):
            return None
        return "exists, and basefit did not write it there, or it has changed since"


def _real(path: str | Path) -> Path:
    return Path(os.path.realpath(path))


def _places(source: str | Path) -> Iterator[Path]:
    return map(_real, paths_of(source) if is_glob(source) else [Path(source)])


def _record(run: RunFolder) -> Iterator[RunRecord]:
    with suppress(BasefitError):
        yield run.record


def _is_stored(place: Path, homes: set[Path]) -> bool:
    """Whether a run, a table or the ledger is kept there. `homes` are the known `outputs` folders."""
    stores = (home / name for home in homes for name in STORES)
    if STORED_PLACE.search(place.as_posix()) or any(place.is_relative_to(store) for store in stores):
        return True
    if any(above.name == "code" and (above.parent / "models.json").exists() for above in place.parents):
        return True
    name, folder = place.name.lower(), place.parent
    if name == "predictions.csv":
        return any(record.config.dataset.predict_path for record in _record(RunFolder(folder)))
    if name not in RUN_FILES:
        return False
    for record in (RESULT, SWEEP):
        with suppress(BasefitError):
            return bool(read_json(folder / record))
    return (folder / "splits.parquet").exists() or (name in (RESULT, SWEEP) and folder in homes)


def _inputs(result: RunRecord) -> Iterator[Path]:
    """The files that a run read, seen from here and from where it was started."""
    storage = re.sub(r"^sqlite[^:]*:///|\?.*", "", result.config.tuning.storage or "")
    others = result.other_inputs if isinstance(result, RunResult) else ()
    started_in = _real(Path(result.run, result.outputs, *[".."] * len(Path(result.config.outputs).parts)))
    for name in filter(None, (*_paths(result.plain_config["dataset"]), storage, *others)):
        with suppress(ValueError):
            for start in (Path.cwd(), started_in):
                yield from _places(start / os.path.expanduser(name))


def _paths(settings: dict[str, Any]) -> Iterator[str]:
    for key, value in settings.items():
        if isinstance(value, dict):
            yield from _paths(value)
        elif key.endswith("path") and isinstance(value, str):
            yield value
