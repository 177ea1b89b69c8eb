"""The commands that change or add a stored run, with the reports and the tracked copy that follow it."""

from basefit.evaluation.setup import Progress, silent
from basefit.handover.finalize import finalize
from basefit.pipeline.tracked import track_stored
from basefit.report.refresh import refresh_reports
from basefit.report.run import write_report_unless_quick
from basefit.runs.folder import RunFolder
from basefit.runs.test_set.opening import open_stored


def open_test_set(folder: RunFolder, progress: Progress = silent) -> RunFolder:
    """`basefit test`."""
    opened = open_stored(folder, progress)
    if not folder.finished.test_opened:
        refresh_reports(opened)
    return track_stored(opened)


def finalize_run(folder: RunFolder, progress: Progress = silent) -> RunFolder:
    """`basefit finalize`."""
    return track_stored(finalize(folder, write_report_unless_quick, progress), folder)
