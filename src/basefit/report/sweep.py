"""The report of a sweep, or of any folder of runs."""

import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import quote

from basefit.comparison.compare import compare_runs
from basefit.comparison.result import RankedTable
from basefit.comparison.views import table as view
from basefit.comparison.views.charts import ranking_chart, validation_chart
from basefit.errors import BasefitError
from basefit.report.run import REPORT, brief_report
from basefit.runs.files import write_text
from basefit.runs.folder import RunFolder
from basefit.tuning.section import history_charts
from basefit.views.chart import Chart, by_name
from basefit.views.page import render
from basefit.views.summary import as_of_now

MAX_TABLES, MAX_RUNS, MAX_DRAWN, LONGEST_CURVE = 10, 100, 12, 200


def sweep_report(source: Path, folders: Sequence[RunFolder], home: Path) -> str:
    """`folders` are the runs under `source`. The page's links start from the folder `home`."""
    return _page("page.html", source, folders, home.resolve())


def sweep_notebook_html(source: Path, folders: Sequence[RunFolder]) -> str:
    return _page("notebook.html", source, folders, None)


def shared_sweep_report(source: Path, folders: Sequence[RunFolder]) -> str:
    """For a place that lacks the runs' own reports, and so without links."""
    return _page("page.html", source, folders, None)


def sweep_charts(folders: Sequence[RunFolder]) -> dict[str, Chart]:
    """Where runs cannot share a table, a chart has its table's number after a colon."""
    tables = compare_runs(folders).tables[:MAX_TABLES]
    charts: dict[str, Chart] = {}
    by_path = {str(folder.path): folder for folder in folders}
    for number, table in enumerate(tables, 1):
        ranking = ranking_chart(table, view.leading_runs(table, MAX_DRAWN))
        charts |= by_name(
            [ranking, *_section(table, by_path, None)["charts"]], f":{number}" if tables[1:] else ""
        )
    return charts


def _page(layout: str, source: Path, folders: Sequence[RunFolder], home: Path | None) -> str:
    """Links start from `home`. A notebook has none, and so no links."""
    comparison, by_path = compare_runs(folders), {str(folder.path): folder for folder in folders}
    return render(
        "sweep.html",
        layout=layout,
        view=view,
        name=source.resolve().name,
        in_own_folder=home == source.resolve(),
        comparison=comparison,
        sections=[_section(table, by_path, home) for table in comparison.tables[:MAX_TABLES]],
    )


def _section(table: RankedTable, folders: dict[str, RunFolder], home: Path | None) -> dict[str, Any]:
    runs, curve = view.leading_runs(table, MAX_RUNS), table.validation_curve
    ends = [end for run in runs for end in (run.val, *run.interval) if end is not None] or [0]
    chosen = as_of_now(folders[table.recommended]) if table.recommended else None
    charts = [validation_chart(curve)] if curve and len(curve.points) <= LONGEST_CURVE else []
    return {
        "table": table,
        "runs": runs,
        "links": [home and _link(folders[run.run], home) for run in runs],
        "low": min(ends),
        "span": max(ends) - min(ends) or 1,
        "charts": charts + (history_charts(chosen) if chosen else []),
        "chosen": chosen,
    }


def _link(folder: RunFolder, home: Path) -> str | None:
    """To the run's report. A quick run has none, and gets one without the charts, which take the time."""
    with suppress(BasefitError, OSError, ValueError):
        if not folder.file(REPORT).exists():
            write_text(folder.file(REPORT), brief_report(folder))
        return quote(os.fsencode(Path(os.path.relpath(folder.path.resolve() / REPORT, home)).as_posix()))
    return None
