"""The arguments of a command that was typed in a subfolder of its project."""

import os
import sys
from argparse import Namespace
from pathlib import Path
from typing import Any

from basefit.config.project import from_project, is_in_subfolder
from basefit.errors import printable
from basefit.runs.finding import typed_run
from basefit.runs.folder import RunFolder

RUNS, PATHS = ("run", "runs", "baseline", "diff", "against"), ("file", "outputs", "config_dir")
# What these are given is stored in a config, which must hold wherever the project is moved.
STORING = ("run", "init")


def seen_from_project(name: str, arguments: Namespace) -> Namespace:
    """The arguments with every path as seen from the project, and with the default of `--outputs`."""
    values = dict(vars(arguments))

    def path(typed: Any) -> Any:
        moved = from_project(str(typed))
        # A whole path is right wherever it is printed.
        return type(typed)(moved if name in STORING or moved.startswith("~") else os.path.abspath(moved))

    if is_in_subfolder():
        print(printable(f"In the project {Path.cwd()}"), file=sys.stderr)
        for key, value in values.items():
            if value and key in RUNS:
                values[key] = list(map(typed_run, value)) if isinstance(value, list) else typed_run(value)
            elif value and (key in PATHS or isinstance(value, Path)):
                values[key] = path(value)
            elif value and key in ("sql", "url"):
                from basefit.config.typed_paths import value_from_project

                values[key] = value_from_project(f"dataset.{key}", value)
            elif value and key == "overrides":
                from basefit.config.typed_paths import overrides_from_project

                sweeps = bool(values.get("multirun") or values.get("resume"))
                values[key] = overrides_from_project(value, sweeps)
    if values["outputs"] is None and name != "run":
        values["outputs"] = os.path.abspath("outputs") if is_in_subfolder() else "outputs"
    return Namespace(**values)


def as_typed(line: str) -> str:
    """A command of the project, as it must be typed where the user stands."""
    if not is_in_subfolder():
        return line
    from basefit.config.typed_paths import command_from_subfolder  # which loads Hydra

    return command_from_subfolder(line)


def as_shown(folder: RunFolder) -> RunFolder:
    """The run, under a path that is right where the user stands."""
    return RunFolder(folder.path.absolute()) if is_in_subfolder() else folder
