"""A run's fitted models: stored with it, and refitted from the snapshot when they cannot be loaded."""

import pickle
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from pathlib import Path

from basefit.config.schema import Config
from basefit.data.schema import Schema
from basefit.data.steps.joined import JoinedFiles
from basefit.evaluation.crossval import cross_validate
from basefit.evaluation.final_models import final_models
from basefit.evaluation.setup import Setup
from basefit.models.fitted import Fitted
from basefit.runs.all_rows import fit_on_all_rows
from basefit.runs.files import read_json, write_json
from basefit.runs.folder import RunFolder
from basefit.runs.model_file import Unloadable, load_models, save_models
from basefit.runs.outputs import snapshot_path
from basefit.runs.result import PreparedRun, RunResult
from basefit.runs.stored import StoredRun
from basefit.runs.user_code.copies import RunCode, changed_since
from basefit.runs.versions import versions

MODELS, DESCRIPTION = "models.pkl", "models.json"


@dataclass(frozen=True)
class Predictor:
    """All that it takes to turn raw rows into predictions."""

    config: Config
    schema: Schema
    models: tuple[Fitted, ...]  # one a head
    thresholds: tuple[float | None, ...]
    joined: JoinedFiles
    code: RunCode | None = None  # of a stored run

    def code_in_place(self) -> AbstractContextManager[None]:
        """Makes the user's modules those of the run, for as long as new rows are read and predicted."""
        return self.code.in_place(new_rows=True) if self.code else nullcontext()


def joined_files(result: PreparedRun, outputs: Path) -> JoinedFiles:
    """The tables of `dataset.join`, with the snapshots that stand in for a file that is gone."""
    copies = {name: snapshot_path(outputs, hashed) for name, hashed in (result.table.joined or {}).items()}
    return JoinedFiles(result.config.dataset, copies)


def save_predictor(predictor: Predictor, folder: RunFolder) -> list[str]:
    """Stores the models and their schema. Returns a note if the models cannot be stored."""
    checksum, notes = None, []
    try:
        checksum = save_models(predictor.models, folder.file(MODELS))
    except (pickle.PicklingError, TypeError, AttributeError) as error:
        notes.append(f"The models are not stored ({error}); test and predict will refit them.")
    write_json(folder.file(DESCRIPTION), {"sha256": checksum, "schema": predictor.schema.to_json()})
    return notes


def load_predictor(stored: StoredRun) -> tuple[Predictor, list[str]]:
    """The run's predictor, and notes on anything that may make it differ from the validated one."""
    stored.folder.finished.require_model()
    code = RunCode(stored.folder)
    with code.in_place():
        predictor, notes = _load(stored)
    return replace(predictor, code=code), [*code.notes(), *notes]


def _load(stored: StoredRun) -> tuple[Predictor, list[str]]:
    folder, result = stored.folder, stored.folder.finished
    description, edited = read_json(folder.file(DESCRIPTION)), notes_on_edits(result)
    joined = joined_files(result, folder.outputs)
    thresholds = tuple(head.threshold for head in result.heads)
    try:
        models = load_models(folder.file(MODELS), description["sha256"], result.versions, versions())
    except Unloadable as cause:
        notes = [*edited, f"The models were refitted from the snapshot, because {cause}."]
        if result.learned_from_test_rows:
            fit = fit_on_all_rows(stored)
            return Predictor(result.config, fit.schema, fit.models, thresholds, joined), notes
        return _refit(stored.validated_setup, joined), notes
    schema = Schema.from_json(description["schema"])
    return Predictor(result.config, schema, models, thresholds, joined), edited


def _refit(setup: Setup, joined: JoinedFiles) -> Predictor:
    cv = cross_validate(setup, train=False, keep_models=True, stage="refit")
    return Predictor(setup.config, setup.task.schema, final_models(setup, cv), cv.thresholds, joined)


def notes_on_edits(result: RunResult) -> list[str]:
    """Notes on installed code that an upgrade has changed. `RunCode` looks after the user's modules."""
    return [
        f"The file of {path} has changed since the run, so it may not predict as it was validated."
        for path in changed_since(result)
    ]
