"""The command to type after a run."""

from typing import Any

from basefit.config.words import merge_overrides


def next_step(result: dict[str, Any]) -> tuple[str, list[str]]:
    """Why, and the command's words: mend findings first, then the fit, then open the test set."""
    run = result["run"]
    if result.get("external"):
        return "See how it ranks", ["compare"]
    fixes = [fix for finding in result["findings"] if finding["level"] != "info" for fix in finding["fix"]]
    # A config file stands for a DataFrame, which no command line can name.
    flags, own = result["flags"], result["overrides"]
    if result.get("from_frame"):
        flags, own = ["--config-dir", run, "--config-name", "config"], []
    if fixes:
        return "Run again with the fixes", ["run", *flags, *merge_overrides(own, fixes)]
    if result.get("test_opened"):
        return "Predict new rows", ["predict", run, "NEW_ROWS.csv", "-o", "predictions.csv"]
    advised = result["diagnosis"]["try_next"]
    if advised and result["verdict"] != "good":
        return "Try the advice", ["run", *flags, *merge_overrides(own, advised)]
    if not result["rows"]["test"]:
        return "See how it ranks", ["compare"]
    return "Once you have chosen, open the test set", ["test", run]
