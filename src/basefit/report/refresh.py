"""Keeping stored reports true to a run that has changed, and to the other runs on its test rows."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from basefit.errors import BasefitError
from basefit.report.run import REPORT, write_run_report
from basefit.report.sweep import sweep_report
from basefit.runs.files import write_text
from basefit.runs.finding import find_runs, short_outputs
from basefit.runs.folder import RunFolder, is_sweep
from basefit.runs.overwriting import OutputFile
from basefit.runs.receipts import has_receipt
from basefit.runs.result import RunResult
from basefit.runs.test_set.ledger import keys_of
from basefit.views.page import render
from basefit.views.summary import as_of_now

# In sweep.html. A report.html in a folder above a run may be of other runs.
BESIDE_RUNS_TAG = b'<meta name="basefit-runs" content=".">'
# In parts.html, around what another run's look or final fit changes. The user's text cannot hold a comment.
LIVE_PART = re.compile(r"<!--live (\w+)-->.*?<!--/live-->", re.DOTALL)


def refresh_run_report(folder: RunFolder) -> None:
    """Rewrites the run's report, if it has one."""
    if folder.file(REPORT).exists():
        write_run_report(folder, folder.file(REPORT))


def refresh_related_reports(folder: RunFolder) -> None:
    """After a look or a final fit: the reports of the other runs on this table, and of the folders above."""
    others = list(_sealed_runs_beside(folder))
    for other in others:
        # A report that cannot be renewed must not cost the user the score of a look that is counted.
        with suppress(BasefitError, OSError, UnicodeError):
            _renew_live_parts(other)
    for parent in filter(_has_report, _folders_above([*others, folder])):
        with suppress(BasefitError, OSError):
            write_folder_report(parent)


def write_folder_report(path: Path) -> None:
    """Writes the report of a sweep, or of another folder of runs, into it."""
    page = sweep_report(path, find_runs([path], path), path)
    if is_sweep(path):
        write_text(path / REPORT, page)
    else:
        OutputFile(path / REPORT).write_text(page)


def _sealed_runs_beside(folder: RunFolder) -> Iterator[RunFolder]:
    def keys(result: RunResult) -> set[str]:
        return set(keys_of(result.table.target_hash, result.table.hash))

    for other in find_runs([], short_outputs(folder)):
        with suppress(BasefitError):
            result = other.finished
            if keys(result) & keys(folder.finished) and not (
                result.test_opened or result.learned_from_test_rows
            ):
                yield other


def _renew_live_parts(folder: RunFolder) -> None:
    """Charts take a second a report, and have not changed, so they are not drawn again."""
    page = folder.file(REPORT).read_text(encoding="utf-8")
    parts = {
        found[1]: found[0] for found in LIVE_PART.finditer(render("live.html", result=as_of_now(folder)))
    }
    renewed, count = LIVE_PART.subn(lambda found: parts.get(found[1], found[0]), page)
    if not count:
        write_run_report(folder, folder.file(REPORT))
    elif renewed != page:
        write_text(folder.file(REPORT), renewed)


def _folders_above(runs: Iterable[RunFolder]) -> Iterable[Path]:
    """Each as the user named it, where that reaches far enough."""
    parents = (parent for run in runs for parent in (*run.path.resolve().parents, *run.path.parents))
    return {parent.resolve(): parent for parent in parents}.values()


def _has_report(folder: Path) -> bool:
    with suppress(OSError), (folder / REPORT).open("rb") as page:
        return is_sweep(folder) or (BESIDE_RUNS_TAG in page.read(2000) and has_receipt(folder / REPORT))
    return False
