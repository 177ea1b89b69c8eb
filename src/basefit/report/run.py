"""The report of one run."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from basefit.decisions.result import DECISION, DEFAULT_RULE
from basefit.decisions.threshold import DEFAULT_CUT
from basefit.decisions.views import decision
from basefit.decisions.views.charts import cost_chart, gains_rows
from basefit.evaluation.costs import Costs, read_costs
from basefit.evaluation.predictions import Predictions, pooled
from basefit.forecasting.views import wording as forecast
from basefit.forecasting.views.charts import series_charts
from basefit.report import prediction_charts, score_charts
from basefit.runs.files import write_text
from basefit.runs.folder import RunFolder
from basefit.runs.oof import stored_predictions
from basefit.runs.result import HeadScores, RunResult
from basefit.views import rows
from basefit.views.chart import Chart, by_name
from basefit.views.page import render
from basefit.views.summary import as_of_now

REPORT, MAX_OUTPUTS = "report.html", 3


def write_run_report(folder: RunFolder, path: Path) -> None:
    write_text(path, run_report(folder))


def write_report_unless_quick(folder: RunFolder) -> None:
    if folder.config.evaluation.level != "quick":
        write_run_report(folder, folder.file(REPORT))


def run_report(folder: RunFolder, with_rows: bool = True) -> str:
    """`with_rows` adds the worst rows, and the charts in which a point is a row."""
    result, config = as_of_now(folder), folder.file("config.yaml")
    return render(
        "run.html",
        result=result,
        decision=decision,
        forecast=forecast,
        pictures=list(series_charts(folder, result).values()) if with_rows else [],
        sets=score_charts.sets_chart(result),
        learning=score_charts.learning_chart(result),
        history=score_charts.history_chart(result),
        stripes=rows.split_stripes(folder),
        outputs=_outputs(folder, result, with_rows),
        config=config.read_text(encoding="utf-8") if config.exists() else "",
    )


def write_brief_report(folder: RunFolder) -> None:
    write_text(folder.file(REPORT), render("brief.html", result=as_of_now(folder)))


def notebook_html(folder: RunFolder) -> str:
    return render("notebook.html", result=as_of_now(folder))


def run_charts(folder: RunFolder) -> dict[str, Chart]:
    """Where there are several outputs, a chart of one has its name after a colon."""
    result = as_of_now(folder)
    of_scores = (score_charts.sets_chart, score_charts.learning_chart, score_charts.history_chart)
    charts, outputs = by_name(draw(result) for draw in of_scores), list(_predictions(folder, result))
    for head, p in outputs:
        charts |= by_name(_charts(folder, head, p), f":{p.outcome.column}" if outputs[1:] else "")
    return charts | series_charts(folder, result)


def _outputs(folder: RunFolder, result: RunResult, with_rows: bool) -> list[dict[str, Any]]:
    return [
        {
            "head": head,
            "charts": _charts(folder, head, p),
            "confusion": prediction_charts.confusion(p) if p.outcome.has_classes else None,
            "gains": gains_rows(p, _costs(result)) if _is_ranked(result, p) else [],
            "worst": rows.worst_rows(folder, p) if with_rows else None,
        }
        for head, p in _predictions(folder, result)
        if with_rows or p.outcome.has_classes
    ]


def _predictions(folder: RunFolder, result: RunResult) -> Iterator[tuple[HeadScores, Predictions]]:
    """The val predictions of the first few outputs, or of a forecast's first step."""
    folds = stored_predictions(folder)
    for index, head in enumerate(result.heads[: 1 if result.is_forecast else MAX_OUTPUTS]):
        if len((p := pooled([heads[index] for heads in folds])).y):
            yield head, p


def _costs(result: RunResult) -> Costs | None:
    given = result.config.evaluation.costs
    return read_costs(given) if given else None


def _is_ranked(result: RunResult, p: Predictions) -> bool:
    return p.outcome.is_binary and not result.labels_only


def _charts(folder: RunFolder, head: HeadScores, p: Predictions) -> list[Chart]:
    if p.outcome.has_classes:
        charts, result = prediction_charts.class_charts(p, head.threshold), folder.finished
        if (costs := _costs(result)) and _is_ranked(result, p):
            at_default = (decided := result[DECISION]) and decided.rule == DEFAULT_RULE
            charts += filter(None, [cost_chart(p, costs, DEFAULT_CUT if at_default else head.threshold)])
        return charts
    return prediction_charts.number_charts(p, rows.times_of(folder, p.row))
