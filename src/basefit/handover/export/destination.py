"""The folder that an export is written to, and what it may replace there."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from basefit.errors import BasefitError, listing
from basefit.files import whole_folder
from basefit.handover.export.manifest import MANIFEST, checksum, files_in, is_export, read_manifest
from basefit.runs.overwriting import STORED, Output
from basefit.runs.receipts import has_receipt, issue_receipt


class ExportFolder(Output):
    """It must be new, empty or an earlier export. Only `force` replaces an export that was edited."""

    @contextmanager
    def draft(self) -> Iterator[Path]:
        """A folder to fill, which then takes this one's place. The manifest's receipt covers every file."""
        with whole_folder(self.real) as draft:
            yield draft
            self._check_kind()
            self._check_loss()
            issue_receipt(draft / MANIFEST, self.real / MANIFEST)
            with suppress(OSError):
                shutil.copymode(self.real, draft)

    def _check_kind(self) -> None:
        if any((above / "splits.parquet").exists() for above in self.real.parents):
            raise self._refusal(STORED)
        if not self.real.exists():
            return
        if not self.real.is_dir():
            raise self._refusal("is a file")
        if Path.cwd().resolve().is_relative_to(self.real):
            raise self._refusal("holds the working directory")
        # Replacing a folder deletes all that is in it, which a slip of the keyboard must not do.
        if any(self.real.iterdir()) and not is_export(self.real):
            raise self._refusal("is not empty, and is no earlier export")
        if any(self.real.rglob("splits.parquet")):
            raise self._refusal(STORED)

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
