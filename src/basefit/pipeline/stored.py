"""A stored run's table and folds, rebuilt from its snapshot."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from basefit.data.loading import stored_table
from basefit.data.schema import Schema
from basefit.data.table import Table
from basefit.data.task import make_task
from basefit.errors import BasefitError
from basefit.evaluation.setup import Progress, Setup, silent
from basefit.pipeline.prepare import make_setup
from basefit.runs.files import read_json
from basefit.runs.folder import RunFolder, snapshot_path
from basefit.splitting.fold import Fold
from basefit.splitting.seal import carve
from basefit.splitting.split import folds_from_frame


@dataclass(frozen=True)
class StoredRun:
    folder: RunFolder
    progress: Progress = silent

    @cached_property
    def table(self) -> Table:
        facts = self.folder.finished.table
        path = snapshot_path(self.folder.outputs, facts.hash)
        if not path.exists():
            raise BasefitError(f"The run's copy of its table, {path}, is gone. Restore it, or run again.")
        description = self.folder.file("models.json")
        schema = Schema.from_json(read_json(description)["schema"]) if description.exists() else None
        return stored_table(path, self.folder.config, facts.given_test, facts.source, schema)

    @cached_property
    def parts(self) -> tuple[tuple[Fold, ...], np.ndarray]:
        """The folds and the test rows."""
        return folds_from_frame(self.folder.splits(), self.folder.finished.split.repeats)

    @cached_property
    def setup(self) -> Setup:
        (folds, test), seal = self.parts, carve(self.table)
        # The stored split has the last word on which rows are sealed.
        used = np.unique(np.concatenate([part for fold in folds for part in (fold.train, fold.val)]))
        task = make_task(self.table, seal.rows if np.array_equal(seal.test, test) else used, seal.roles)
        return make_setup(self.table.config, task, folds, self.folder.finished.split.method, self.progress)
