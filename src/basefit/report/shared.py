"""The report of a run for a place that other people read."""

from basefit.report.run import REPORT, brief_report, run_report
from basefit.runs.folder import RunFolder
from basefit.views.shared import shared_folder, shared_log

__all__ = ["shared_folder", "shared_log", "shared_report"]


def shared_report(folder: RunFolder) -> str:
    """The report of a `shared_folder`, without rows. A run that has no report gives the brief one."""
    return run_report(folder, with_rows=False) if folder.file(REPORT).exists() else brief_report(folder)
