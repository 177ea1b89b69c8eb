"""A run's fitted models: stored with it, and refitted from the snapshot when they cannot be loaded."""

import hashlib
import pickle
from dataclasses import dataclass, replace
from typing import BinaryIO

from basefit.config.schema import Config, Model
from basefit.config.user_code import source_hash, working_directory_importable
from basefit.config.validate import build
from basefit.data.schema import Schema
from basefit.errors import BasefitError, listing
from basefit.evaluation.crossval import cross_validate, final_models
from basefit.files import whole_file
from basefit.migrations import FORMATS
from basefit.models.fitted import Fitted
from basefit.pipeline.record import versions
from basefit.pipeline.stored import StoredRun
from basefit.runs.files import read_json, write_json
from basefit.runs.folder import RunFolder

MODELS, DESCRIPTION = "models.pkl", "models.json"
# A sweep of deep forests would otherwise fill a disk.
LARGEST_MB = 500


@dataclass(frozen=True)
class Predictor:
    config: Config
    schema: Schema
    models: tuple[Fitted, ...]  # one a head
    thresholds: tuple[float | None, ...]


class _Bounded:
    def __init__(self, stream: BinaryIO) -> None:
        self.stream, self.checksum = stream, hashlib.sha256()

    def write(self, data: bytes) -> int:
        if self.stream.tell() > LARGEST_MB * 2**20:
            raise pickle.PicklingError(f"they exceed {LARGEST_MB} MB")
        self.checksum.update(data)
        return self.stream.write(data)


def save_predictor(predictor: Predictor, folder: RunFolder) -> list[str]:
    """Store the models, or say in a note why not."""
    checksum, notes = None, []
    try:
        with whole_file(folder.file(MODELS)) as draft, draft.open("wb") as stream:
            bounded = _Bounded(stream)
            pickle.dump(predictor.models, bounded, protocol=4)
        checksum = bounded.checksum.hexdigest()
    except (pickle.PicklingError, TypeError, AttributeError) as error:
        notes.append(f"The models are not stored ({error}); test and predict will refit them.")
    write_json(
        folder.file(DESCRIPTION),
        {"format": FORMATS[DESCRIPTION], "sha256": checksum, "schema": predictor.schema.to_json()},
    )
    return notes


def load_predictor(stored: StoredRun) -> tuple[Predictor, list[str]]:
    folder, result = stored.folder, stored.folder.finished
    if result.get("external"):
        raise BasefitError(f"{folder.path} holds another tool's predictions, and no model to predict with.")
    edited = _notes_on_edits(folder)
    description = read_json(folder.file(DESCRIPTION))
    cause = _why_not_load(folder, description["sha256"])
    if cause is None:
        try:
            with working_directory_importable(), folder.file(MODELS).open("rb") as stream:
                models = pickle.load(stream)
            thresholds = tuple(head["threshold"] for head in result["heads"])
            schema = Schema.from_json(description["schema"])
            return Predictor(folder.config, schema, models, thresholds), edited
        except (ImportError, AttributeError) as error:
            cause = f"they cannot be loaded ({error})"
    model = build(result["fitted_model"], Model)
    setup = replace(stored.setup, config=replace(stored.setup.config, model=model))
    cv = cross_validate(setup, train=False, keep_models=True, stage="refit")
    predictor = Predictor(setup.config, setup.task.schema, final_models(setup, cv), cv.thresholds)
    return predictor, [*edited, f"The models were refitted from the snapshot, because {cause}."]


def _notes_on_edits(folder: RunFolder) -> list[str]:
    path, then = folder.config.model.estimator, folder.finished.get("user_code", {}).get("estimator")
    if not then or source_hash(path) in (None, then):
        return []
    return [f"The file of {path} has changed since the run, so it may not predict as it was validated."]


def _why_not_load(folder: RunFolder, checksum: str | None) -> str | None:
    now = versions()
    then = folder.finished["versions"]
    changed = [f"{name} {old} (now {now[name]})" for name, old in then.items() if now.get(name, old) != old]
    if changed:
        return f"they were saved under other versions: {listing(changed)}"
    if checksum is None or not folder.file(MODELS).exists():
        return f"{MODELS} is not there"
    with folder.file(MODELS).open("rb") as stream:
        return (
            None if hashlib.file_digest(stream, "sha256").hexdigest() == checksum else f"{MODELS} is damaged"
        )
