"""A comparison as JSON, CSV and Markdown."""

import re
from collections.abc import Iterable, Sequence
from typing import Any

from basefit.comparison.compare import comparison_frame
from basefit.comparison.result import Comparison
from basefit.comparison.views import table as view
from basefit.comparison.views.validation_curve import curve_summary
from basefit.config.words import spell
from basefit.data.writing import spreadsheet_safe
from basefit.errors import encodable, printable
from basefit.runs.files import jsonable

MARKUP = re.compile(r"[\\`*\[\]<>|~&$#!]|(?<![^\W_])_|_(?![^\W_])")


def comparison_json(comparison: Comparison) -> dict[str, Any]:
    document: dict[str, Any] = jsonable(comparison)
    for table, fields in zip(comparison.tables, document["tables"], strict=True):
        del fields["grounds"], fields["caveats"], fields["looks"]
        fields |= {"reason": view.reason(table), "notes": view.notes(table)}
        if table.validation_curve:
            fields["validation_curve"]["summary"] = curve_summary(table.validation_curve)
    return document


def comparison_csv(comparison: Comparison) -> str:
    frame = comparison_frame(comparison).map(
        lambda value: encodable(spell(value)) if isinstance(value, list) else value
    )
    return str(spreadsheet_safe(frame).to_csv(index=False, lineterminator="\n"))


def comparison_markdown(comparison: Comparison) -> str:
    blocks = []
    for table in comparison.tables:
        cells = view.cells(table, table.runs)
        rows = [(run.label, *own.values(), run.run) for run, own in zip(table.runs, cells, strict=True)]
        sentences = [*view.apart(table), " ".join(view.legend(table, table.runs)), *view.remarks(table)]
        blocks += [f"## {escaped(view.title(table))}", grid(("run", *cells[0], "folder"), rows)]
        blocks += map(escaped, filter(None, [*sentences, view.recommendation(table)]))
    for listing in view.listings(comparison):
        blocks += [f"## {escaped(listing.title)}", grid(listing.header, listing.rows)]
    return "\n\n".join(blocks) + "\n"


def grid(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join("| " + " | ".join(map(escaped, line)) + " |" for line in lines)


def escaped(text: str) -> str:
    return MARKUP.sub(r"\\\g<0>", printable(" ".join(text.split())))
