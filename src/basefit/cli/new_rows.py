"""The arguments that name new rows: a file, a folder or a glob, or a query."""

from __future__ import annotations

import os
from argparse import ArgumentParser, Namespace
from typing import TYPE_CHECKING

from basefit.errors import BasefitError

if TYPE_CHECKING:
    from basefit.data.reading.named import Renamed, SqlQuery


def add_new_rows(parser: ArgumentParser, meaning: str) -> None:
    add = parser.add_argument
    add("file", nargs="?", metavar="FILE", help=f"a file, a folder or a quoted glob: {meaning}")
    add("--sql", metavar="QUERY", help="a query that gives the rows, in place of FILE")
    add("--url", help="the query's database (the run's dataset.url); duckdb:// queries files")
    add("--rename", action="append", default=[], metavar="OLD=NEW", help="rename a column; may be repeated")


def new_rows(arguments: Namespace, run_url: str | None = None) -> str | SqlQuery | Renamed:
    """The source that the arguments name. A query goes to the run's database unless they name another."""
    from basefit.config.passwords import password_set_aside
    from basefit.data.reading.named import Renamed, SqlQuery

    if bool(arguments.file) == bool(arguments.sql):
        raise BasefitError("Name the new rows once: as FILE, or with --sql QUERY.")
    url = password_set_aside(arguments.url)  # a join on that database finds the password too
    source = SqlQuery(arguments.sql, url or run_url) if arguments.sql else arguments.file
    names = {}
    for pair in arguments.rename:
        old, _, names[old] = pair.partition("=")
        if not old or not names[old]:
            raise BasefitError(f"--rename {pair} must be OLD=NEW: the rows' name, then the model's.")
    return Renamed(source, names) if names else source


def input_files(arguments: Namespace) -> list[str]:
    return [os.path.expanduser(arguments.file)] if arguments.file else []
