"""The report of one run."""

from pathlib import Path
from typing import Any

from basefit.evaluation.predictions import pooled
from basefit.report import prediction_charts, rows, score_charts
from basefit.report.page import render
from basefit.runs.files import write_text
from basefit.runs.folder import RunFolder
from basefit.runs.oof import stored_predictions
from basefit.runs.result import RunResult
from basefit.views.summary import as_of_now

REPORT, MOST_OUTPUTS = "report.html", 3


def write_run_report(folder: RunFolder, path: Path) -> None:
    result, config = as_of_now(folder), folder.file("config.yaml")
    page = render(
        "run.html",
        result=result,
        sets=score_charts.sets_chart(result),
        learning=score_charts.learning_chart(result),
        history=score_charts.history_chart(result),
        stripes=rows.split_stripes(folder),
        outputs=_outputs(folder, result),
        config=config.read_text(encoding="utf-8") if config.exists() else "",
    )
    write_text(path, page)


def write_brief_report(folder: RunFolder) -> None:
    write_text(folder.file(REPORT), render("brief.html", result=as_of_now(folder)))


def notebook_html(folder: RunFolder) -> str:
    return render("notebook.html", result=as_of_now(folder))


def _outputs(folder: RunFolder, result: RunResult) -> list[dict[str, Any]]:
    """The val predictions of the first few outputs, or of a forecast's first step."""
    folds, shown = stored_predictions(folder), []
    for index, head in enumerate(result.heads[: 1 if result.is_forecast else MOST_OUTPUTS]):
        p, confusion = pooled([heads[index] for heads in folds]), None
        if not len(p.y):
            continue
        if p.outcome.has_classes:
            charts, confusion = (
                prediction_charts.class_charts(p, head.threshold),
                prediction_charts.confusion(p),
            )
        else:
            charts = prediction_charts.number_charts(p, rows.times_of(folder, p.row))
        shown.append(
            {"head": head, "charts": charts, "confusion": confusion, "worst": rows.worst_rows(folder, p)}
        )
    return shown
