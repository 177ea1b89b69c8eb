"""`basefit report`: write a run or a sweep as one HTML file."""

import argparse
from collections.abc import Callable
from functools import partial
from pathlib import Path

from basefit.cli.flags import add_force
from basefit.errors import BasefitError, printable
from basefit.runs.files import json_line, write_text
from basefit.runs.finding import find_runs, resolve
from basefit.runs.folder import is_run, is_sweep
from basefit.runs.overwriting import OutputFile


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("run", nargs="?", default="latest", metavar="RUN|SWEEP", help="by default the latest")
    parser.add_argument(
        "-o", "--output", type=Path, metavar="FILE", help="by default report.html in its folder"
    )
    add_force(parser)


def execute(arguments: argparse.Namespace) -> int:
    from basefit.report.run import REPORT, run_report
    from basefit.report.sweep import sweep_report

    path = resolve(arguments.run, arguments.outputs)
    target = arguments.output or path / REPORT
    if not (runs := find_runs([path], arguments.outputs)):
        raise BasefitError(f"There is no run in {path}.")
    # A run's or a sweep's folder is basefit's. Any other folder of runs may be the user's.
    if (runs[0].path == path or is_sweep(path)) and target.resolve() == path.resolve() / REPORT:
        write: Callable[[str], None] = partial(write_text, path / REPORT)
    else:
        write = OutputFile(target, arguments.force, arguments.outputs, runs).write_text
    write(run_report(runs[0]) if is_run(path) else sweep_report(path, runs, target.parent))
    print(json_line({"report": target}) if arguments.json else printable(f"Wrote {target}"))
    return 0
