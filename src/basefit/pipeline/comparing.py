"""A comparison with all that is known of it. Imports no model library."""

from collections.abc import Sequence
from typing import Any

from basefit.comparison.compare import compare_runs
from basefit.comparison.validation_curve import validation_curve
from basefit.runs.files import jsonable
from basefit.runs.folder import RunFolder


def compare_with_curves(folders: Sequence[RunFolder], **options: Any) -> dict[str, Any]:
    """`compare_runs`, with a validation curve on each table whose runs sweep one number."""
    document = compare_runs(folders, **options)
    by_name = {str(folder.path): folder for folder in folders}
    for table in document["tables"]:
        names = [name for run in table["runs"] for name in run["averaged"] or [run["run"]]]
        results = [by_name[name].result for name in names if name in by_name]
        # A curve is drawn from stored scores, which are in each run's own metric.
        drawable = all(result["metric"] == table["metric"] for result in results)
        table["validation_curve"] = jsonable(validation_curve(results)) if drawable else None
    return document
