"""How old the rows are that a model has seen."""

from basefit.runs.result import RunResult


def age_notes(result: RunResult) -> list[str]:
    return []
