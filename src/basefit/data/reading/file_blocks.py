"""The rows of a file, a folder or a glob, a block at a time."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from basefit.config.schema import Dataset
from basefit.data.limits import check_size
from basefit.data.reading.arrow import ArrowFile
from basefit.data.reading.combine import of_one_layout, with_few_notes
from basefit.data.reading.delimited import BLOCK, delimited_blocks
from basefit.data.reading.files import SourceFile, files_of, require_numbered_in_order
from basefit.data.reading.formats import format_of_all
from basefit.data.reading.margins import without_empty_ends, without_empty_rows, without_margins
from basefit.data.reading.rename import renamed, with_old_names
from basefit.data.reading.rows import Rows
from basefit.data.reading.sampling import RowSample
from basefit.data.reading.totals import without_totals
from basefit.data.reading.typed import json_rows
from basefit.errors import BasefitError

ARROW_FORMATS = ("parquet", "feather")


@dataclass
class FileReader:
    """One pass over a path's files. A labelled table is read `whole`; new rows all get a prediction."""

    source: str | Path
    dataset: Dataset
    wanted: Collection[str]
    whole: bool
    sample: RowSample | None = None

    def blocks(self) -> Iterator[Rows]:
        """At least one block. Each is indexed by its rows' places in their own file."""
        try:
            if self.whole and self.dataset.ordered:
                require_numbered_in_order(self._files)
            if self._kind in ARROW_FORMATS and self.whole and not self.sample:
                shapes = [self._arrow(file).shape() for file in self._files]
                check_size(sum(rows for rows, _ in shapes), shapes[0][1])
            blocks = (rows for file in self._files for rows in self._named(file, self._read(file)))
            yield from with_few_notes(of_one_layout(blocks)) if self._files[0].name else blocks
        except OSError as error:
            raise BasefitError(
                f"{error.filename or self.source} cannot be read: {error.strerror or error}."
            ) from None

    @cached_property
    def _files(self) -> list[SourceFile]:
        return files_of(self.source)

    @cached_property
    def _kind(self) -> str | None:
        return format_of_all(self.source, self._files)

    @cached_property
    def _sampled(self) -> dict[str, list[np.ndarray]]:
        """By file, the positions of the sample's rows. Only its keys are read for that."""
        assert self.sample
        keys, positions = with_old_names(self.sample.keys, self.dataset.rename), defaultdict(list)
        blocks = (rows for file in self._files for rows in self._named(file, self._arrow(file).blocks(keys)))
        for rows in self.sample.drawn(blocks):
            positions[rows.file].append(rows.frame.index.to_numpy())
        return positions

    def _arrow(self, file: SourceFile) -> ArrowFile:
        return ArrowFile(file.path, str(self._kind), self.wanted)

    def _read(self, file: SourceFile) -> Iterator[Rows]:
        if self._kind == "json":
            rows = json_rows(file.path, self.dataset.encoding, self.wanted)
            yield without_empty_rows(rows) if self.whole else rows
        elif self._kind not in ARROW_FORMATS:
            yield from self._cells(file)
        elif not self.whole:
            yield from self._arrow(file).blocks()
        else:
            # The first row shows the columns of a file that has no row in the sample.
            positions = np.unique(np.concatenate([[0], *self._sampled[file.name]])) if self.sample else None
            yield without_empty_rows(self._arrow(file).rows(positions))

    def _cells(self, file: SourceFile) -> Iterator[Rows]:
        """The blocks of a sheet or a text file, without what stands around the data."""
        from basefit.data.reading.sheets import read_sheet

        path, dataset, wanted, whole = file.path, self.dataset, self.wanted, self.whole
        blocks = (
            [(read_sheet(path, dataset, wanted), True)]
            if self._kind
            else delimited_blocks(path, dataset, wanted)
        )
        for at, (rows, last) in enumerate(blocks):
            # The first block tells, before the rest takes minutes.
            if whole and at == 0 and not last and not self.sample:
                check_size(len(rows.frame) * path.stat().st_size // BLOCK, rows.frame.shape[1], "about")
            rows = without_empty_rows(rows) if whole else without_empty_ends(rows, at == 0, last)
            rows = without_margins(rows, top=at == 0, bottom=last, labelled=whole)
            # A file's total is known only beside all of that file's rows, and no others.
            yield without_totals(rows, dataset, wanted) if whole and (file.name or self.sample) else rows

    def _named(self, file: SourceFile, blocks: Iterable[Rows]) -> Iterator[Rows]:
        """A file's blocks with its name, the columns that its folders give, and the columns' new names."""
        partitions = file.partitions if file.name or not self.whole else {}
        try:
            for rows in blocks:
                frame = rows.frame.copy(deep=False)
                for name, value in partitions.items():
                    if name not in frame:
                        frame[name] = pd.Series(value, frame.index, int if isinstance(value, int) else "str")
                yield renamed(replace(rows, frame=frame, file=file.name), self.dataset.rename)
        except BasefitError as error:
            if not file.name or self._kind in ARROW_FORMATS or str(file.path) in error.args[0]:
                raise
            raise BasefitError(f"In {file.path}: {error.args[0]}") from None
