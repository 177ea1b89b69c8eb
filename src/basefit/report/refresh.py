"""Keeping stored reports true to a run that has changed."""

from contextlib import suppress
from pathlib import Path

from basefit.report.run import REPORT, write_run_report
from basefit.report.sweep import sweep_report
from basefit.runs.files import write_text
from basefit.runs.finding import find_runs
from basefit.runs.folder import RunFolder, is_sweep
from basefit.runs.overwriting import OutputFile
from basefit.runs.receipts import has_receipt

# In sweep.html. A report.html in a folder above a run may be of other runs.
BESIDE_RUNS_TAG = b'<meta name="basefit-runs" content=".">'


def refresh_reports(folder: RunFolder) -> None:
    """Rewrites the run's report, its sweep's, and that of any other folder above it, where they exist."""
    if folder.file(REPORT).exists():
        write_run_report(folder, folder.file(REPORT))
    # As the user named it, where that reaches far enough.
    parents = {parent.resolve(): parent for parent in (*folder.path.resolve().parents, *folder.path.parents)}
    for parent in filter(_has_report, parents.values()):
        page = sweep_report(parent, find_runs([parent], parent), parent)
        if is_sweep(parent):
            write_text(parent / REPORT, page)
        else:
            OutputFile(parent / REPORT).write_text(page)


def _has_report(folder: Path) -> bool:
    with suppress(OSError), (folder / REPORT).open("rb") as page:
        return is_sweep(folder) or (BESIDE_RUNS_TAG in page.read(2000) and has_receipt(folder / REPORT))
    return False
