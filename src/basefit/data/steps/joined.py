"""The tables of `dataset.join`: as a run reads them, and as its predictions find them again."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import pandas as pd

from basefit.config.schema import Dataset
from basefit.data.join.read import read_joined
from basefit.data.reading.decimal import DecimalMarks
from basefit.data.snapshot import Snapshot, content_hash, read_snapshot
from basefit.errors import BasefitError


@dataclass(frozen=True)
class JoinedTable:
    """The other table of a join, as it was read."""

    frame: pd.DataFrame
    hash: str
    notes: tuple[str, ...]

    @classmethod
    def read(cls, name: str, dataset: Dataset, marks: DecimalMarks | None = None) -> Self:
        frame = read_joined(name, dataset.join[name], dataset, marks)
        return cls(frame, content_hash(frame), tuple(frame.attrs.pop("notes", ())))


def joined_snapshot(frame: pd.DataFrame) -> Snapshot:
    """The copy of a joined table, with the decimal marks by which a later version of its file is read."""
    return Snapshot(frame, 0, None, frame.attrs.get("decimal_marks", {}))


@dataclass(frozen=True)
class JoinedFiles:
    """The tables that a stored run joins to new rows.

    Today's file is read, since it knows the new keys. The run's copy serves where that is gone.
    """

    dataset: Dataset
    copies: Mapping[str, Path]  # each is named by its hash
    exported: bool = False  # the copy is then the rule, and a file the exception

    @property
    def found(self) -> tuple[dict[str, pd.DataFrame], list[str]]:
        """The tables as they are now, and notes on those that are not what they were."""
        paths = [Path(str(self.dataset.join[name].path)).expanduser() for name in self.copies]
        files = (file for path in paths for file in (path, *path.rglob("*")) if file.exists())
        versions = {(file, file.stat().st_mtime_ns, file.stat().st_size) for file in files}
        if vars(self).get("_versions") != versions:
            vars(self).update(_tables=self._read(), _versions=versions)
        tables: tuple[dict[str, pd.DataFrame], list[str]] = vars(self)["_tables"]
        return tables

    def _read(self) -> tuple[dict[str, pd.DataFrame], list[str]]:
        frames, notes = {}, []
        for name, copy in self.copies.items():
            path = str(self.dataset.join[name].path)
            if Path(path).expanduser().exists():
                today = self._today(name, copy)
                frames[name] = today.frame
                changed = f"{path} has changed since the run. dataset.join.{name} uses it as it is now."
                notes += [changed] * (today.hash != copy.stem)
            elif stored := read_snapshot(copy):
                frames[name] = stored.frame
                stored.frame.attrs["decimal_marks"] = stored.decimal_marks
                gone = f"There is no file {path}, so dataset.join.{name} uses the run's copy of it."
                notes += [gone] * (not self.exported)
            else:
                raise BasefitError(
                    f"dataset.join.{name} needs {path} or the run's copy, {copy}. Restore one."
                )
        return frames, notes

    def _today(self, name: str, copy: Path) -> JoinedTable:
        """The file as it is now. If it has changed, it is read by the copy's decimal marks."""
        today = None
        with suppress(BasefitError):
            today = JoinedTable.read(name, self.dataset)
        if today and today.hash == copy.stem:
            return today
        marks = stored.decimal_marks if (stored := read_snapshot(copy)) else None
        if today and stored and content_hash(today.frame.filter(stored.frame.columns)) == copy.stem:
            return replace(today, hash=copy.stem)  # the run read fewer of its dates
        if today and not marks and not today.frame.attrs["decimal_marks"]:
            return today
        return JoinedTable.read(name, self.dataset, marks)
