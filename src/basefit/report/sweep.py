"""The report of a sweep, or of any folder of runs."""

import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

from basefit.comparison.compare import compare_runs
from basefit.comparison.result import RankedRun, RankedTable
from basefit.comparison.views import table as view
from basefit.comparison.views.charts import ranking_chart, validation_chart
from basefit.errors import BasefitError
from basefit.report.run import REPORT, brief_report
from basefit.runs.files import write_text
from basefit.runs.folder import RunFolder
from basefit.runs.result import RunResult
from basefit.tuning.section import history_charts
from basefit.views.chart import Chart, by_name
from basefit.views.page import render
from basefit.views.summary import as_of_now

MAX_TABLES, MAX_RUNS, MAX_DRAWN, MAX_CURVE_POINTS = 10, 100, 12, 200
# A phone shows the first few columns of a ranking, and scrolls to the others.
FIRST_COLUMNS = ("val", "verdict", "standing", "fault", "test", "95% interval", "behind")


@dataclass(frozen=True)
class _RankingPanel:
    """What the report shows of one table of comparable runs."""

    table: RankedTable
    runs: list[RankedRun]
    rows: list[dict[str, str]]  # each run's cells by column
    links: list[str | None]  # to each run's report
    low: float  # where the axis of the intervals starts
    span: float
    charts: list[Chart]
    chosen: RunResult | None  # the recommended run


def sweep_report(source: Path, folders: Sequence[RunFolder], home: Path) -> str:
    """The report of `folders`, which are the runs under `source`. Its links start from `home`."""
    return _page("page.html", source, folders, home.resolve())


def sweep_notebook_html(source: Path, folders: Sequence[RunFolder]) -> str:
    """The report without links, for a notebook's cell."""
    return _page("notebook.html", source, folders, None)


def shared_sweep_report(source: Path, folders: Sequence[RunFolder]) -> str:
    """The report without links, for a place that lacks the reports of the runs."""
    return _page("page.html", source, folders, None)


def sweep_charts(folders: Sequence[RunFolder]) -> dict[str, Chart]:
    """The charts by name. Where there are several tables, a chart's table number follows a colon."""
    tables = compare_runs(folders).tables[:MAX_TABLES]
    charts: dict[str, Chart] = {}
    by_path = {str(folder.path): folder for folder in folders}
    for number, table in enumerate(tables, 1):
        ranking = ranking_chart(table, view.leading_runs(table, MAX_DRAWN))
        charts |= by_name(
            [ranking, *_ranking(table, by_path, None).charts], f":{number}" if tables[1:] else ""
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
        beside_runs=home == source.resolve(),
        comparison=comparison,
        rankings=[_ranking(table, by_path, home) for table in comparison.tables[:MAX_TABLES]],
    )


def _ranking(table: RankedTable, folders: dict[str, RunFolder], home: Path | None) -> _RankingPanel:
    runs, curve = view.leading_runs(table, MAX_RUNS), table.validation_curve
    ends = [end for run in runs for end in (run.val, *run.interval) if end is not None] or [0]
    chosen = as_of_now(folders[table.recommended]) if table.recommended else None
    charts = [validation_chart(curve)] if curve and len(curve.points) <= MAX_CURVE_POINTS else []
    charts += history_charts(chosen) if chosen else []
    links = [_link(folders[run.run], home) if home else None for run in runs]
    rows = [
        {name: row[name] for name in FIRST_COLUMNS if name in row} | row for row in view.cells(table, runs)
    ]
    return _RankingPanel(table, runs, rows, links, min(ends), max(ends) - min(ends) or 1, charts, chosen)


def _link(folder: RunFolder, home: Path) -> str | None:
    """To the run's report. A quick run has none, and gets one without the charts, which take the time."""
    with suppress(BasefitError, OSError, ValueError):
        if not folder.file(REPORT).exists():
            write_text(folder.file(REPORT), brief_report(folder))
        return quote(os.fsencode(Path(os.path.relpath(folder.path.resolve() / REPORT, home)).as_posix()))
    return None
