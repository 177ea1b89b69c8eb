"""The tables of `dataset.join`: as a run reads them, and as its predictions find them again."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import pandas as pd

from basefit.config.schema import Dataset
from basefit.data.join.read import read_joined
from basefit.data.reading.decimal import DecimalMarks
from basefit.data.reading.files import paths_of
from basefit.data.reading.sql.refusals import Unreachable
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

    Today's file or query is read, since it knows the new keys. The run's copy serves where that is gone.
    """

    dataset: Dataset
    copies: Mapping[str, Path]  # each is named by its hash
    exported: bool = False  # the copy is then the rule, and a file the exception

    @property
    def found(self) -> tuple[dict[str, pd.DataFrame], list[str]]:
        """The tables as they are now, and notes on those that are not what they were."""
        joins = [self.dataset.join[name] for name in self.copies]
        files = (file for join in joins if join.path for file in paths_of(join.path))
        versions = {(file, file.stat().st_mtime_ns, file.stat().st_size) for file in files}
        if vars(self).get("_versions") != versions or any(join.sql for join in joins):
            vars(self).update(_tables=self._read(), _versions=versions)
        tables: tuple[dict[str, pd.DataFrame], list[str]] = vars(self)["_tables"]
        return tables

    def _read(self) -> tuple[dict[str, pd.DataFrame], list[str]]:
        frames, notes = {}, []
        for name, copy in self.copies.items():
            join, today = self.dataset.join[name], None
            path, cause = join.source, f"There is no file {join.path}, so"
            try:
                today = self._today(name, copy) if join.sql or paths_of(path) else None
            except Unreachable as error:
                cause = f"{error} So"
            if today:
                frames[name] = today.frame
                changed = f"{path} has changed since the run. dataset.join.{name} uses it as it is now."
                # A database is expected to change.
                notes += [changed] * (today.hash != copy.stem and not join.sql)
            elif stored := read_snapshot(copy):
                frames[name] = stored.frame
                stored.frame.attrs["decimal_marks"] = stored.decimal_marks
                gone = f"{cause} dataset.join.{name} uses the run's copy of it."
                notes += [gone] * (not self.exported)
            else:
                raise BasefitError(
                    f"dataset.join.{name} needs {path} or the run's copy, {copy}. Restore one."
                )
        return frames, notes

    def _today(self, name: str, copy: Path) -> JoinedTable:
        """The file as it is now. If it has changed, it is read by the copy's decimal marks."""
        try:
            today = JoinedTable.read(name, self.dataset)
        except Unreachable:
            raise
        except BasefitError:
            today = None
        if today and today.hash == copy.stem:
            return today
        marks = stored.decimal_marks if (stored := read_snapshot(copy)) else None
        if today and stored and content_hash(today.frame.filter(stored.frame.columns)) == copy.stem:
            return replace(today, hash=copy.stem)  # the run read fewer of its dates
        if today and not marks and not today.frame.attrs["decimal_marks"]:
            return today
        return JoinedTable.read(name, self.dataset, marks)
