"""The templates, which escape all that they are given."""

import shlex
from functools import cache
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from basefit.errors import count, figure, listing


def render(template: str, **values: Any) -> str:
    return _environment().get_template(template).render(values)


def interval(ends: list[float | None] | None) -> str:
    return "no interval" if not ends or None in ends else f"{figure(ends[0])} to {figure(ends[1])}"


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("basefit.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "figure": figure,
        "counted": count,
        "listing": listing,
        "interval": interval,
        "shell": shlex.join,
    }
    return environment
