"""What the outputs show of a forecast."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from basefit.forecasting.kind import FORECAST
from basefit.forecasting.result import FORECAST_SCORES, NAIVE_TEST, ForecastScores
from basefit.forecasting.views import wording
from basefit.runs.folder import RunFolder
from basefit.runs.part import ResultField
from basefit.runs.result import RunResult
from basefit.views.chart import Chart
from basefit.views.section import Line, Section, Slot


class ForecastSection(Section):
    """The scores by step and by series, beside those of the naive forecasts, and charts of some series."""

    template = Path(__file__).with_name("section.html")

    def lines(self, result: RunResult, full: bool) -> Iterator[Line]:
        if result.kind != FORECAST:
            return
        yield from (Line("Steps", text, Slot.BREAKDOWN) for text in wording.by_step(result, full))
        yield from (Line("Naive", text) for text in wording.against_naive(result))
        yield from (Line("Naive", text, Slot.TEST) for text in wording.naive_on_test(result))
        if scores := result[FORECAST_SCORES]:
            yield from (Line("Series", text) for text in wording.by_series(scores, full))

    def row_charts(self, result: RunResult, folder: RunFolder) -> Iterator[Chart]:
        if result.kind == FORECAST:
            from basefit.forecasting.views.charts import series_charts

            yield from series_charts(folder, result)

    def template_values(self, result: RunResult) -> Mapping[str, object]:
        return {"wording": wording, "forecast": result[FORECAST_SCORES]}

    def shared_fields(self, result: RunResult) -> Mapping[ResultField[Any], object]:
        scores = result[FORECAST_SCORES]
        return {FORECAST_SCORES: scores and _with_numbered_series(scores), NAIVE_TEST: result[NAIVE_TEST]}


def _with_numbered_series(scores: ForecastScores) -> ForecastScores:
    names = dict.fromkeys(listed.series for listed in (*scores.largest, *scores.worst))
    numbers = {name: (f"series {number}",) for number, name in enumerate(names, 1)}
    largest, worst = (
        tuple(replace(listed, series=numbers[listed.series]) for listed in ranking)
        for ranking in (scores.largest, scores.worst)
    )
    return replace(scores, largest=largest, worst=worst)


SECTIONS = (ForecastSection(),)
