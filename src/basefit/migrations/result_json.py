"""`result.json`. It is still in format 1, since every release can open what the others wrote."""

import re

from basefit.formats import Migration
from basefit.runs.files import Document

GIVEN_TEST = "dataset.test_path: "
# A note quoted cells in one of three ways: "..., CELLS is read as ...", after "such as", or after a colon.
REREAD = re.compile(r", .* is read as .*", re.DOTALL)
EXAMPLES = re.compile(r"(, such as |: ).*", re.DOTALL)
SUBJECT = re.compile(r"(dataset\.[^ ]+: )*")
UNREADABLE_CELLS = re.compile(r"(?<=treated as missing): .*", re.DOTALL)
FILE_NOTES = (
    "The models are not stored",
    "predictions.csv holds",
    "No predictions.csv",
    "The pictures have no forecast",
)
THRESHOLD_METRICS = (
    *("accuracy", "balanced_accuracy", "precision", "recall"),
    *("f1", "f1_macro", "f1_weighted", "matthews_corrcoef"),
)


def _without_test_cells(result: Document) -> Document:
    """Up to release 0.2.0, notes on the test rows quoted their cells."""
    if table := result.get("table"):
        table["sealed_notes"] = [UNREADABLE_CELLS.sub(".", note) for note in table["sealed_notes"]]
        table["notes"] = list(map(_unquoted, table["notes"]))
    if notes := result.get("notes"):
        result["notes"] = list(map(_unquoted, notes))
    return result


def _unquoted(note: str) -> str:
    if not note.startswith(GIVEN_TEST):
        return note
    start = found.end() if (found := SUBJECT.match(note)) else 0
    facts = REREAD.sub(", some cells are not read as they are written.", note[start:])
    return note[:start] + EXAMPLES.sub(".", facts)


def _with_file_notes(result: Document) -> Document:
    """Before `file_notes`, the notes on a run's own files were known only by their words. They came last."""
    notes = result.get("notes") or ()
    if starts := [at for at, note in enumerate(notes) if note.startswith(FILE_NOTES)]:
        result.setdefault("file_notes", list(range(starts[0], len(notes))))
    return result


def _with_step_keys(result: Document) -> Document:
    """The first release lacked these steps, so its runs compare as runs that do not use them."""
    config = result["config"]
    config["dataset"].setdefault("without", [])
    config["dataset"].setdefault("prepare", None)
    config["model"].setdefault("transformer", None)
    config["splitter"].setdefault("max_train", None)
    return result


def _with_naive_scores(result: Document) -> Document:
    """The first release scored only the better naive forecast, which is the dummy."""
    if result.get("task") == "forecast" and result["status"] == "ok":
        names = (result.get("model_details") or {}).get("naive") or ["the better naive forecast"]
        for head in result["heads"]:
            head.setdefault("naive", {" or ".join(names): head["dummy"]})
    return result


def _with_user_code(result: Document) -> Document:
    """The first runs stored no hash of the user's code."""
    if "table" in result:
        result.setdefault("user_code", {"metric": None, "estimator": None})
    return result


def _with_decision(result: Document) -> Document:
    """The first release did not store a binary target's threshold rule, nor the metrics that depend on it."""
    if result["status"] == "ok" and "decision" not in result and result["heads"][0]["kind"] == "binary":
        result["decision"] = {
            "rule": str(result["config"]["evaluation"]["threshold"] or "default"),
            "metrics": [name for name in result["metrics"] if name in THRESHOLD_METRICS],
        }
    return result


MIGRATIONS = (
    Migration(1, 1, _without_test_cells),
    Migration(1, 1, _with_file_notes),
    Migration(1, 1, _with_step_keys),
    Migration(1, 1, _with_naive_scores),
    Migration(1, 1, _with_user_code),
    Migration(1, 1, _with_decision),
)
