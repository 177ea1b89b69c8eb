"""`basefit finalize`: fit a run's model on every labelled row."""

import argparse

from basefit.cli.flags import add_pick


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "run", metavar="RUN|SWEEP", help="a run, `latest`, or a sweep for its recommended run"
    )
    add_pick(parser)


def execute(arguments: argparse.Namespace) -> int:
    from basefit.cli.summary import print_run
    from basefit.cli.terminal import working
    from basefit.pipeline.choose import one_run
    from basefit.pipeline.stored_runs import finalize_run
    from basefit.runs.gates import require_no_errors

    folder = one_run(arguments.run, arguments.outputs, "finalize", arguments.pick)
    require_no_errors([folder])
    with working() as progress:
        folder = finalize_run(folder, progress)
    print_run(folder, arguments.json)
    return 0
