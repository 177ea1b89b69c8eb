"""One run, from its config to its folder."""

import traceback
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from basefit.config.compose import Job, to_yaml
from basefit.config.schema import Config
from basefit.config.validate import build, plain
from basefit.data.export import write_table
from basefit.data.snapshot import repeatable_snapshot, save_snapshot
from basefit.errors import BasefitError, RunFailed
from basefit.evaluation.crossval import final_models
from basefit.files import DISK_ERRORS
from basefit.pipeline.checks import checked
from basefit.pipeline.log import RunLog
from basefit.pipeline.looks import SealedRows
from basefit.pipeline.open_test import open_test
from basefit.pipeline.predict import Prediction, rehearsal_rows, write_predictions
from basefit.pipeline.predictor import Predictor, save_predictor
from basefit.pipeline.prepare import Prepared
from basefit.pipeline.record import job_fields, table_fields, user_code, without_passwords
from basefit.pipeline.session import Session
from basefit.pipeline.validate import validate
from basefit.runs.files import jsonable, write_text
from basefit.runs.folder import RunFolder, new_folder, snapshot_path
from basefit.runs.oof import oof_frame
from basefit.splitting.split import splits_frame


def run_job(job: Job, session: Session, place: Path | None = None) -> RunFolder:
    """Run a job and return its folder, whose status says whether it failed.

    A lone run that is refused raises, and leaves no folder if nothing was fitted yet.
    A job of a sweep has a `place`, where a refusal is recorded like any failure.
    """
    config, log = job.config, RunLog()
    folder, result = None, {}
    if place:
        result = job_fields(job, place, int(place.name))
        folder = RunFolder(place).save(result)
    try:
        with log.stage("prepare"):
            prepared = checked(config, session)
        if folder is None:
            folder = RunFolder(new_folder(Path(config.outputs), config.name or config.model.name))
            result = job_fields(job, folder.path)
        result |= session.remember("fields", prepared.key, lambda: table_fields(prepared))
        result["config"] = without_passwords(plain(prepared.table.config))
        result["user_code"] = user_code(prepared.setup)
        result["from_frame"] = session.data is not None
        folder.save(result)
        return _complete(job, prepared, session, folder, result, log)
    except Exception as error:
        if folder is None:
            raise
        refused = isinstance(error, BasefitError) and not isinstance(error, RunFailed)
        cause = str(error) if isinstance(error, BasefitError) else f"{type(error).__name__}: {error}"
        log.write(without_passwords(traceback.format_exc()))
        failure = {"status": "failed", "error": without_passwords(cause), "refused": refused}
        with suppress(OSError):
            folder = folder.save(result | failure | {"timings": log.timings})
        if (refused and not place) or (isinstance(error, OSError) and error.errno in DISK_ERRORS):
            raise
        return folder
    finally:
        if folder:
            with suppress(OSError):
                write_text(folder.file("run.log"), "".join(log.lines))


def _complete(
    job: Job, prepared: Prepared, session: Session, folder: RunFolder, result: dict[str, Any], log: RunLog
) -> RunFolder:
    config, table = job.config, prepared.table
    snapshot = snapshot_path(Path(config.outputs), table.hash)
    with log.stage("snapshot"):
        save_snapshot(table.snapshot, snapshot)
        if session.data is not None:
            snapshot = repeatable_snapshot(table.snapshot, snapshot)
            result = result | {"table": result["table"] | {"snapshot": snapshot.stem}}
        write_text(folder.file("config.yaml"), to_yaml(_repeatable(config, session, snapshot)))
        folder.save_frame("splits.parquet", splits_frame(prepared.split, len(table.frame)))
    validated = validate(job, prepared, session, rehearsal_rows(prepared, session), folder, log)
    setup, cv = validated.setup, validated.cv
    result = jsonable(result | validated.fields)
    with log.stage("store"):
        names = [head.name for head in setup.task.heads]
        folder.save_frame("oof.parquet", oof_frame(setup.task.kind, names, [fold.val for fold in cv.folds]))
        if validated.importance is not None:
            write_table([validated.importance], folder.file("importance.csv"))
        predictor = Predictor(setup.config, setup.task.schema, final_models(setup, cv), cv.thresholds)
        result["notes"] += save_predictor(predictor, folder)
    if config.dataset.predict_path:
        with log.stage("predict"):
            result["notes"] += _predict(predictor, prepared, folder)
    sealed = session.remember("sealed", prepared.key, lambda: SealedRows(table, prepared.split.test))
    looks = sealed.count_looks(Path(config.outputs), result["table"]["target_hash"])
    result |= {"status": "ok", "test_looks": looks}
    if config.evaluation.level == "final":
        with log.stage("test"):
            result = open_test(
                folder, result, Path(config.outputs), table, setup, prepared.split.test, predictor
            )
    if config.evaluation.level != "quick":
        with log.stage("report"):
            from basefit.report.run import write_run_report

            # The result is saved last, so that a run whose status is `ok` has all of its files.
            write_run_report(folder.holding(result | {"timings": log.timings}), folder.file("report.html"))
    return folder.save(result | {"timings": log.timings})


def _predict(predictor: Predictor, prepared: Prepared, folder: RunFolder) -> list[str]:
    """Rows that cannot be predicted do not cost the run its score."""
    source, target = prepared.table.config.dataset.predict_path, folder.file("predictions.csv")
    assert source is not None
    prediction = Prediction(predictor, lambda: prepared.table)
    try:
        rows = write_predictions(prediction, source, target)
    except BasefitError as refusal:
        return [f"No predictions.csv was written. {refusal}"]
    return [f"predictions.csv holds {rows:,} rows.", *prediction.warnings]


def _repeatable(config: Config, session: Session, snapshot: Path) -> Config:
    """The config to store. A DataFrame has no path, so its snapshot stands in."""
    if session.data is not None:
        config = replace(config, dataset=replace(config.dataset, path=str(snapshot), bundled=None))
    repeatable: Config = build(without_passwords(plain(config)))
    return repeatable
