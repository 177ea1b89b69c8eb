"""The commands of the user's loop, as one run proposes them for the next step."""

from typing import NamedTuple


class NextStep(NamedTuple):
    why: str
    words: list[str]  # of the command, after `basefit`


def compare_step() -> NextStep:
    return NextStep("See how it ranks", ["compare"])


def open_test_step(run: str) -> NextStep:
    return NextStep("Once you have chosen, open the test set", ["test", run])


def finalize_step(run: str) -> NextStep:
    return NextStep("Fit it on every labelled row", ["finalize", run])


def predict_step(run: str) -> NextStep:
    return NextStep("Predict new rows", ["predict", run, "NEW_ROWS.csv", "-o", "predictions.csv"])
