"""The templates, which escape all that they are given."""

import shlex
from functools import cache
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from basefit.errors import count, duration, figure, listing, printable


def render(template: str, **values: Any) -> str:
    return printable(_environment().get_template(template).render(values))


def interval(ends: list[float | None] | None) -> str:
    return "no interval" if not ends or None in ends else f"{figure(ends[0])} to {figure(ends[1])}"


def percent(share: float | None) -> str:
    return "–" if share is None else f"{share:.1%}"


def cell(value: Any) -> str:
    """Any value of a table, briefly."""
    if value is None or value != value:
        return "–"
    if isinstance(value, float):
        return f"{value:.0f}" if value.is_integer() and abs(value) < 1e15 else figure(value)
    return listing([value])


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
        "duration": duration,
        "percent": percent,
        "cell": cell,
    }
    return environment
