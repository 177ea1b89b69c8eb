"""`basefit report`."""

import argparse
import os
from pathlib import Path

from basefit.errors import BasefitError, printable
from basefit.runs.files import json_line
from basefit.runs.finding import find_runs, resolve
from basefit.runs.folder import is_run
from basefit.runs.overwriting import check_export


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("run", nargs="?", default="latest", metavar="RUN|SWEEP", help="by default the latest")
    parser.add_argument(
        "-o", "--output", type=Path, metavar="FILE", help="by default report.html in its folder"
    )


def execute(arguments: argparse.Namespace) -> int:
    from basefit.report.run import write_run_report
    from basefit.report.sweep import write_sweep_report

    path = resolve(arguments.run, arguments.outputs)
    target = arguments.output or path / "report.html"
    if os.path.exists(os.path.realpath(target)) and target.suffix.lower() not in (".html", ".htm"):
        raise BasefitError(f"{target} exists and is no HTML file, so it is left alone. Choose another -o.")
    if not (runs := find_runs([path], arguments.outputs)):
        raise BasefitError(f"There is no run in {path}.")
    check_export(target, arguments.outputs, runs, report_of=path)
    if is_run(path):
        write_run_report(runs[0], target)
    else:
        write_sweep_report(path, runs, target)
    print(json_line({"report": target}) if arguments.json else printable(f"Wrote {target}"))
    return 0
