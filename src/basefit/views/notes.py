"""A run's notes, and the one rule on what they may tell of sealed rows."""

import re

from basefit.runs.result import RunResult

GIVEN_TEST = "dataset.test_path: "
# A note quotes cells in one of two ways: "..., CELLS is read as ...", or after a colon.
REREAD = re.compile(r", .* is read as .*", re.DOTALL)


def run_notes(result: RunResult) -> list[str]:
    """Until the test set is opened, a note on its rows says what happened and quotes none of them."""
    notes = [*result.table.notes, *result.notes]
    if not result.test_opened:
        notes = [
            GIVEN_TEST + _unquoted(note.removeprefix(GIVEN_TEST)) if note.startswith(GIVEN_TEST) else note
            for note in notes
        ]
        notes = [*map(_unquoted, result.table.sealed_notes), *notes]
    return list(dict.fromkeys(notes))


def _unquoted(note: str) -> str:
    facts = REREAD.sub(", some cells are not read as they are written", note).partition(": ")[0]
    return note if facts == note else f"{facts}."
