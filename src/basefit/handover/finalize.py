"""`basefit finalize`: a new run, whose model is fitted on every labelled row."""

import shutil
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np

from basefit.config.compose import Job
from basefit.config.words import command
from basefit.data.given_test import check_test_features
from basefit.errors import BasefitError, RunFailed, listing
from basefit.evaluation.setup import Progress, silent
from basefit.runs.all_rows import AllRowsFit, fit_on_all_rows
from basefit.runs.final_run import FinalRun
from basefit.runs.finalized import Finalized
from basefit.runs.finding import short_outputs
from basefit.runs.folder import RunFolder, new_folder, readable
from basefit.runs.predictor import Predictor, joined_files, notes_on_edits, save_predictor
from basefit.runs.record import job_record
from basefit.runs.result import RunResult
from basefit.runs.stage import Contribution, RefittedRun, run_stages
from basefit.runs.stored import StoredRun
from basefit.runs.test_set.looks import SealedRows
from basefit.runs.user_code.copies import copy_code, with_run_code
from basefit.runs.versions import versions

# The parent's files that its scores, intervals and slices are read from; and those that it may lack.
NEEDED_FILES = ("config.yaml", "splits.parquet", "oof.parquet")
OPTIONAL_FILES = ("lines.parquet", "importance.csv", "test.parquet")
# What describes the new run, and is not taken from its parent.
JOB_FIELDS = ("run", "id", "outputs", "created", "sweep", "job", "versions", "git")
Reporter = Callable[[RunFolder], None]


@with_run_code
def finalize(folder: RunFolder, write_report: Reporter, progress: Progress = silent) -> RunFolder:
    """Makes the final run of `folder`. The parent is left as it is, and a failure leaves no folder."""
    parent, stored, started = folder.finished, StoredRun(folder, progress), time.perf_counter()
    _require_finalizable(folder)
    try:
        check_test_features(stored.table, stored.setup.task.schema)
        fit = fit_on_all_rows(stored)
    except (BasefitError, OSError):
        raise
    except Exception as error:  # whatever an estimator makes of rows that no fold held
        raise RunFailed(f"The fit on all rows failed. {type(error).__name__}: {error}") from error
    outputs, name = short_outputs(folder), parent.name and f"{parent.name}-final"
    run = RunFolder(new_folder(outputs, f"final-{parent.name or parent.model}"))
    try:
        record = job_record(Job(replace(parent.config, outputs=str(outputs)), ()), run.path)
        result = FinalRun.extending(
            parent,
            **{field: getattr(record, field) for field in JOB_FIELDS},
            name=name,
            command=command("finalize", str(folder.path)),
            timings={"fit": round(time.perf_counter() - started, 3)},
            notes=tuple(note for at, note in enumerate(parent.notes) if at not in parent.file_notes),
            file_notes=(),
            final=_final_fit(stored, fit),
        )
        run = _store(result, fit, stored, run, outputs, write_report)
    except BaseException:
        shutil.rmtree(run.path, ignore_errors=True)
        raise
    return run


def _require_finalizable(folder: RunFolder) -> None:
    folder.finished.require_finalizable()
    for name in NEEDED_FILES:
        with readable(folder.file(name)):
            folder.file(name).stat()


def _final_fit(stored: StoredRun, fit: AllRowsFit) -> Finalized:
    parent, times = stored.folder.finished, stored.seal.roles.time
    known = len(parent.heads[0].classes)
    facts = Finalized(
        parent=str(stored.folder.path),
        parent_id=parent.id,
        scores_of="parent",
        rows=len(fit.rows),
        test_rows=int(np.isin(fit.rows, stored.test_rows).sum()),
        added_classes=fit.schema.outcomes[0].names[known:],
        notes=(*fit.notes, *notes_on_edits(parent), *_notes_on_versions(parent)),
    )
    if times is not None and parent.config.dataset.time:
        ends = fit.rows[[times[fit.rows].argmin(), times[fit.rows].argmax()]]
        facts.start, facts.end = map(str, stored.table.frame[parent.config.dataset.time].iloc[ends])
    return facts


def _notes_on_versions(parent: RunResult) -> list[str]:
    now = versions()
    changed = [f"{name} {then}" for name, then in parent.versions.items() if now.get(name, then) != then]
    return [f"It was validated under other versions: {listing(changed, 4)}."] * bool(changed)


def _store(
    final: FinalRun, fit: AllRowsFit, stored: StoredRun, run: RunFolder, outputs: Path, write_report: Reporter
) -> RunFolder:
    run.copy_from(stored.folder, *NEEDED_FILES, *OPTIONAL_FILES)
    copy_code(stored.folder, run)
    thresholds = tuple(head.threshold for head in final.heads)
    joined = joined_files(final, outputs.absolute())
    predictor = Predictor(final.config, fit.schema, fit.models, thresholds, joined)
    # Logged before the model is stored, so that a crash cannot leave one that the ledger lacks.
    SealedRows(stored.table, stored.test_rows).log_final(outputs, final)
    final = Contribution(file_notes=save_predictor(predictor, run)).added_to(final)
    result = run_stages(RefittedRun(final, run, stored.table, stored, predictor))
    write_report(run.holding(result))
    return run.save(result)
