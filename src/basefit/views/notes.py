"""A run's notes, and the one rule on what they may tell of sealed rows."""

import re

from basefit.runs.result import RunResult

GIVEN_TEST = "dataset.test_path: "
# A note quotes cells in one of three ways: "..., CELLS is read as ...", after "such as", or after a colon.
REREAD = re.compile(r", .* is read as .*", re.DOTALL)
EXAMPLES = re.compile(r"(, such as |: ).*", re.DOTALL)
SUBJECT = re.compile(r"(dataset\.[^ ]+: )*")


def run_notes(result: RunResult) -> list[str]:
    """Older runs stored their notes on sealed rows with the cells in them."""
    notes = map(without_test_cells, (*result.table.notes, *result.notes))
    return list(dict.fromkeys([*map(_unquoted, result.table.sealed_notes), *notes]))


def without_test_cells(note: str) -> str:
    """A note on a given test set says what happened, and quotes none of its cells."""
    return _unquoted(note) if note.startswith(GIVEN_TEST) else note


def _unquoted(note: str) -> str:
    start = found.end() if (found := SUBJECT.match(note)) else 0
    facts = REREAD.sub(", some cells are not read as they are written.", note[start:])
    return note[:start] + EXAMPLES.sub(".", facts)
