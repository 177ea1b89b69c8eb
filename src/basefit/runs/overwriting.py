"""What an output that the user names may replace: basefit's own unchanged work, or more with `--force`."""

import os
import re
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from basefit.errors import BasefitError, listing
from basefit.files import whole_file, whole_folder
from basefit.forecasting.result import SERIES_FILE, TRACES_FILE
from basefit.handover.export.manifest import MANIFEST, checksum, files_in, is_export, read_manifest
from basefit.runs.files import read_json
from basefit.runs.folder import RESULT, SWEEP, RunFolder
from basefit.runs.receipts import has_receipt, issue_receipt
from basefit.runs.result import RunRecord, RunResult

RUN_FILES = (
    *(RESULT, SWEEP, "config.yaml", "splits.parquet", "oof.parquet", "test.parquet", "models.pkl"),
    *("models.json", "report.html", "importance.csv", "study.log", "run.log", ".lock"),
    *("lines.parquet", "tracking.json", "prepare_sample.parquet", SERIES_FILE, TRACES_FILE),
)
STORES = ("tables", "ledger", "studies", "links", "estimators")  # under `outputs`
# The same, under an `outputs` that the command does not know of.
STORED_PLACE = re.compile(r"/tables/[0-9a-f-]{16,25}\.parquet$|/ledger/[0-9a-f]{16}/|/\.[^/]+\.log\.lock$")
STORED = "is where basefit keeps a run, a table or the ledger"


class Output:
    """A place that the user named. It is refused at once, before any work, if writing would lose something.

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
            raise self._never(STORED)
        self._check_kind()
        if self.real.exists():
            for read in {*map(_real, inputs), *(name for _, record in records for name in _inputs(record))}:
                nested = self.real.is_relative_to(read) or read.is_relative_to(self.real)
                if os.path.exists(read) and (nested or self.real.samefile(read)):
                    raise self._never("holds an input" if self.real.is_dir() else "is an input")
        self._check_loss()

    def _check_kind(self) -> None:
        raise NotImplementedError

    def _loss(self) -> str | None:
        """What the existing place holds that is not provably basefit's."""
        raise NotImplementedError

    def _check_loss(self) -> None:
        if not self.force and self.real.exists() and (loss := self._loss()):
            raise BasefitError(
                f"{self.path} {loss}. It is left alone: choose another name, or replace it with --force "
                "(force=True in Python)."
            )

    def _never(self, cause: str) -> BasefitError:
        return BasefitError(f"{self.path} {cause}. It is left alone, even with --force: choose another name.")


class OutputFile(Output):
    @contextmanager
    def draft(self) -> Iterator[Path]:
        """As `whole_file`. The file gets a receipt, and the permissions of the one that it replaces."""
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
            raise self._never("is no ordinary file")

    def _loss(self) -> str | None:
        if not self.real.stat().st_size or has_receipt(self.real):
            return None
        return "exists, and basefit did not write it there, or it has changed since"


class ExportFolder(Output):
    @contextmanager
    def draft(self) -> Iterator[Path]:
        """As `whole_folder`. The manifest gets a receipt, and has the checksums of the other files."""
        with whole_folder(self.real) as draft:
            yield draft
            self._check_kind()
            self._check_loss()
            issue_receipt(draft / MANIFEST, self.real / MANIFEST)
            with suppress(OSError):
                shutil.copymode(self.real, draft)

    def _check_kind(self) -> None:
        if any((above / "splits.parquet").exists() for above in self.real.parents):
            raise self._never(STORED)
        if not self.real.exists():
            return
        if not self.real.is_dir():
            raise self._never("is a file")
        if _real(Path.cwd()).is_relative_to(self.real):
            raise self._never("holds the working directory")
        # Replacing a folder deletes all that is in it, which a slip of the keyboard must not do.
        if any(self.real.iterdir()) and not is_export(self.real):
            raise self._never("is not empty, and is no earlier export")
        if any(self.real.rglob("splits.parquet")):
            raise self._never(STORED)

    def _loss(self) -> str | None:
        if not any(self.real.iterdir()):
            return None
        try:
            manifest = read_manifest(self.real)
        except BasefitError:
            return "is no export that this basefit can read"
        found = files_in(self.real).items()
        if changed := [
            n for n, path in found if not path.is_file() or checksum(path) != manifest.files.get(n)
        ]:
            return f"is an earlier export, but what was added or edited would be lost: {listing(changed, 5)}"
        if manifest.gets_receipt and not has_receipt(self.real / MANIFEST):
            return f"is a copy of an export, or its {MANIFEST} has changed"
        return None


def _real(path: str | Path) -> Path:
    return Path(os.path.realpath(path))


def _record(run: RunFolder) -> Iterator[RunRecord]:
    with suppress(BasefitError):
        yield run.record


def _is_stored(place: Path, homes: set[Path]) -> bool:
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
    scored = result.scored.file if isinstance(result, RunResult) and result.scored else None
    started_in = _real(Path(result.run, result.outputs, *[".."] * len(Path(result.config.outputs).parts)))
    for name in filter(None, (*_paths(result.plain_config["dataset"]), storage, scored)):
        with suppress(ValueError):
            yield from (_real(start / os.path.expanduser(name)) for start in (Path.cwd(), started_in))


def _paths(settings: dict[str, Any]) -> Iterator[str]:
    for key, value in settings.items():
        if isinstance(value, dict):
            yield from _paths(value)
        elif key.endswith("path") and isinstance(value, str):
            yield value
