"""The command to type after a run."""

from basefit.runs.next_step import NextStep
from basefit.runs.result import RunResult
from basefit.views.section import SECTIONS


def next_step(result: RunResult) -> NextStep:
    """The command to type next. Of the sections that have a change to try, the first is followed."""
    changes = (section.overrides_to_try(result) for section in SECTIONS.entries)
    return result.next_step(next(filter(None, changes), ()))
