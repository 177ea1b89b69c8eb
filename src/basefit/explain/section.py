"""What the outputs show of segments, slices, selected columns and effects."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from basefit.errors import BasefitError, count, figure
from basefit.explain.effects import wording as effects_wording
from basefit.explain.result import (
    COEFFICIENTS,
    EFFECT_CURVES,
    SEGMENTS,
    SELECTED,
    SLICES,
    WORST_SLICES,
    SegmentScores,
)
from basefit.explain.slices import wording
from basefit.explain.slices.asked import named_slices
from basefit.runs.folder import RunFolder
from basefit.runs.part import ResultField
from basefit.runs.result import RunResult
from basefit.views.chart import Chart
from basefit.views.section import Line, Section, Slot
from basefit.views.wording import brief_listing, shortened


class SliceSection(Section):
    """The score of each segment, the slices that the user named, and those in which the model does worst."""

    template = Path(__file__).with_name("section.html")

    def lines(self, result: RunResult, full: bool) -> Iterator[Line]:
        if segments := result[SEGMENTS]:
            yield Line("Segments", brief_listing(map(_segment_score, segments), 8, full), Slot.BREAKDOWN)
        if worst := wording.notable(result[WORST_SLICES]):
            yield Line("Worst", worst, Slot.DETAIL)
        for gap in wording.selection_gaps(result[SLICES])[: None if full else 1]:
            yield Line("Slices", gap)

    def report_fields(self, result: RunResult, folder: RunFolder) -> Mapping[ResultField[Any], object]:
        return {SLICES: named_slices(folder)}

    def template_values(self, result: RunResult) -> Mapping[str, object]:
        return {
            "wording": wording,
            "segments": result[SEGMENTS],
            "named": result[SLICES],
            "worst": result[WORST_SLICES],
        }

    def shared_fields(self, result: RunResult) -> Mapping[ResultField[Any], object]:
        """Segments go by number. Slices are left out, since their values are cells."""
        numbered = enumerate(result[SEGMENTS] or (), 1)
        return {SEGMENTS: tuple(replace(scores, segment=f"segment {number}") for number, scores in numbered)}


class EffectSection(Section):
    """The columns that the folds kept, the effects of the main ones, and a linear model's coefficients."""

    template = Path(__file__).parent / "effects" / "section.html"
    # The values along a curve and the labels of coefficients are cells.
    shareable = (SELECTED,)

    def lines(self, result: RunResult, full: bool) -> Iterator[Line]:
        if selected := result[SELECTED]:
            yield Line("Selected", effects_wording.selection(selected, result, full), Slot.BREAKDOWN)

    def charts(self, result: RunResult) -> list[Chart]:
        if not (curves := result[EFFECT_CURVES]):
            return []
        from basefit.explain.effects.charts import effect_charts

        return effect_charts(curves)

    def report_fields(self, result: RunResult, folder: RunFolder) -> Mapping[ResultField[Any], object]:
        """A quick run leaves its effects until a report is asked for."""
        if result.config.evaluation.level != "quick" or not result.has_own_scores:
            return {}
        from basefit.explain.effects.of_run import report_effects
        from basefit.runs.predictor import load_predictor
        from basefit.runs.stored import StoredRun

        with suppress(BasefitError):  # the rest of the report needs neither the model nor the snapshot
            predictor = load_predictor(stored := StoredRun(folder))[0]
            with predictor.code_in_place():
                return report_effects(result, stored.table, stored.setup.task, predictor)
        return {}

    def template_values(self, result: RunResult) -> Mapping[str, object]:
        return {
            "wording": effects_wording,
            "selected": result[SELECTED],
            "coefficients": result[COEFFICIENTS],
        }


def _segment_score(scores: SegmentScores) -> str:
    rows = count(scores.rows, "row") + (", worse" if scores.worse else "")
    return f"{shortened(scores.segment, 30)}: {figure(scores.val)} ({rows})"


SECTIONS = (SliceSection(), EffectSection())
