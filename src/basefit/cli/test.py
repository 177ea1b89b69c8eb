"""`basefit test`: open a run's test set, and log the look."""

import argparse
import sys

from basefit.cli.flags import add_pick
from basefit.errors import printable


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "run", metavar="RUN|SWEEP", help="a run, `latest`, or a sweep for its recommended run"
    )
    add_pick(parser)


def execute(arguments: argparse.Namespace) -> int:
    from basefit.cli.summary import print_run
    from basefit.cli.terminal import working
    from basefit.pipeline.choose import one_run
    from basefit.pipeline.stored_runs import open_test_set
    from basefit.runs.gates import require_no_errors

    folder = one_run(arguments.run, arguments.outputs, "test", arguments.pick)
    if folder.finished.test_opened and not folder.finished.learned_from_test_rows:
        print(
            printable(f"{folder.path} was opened before. This is its stored score, and no new look."),
            file=sys.stderr,
        )
    with working() as progress:
        folder = open_test_set(folder, progress)
    print_run(folder, arguments.json)
    require_no_errors([folder])
    return 0
