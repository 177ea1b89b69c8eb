"""One run, from its config to its folder."""

import traceback
from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path

from basefit.champion.judge import against
from basefit.champion.refit import Champion, champion_on
from basefit.champion.wording import SUMMARY, markdown_summary
from basefit.config.compose import Job
from basefit.config.passwords import without_passwords
from basefit.config.validate import plain
from basefit.errors import BasefitError, RunFailed
from basefit.evaluation.inert_params import ignored_findings
from basefit.files import DISK_ERRORS
from basefit.memory import out_of_memory
from basefit.runs import store
from basefit.runs.activity import at_work
from basefit.runs.checks import prepare_and_check
from basefit.runs.dry_run import DryRun
from basefit.runs.files import write_text
from basefit.runs.fit import fit_model, remarks_so_far
from basefit.runs.folder import RunFolder, new_folder
from basefit.runs.log import RunLog
from basefit.runs.overridden import overridden_settings
from basefit.runs.prepare import Prepared
from basefit.runs.record import job_record, prepared_record, ranked
from basefit.runs.references import shared_references
from basefit.runs.result import PreparedRun, RunRecord, RunResult
from basefit.runs.scores import scored_run
from basefit.runs.session import Session
from basefit.runs.stage import Contribution, FittedRun, run_stages
from basefit.runs.test_set.looks import SealedRows
from basefit.runs.test_set.opening import open_test
from basefit.runs.time_limit import until_time_limit, within_time_limit


def _flow(
    job: Job,
    prepared: Prepared,
    champion: Champion | None,
    record: PreparedRun,
    session: Session,
    folder: RunFolder,
    log: RunLog,
) -> RunResult:
    """From a table that is read, sealed and split, to its result."""
    level, outputs = job.config.evaluation.level, Path(job.config.outputs)
    table, dry_run = prepared.table, DryRun(job, prepared, session)
    with log.stage("snapshot"):
        # What was chosen from the clock or from earlier runs is stored, so that the config repeats the run.
        splitter = replace(job.config.splitter, test=table.config.splitter.test)
        chosen = replace(job.config, model=table.config.model, splitter=splitter)
        store.save_inputs(chosen, prepared, record, folder)
    with log.stage("fit"):
        fit = fit_model(prepared, folder)
        ignored = Contribution(findings=ignored_findings(fit.setup, fit.cv, job.base.config_dir))
    with log.stage("scores"):
        dummy = shared_references(["dummy"], fit.setup, fit.cv, dry_run)["dummy"]
        result = scored_run(record, fit.setup, fit.cv, dummy, fit.val_corrected)
        result.model_details, result.fitted_model = fit.cv.details, plain(fit.setup.config.model)
        for remarks in (
            remarks_so_far(prepared, fit),
            fit.search,
            ignored,
            overridden_settings(job, prepared),
        ):
            result = remarks.added_to(result)
    with log.stage("store"):
        result, predictor = store.save_fit(result, fit, folder)

    run = FittedRun(result, folder, table, fit.setup, fit.cv, dummy, prepared, dry_run, predictor)
    with until_time_limit(job.config, log):
        result = run_stages(run, log)
    result.findings = ranked(dry_run.vetted(result.findings))
    if champion:
        with log.stage("champion"):
            result = against(champion, fit, result).added_to(result)
            write_text(folder.file(SUMMARY), markdown_summary(result))

    sealed = session.remember("sealed", prepared.key, lambda: SealedRows(table, prepared.split.test))
    result.test_looks = sealed.count_looks(outputs, result.table.target_hash)
    result.notes += sealed.final_notes(outputs, result.table.target_hash)
    if level == "final":
        with log.stage("test"):
            result = open_test(result, folder, outputs, sealed, fit.setup, predictor)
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
    with ExitStack() as marks:
        return _run_job(job, session, place, number, marks)


def _run_job(
    job: Job, session: Session, place: Path | None, number: int | None, marks: ExitStack
) -> RunFolder:
    config, log = job.config, RunLog()
    record: RunRecord | None = None
    try:
        if place and number is not None:
            marks.enter_context(at_work(place))
            RunFolder(place).save(record := job_record(job, place, number))
        with log.stage("prepare"):
            prepared = prepare_and_check(config, session)
            champion = (
                champion_on(RunFolder(session.champion), config, prepared, session)
                if session.champion
                else None
            )
        prepared = within_time_limit(prepared, log)
        place = place or new_folder(Path(config.outputs), config.name or config.model.name)
        if record is None:
            marks.enter_context(at_work(place))
        record = prepared_record(record or job_record(job, place), prepared, session)
        result = _flow(job, prepared, champion, record, session, RunFolder(place).save(record), log)
        # Saved last, so that a run whose status is `ok` has all of its files.
        result.timings = log.timings
        folder = RunFolder(place).save(result)
        if result.test_opened:
            from basefit.report.refresh import refresh_related_reports

            refresh_related_reports(folder)
        return folder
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
