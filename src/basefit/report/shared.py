"""A run for a place that other people read: its scores and the names of its columns, but no cell."""

import re

from msgspec.structs import replace

from basefit.audit.result import AUDIT_SKIPPED
from basefit.explain.result import SEGMENTS
from basefit.findings import Finding
from basefit.forecasting.result import FORECAST_SCORES, ForecastScores
from basefit.handover.export.model_card import finding_summary
from basefit.report.run import REPORT, run_report
from basefit.runs.folder import RunFolder
from basefit.runs.result import PreparedRun, RunRecord, RunResult
from basefit.tuning.result import TUNING
from basefit.views.page import render
from basefit.views.summary import as_of_now

IN_FOLDER = "the run's folder has the details"
QUOTED = re.compile(r"""(?<!\w)['"\[].*['"\]]""")


def shared_folder(folder: RunFolder) -> RunFolder:
    """The run without the notes, messages and labels that may quote a cell. Class labels stay."""
    record = folder.record
    if record.error:
        # A refusal lists values without quotation marks.
        error = f"It was refused; {IN_FOLDER}." if record.refused else without_quotes(record.error)
        record = replace(record, error=error)
    if isinstance(record, PreparedRun):
        ranges = {part: replace(own, lowest=None, highest=None) for part, own in record.split.make_up.items()}
        table, split = replace(record.table, notes=(), sealed_notes=()), record.split
        record = replace(record, table=table, split=replace(split, strata=(), make_up=ranges))
    return folder.holding(_shared_result(record) if isinstance(record, RunResult) else record)


def shared_report(folder: RunFolder) -> str:
    """Of a `shared_folder`. A quick run has no report, and gives the brief one."""
    if folder.file(REPORT).exists():
        return run_report(folder, with_rows=False)
    return render("brief.html", result=as_of_now(folder))


def shared_log(record: RunRecord, log: str) -> str:
    """A failed run's traceback, without the messages and the libraries' warnings."""
    frames = [line for line in log.splitlines() if re.match(r'  File "|.*Traceback \(', line)]
    return "\n".join([*frames, record.error or "", ""])


def without_quotes(message: str) -> str:
    """Python's errors quote the value at fault. Further lines may print rows."""
    return QUOTED.sub("'...'", message.partition("\n")[0])


def _shared_result(result: RunResult) -> RunResult:
    tuning, final, details = result[TUNING], result.final, result.model_details
    if tuning:
        history = (
            replace(trial, error=trial.error and without_quotes(trial.error)) for trial in tuning.history
        )
        tuning = replace(tuning, history=tuple(history))
    skipped, forecast = result[AUDIT_SKIPPED], result[FORECAST_SCORES]
    parts = {
        "audit_skipped": skipped and dict.fromkeys(skipped, IN_FOLDER),
        "segments": tuple(
            replace(own, segment=f"segment {n}") for n, own in enumerate((result[SEGMENTS] or ()), 1)
        ),
        "worst_slices": None,
        "tuning": tuning,
        "forecast": forecast and _numbered_series(forecast),
    }
    return replace(
        result,
        notes=(),
        findings=tuple(map(_shared_finding, result.findings)),
        file_notes=(),
        parts={name: part for name, part in (result.parts | parts).items() if part is not None},
        model_details=details and {name: value for name, value in details.items() if "segment" not in name},
        final=final and replace(final, notes=()),
    )


def _shared_finding(found: Finding) -> Finding:
    message = f"{finding_summary(found)} {IN_FOLDER.capitalize()}."
    return Finding(found.check, found.level, found.columns, message)


def _numbered_series(found: ForecastScores) -> ForecastScores:
    names = dict.fromkeys(own.series for own in (*found.largest, *found.worst))
    numbers = {name: (f"series {number}",) for number, name in enumerate(names, 1)}
    largest, worst = (
        tuple(replace(own, series=numbers[own.series]) for own in listed)
        for listed in (found.largest, found.worst)
    )
    return replace(found, largest=largest, worst=worst)
