"""Keeping stored reports true to a run that has changed."""

from contextlib import suppress
from pathlib import Path

from basefit.report.run import REPORT, write_run_report
from basefit.report.sweep import write_sweep_report
from basefit.runs.finding import find_runs
from basefit.runs.folder import RunFolder, is_sweep

# In sweep.html. A folder above a run may be the user's own, with any report.html in it.
OWN_FOLDER = b'<meta name="basefit-runs" content=".">'


def refresh_reports(folder: RunFolder) -> None:
    """Rewrites the run's report, its sweep's, and that of any other folder above it, where they exist."""
    if folder.file(REPORT).exists():
        write_run_report(folder, folder.file(REPORT))
    # As the user named it, where that reaches far enough.
    parents = {parent.resolve(): parent for parent in (*folder.path.resolve().parents, *folder.path.parents)}
    for parent in filter(_has_report, parents.values()):
        write_sweep_report(parent, find_runs([parent], parent), parent / REPORT)


def _has_report(folder: Path) -> bool:
    with suppress(OSError), (folder / REPORT).open("rb") as page:
        return is_sweep(folder) or OWN_FOLDER in page.read(2000)
    return False
