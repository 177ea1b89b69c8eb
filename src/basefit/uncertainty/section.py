"""What the report shows of prediction intervals."""

from collections.abc import Mapping
from pathlib import Path

from basefit.runs.result import RunResult
from basefit.uncertainty.result import COVERAGE
from basefit.views.section import Section


class CoverageSection(Section):
    """How many val values the intervals of each level held."""

    template = Path(__file__).with_name("section.html")
    shareable = (COVERAGE,)

    def template_values(self, result: RunResult) -> Mapping[str, object]:
        return {"coverage": result[COVERAGE]}


SECTIONS = (CoverageSection(),)
