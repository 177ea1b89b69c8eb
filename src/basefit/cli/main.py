"""The `basefit` command: its arguments, and its exit status."""

import argparse
import gc
import os
import sys
import textwrap
from collections.abc import Sequence
from importlib import import_module
from typing import NoReturn

from basefit.config.options import GROUPS, option_files
from basefit.config.project import in_project
from basefit.errors import BasefitError, GateFailed, RunFailed, suggest
from basefit.files import disk_faults
from basefit.streams import guarded_streams

# Each is a module of this package with `add_arguments`, and with `execute`, which returns the exit status.
# It imports what it needs inside `execute`, so that `--help` and tab completion stay quick.
COMMANDS = {
    "run": "fit and validate one run, or a sweep with -m",
    "compare": "rank runs by their validation score",
    "slice": "score a run by any column, or find where it fails",
    "effects": "show how the mean prediction moves with a column",
    "test": "open a run's test set, and log the look",
    "predict": "predict new rows",
    "finalize": "fit a run's model on every labelled row",
    "export": "write a run's model as a folder of its own",
    "evaluate": "score a run on newly labelled rows, and show what has moved",
    "score": "store another tool's out-of-fold predictions as a run",
    "list": "list the stored runs, a line each",
    "clean": "remove the runs that you name, or those that failed",
    "show": "print a stored run again",
    "report": "write a run or a sweep as one HTML file",
    "init": "write a dataset config for a file",
}
EXIT_STATUS = ((GateFailed, 3), (RunFailed, 1), (BasefitError, 2))
INTERRUPTED = 130


def main(argv: Sequence[str] | None = None) -> int:
    """Runs a command, and returns its exit status. A refusal is printed without a traceback."""
    with guarded_streams():
        try:
            with disk_faults(), in_project():
                try:
                    return _execute(list(sys.argv[1:] if argv is None else argv))
                finally:
                    sys.stdout.flush()
        except BasefitError as error:
            print(f"basefit: {error}", file=sys.stderr)
            return next(status for kind, status in EXIT_STATUS if isinstance(error, kind))
        except KeyboardInterrupt:
            print(
                "\nbasefit: stopped. Finished runs are kept; a sweep goes on with --resume.", file=sys.stderr
            )
            return INTERRUPTED


def _execute(argv: list[str]) -> int:
    if {"-sc", "--shell-completion"} & set(argv):
        from basefit.cli.completion import answer

        return answer(argv, COMMANDS, _parser)
    name, words = _command(argv)
    from basefit.cli.subfolder import seen_from_project

    arguments = _parser(name).parse_intermixed_args(words if name == "run" else map(_as_flag, words))
    return int(import_module(f"basefit.cli.{name}").execute(seen_from_project(name, arguments)))


def console_script() -> NoReturn:
    """`main`, without waiting for fits that Ctrl-C left running in other threads."""
    # Loading the libraries makes a million lasting objects, which the collector would visit over and over.
    gc.set_threshold(100_000)
    status = main()
    gc.freeze()
    if status == INTERRUPTED:
        os._exit(status)
    sys.exit(status)


def _command(words: list[str]) -> tuple[str, list[str]]:
    """The command's name and the other words, since flags may stand before it."""
    for position, word in enumerate(words):
        if word in COMMANDS and (position == 0 or words[position - 1] != "--outputs"):
            return word, words[:position] + words[position + 1 :]
    if "--version" in words:
        from importlib.metadata import version

        print(f"basefit {version('basefit')}")
    elif words and not {"-h", "--help"} & set(words):
        hint = "To start a run, write: basefit run ..." if "=" in words[0] else suggest(words[0], COMMANDS)
        raise BasefitError(f"{words[0]!r} is not a command. {hint}")
    else:
        commands = "".join(f"  {name:<11}{does}\n" for name, does in COMMANDS.items())
        print(f"usage: basefit COMMAND [--help]\n\ncommands:\n{commands}\n{_groups()}")
    raise SystemExit(0)


def _as_flag(word: str) -> str:
    return f"--{word}" if word.startswith("outputs=") else word


def _parser(name: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        f"basefit {name}",
        description=COMMANDS[name].capitalize() + ".",
        epilog=_groups() if name == "run" else None,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--json", action="store_true", help="write JSON alone to standard output")
    parser.add_argument("--outputs", metavar="FOLDER", help="where runs are kept (outputs)")
    import_module(f"basefit.cli.{name}").add_arguments(parser)
    return parser


def _groups() -> str:
    lines = ["config groups, chosen as GROUP=OPTION:"]
    for group in GROUPS:
        options = ", ".join(option_files(group))
        lines.append(textwrap.fill(options, 79, initial_indent=f"  {group:<11}", subsequent_indent=" " * 13))
    examples = (
        "basefit run dataset.path=table.csv target.column=price",
        "basefit run -m dataset=iris model=linear,tree,lightgbm",
        "basefit run --cfg job    # every key, with its value",
    )
    return "\n".join([*lines, "", "examples:", *(f"  {example}" for example in examples)])
