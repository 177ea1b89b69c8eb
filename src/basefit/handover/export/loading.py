"""An exported folder, loaded to predict with. It needs no run, no outputs and no working directory."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NoReturn

import pandas as pd

from basefit.config.schema import Config
from basefit.config.user_code import CopiedCode, import_object
from basefit.config.validate import build
from basefit.data.hidden_labels import HiddenLabels
from basefit.data.schema import Schema
from basefit.data.steps.joined import JoinedFiles
from basefit.data.steps.prepare import check_sample
from basefit.errors import BasefitError
from basefit.handover.export.manifest import (
    INTERVALS,
    LOOKUP,
    MANIFEST,
    MODELS,
    REQUIREMENTS,
    Manifest,
    checksum,
    read_manifest,
)
from basefit.handover.predict import Prediction
from basefit.runs.model_file import Unloadable, load_models
from basefit.runs.outputs import snapshot_path
from basefit.runs.predictor import Predictor
from basefit.runs.user_code.copies import CODE, SAMPLE
from basefit.runs.versions import versions
from basefit.uncertainty import PredictionIntervals


@dataclass(frozen=True)
class ExportedModel:
    """A loaded export."""

    predictor: Predictor
    intervals: tuple[PredictionIntervals, ...] | None  # one a head
    code: CopiedCode  # must be in place while it predicts
    files: list[Path]  # all that it reads
    warnings: list[str]

    def prediction(self, proba: bool, with_id: bool, interval: float | None, reasons: int) -> Prediction:
        intervals = self.intervals
        load_intervals = (lambda: intervals) if intervals else None
        return Prediction(self.predictor, _no_history, proba, with_id, interval, reasons, load_intervals)


def load_export(folder: Path) -> ExportedModel:
    """Reads the whole export at once, so that a service keeps its model when the folder is replaced."""
    manifest, home = read_manifest(folder), folder.absolute()
    _check_python(folder, manifest)
    try:
        config, schema = _config(manifest, home), _schema(manifest)
    except (KeyError, TypeError, AttributeError) as error:
        raise BasefitError(f"{folder / MANIFEST} is damaged ({error!r}). Export the run again.") from None
    sources = [name for name in manifest.files if name.startswith(f"{CODE}/")]
    if lost := [name for name in sources if not (folder / name).is_file()]:
        raise BasefitError(f"{folder} is incomplete: it has no {lost[0]}. Export the run again.")
    if edited := [name for name in sources if checksum(folder / name) != manifest.files[name]]:
        raise BasefitError(
            f"{folder / edited[0]} has changed since the export, so the model would not predict as it was "
            "validated. Restore the file, or run and export again with the new code."
        )
    code = CopiedCode(home / CODE, (name.partition("/")[2] for name in sources))
    with code.in_place():
        models = _loaded(folder, MODELS, manifest)
        intervals = _loaded(folder, INTERVALS, manifest) if INTERVALS in manifest.files else None
        if config.dataset.prepare:
            import_object(config.dataset.prepare, "dataset.prepare:")
            if SAMPLE in manifest.files:
                check_sample(config.dataset.prepare, _sample(folder / SAMPLE, manifest.files[SAMPLE]))
    copies = {name: snapshot_path(home, hashed) for name, hashed in manifest.joined.items()}
    joined = JoinedFiles(config.dataset, copies, exported=True)
    joined.found  # noqa: B018
    predictor = Predictor(config, schema, models, manifest.thresholds, joined)
    files = [home / name for name in (MANIFEST, *manifest.files, LOOKUP)]
    return ExportedModel(predictor, intervals, code, files, list(manifest.warnings))


def _config(manifest: Manifest, home: Path) -> Config:
    config: Config = build(manifest.config)
    joins = {
        name: replace(join, path=str(home / LOOKUP / str(join.path)))
        for name, join in config.dataset.join.items()
    }
    return replace(config, dataset=replace(config.dataset, join=joins))


def _schema(manifest: Manifest) -> Schema:
    schema = Schema.from_json(manifest.schema)
    for step, columns in manifest.hidden.items():
        types = schema.steps.types[step]
        types |= {name: HiddenLabels.of(types[name], hidden) for name, hidden in columns.items()}
    return schema


def _sample(path: Path, stored: str) -> pd.DataFrame:
    if not path.is_file() or checksum(path) != stored:
        raise BasefitError(f"{path} is damaged or gone. Export the run again.")
    return pd.read_parquet(path)


def _check_python(folder: Path, manifest: Manifest) -> None:
    then, now = (found.get("python", "").rpartition(".")[0] for found in (manifest.versions, versions()))
    if manifest.bytecode and then != now:
        raise BasefitError(
            f"{folder} holds a notebook's code as Python {then} compiled it, and this is Python {now}. "
            f"Use Python {then}, or move that code to a module and run again."
        )


def _loaded(folder: Path, name: str, manifest: Manifest) -> Any:
    try:
        return load_models(folder / name, manifest.files.get(name), manifest.versions, versions())
    except Unloadable as cause:
        raise BasefitError(
            f"The models in {folder} cannot be used, because {cause}. An export has no rows to refit from. "
            f"Install the versions in {folder / REQUIREMENTS}, or export the run again."
        ) from None


def _no_history() -> NoReturn:
    raise BasefitError(
        "An export holds no history to forecast from. Give each series' recent rows, with their target, "
        "before any rows of the times to come."
    )
