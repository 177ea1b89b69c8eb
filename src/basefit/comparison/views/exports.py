"""A comparison as JSON, CSV and Markdown."""

from typing import Any

from basefit.comparison.compare import comparison_frame
from basefit.comparison.result import Comparison
from basefit.comparison.views import table as view
from basefit.comparison.views.validation_curve import curve_summary
from basefit.config.words import spell
from basefit.data.writing import spreadsheet_safe
from basefit.errors import encodable
from basefit.runs.files import jsonable
from basefit.views.markdown import escaped, grid


def comparison_json(comparison: Comparison) -> dict[str, Any]:
    """What `basefit compare --json` prints."""
    document: dict[str, Any] = jsonable(comparison)
    for table, fields in zip(comparison.tables, document["tables"], strict=True):
        del fields["grounds"], fields["caveats"], fields["looks"]
        fields |= {"reason": view.reason(table), "notes": view.notes(table)}
        if table.validation_curve:
            fields["validation_curve"]["summary"] = curve_summary(table.validation_curve)
    return document


def comparison_csv(comparison: Comparison) -> str:
    """A line for each run, with no cell that a spreadsheet would run as a formula."""
    frame = comparison_frame(comparison).map(
        lambda value: encodable(spell(value)) if isinstance(value, list) else value
    )
    return str(spreadsheet_safe(frame).to_csv(index=False, lineterminator="\n"))


def comparison_markdown(comparison: Comparison) -> str:
    """Each ranking as a table, with its remarks and its recommendation."""
    blocks = []
    for table in comparison.tables:
        cells = view.cells(table, table.runs)
        rows = [(run.label, *row.values(), run.run) for run, row in zip(table.runs, cells, strict=True)]
        sentences = [*view.apart(table), " ".join(view.legend(table, table.runs)), *view.remarks(table)]
        blocks += [f"## {escaped(view.title(table))}", grid(("run", *cells[0], "folder"), rows)]
        blocks += map(escaped, filter(None, [*sentences, view.recommendation(table)]))
    for listing in view.listings(comparison):
        blocks += [f"## {escaped(listing.title)}", grid(listing.header, listing.rows)]
    return "\n\n".join(blocks) + "\n"
