"""What the outputs show of segments and slices."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from basefit.errors import count, figure
from basefit.explain.result import SEGMENTS, WORST_SLICES, SegmentScores
from basefit.explain.slices import wording
from basefit.runs.part import ResultField
from basefit.runs.result import RunResult
from basefit.views.section import Line, Section, Slot
from basefit.views.wording import brief_listing, shortened


class SliceSection(Section):
    """The score of each segment, and the slices in which the model does worst."""

    template = Path(__file__).with_name("section.html")

    def lines(self, result: RunResult, full: bool) -> Iterator[Line]:
        if segments := result[SEGMENTS]:
            yield Line("Segments", brief_listing(map(_segment_score, segments), 8, full), Slot.BREAKDOWN)
        if worst := wording.notable(result[WORST_SLICES]):
            yield Line("Worst", worst, Slot.DETAIL)

    def template_values(self, result: RunResult) -> Mapping[str, object]:
        return {"wording": wording, "segments": result[SEGMENTS], "worst": result[WORST_SLICES]}

    def shared_fields(self, result: RunResult) -> Mapping[ResultField[Any], object]:
        """Segments go by number. Slices are left out, since their values are cells."""
        numbered = enumerate(result[SEGMENTS] or (), 1)
        return {SEGMENTS: tuple(replace(scores, segment=f"segment {number}") for number, scores in numbered)}


def _segment_score(scores: SegmentScores) -> str:
    rows = count(scores.rows, "row") + (", worse" if scores.worse else "")
    return f"{shortened(scores.segment, 30)}: {figure(scores.val)} ({rows})"


SECTIONS = (SliceSection(),)
