"""`evaluation.strict`, which fails a command whose run has an error."""

from collections.abc import Iterable

from basefit.errors import GateFailed, listing
from basefit.runs.folder import RunFolder


def require_no_errors(runs: Iterable[RunFolder]) -> None:
    """Raises `GateFailed` for the first strict run that has a finding of level error."""
    for result in (run.finished for run in runs):
        errors = [finding.check for finding in result.findings if finding.level == "error"]
        if errors and result.config.evaluation.strict:
            raise GateFailed(
                f"evaluation.strict: {result.run} has findings of level error: {listing(errors)}."
            )
