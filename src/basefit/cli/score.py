"""`basefit score`: store another tool's out-of-fold predictions as a run."""

import argparse
from pathlib import Path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("run", metavar="RUN", help="the run whose splits.parquet the other tool used")
    parser.add_argument(
        "file", type=Path, metavar="FILE", help="columns: row, fold, and prediction or proba_CLASS"
    )
    parser.add_argument("--name", help="a label for the new run (the file's name)")


def execute(arguments: argparse.Namespace) -> int:
    from basefit.cli.summary import print_run
    from basefit.cli.terminal import working
    from basefit.comparison.external import score_file
    from basefit.pipeline.choose import one_run
    from basefit.pipeline.tracked import track_stored

    folder = one_run(arguments.run, arguments.outputs, "score")
    with working():
        scored = track_stored(score_file(folder, arguments.file, arguments.name), folder)
    print_run(scored, arguments.json)
    return 0
