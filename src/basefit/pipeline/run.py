"""One run, from its config to its folder."""

import traceback
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from basefit.config.compose import Job
from basefit.config.passwords import without_passwords
from basefit.decisions.outcomes import add_decision
from basefit.errors import BasefitError, RunFailed
from basefit.evaluation.inert_params import ignored_findings
from basefit.files import DISK_ERRORS
from basefit.forecasting.save_traces import save_traces
from basefit.forecasting.scores import add_forecast_scores
from basefit.memory import out_of_memory
from basefit.pipeline import judge
from basefit.runs import store
from basefit.runs.checks import checked
from basefit.runs.dry_run import DryRun
from basefit.runs.files import write_text
from basefit.runs.fit import fit_model, fit_reference_models
from basefit.runs.folder import RunFolder, new_folder
from basefit.runs.log import RunLog
from basefit.runs.prepare import Prepared
from basefit.runs.record import job_record, prepared_record, ranked
from basefit.runs.result import PreparedRun, RunRecord, RunResult
from basefit.runs.scores import scored_run
from basefit.runs.session import Session
from basefit.runs.test_set.looks import SealedRows
from basefit.runs.test_set.opening import open_test
from basefit.uncertainty.coverage import add_coverage, prediction_intervals


def _flow(
    job: Job, prepared: Prepared, record: PreparedRun, session: Session, folder: RunFolder, log: RunLog
) -> RunResult:
    """From a table that is read, sealed and split, to its result."""
    level, outputs = job.config.evaluation.level, Path(job.config.outputs)
    dry_run = DryRun(job, prepared, session)
    with log.stage("snapshot"):
        store.save_inputs(job.config, prepared, record, folder)
    with log.stage("fit"):
        fit = fit_model(prepared, folder)
        ignored = ignored_findings(fit.setup, fit.cv, job.base.config_dir)
    with log.stage("references"):
        references = fit_reference_models(fit, prepared, dry_run)
    with log.stage("scores"):
        result = scored_run(record, fit.setup, fit.cv, references["dummy"])
        judge.add_model_facts(result, prepared, fit)
        result.findings += ignored
        judge.add_undropped(result, prepared, job)
        judge.add_verdict(result, prepared, fit, references, dry_run)
        add_decision(result, fit.setup, fit.cv)
    if level != "quick":
        with log.stage("audit"):
            judge.add_audit(result, prepared, fit, dry_run)
        with log.stage("slices"):
            judge.add_worst_slices(result, prepared, fit)
        with log.stage("coverage"):
            add_coverage(result, fit.setup, fit.cv)
    if level == "thorough":
        with log.stage("thorough"):
            judge.add_slow_studies(result, fit, references)
    result.findings = ranked(dry_run.vetted(result.findings))
    with log.stage("store"):
        predictor = store.save_fit(result, fit, folder)
    if result.is_forecast:
        with log.stage("series"):
            add_forecast_scores(result, prepared.table, fit.setup, fit.cv, folder)
            bands = partial(prediction_intervals, fit.setup, [fold.val for fold in fit.cv.folds])
            save_traces(result, replace(predictor, bands=bands), prepared.table, folder)
    if job.config.dataset.predict_path:
        with log.stage("predict"):
            result.notes += store.save_predictions(predictor, prepared, folder)
    sealed = session.remember("sealed", prepared.key, lambda: SealedRows(prepared.table, prepared.split.test))
    result.test_looks = sealed.count_looks(outputs, result.table.target_hash)
    result.notes += sealed.final_notes(outputs, result.table.target_hash)
    if level == "final":
        with log.stage("test"):
            open_test(result, folder, outputs, sealed, fit.setup, predictor)
    if level != "quick":
        with log.stage("report"):
            from basefit.report.run import write_run_report

            result.timings = log.timings
            write_run_report(folder.holding(result), folder.file("report.html"))
    return result


def run_job(job: Job, session: Session, place: Path | None = None, number: int | None = None) -> RunFolder:
    """Run a job and return its folder, whose status says whether it failed.

    A lone run that is refused raises, and leaves no folder if nothing was fitted yet.
    A job of a sweep has a `number` and a `place`, where a refusal is recorded like any failure.
    """
    config, log = job.config, RunLog()
    record: RunRecord | None = None
    try:
        if place and number is not None:
            RunFolder(place).save(record := job_record(job, place, number))
        with log.stage("prepare"):
            prepared = checked(config, session)
        place = place or new_folder(Path(config.outputs), config.name or config.model.name)
        record = prepared_record(record or job_record(job, place), prepared, session)
        result = _flow(job, prepared, record, session, RunFolder(place).save(record), log)
        # Saved last, so that a run whose status is `ok` has all of its files.
        result.timings = log.timings
        return RunFolder(place).save(result)
    except Exception as error:
        if record is None or place is None:
            raise
        log.write(without_passwords(traceback.format_exc()))
        if isinstance(error, MemoryError):
            error = RunFailed(str(out_of_memory()))
        cause = str(error) if isinstance(error, BasefitError) else f"{type(error).__name__}: {error}"
        record.status, record.error, record.timings = "failed", without_passwords(cause), log.timings
        record.refused = isinstance(error, BasefitError) and not isinstance(error, RunFailed)
        with suppress(OSError):
            RunFolder(place).save(record)
        if (record.refused and number is None) or (isinstance(error, OSError) and error.errno in DISK_ERRORS):
            raise
        return RunFolder(place)
    finally:
        if record and place:
            with suppress(OSError):
                write_text(place / "run.log", "".join(log.lines))
