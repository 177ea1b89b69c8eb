"""The report of a sweep, or of any folder of runs."""

import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import quote

from basefit.comparison.compare import compare_runs
from basefit.comparison.result import RankedTable
from basefit.errors import BasefitError
from basefit.report.page import render
from basefit.report.run import REPORT, write_brief_report
from basefit.report.score_charts import history_chart, validation_chart
from basefit.runs.files import write_text
from basefit.runs.folder import RunFolder
from basefit.views import comparison as view
from basefit.views.summary import as_of_now

MOST_TABLES, MOST_RUNS, LONGEST_CURVE = 10, 100, 200


def write_sweep_report(source: Path, folders: Sequence[RunFolder], path: Path) -> None:
    """`folders` are the runs under `source`."""
    comparison, home = compare_runs(folders), path.parent.resolve()
    by_name = {str(folder.path): folder for folder in folders}
    page = render(
        "sweep.html",
        view=view,
        name=source.resolve().name,
        in_own_folder=home == source.resolve(),
        comparison=comparison,
        sections=[_section(table, by_name, home) for table in comparison.tables[:MOST_TABLES]],
    )
    write_text(path, page)


def _section(table: RankedTable, folders: dict[str, RunFolder], home: Path) -> dict[str, Any]:
    runs, curve = view.leading_runs(table, MOST_RUNS), table.validation_curve
    ends = [end for run in runs for end in (run.val, *run.interval) if end is not None] or [0]
    chosen = as_of_now(folders[table.recommended]) if table.recommended else None
    drawn = validation_chart(curve) if curve and len(curve.points) <= LONGEST_CURVE else None
    return {
        "table": table,
        "runs": runs,
        "links": [_link(folders[run.run], home) for run in runs],
        "low": min(ends),
        "span": max(ends) - min(ends) or 1,
        "charts": list(filter(None, [drawn, chosen and history_chart(chosen)])),
        "chosen": chosen,
    }


def _link(folder: RunFolder, home: Path) -> str | None:
    """To the run's report. A quick run has none, and gets one without the charts, which take the time."""
    with suppress(BasefitError, OSError, ValueError):
        if not folder.file(REPORT).exists():
            write_brief_report(folder)
        return quote(os.fsencode(Path(os.path.relpath(folder.path.resolve() / REPORT, home)).as_posix()))
    return None
