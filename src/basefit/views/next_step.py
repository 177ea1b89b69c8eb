"""The command to type after a run."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from basefit.config.words import merge_overrides, override
from basefit.runs.folder import snapshot_path


def next_step(result: dict[str, Any]) -> tuple[str, list[str]]:
    """Why, and the command's words: mend findings first, then the fit, then open the test set."""
    run = result["run"]
    if result.get("external"):
        return "See how it ranks", ["compare"]
    fixes = [fix for finding in result["findings"] if finding["level"] != "info" for fix in finding["fix"]]
    if fixes:
        return "Run again with the fixes", repeat_step(result, fixes)
    if result.get("test_opened"):
        return "Predict new rows", ["predict", run, "NEW_ROWS.csv", "-o", "predictions.csv"]
    advised = result["diagnosis"]["try_next"]
    if advised and result["verdict"] != "good":
        return "Try the advice", repeat_step(result, advised)
    if not result["rows"]["test"]:
        return "See how it ranks", ["compare"]
    return "Once you have chosen, open the test set", ["test", run]


def repeat_step(result: dict[str, Any], changes: Sequence[str] = ()) -> list[str]:
    """The words that make the run again."""
    flags, own = result["flags"], result["overrides"]
    if result.get("from_frame"):
        # No command line can name a DataFrame, so its snapshot stands in.
        name = result["table"].get("snapshot", result["table"]["hash"])
        snapshot = snapshot_path(Path(result["config"]["outputs"]), name)
        own = merge_overrides(own, [override("dataset.path", snapshot)])
    return ["run", *flags, *merge_overrides(own, changes)]
