"""The report of a sweep, or of any folder of runs."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from basefit.report.page import render
from basefit.report.run import first_screen
from basefit.report.score_charts import history_chart, validation_chart
from basefit.runs.files import write_text
from basefit.runs.folder import RunFolder
from basefit.views.comparison import selection_sentence, title

MOST_TABLES, MOST_RUNS, LONGEST_CURVE = 10, 100, 200
Document = dict[str, Any]


def write_sweep_report(document: Document, folders: Sequence[RunFolder], name: str, path: Path) -> None:
    by_name = {str(folder.path): folder for folder in folders}
    tables = [_table(table, by_name) for table in document["tables"][:MOST_TABLES]]
    write_text(path, render("sweep.html", name=name, document=document, tables=tables))


def _table(table: Document, folders: dict[str, RunFolder]) -> Document:
    runs = [run for run in table["runs"] if run["rank"] <= MOST_RUNS or run["run"] == table["recommended"]]
    ends = [end for run in runs for end in (run["val"], *run["interval"]) if end is not None] or [0]
    curve, chosen = table["validation_curve"], folders.get(table["recommended"])
    charts = [
        curve and len(curve["points"]) <= LONGEST_CURVE and validation_chart(curve),
        chosen and history_chart(chosen.result),
    ]
    return table | {
        "title": title(table),
        "shown": runs,
        "low": min(ends),
        "span": max(ends) - min(ends) or 1,
        "selection_sentence": selection_sentence(table),
        "charts": list(filter(None, charts)),
        "chosen": chosen and first_screen(chosen),
    }
