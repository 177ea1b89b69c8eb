"""What is said of a final run, whose scores are its parent's."""

from basefit.errors import count
from basefit.runs.final_run import FinalRun
from basefit.runs.finalized import Finalized
from basefit.runs.result import RunResult


def sentences(result: RunResult) -> list[str]:
    """What a final run was fitted on, and whose scores it shows. Nothing for any other run."""
    if not isinstance(result, FinalRun):
        return []
    final = result.final
    sealed = f", with the {count(final.test_rows, 'test row')}" * bool(final.test_rows)
    until = f", up to {final.end}" * bool(final.end)
    return [
        f"Fitted on {count(final.rows, 'row')}{sealed}{until}. It has no score of its own: every score and "
        f"finding here is that of its parent, {final.parent}.",
        *final.notes,
    ]


def whose_predictions(final: Finalized) -> str:
    """The note for anything that is computed from a final run's out-of-fold predictions."""
    return f"These are the out-of-fold predictions of the parent, {final.parent}. A final run has none."
