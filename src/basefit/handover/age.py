"""How old the rows are that a model has seen."""

from basefit.config.words import command
from basefit.errors import count
from basefit.runs.result import RunResult


def age_notes(result: RunResult) -> list[str]:
    """For a model that has not seen its table's newest rows, because they are its test set."""
    time, sealed = result.config.dataset.time, result.rows.test
    if result.learned_from_test_rows or not time or not sealed:
        return []
    given = result.table.given_test or result.split.method == "predefined"
    end = result.split.make_up["val"].end if result.split.time_ordered else None
    if given and end is None:
        return []
    rows = count(sealed, "row") if given else f"the newest {count(sealed, 'row')}"
    seen = f"learned from no row after {end} in {time!r}" if end else f"is out of date in {time!r}"
    return [
        f"This model {seen}: {rows} ({sealed / result.rows.total:.0%}) went to its test set. "
        f"To fit on every row: {command('finalize', result.run)}"
    ]
