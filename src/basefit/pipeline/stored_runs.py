"""The commands that change or add a stored run, with the reports and the tracked copy that follow it."""

from collections.abc import Sequence
from contextlib import suppress

from basefit.errors import BasefitError
from basefit.evaluation.setup import Progress, silent
from basefit.explain.result import SliceTable
from basefit.explain.slices.asked import keep_slices
from basefit.explain.slices.search import slice_run
from basefit.handover.finalize import finalize
from basefit.pipeline.tracked import track_stored
from basefit.report.refresh import refresh_related_reports, refresh_run_report
from basefit.report.run import write_report_unless_quick
from basefit.runs.folder import RunFolder
from basefit.runs.test_set.opening import open_stored


def open_test_set(folder: RunFolder, progress: Progress = silent) -> RunFolder:
    """`basefit test`."""
    opened = open_stored(folder, progress)
    if not folder.finished.test_opened:
        refresh_run_report(opened)
        refresh_related_reports(opened)
    return track_stored(opened)


def finalize_run(folder: RunFolder, progress: Progress = silent) -> RunFolder:
    """`basefit finalize`."""
    final = finalize(folder, write_report_unless_quick, progress)
    refresh_related_reports(final)
    return track_stored(final, folder)


def slice_and_report(folder: RunFolder, columns: Sequence[str], metric: str | None = None) -> SliceTable:
    """`basefit slice`. Named columns also join the run's report, unless its folder cannot be written to."""
    sliced = slice_run(folder, columns, metric)
    with suppress(BasefitError, OSError):
        if columns and keep_slices(folder, sliced):
            refresh_run_report(folder)
    return sliced
