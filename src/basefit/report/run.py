"""The report of one run."""

from pathlib import Path
from typing import Any

from basefit.config.words import command
from basefit.evaluation.predictions import pooled
from basefit.report import prediction_charts, rows, score_charts
from basefit.report.page import render
from basefit.runs.files import write_text
from basefit.runs.folder import RunFolder
from basefit.runs.oof import stored_predictions
from basefit.views.next_step import next_step, repeat_step

MOST_OUTPUTS = 3


def write_run_report(folder: RunFolder, path: Path) -> None:
    result, config = folder.finished, folder.file("config.yaml")
    notes = [*result["table"]["notes"], *result["notes"]]
    page = render(
        "run.html",
        **first_screen(folder),
        sets=score_charts.sets_chart(result),
        learning=score_charts.learning_chart(result),
        history=score_charts.history_chart(result),
        stripes=rows.split_stripes(folder),
        outputs=_outputs(folder),
        # What was skipped in a given test file may quote its cells.
        notes=[
            note for note in notes if result.get("test_opened") or not note.startswith("dataset.test_path:")
        ],
        config=config.read_text(encoding="utf-8") if config.exists() else "",
        repeat=result["command"] if result.get("external") else command(*repeat_step(result)),
    )
    write_text(path, page)


def first_screen(folder: RunFolder) -> dict[str, Any]:
    why, words = next_step(folder.finished)
    return {"result": folder.finished, "why": why, "next": command(*words)}


def notebook_html(folder: RunFolder) -> str:
    return render("notebook.html", **first_screen(folder))


def _outputs(folder: RunFolder) -> list[dict[str, Any]]:
    """The val predictions of the first few outputs, or of a forecast's first step."""
    result, folds = folder.result, stored_predictions(folder)
    shown = []
    for index, head in enumerate(result["heads"][: 1 if result["task"] == "forecast" else MOST_OUTPUTS]):
        p = pooled([heads[index] for heads in folds])
        if not len(p.y):
            continue
        numbers = not p.outcome.has_classes
        charts = (
            prediction_charts.number_charts(p)
            if numbers
            else prediction_charts.class_charts(p, head["threshold"])
        )
        if numbers and (times := rows.times_of(folder, p.row)) is not None:
            charts = [prediction_charts.over_time(p, times), *charts[:2]]
        shown.append(
            {
                "name": head["name"],
                "charts": charts,
                "confusion": None if numbers else prediction_charts.confusion(p),
                "worst": rows.worst_rows(folder, p),
            }
        )
    return shown
