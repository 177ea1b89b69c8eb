"""The report of one run, and its charts."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from basefit.evaluation.predictions import Predictions, pooled
from basefit.report import rows
from basefit.report.prediction_charts import ConfusionTable, class_charts, confusion_table, number_charts
from basefit.report.score_charts import sets_chart
from basefit.runs.files import write_text
from basefit.runs.folder import RunFolder
from basefit.runs.oof import stored_predictions
from basefit.runs.result import HeadScores, RunResult
from basefit.runs.stage import Contribution
from basefit.views.chart import Chart, by_name
from basefit.views.page import SectionsHtml, render
from basefit.views.section import SECTIONS
from basefit.views.summary import as_of_now

REPORT, MAX_OUTPUTS = "report.html", 3


@dataclass(frozen=True)
class _HeadChapter:
    """What the report shows of one head's val predictions."""

    head: HeadScores
    val: Predictions
    charts: list[Chart]
    confusion: ConfusionTable | None
    worst_rows: pd.DataFrame | None


def write_run_report(folder: RunFolder, path: Path) -> None:
    """Writes the run's whole report to `path`."""
    write_text(path, run_report(folder))


def write_report_unless_quick(folder: RunFolder) -> None:
    """Writes the run's report into its folder. `evaluation=quick` leaves that to `basefit report`."""
    if folder.config.evaluation.level != "quick":
        write_run_report(folder, folder.file(REPORT))


def run_report(folder: RunFolder, with_rows: bool = True) -> str:
    """The report's HTML. `with_rows` adds the worst rows, and the charts in which a point is a row."""
    result, config = (
        _with_report_fields(folder) if with_rows else as_of_now(folder),
        folder.file("config.yaml"),
    )
    outputs = [
        _HeadChapter(
            head,
            val,
            _prediction_charts(folder, head, val),
            confusion_table(folds) if val.outcome.has_classes else None,
            rows.worst_rows(folder, val) if with_rows else None,
        )
        for head, val, folds in _val_predictions(folder, result)
        if with_rows or val.outcome.has_classes
    ]
    return render(
        "run.html",
        result=result,
        sections=SectionsHtml(result, folder if with_rows else None),
        sets=sets_chart(result),
        stripes=rows.split_stripes(folder),
        outputs=outputs,
        config=config.read_text(encoding="utf-8") if config.exists() else "",
    )


def brief_report(folder: RunFolder) -> str:
    """The report's first screen alone, which needs no chart."""
    return render("brief.html", result=as_of_now(folder))


def notebook_html(folder: RunFolder) -> str:
    """The report's first screen, for a notebook's cell."""
    return render("notebook.html", result=as_of_now(folder))


def run_charts(folder: RunFolder) -> dict[str, Chart]:
    """The report's charts by name. Where there are several outputs, a chart's output follows a colon."""
    result, sections = _with_report_fields(folder), SECTIONS.entries
    charts = by_name(
        [sets_chart(result), *(chart for section in sections for chart in section.charts(result))]
    )
    outputs = list(_val_predictions(folder, result))
    for head, val, _ in outputs:
        suffix = f":{val.outcome.column}" if len(outputs) > 1 else ""
        charts |= by_name(_prediction_charts(folder, head, val), suffix)
    return charts | by_name(chart for section in sections for chart in section.row_charts(result, folder))


def _with_report_fields(folder: RunFolder) -> RunResult:
    result = as_of_now(folder)
    for section in SECTIONS.entries:
        result = Contribution(section.report_fields(result, folder)).added_to(result)
    return result


def _val_predictions(
    folder: RunFolder, result: RunResult
) -> Iterator[tuple[HeadScores, Predictions, list[Predictions]]]:
    """Those of the first few outputs, pooled and by fold. Of successive steps, the first stands for all."""
    folds = stored_predictions(folder)
    for index, head in enumerate(result.heads[: 1 if result.kind.needs_history else MAX_OUTPUTS]):
        by_fold = [heads[index] for heads in folds]
        if len((val := pooled(by_fold)).y):
            yield head, val, by_fold


def _prediction_charts(folder: RunFolder, head: HeadScores, val: Predictions) -> list[Chart]:
    if val.outcome.has_classes:
        charts = class_charts(val, head.threshold)
    else:
        charts = number_charts(val, rows.times_of(folder, val.row))
    for section in SECTIONS.entries:
        charts += section.prediction_charts(folder.finished, head, val)
    return charts


def shared_report(folder: RunFolder) -> str:
    """The report of a `shared_folder`, without rows. A run that has no report gives the brief one."""
    return run_report(folder, with_rows=False) if folder.file(REPORT).exists() else brief_report(folder)
