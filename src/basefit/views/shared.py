"""The copy of a run that other people may read: its scores and the names of its columns, but no cell."""

import re

from msgspec.structs import replace

from basefit.errors import figure, listing
from basefit.findings import Finding
from basefit.runs.final_run import FinalRun
from basefit.runs.folder import RunFolder
from basefit.runs.result import PreparedRun, RunRecord, RunResult
from basefit.views.section import SECTIONS

IN_FOLDER = "the run's folder has the details"
QUOTED = re.compile(r"""(?<!\w)['"\[].*['"\]]""")
# What a finding means to someone who has only the model. Any other goes by its name alone.
MEANINGS = {
    "target_leak": "a column gives the target away, so the scores are too good",
    "suspicious_feature": "a column is strong enough to be a leak",
    "future_feature": "a column holds later values of the target, so the scores are too good",
    "unavailable_feature": "a column is absent or empty in the rows to predict",
    "copies": "some rows are copies of others",
    "undeclared_group": "one entity's rows were in both train and val, so new entities will score worse",
    "group_overlap": "one entity's rows were in both train and val",
    "undeclared_time": "the folds ignored time, so later rows will score worse",
    "shift": "the train rows differ from the rows that they were compared with",
    "join_future": "a join may use rows from after the time of the prediction",
    "prepare_across_rows": "a row's prediction depends on the rows that are sent with it",
    "missing_code": "a number seems to stand for a missing value",
    "miscalibrated": "the probabilities are not the rates that occur",
    "below_dummy": "the model does worse than one that ignores the features",
    "optimistic_stopping": "boosting stopped on the scored rows, so val is too good",
    "rare_class": "a class has too few rows to be scored well",
    "small_validation": "the val rows are few, so the scores are rough",
    "test_reuse": "the test set was opened several times",
    "seal_lost": "the test set may hold rows that an earlier run learned from",
}


def shared_folder(folder: RunFolder) -> RunFolder:
    """The run without the notes, messages and labels that may quote a cell. Class labels stay."""
    record = folder.record
    if record.error:
        # A refusal lists values without quotation marks.
        error = f"It was refused; {IN_FOLDER}." if record.refused else without_quotes(record.error)
        record = replace(record, error=error)
    if isinstance(record, PreparedRun):
        ranges = {
            part: replace(rows, lowest=None, highest=None) for part, rows in record.split.make_up.items()
        }
        table, split = replace(record.table, notes=(), sealed_notes=()), record.split
        record = replace(record, table=table, split=replace(split, strata=(), make_up=ranges))
    return folder.holding(_shared_result(record) if isinstance(record, RunResult) else record)


def shared_log(record: RunRecord, log: str) -> str:
    """A failed run's traceback, without the messages and the libraries' warnings."""
    frames = [line for line in log.splitlines() if re.match(r'  File "|.*Traceback \(', line)]
    return "\n".join([*frames, record.error or "", ""])


def without_quotes(message: str) -> str:
    """An error's first line without what it quotes, which may be a cell. Further lines may print rows."""
    return QUOTED.sub("'...'", message.partition("\n")[0])


def finding_summary(found: Finding) -> str:
    """A finding in words that quote no cell: its check, its columns and what it means."""
    columns = f" in {listing(found.columns, 4)}" if found.columns else ""
    meaning = f": {MEANINGS[found.check]}" if found.check in MEANINGS else ""
    score = "about " * found.estimated + figure(found.score_if_fixed)
    fixed = f" Once it is mended, val is {score}." * (found.score_if_fixed is not None)
    return f"{found.check}{columns}{meaning}.{fixed}"


def _shared_result(result: RunResult) -> RunResult:
    if isinstance(result, FinalRun):
        result = replace(result, final=replace(result.final, notes=()))
    details = result.model_details
    cleared = {
        key.name: value
        for section in SECTIONS.entries
        for key, value in section.shared_fields(result).items()
    }
    return replace(
        result,
        notes=(),
        findings=tuple(map(_shared_finding, result.findings)),
        file_notes=(),
        parts={name: value for name, value in cleared.items() if value is not None},
        model_details=details and {name: value for name, value in details.items() if "segment" not in name},
    )


def _shared_finding(found: Finding) -> Finding:
    message = f"{finding_summary(found)} {IN_FOLDER.capitalize()}."
    return Finding(found.check, found.level, found.columns, message)
