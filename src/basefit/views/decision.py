"""A threshold and what follows from it, in words."""

from basefit.errors import figure
from basefit.runs.result import RunResult


def cut(result: RunResult, full: bool) -> str:
    """For the line of scores; empty if no score that is shown depends on it."""
    return "" if result.threshold is None else f"threshold {figure(result.threshold)}"


def sentences(result: RunResult) -> list[str]:
    return []
