"""`basefit effects`: how the mean prediction moves with a column."""

import argparse

from basefit.cli.flags import add_pick
from basefit.runs.files import json_line


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "run", nargs="?", default="latest", metavar="RUN", help="a run or a sweep (the latest)"
    )
    parser.add_argument(
        "columns", nargs="*", metavar="COLUMN", help="any features; with none, the most important ones"
    )
    add_pick(parser)


def execute(arguments: argparse.Namespace) -> int:
    from basefit.cli.slice import print_table
    from basefit.cli.terminal import console
    from basefit.explain.effects.of_run import run_effects
    from basefit.explain.effects.wording import by_column, effect_rows, predicted
    from basefit.pipeline.choose import one_run
    from basefit.runs.predictor import load_predictor
    from basefit.runs.stored import StoredRun

    stored = StoredRun(one_run(arguments.run, arguments.outputs, "effects", arguments.pick))
    predictor, on_loading = load_predictor(stored)
    effects = run_effects(stored, predictor, arguments.columns)
    notes = [*on_loading, *effects.notes]
    if arguments.json:
        print(json_line({"run": stored.folder.path, "effects": effects.records, "notes": notes}))
        return 0
    out, tables = console(), by_column(effects.curves)
    subjects = " and ".join(dict.fromkeys(map(predicted, tables)))
    out.print(
        f"{stored.folder.finished.model}: the mean {subjects}, as one column changes.".replace("\n", "\\n")
    )
    for curves in tables:
        print_table(effect_rows(curves), out)
    out.print()
    for line in (*notes, "This is what the model does with a column, and no proof of cause."):
        out.print(line.replace("\n", "\\n"))
    return 0
