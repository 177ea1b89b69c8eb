"""The note for a model that has not seen its table's newest rows."""

from basefit.config.words import command
from basefit.errors import count
from basefit.runs.result import RunResult


def age_notes(result: RunResult) -> list[str]:
    """A note if the newest rows are the run's test set, so that its model may be out of date."""
    dataset, sealed = result.config.dataset, result.rows.test
    if result.learned_from_test_rows or not dataset.in_time or not sealed:
        return []
    given = result.table.given_test or result.split.method == "predefined"
    end = result.split.make_up["val"].end if result.split.time_ordered else None
    if given and end is None:
        return []
    rows = count(sealed, "row") if given else f"the newest {count(sealed, 'row')}"
    column = f" in {dataset.time!r}" if dataset.time else ""
    seen = f"learned from no row after {end}{column}" if end else f"is out of date{column}"
    return [
        f"This model {seen}: {rows} ({sealed / result.rows.total:.0%}) went to its test set. "
        f"To fit on every row: {command('finalize', result.run)}"
    ]
