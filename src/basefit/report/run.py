"""The report of one run."""

from pathlib import Path

from basefit.config.words import command
from basefit.report.page import render
from basefit.runs.files import write_text
from basefit.runs.folder import RunFolder
from basefit.runs.next_step import next_step


def write_run_report(folder: RunFolder, path: Path) -> None:
    result = folder.finished
    why, words = next_step(result)
    write_text(path, render("run.html", result=result, why=why, next=command(*words)))
