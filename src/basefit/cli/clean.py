"""`basefit clean`: remove runs, and the snapshots that nothing uses."""

import argparse
from contextlib import suppress
from pathlib import Path

from basefit.errors import BasefitError, count, printable
from basefit.runs.files import json_line


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "runs", nargs="*", metavar="RUN", help="the runs or sweeps to remove; by default the runs that failed"
    )
    add("-n", "--dry-run", action="store_true", help="say what would be removed, and remove nothing")


def execute(arguments: argparse.Namespace) -> int:
    from basefit.runs.cleaning import clean

    done = clean(arguments.runs, Path(arguments.outputs), arguments.dry_run)
    removed = {"run": done.runs, "sweep": done.sweeps, "snapshot": done.snapshots}
    if arguments.json:
        facts = {"bytes": done.size, "dry_run": arguments.dry_run, "notes": done.notes}
        print(json_line({f"{kind}s": paths for kind, paths in removed.items()} | facts))
    else:
        verb = "Would remove" if arguments.dry_run else "Removed"
        lines = [f"{verb} {kind} {path}" for kind, paths in removed.items() for path in paths]
        counts = ", ".join(count(len(paths), kind) for kind, paths in removed.items() if paths)
        total = (
            f"{verb} {counts}: {done.size / 1e6:,.1f} MB. The ledger stays."
            if counts
            else "Nothing to remove."
        )
        print(printable("\n".join([*lines, *done.notes, total])))
    for sweep in done.thinned:
        if not arguments.dry_run and (sweep / "report.html").exists():
            from basefit.report.refresh import write_folder_report

            with suppress(BasefitError, OSError):  # `basefit report` names the cause
                write_folder_report(sweep)
    return 0
