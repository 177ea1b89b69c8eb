"""`basefit list`: the stored runs, a line each."""

import argparse
import os
from pathlib import Path

from basefit.errors import figure, printable
from basefit.runs.files import json_line
from basefit.runs.finding import find_runs
from basefit.runs.listing import ListedRun, list_runs

HEADER = ("run", "status", "table", "model", "metric", "val", "test", "verdict", "name")
MAX_CELL = 30


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("runs", nargs="*", metavar="RUN", help="runs, sweeps or folders; by default all")


def execute(arguments: argparse.Namespace) -> int:
    runs = list_runs(find_runs(arguments.runs, arguments.outputs))
    if arguments.json:
        for run in runs:
            print(json_line(run))
    elif not runs:
        print(printable(f"There is no run under {', '.join(arguments.runs) or arguments.outputs} yet."))
    else:
        _print_table([HEADER, *(_cells(run, arguments.outputs) for run in runs)])
    return 0


def _cells(run: ListedRun, outputs: str) -> tuple[str, ...]:
    # Every command finds a run by its folder within `outputs`.
    folder = run.run.removeprefix(f"{Path(outputs)}{os.sep}")
    # A final run has only its parent's scores.
    scores = ("" if score is None or run.final else figure(score) for score in (run.val, run.test))
    status = "final" if run.final else run.status
    others = (status, Path(run.source or "").name, run.model, run.metric, *scores, run.verdict, run.name)
    texts = (printable(" ".join(str(cell or "").split())) for cell in others)
    cut = (text if len(text) <= MAX_CELL else f"{text[: MAX_CELL - 3]}..." for text in texts)
    return printable(folder).replace("\n", "\\n"), *cut


def _print_table(rows: list[tuple[str, ...]]) -> None:
    from rich.cells import cell_len

    columns = [column for column in zip(*rows, strict=True) if any(column[1:])]
    widths = [max(map(cell_len, column)) for column in columns]
    for row in zip(*columns, strict=True):
        print(
            "  ".join(
                cell + " " * (size - cell_len(cell)) for cell, size in zip(row, widths, strict=True)
            ).rstrip()
        )
