"""The command to type after a run."""

from collections.abc import Sequence
from pathlib import Path

from basefit.config.words import merge_overrides, override
from basefit.diagnosis.result import DIAGNOSIS, SUGGESTIONS
from basefit.runs.folder import snapshot_path
from basefit.runs.result import RunResult

OPEN_TEST = "Once you have chosen, open the test set"
RANK = ("See how it ranks", ["compare"])


def next_step(result: RunResult) -> tuple[str, list[str]]:
    """Why, and the command's words: mend findings first, then the fit, then test, finalize and predict."""
    if result.external:
        return RANK
    # Whoever finalizes a run has weighed its warnings.
    levels = ("error",) if result.final else ("error", "warning")
    if fixes := [fix for finding in result.findings if finding.level in levels for fix in finding.fix]:
        return "Run again with the fixes", repeat_step(result, fixes)
    if any(finding.level == "error" for finding in result.findings):
        return "Read the error, mend its cause and run again", ["show", result.run, "--full"]
    if result.final:
        return "Predict, or use `basefit export`", predict_step(result.run)[1]
    if result.test_opened and result.verdict == "no_signal":
        return "Add columns that predict the target, and run again", repeat_step(result)
    if result.test_opened:
        return finalize_step(result.run)
    diagnosis = result[DIAGNOSIS]
    if diagnosis and diagnosis.try_next and (result[SUGGESTIONS] or result.verdict != "good"):
        return "Try the advice", repeat_step(result, diagnosis.try_next)
    return (OPEN_TEST, ["test", result.run]) if result.rows.test else RANK


def finalize_step(run: str) -> tuple[str, list[str]]:
    return "Fit it on every labelled row", ["finalize", run]


def predict_step(run: str) -> tuple[str, list[str]]:
    return "Predict new rows", ["predict", run, "NEW_ROWS.csv", "-o", "predictions.csv"]


def repeat_step(result: RunResult, changes: Sequence[str] = ()) -> list[str]:
    """The words that make the run again."""
    own: Sequence[str] = result.overrides
    if result.from_frame:
        # No command line can name a DataFrame, so its snapshot stands in.
        snapshot = snapshot_path(Path(result.config.outputs), result.table.snapshot or result.table.hash)
        own = merge_overrides(own, [override("dataset.path", snapshot)])
    return ["run", *result.flags, *merge_overrides(own, changes)]
