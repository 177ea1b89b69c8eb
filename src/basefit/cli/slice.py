"""`basefit slice`: score a run by any column, or find where it fails."""

import argparse
from typing import TYPE_CHECKING

from basefit.cli.flags import add_pick
from basefit.runs.files import json_line

if TYPE_CHECKING:
    from rich.console import Console

    from basefit.explain.slices.wording import Rows


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "run", nargs="?", default="latest", metavar="RUN", help="a run or a sweep (the latest)"
    )
    parser.add_argument(
        "columns", nargs="*", metavar="COLUMN", help="any columns of the table; with none, search them all"
    )
    parser.add_argument("--metric", help="by default the run's own")
    add_pick(parser)


def execute(arguments: argparse.Namespace) -> int:
    from msgspec.structs import asdict

    from basefit.cli.terminal import console
    from basefit.explain.slices.wording import conclusion, heading, selection_gaps, slice_records, tables
    from basefit.pipeline.choose import one_run
    from basefit.pipeline.stored_runs import slice_and_report

    folder = one_run(arguments.run, arguments.outputs, "slice", arguments.pick)
    found = slice_and_report(folder, arguments.columns, arguments.metric)
    if arguments.json:
        print(json_line({"run": folder.path} | asdict(found) | {"slices": slice_records(found)}))
        return 0
    out = console()
    out.print(f"{folder.finished.model}: {heading(found)}")
    for rows in tables(found):
        print_table(rows, out)
    out.print()
    for line in (*conclusion(found), *(selection_gaps(found) if arguments.columns else ())):
        out.print(line.replace("\n", "\\n"))
    return 0


def print_table(rows: "Rows", out: "Console") -> None:
    from rich.table import Table

    table = Table(box=None, pad_edge=False, padding=(0, 1))
    for place, name in enumerate(rows[0]):
        table.add_column(name, justify="right" if place else "left", no_wrap=place > 0, overflow="fold")
    for row in rows[1:]:
        table.add_row(*(cell.replace("\n", "\\n") for cell in row))
    out.print()
    out.print(table)
