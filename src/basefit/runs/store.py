"""Writing the files of a new run, other than `result.json`."""

from dataclasses import replace
from pathlib import Path

import pandas as pd
from msgspec import structs

from basefit.config.as_yaml import to_yaml
from basefit.config.passwords import without_passwords
from basefit.config.schema import Config
from basefit.config.validate import build, plain
from basefit.data.snapshot import content_hash, repeatable_snapshot, save_snapshot
from basefit.data.steps.joined import joined_snapshot
from basefit.data.writing import write_table
from basefit.evaluation.final_models import final_models
from basefit.evaluation.importance import importance_table
from basefit.runs.files import write_text
from basefit.runs.fit import ValidatedModel
from basefit.runs.folder import RunFolder
from basefit.runs.oof import oof_frame
from basefit.runs.outputs import snapshot_path
from basefit.runs.predictor import Predictor, joined_files, save_predictor
from basefit.runs.prepare import Prepared
from basefit.runs.result import Importance, PreparedRun, RunResult
from basefit.runs.stage import Contribution
from basefit.runs.user_code.copies import save_code
from basefit.splitting.seal import unlabelled
from basefit.splitting.split import splits_frame

MAX_IMPORTANCES = 200  # in result.json; importance.csv has all


def save_inputs(config: Config, prepared: Prepared, record: PreparedRun, folder: RunFolder) -> None:
    """Writes what repeats the run: the snapshots, the config, the split and the user's code.

    For a DataFrame, `record` gains the name of the snapshot that stands in for it.
    """
    table = prepared.table
    save_snapshot(table.snapshot, snapshot := snapshot_path(Path(config.outputs), table.hash))
    for other in table.joined.values():
        save_snapshot(joined_snapshot(other.frame), snapshot_path(Path(config.outputs), other.hash))
    if record.from_frame:  # which has no path, so a snapshot stands in
        start = table.starting_point
        named = snapshot if table.unstepped is None else snapshot.with_stem(content_hash(start.frame))
        snapshot = repeatable_snapshot(start, named)
        record.table.snapshot = snapshot.stem
        config = replace(config, dataset=replace(config.dataset, path=str(snapshot), bundled=None))
    write_text(folder.file("config.yaml"), to_yaml(build(without_passwords(plain(config)))))
    labelled = int((~unlabelled(table)).sum())
    splits = splits_frame(prepared.split, len(table.frame), table.origin, labelled)
    folder.save_frame("splits.parquet", splits)
    save_code(config, table, folder)
    if table.place:
        folder.save_frame("lines.parquet", pd.DataFrame({"line": table.lines}))


def save_fit(result: RunResult, model: ValidatedModel, folder: RunFolder) -> tuple[RunResult, Predictor]:
    """Writes the out-of-fold predictions, the importances and the models for new rows."""
    setup, cv = model.setup, model.cv
    folder.save_frame("oof.parquet", oof_frame(result, [fold.val for fold in cv.folds]))
    importance: tuple[Importance, ...] = ()
    if (shares := importance_table(setup, cv)) is not None:
        write_table([shares], folder.file("importance.csv"))
        importance = tuple(Importance(*row) for row in shares[:MAX_IMPORTANCES].itertuples(index=False))
    joined = joined_files(result, Path(setup.config.outputs).absolute())
    predictor = Predictor(setup.config, setup.task.schema, final_models(setup, cv), cv.thresholds, joined)
    stored = Contribution(file_notes=save_predictor(predictor, folder))
    return stored.added_to(structs.replace(result, importance=importance)), predictor
