"""What the outputs show of a binary target's threshold and costs."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from basefit.decisions.result import DECISION
from basefit.decisions.views import decision
from basefit.runs.result import HeadScores, RunResult
from basefit.views.section import Line, Section

if TYPE_CHECKING:
    from basefit.evaluation.predictions import Predictions
    from basefit.views.chart import Chart


class DecisionSection(Section):
    """The threshold in use, what acting on it finds and costs, and the gains table."""

    template = Path(__file__).with_name("section.html")
    shareable = (DECISION,)

    def lines(self, result: RunResult, full: bool) -> list[Line]:
        return [Line("Decision", text) for text in decision.decision_sentences(result)]

    def score_details(self, result: RunResult, full: bool) -> Iterator[str]:
        if threshold := decision.threshold_in_use(result, full):
            yield threshold

    def prediction_charts(self, result: RunResult, head: HeadScores, val: Predictions) -> list[Chart]:
        from basefit.decisions.views.charts import cost_charts

        return cost_charts(result, head, val) if _is_ranked(result, val) else []

    def template_values(self, result: RunResult) -> Mapping[str, object]:
        return {"wording": decision, "decision": result[DECISION]}

    def gains(self, result: RunResult, val: Predictions) -> list[tuple[str, ...]]:
        """The gains table's header and rows; nothing unless rows can be ranked by one probability."""
        from basefit.decisions.views.charts import costs_of, gains_rows

        return gains_rows(val, costs_of(result)) if _is_ranked(result, val) else []


def _is_ranked(result: RunResult, val: Predictions) -> bool:
    return val.outcome.is_binary and not result.lacks_probabilities


SECTIONS = (DecisionSection(),)
