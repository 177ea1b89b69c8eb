"""HTML from the Jinja templates, which escape all that they are given."""

import shlex
from functools import cache
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined, Template
from markupsafe import Markup

from basefit.config.words import command
from basefit.errors import count, figure, printable
from basefit.runs.files import jsonable
from basefit.runs.folder import RunFolder
from basefit.runs.result import RunResult
from basefit.views import summary
from basefit.views.chart import themed
from basefit.views.next_step import next_step
from basefit.views.section import SECTIONS, Section
from basefit.views.wording import interval, percent, score, shortened


class SectionsHtml:
    """The features' HTML for one run. Only with its `folder` does that include charts of its rows."""

    def __init__(self, result: RunResult, folder: RunFolder | None = None) -> None:
        self._macros = [_macros(section, result, folder) for section in SECTIONS.entries]

    def at(self, place: str, *arguments: object) -> Markup:
        """What the sections' macros of this name give, in the order of the features."""
        macros = (getattr(module, place) for module in self._macros if hasattr(module, place))
        return Markup("\n").join(macro(*arguments) for macro in macros).strip()


def render(template: str, **values: object) -> str:
    """The HTML of a template in views/templates."""
    return printable(_environment().get_template(template).render(values))


def cell(value: object) -> str:
    """Any value as the short text of a table's cell."""
    if value is None or value != value:
        return "-"
    if isinstance(value, float):
        return f"{value:.0f}" if value.is_integer() and abs(value) < 1e15 else figure(value)
    return shortened(str(value))


def _macros(section: Section, result: RunResult, folder: RunFolder | None) -> object:
    row_charts = list(section.row_charts(result, folder)) if folder else []
    values = {"section": section, "result": result, "row_charts": row_charts}
    return _section_template(section.template).make_module({**values, **section.template_values(result)})


@cache
def _section_template(path: Path | None) -> Template:
    environment = _environment()
    return (
        environment.from_string(path.read_text("utf-8")) if path else environment.get_template("section.html")
    )


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("basefit.views"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    filters = (cell, figure, interval, jsonable, next_step, percent, score, shortened, themed)
    environment.filters |= {function.__name__: function for function in filters}
    environment.filters |= {"counted": count, "shell": shlex.join}
    environment.globals |= {"summary": summary, "command": command, "SectionsHtml": SectionsHtml}
    return environment
