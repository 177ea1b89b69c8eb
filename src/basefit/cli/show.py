"""`basefit show`: print a stored run again."""

import argparse

from basefit.runs.finding import resolve, sweep_runs
from basefit.runs.folder import is_sweep


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "run",
        nargs="?",
        default="latest",
        metavar="RUN",
        help="a run or a sweep, by folder or name (the latest)",
    )
    parser.add_argument("--full", action="store_true", help="every note, finding, feature and metric")


def execute(arguments: argparse.Namespace) -> int:
    from basefit.cli.summary import print_run
    from basefit.pipeline.choose import one_run

    path = resolve(arguments.run, arguments.outputs)
    if not is_sweep(path):
        print_run(one_run(str(path), arguments.outputs, "show"), arguments.json, arguments.full)
    elif arguments.json:
        for run in sweep_runs(path):
            print_run(run, as_json=True)
    else:
        from basefit.cli.comparison_view import print_comparison
        from basefit.cli.terminal import console
        from basefit.comparison.compare import compare_runs

        print_comparison(compare_runs(sweep_runs(path)), console())
    return 0
