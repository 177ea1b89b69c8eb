"""`basefit predict`: predict new rows."""

import argparse
import sys
from pathlib import Path

from basefit.cli.flags import add_force, add_pick
from basefit.cli.new_rows import add_new_rows, input_files, new_rows
from basefit.errors import count, printable
from basefit.runs.files import json_line


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("run", metavar="RUN", help="a run, `latest`, a sweep for its recommended run, or an exported folder")
    add_new_rows(parser, "the new rows, or a forecast's recent history")
    add(
        "-o", "--output", type=Path, required=True, metavar="OUT", help="a .csv, .tsv, .parquet or .xlsx file"
    )
    add("--proba", action="store_true", help="add a proba_CLASS column for each class")
    add("--interval", type=float, metavar="LEVEL", help="add lower and upper, such as for 0.9 of the values")
    add("--reasons", type=int, default=0, metavar="N", help="add the N columns that moved each row most")
    add("--keep", nargs="+", action="extend", default=[], metavar="COLUMN", help="copy these columns too")
    add("--raw", action="store_true", help="do not guard text that a spreadsheet would run as a formula")
    add_force(parser)
    add_pick(parser)


def execute(arguments: argparse.Namespace) -> int:
    from basefit.handover.export.manifest import is_export

    exported = is_export(Path(arguments.run))
    path, rows, warnings, notes = _from_export(arguments) if exported else _from_run(arguments)
    for warning in warnings:
        print(printable(f"warning: {warning}"), file=sys.stderr)
    for note in notes:
        print(printable(f"note: {note}"), file=sys.stderr)
    if arguments.json:
        written = {"run": path, "output": arguments.output, "rows": rows}
        print(json_line(written | {"warnings": warnings, "notes": notes}))
    else:
        print(printable(f"Wrote {count(rows, 'prediction')} of {path} to {arguments.output}"))
    return 0


def _from_run(arguments: argparse.Namespace) -> tuple[Path, int, list[str], list[str]]:
    from basefit.cli.terminal import working
    from basefit.data.writing import write_table
    from basefit.handover.age import age_notes
    from basefit.handover.predict import Prediction
    from basefit.pipeline.choose import one_run
    from basefit.runs.overwriting import OutputFile
    from basefit.runs.predictor import load_predictor
    from basefit.runs.stored import StoredRun

    folder = one_run(arguments.run, arguments.outputs, "predict", arguments.pick)
    source = new_rows(arguments, folder.finished.config.dataset.url)
    output = OutputFile(
        arguments.output, arguments.force, arguments.outputs, [folder], input_files(arguments)
    )
    with working() as progress:
        stored = StoredRun(folder, progress)
        predictor, notes = load_predictor(stored)
        prediction = Prediction.of_run(
            stored, predictor, arguments.proba, True, arguments.interval, arguments.reasons
        )
        prediction.keep = tuple(arguments.keep)
        rows = write_table(prediction.chunks(source), output.path, arguments.raw, output.draft())
    findings = folder.finished.findings
    errors = [f"The run's audit found an error. {f.message}" for f in findings if f.level == "error"]
    warnings = [*errors, *notes, *age_notes(folder.finished), *prediction.warnings]
    return folder.path, rows, warnings, prediction.notes


def _from_export(arguments: argparse.Namespace) -> tuple[Path, int, list[str], list[str]]:
    from basefit.cli.terminal import working
    from basefit.data.writing import write_table
    from basefit.handover.export.loading import load_export
    from basefit.runs.overwriting import OutputFile

    path, source, files = Path(arguments.run), new_rows(arguments), input_files(arguments)
    with working():
        model = load_export(path)
        output = OutputFile(
            arguments.output, arguments.force, arguments.outputs, inputs=[*files, *model.files]
        )
        prediction = model.prediction(arguments.proba, True, arguments.interval, arguments.reasons)
        prediction.keep = tuple(arguments.keep)
        with model.code.in_place():
            rows = write_table(prediction.chunks(source), output.path, arguments.raw, output.draft())
    return path, rows, [*model.warnings, *prediction.warnings], prediction.notes
