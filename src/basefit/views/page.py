"""The templates, which escape all that they are given."""

import shlex
from functools import cache
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from basefit.config.words import command
from basefit.errors import count, figure, printable
from basefit.runs.files import jsonable
from basefit.views import summary
from basefit.views.next_step import next_step, repeat_step
from basefit.views.notes import run_notes
from basefit.views.wording import percent, score, shortened


def render(template: str, **values: Any) -> str:
    return printable(_environment().get_template(template).render(values))


def cell(value: Any) -> str:
    """Any value of a table, briefly."""
    if value is None or value != value:
        return "-"
    if isinstance(value, float):
        return f"{value:.0f}" if value.is_integer() and abs(value) < 1e15 else figure(value)
    return shortened(str(value))


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("basefit.views"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    filters = (cell, figure, jsonable, next_step, percent, repeat_step, run_notes, score, shortened)
    environment.filters |= {own.__name__: own for own in filters} | {"counted": count, "shell": shlex.join}
    environment.globals |= {"summary": summary, "command": command}
    return environment
