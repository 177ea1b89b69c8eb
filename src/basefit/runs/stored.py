"""A stored run's table and folds, rebuilt from its snapshot."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from basefit.config.schema import Model
from basefit.config.validate import build
from basefit.data.loading import stored_table
from basefit.data.schema import Schema
from basefit.data.table import Table
from basefit.data.task import make_task
from basefit.errors import BasefitError
from basefit.evaluation.setup import Progress, Setup, silent
from basefit.models.saved import FOLDER, is_saved
from basefit.runs.files import read_json
from basefit.runs.folder import RunFolder
from basefit.runs.outputs import snapshot_path
from basefit.runs.setup import make_setup
from basefit.splitting.fold import Fold
from basefit.splitting.growth import unpacked
from basefit.splitting.seal import Seal, seal_test_set
from basefit.splitting.split import BY_BLOCK, ORIGIN, folds_from_frame


@dataclass(frozen=True)
class StoredRun:
    """What a finished run was fitted on. Each part is rebuilt when it is first asked for."""

    folder: RunFolder
    progress: Progress = silent

    @cached_property
    def table(self) -> Table:
        """The whole table, with the test rows, read with the types that the run had."""
        facts = self.folder.finished.table
        path = snapshot_path(self.folder.outputs, facts.hash)
        if not path.exists():
            raise BasefitError(f"The run's copy of its table, {path}, is gone. Restore it, or run again.")
        description = self.folder.file("models.json")
        schema = Schema.from_json(read_json(description)["schema"]) if description.exists() else None
        schema = schema and _as_validated(schema, self.folder.finished.added_classes)
        table = stored_table(path, self.folder.config, facts.given_test, facts.source, schema)
        return replace(table, origin=self.origin)

    @cached_property
    def origin(self) -> np.ndarray | None:
        """What the run that this one extends made of each row. That run itself is no longer needed."""
        stored = self.folder.config.splitter.test.extends and self.folder.splits().attrs.get(ORIGIN)
        return unpacked(stored) if stored else None

    @cached_property
    def parts(self) -> tuple[tuple[Fold, ...], np.ndarray]:
        """The folds and the test rows."""
        return folds_from_frame(self.folder.splits(), self.folder.finished.split.repeats)

    @property
    def folds(self) -> tuple[Fold, ...]:
        return self.parts[0]

    @property
    def test_rows(self) -> np.ndarray:
        """Their positions in the table."""
        return self.parts[1]

    @cached_property
    def seal(self) -> Seal:
        return seal_test_set(self.table, by_label=not self.folder.splits().attrs[BY_BLOCK])

    @cached_property
    def setup(self) -> Setup:
        """The task and folds. It holds no test row, even for a final run, whose folds are its parent's."""
        folds, test, seal = self.folds, self.test_rows, self.seal
        # The stored split has the last word on which rows are sealed.
        used = np.unique(np.concatenate([part for fold in folds for part in (fold.train, fold.val)]))
        task = make_task(self.table, seal.rows if np.array_equal(seal.test, test) else used, seal.roles)
        return make_setup(self.table.config, task, folds, self.folder.finished.split.method, self.progress)

    @cached_property
    def validated_setup(self) -> Setup:
        """The setup with the model that was scored, which tuning may have changed."""
        return replace(self.setup, config=replace(self.setup.config, model=self.validated_model))

    @cached_property
    def validated_model(self) -> Model:
        model: Model = build(self.folder.finished.fitted_model or {}, Model)
        saved = self.folder.outputs / FOLDER / Path(model.estimator or "").name
        if is_saved(model.estimator or "") and saved.exists():
            model = replace(model, estimator=str(saved))  # the outputs folder may have moved
        return model


def _as_validated(schema: Schema, added_classes: tuple[str, ...]) -> Schema:
    """The schema without the classes that only a final model knows, and its parent's folds do not."""
    if not added_classes:
        return schema
    (target,) = schema.targets
    outcome = replace(target.outcome, classes=target.outcome.classes[: -len(added_classes)])
    return replace(schema, targets=(replace(target, outcome=outcome),))
