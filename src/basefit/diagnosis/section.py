"""What the outputs show of a diagnosis."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from basefit.diagnosis.result import (
    BIAS_VARIANCE,
    DIAGNOSIS,
    LEARNING_CURVE,
    PERMUTATION_IMPORTANCE,
    SUGGESTIONS,
    TEST_GAP,
    DiagnosisFacts,
    LearningCurve,
)
from basefit.diagnosis.views.advice import advice
from basefit.runs.result import RunResult
from basefit.views.chart import BLUE, Chart, chart, plot_train_and_val
from basefit.views.section import Line, Section, Slot
from basefit.views.wording import named_scores

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class DiagnosisSection(Section):
    """The verdict, what to try next, the val-test gap, and the studies of `evaluation=thorough`."""

    template = Path(__file__).with_name("section.html")
    shareable = (DIAGNOSIS, SUGGESTIONS, LEARNING_CURVE, BIAS_VARIANCE, PERMUTATION_IMPORTANCE, TEST_GAP)

    def lines(self, result: RunResult, full: bool) -> Iterator[Line]:
        if gap := result[TEST_GAP]:
            yield Line("Test", gap.explanation, Slot.TEST)
        if diagnosis := result[DIAGNOSIS]:
            yield from _verdict_lines(result, diagnosis, full)
        for study in (result[LEARNING_CURVE], result[BIAS_VARIANCE], result[PERMUTATION_IMPORTANCE]):
            if study:
                yield Line("Thorough", study.summary, Slot.VERDICT)

    def charts(self, result: RunResult) -> Iterator[Chart]:
        if (curve := result[LEARNING_CURVE]) and len(curve.points) > 1:
            yield _learning_chart(curve, result.metric)

    def template_values(self, result: RunResult) -> Mapping[str, object]:
        return {"permutation": result[PERMUTATION_IMPORTANCE], "errors": result[BIAS_VARIANCE]}

    def overrides_to_try(self, result: RunResult) -> tuple[str, ...]:
        diagnosis = result[DIAGNOSIS]
        return diagnosis.try_next if diagnosis and (result[SUGGESTIONS] or result.verdict != "good") else ()


def _verdict_lines(result: RunResult, diagnosis: DiagnosisFacts, full: bool) -> Iterator[Line]:
    has_error = any(finding.level == "error" for finding in result.findings)
    caution = " (provisional)" * diagnosis.provisional + ", but mend the error first" * has_error
    yield Line("Verdict", f"{result.verdict}{caution}. {diagnosis.explanation}", Slot.VERDICT)
    if len(diagnosis.headroom) > 1:
        yield Line("Headroom", named_scores(diagnosis.headroom), Slot.VERDICT)
    if not has_error and result.has_own_scores:
        yield from (Line("Try", text, Slot.VERDICT) for text in advice(result, diagnosis, full))


def _learning_chart(curve: LearningCurve, metric: str) -> Chart:
    def draw(axes: Axes) -> None:
        plot_train_and_val(axes, [(point.rows, point.train, point.val) for point in curve.points])
        if doubled := curve.doubled:
            axes.plot(doubled.rows, doubled.val, "o", color=BLUE, fillstyle="none", label="estimate")

    return chart("Learning curve", "The same folds, fitted on fewer rows.", draw, "train rows", metric)


SECTIONS = (DiagnosisSection(),)
