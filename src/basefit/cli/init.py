"""`basefit init`: write a dataset config for a file."""

import argparse
import re
from pathlib import Path

from basefit.cli.run import columns_of
from basefit.config.words import command, override
from basefit.errors import BasefitError, printable
from basefit.runs.files import json_line
from basefit.runs.overwriting import OutputFile


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("file", metavar="FILE", help="the table")
    add("overrides", nargs="*", metavar="OVERRIDE", help="how to read it, such as dataset.encoding=gbk")
    add("--target", required=True, action="append", metavar="COLUMN", help="the column to predict")
    add("--name", help="the config's name (the file's)")
    add("--force", action="store_true", help="replace a config of that name")


def execute(arguments: argparse.Namespace) -> int:
    from basefit.config.compose import Request, plan
    from basefit.config.validate import plain
    from basefit.data.suggest import dataset_yaml
    from basefit.runs.record import require_storable

    stem = arguments.name or Path(arguments.file).name.partition(".")[0]
    name = re.sub(r"[^A-Za-z0-9_]+", "_", stem).strip("_") or "table"
    # `file` is the group's default, so a config of that name would change every run.
    path = Path("conf", "dataset", f"{'my_file' if name == 'file' else name}.yaml")
    # Experiments name it, so even one that is unchanged is not replaced in passing.
    if path.exists() and not arguments.force:
        raise BasefitError(f"{path} exists already. Choose another --name, or replace it with --force.")
    file = OutputFile(path, arguments.force, arguments.outputs, inputs=[arguments.file])
    given = (override("dataset.path", arguments.file), override("target.column", arguments.target))
    config = plan(Request((*given, *arguments.overrides)), columns_of).jobs[0].config
    require_storable(plain(config))
    file.write_text(dataset_yaml(config))
    follow = command("run", f"dataset={path.stem}")
    done = f"Wrote {path}. Check the roles that it suggests, then:\n{follow}"
    print(json_line({"config": path, "command": follow}) if arguments.json else printable(done))
    return 0
