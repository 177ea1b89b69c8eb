"""Sections: what a feature shows of a run, in the terminal, the report and a notebook.

A feature lists its sections as `SECTIONS` in its `section.py`. `basefit show` imports that module, so it
must leave pandas and NumPy to the methods that need them.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from enum import IntEnum
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from basefit.extensions import ExtensionPoint
from basefit.runs.folder import RunFolder
from basefit.runs.part import ResultField
from basefit.runs.result import HeadScores, RunResult

if TYPE_CHECKING:
    from basefit.evaluation.predictions import Predictions
    from basefit.views.chart import Chart


class Slot(IntEnum):
    """Where a line stands below the score. From `TEST` on, the report and a notebook show it too."""

    BREAKDOWN = 1  # the score by output, step or segment
    DETAIL = 2
    TEST = 3  # what the opened test set showed
    CONCLUSION = 4  # what still matters once the model is chosen, and so stays in a final run's summary
    VERDICT = 5


class Line(NamedTuple):
    """A line of a run's summary. The terminal has room for a label of eight characters."""

    label: str
    text: str
    slot: Slot = Slot.CONCLUSION


class Section:
    """A feature's part of the outputs. Override what it has; each default shows nothing.

    Every method is called for every run, including runs that lack the feature's fields.
    """

    # Without a template, the report shows the section's charts under this heading.
    title = ""
    # A Jinja file with a macro for each place in the report that the section fills. They are listed in
    # views/templates/section.html.
    template: Path | None = None
    # The fields that can hold no cell of the user's data.
    shareable: tuple[ResultField[Any], ...] = ()

    def lines(self, result: RunResult, full: bool) -> Iterable[Line]:
        """Its lines of the summary. `full` is for `basefit show --full`, which need not fit one screen."""
        return ()

    def score_details(self, result: RunResult, full: bool) -> Iterable[str]:
        """Phrases for the terminal's line that gives the train and dummy scores."""
        return ()

    def charts(self, result: RunResult) -> Iterable[Chart]:
        """The charts that are drawn from the result alone."""
        return ()

    def prediction_charts(self, result: RunResult, head: HeadScores, val: Predictions) -> Iterable[Chart]:
        """The charts of one head's val predictions, which stand beside the ROC curve or the residuals."""
        return ()

    def row_charts(self, result: RunResult, folder: RunFolder) -> Iterable[Chart]:
        """The charts that show rows of the user's data. A shared report has none of them."""
        return ()

    def report_fields(self, result: RunResult, folder: RunFolder) -> Mapping[ResultField[Any], object]:
        """Fields that the report shows, and that `result.json` lacks. A shared report has none of them."""
        return {}

    def template_values(self, result: RunResult) -> Mapping[str, object]:
        """The variables that its template needs, beside `result` and `section`."""
        return {}

    def overrides_to_try(self, result: RunResult) -> tuple[str, ...]:
        """A change that is worth another run. It becomes the next step, once no finding has a fix left."""
        return ()

    def vouches_for_score(self, result: RunResult) -> bool:
        """Whether it has searched the run for leaks, so that the absence of findings means something."""
        return False

    def shared_fields(self, result: RunResult) -> Mapping[ResultField[Any], object]:
        """Its fields for a copy of the run that other people read, cleared of the user's cells.

        A field that no section returns is left out of that copy.
        """
        return {key: result[key] for key in self.shareable}


SECTIONS = ExtensionPoint[Section]("section", "SECTIONS")
