"""`basefit export`: write a run's model as a folder of its own."""

import argparse
import sys
from pathlib import Path

from basefit.cli.flags import add_force, add_pick
from basefit.errors import printable
from basefit.runs.files import json_line


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("run", metavar="RUN", help="a run, `latest`, or a sweep for its recommended run")
    add(
        "-o",
        "--output",
        type=Path,
        required=True,
        metavar="FOLDER",
        help="a new folder, or an earlier export",
    )
    add("--allow-rows", action="store_true", help="export a model that keeps rows, ids or addresses")
    add_force(parser)
    add_pick(parser)


def execute(arguments: argparse.Namespace) -> int:
    from basefit.cli.terminal import working
    from basefit.config.words import command
    from basefit.handover.export.kept_wording import kept_sentences
    from basefit.handover.export.manifest import CARD
    from basefit.handover.export.writing import write_export
    from basefit.pipeline.choose import one_run
    from basefit.runs.next_step import predict_step

    folder = one_run(arguments.run, arguments.outputs, "export", arguments.pick)
    with working() as progress:
        written = write_export(folder, arguments.output, arguments.allow_rows, arguments.force, progress)
    for warning in written.warnings:
        print(printable(f"warning: {warning}"), file=sys.stderr)
    if arguments.json:
        print(json_line({"run": folder.path, **vars(written)}))
        return 0
    why, words = predict_step(str(written.folder))
    lines = [
        f"Exported {folder.path} to {written.folder}",
        *kept_sentences(written.kept),
        f"Read {written.folder / CARD} before you hand it over.",
        f"{why}: {command(*words)}",
        f"Once new rows have labels: {command('evaluate', str(folder.path), 'LABELLED_ROWS.csv')}",
    ]
    print(printable("\n".join(lines)))
    return 0
