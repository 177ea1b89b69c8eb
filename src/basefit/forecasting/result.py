"""A forecast's scores by step and by series, as `result.json` holds them."""

from basefit.runs.part import Part, ResultField, Score

SERIES_FILE, TRACES_FILE = "series_scores.csv", "traces.parquet"


def series_name(labels: tuple[str, ...]) -> str:
    """A series' values in the columns of `dataset.series`, as one name."""
    return " / ".join(labels)


class ScaledErrors(Part):
    """The errors that can be compared across series of different size."""

    mase: Score
    wape: Score


class BesideNaive(ScaledErrors):
    """The model's scaled errors, with those of the naive forecasts."""

    naive: dict[str, ScaledErrors]  # of each naive forecast on the same rows, by name


class StepScores(BesideNaive):
    """The errors at one step ahead, over all series."""

    step: int


class SeriesScores(BesideNaive):
    """The errors on one series, over all steps."""

    series: tuple[str, ...]  # its value in each column of dataset.series
    size: Score  # the mean absolute val value
    forecasts: int
    without_scale: int
    fallen_back: int | None


class ForecastScores(BesideNaive):
    """The errors over all steps and series, with the breakdowns by each."""

    season: int  # over which mase takes its scale
    forecasts: int  # one for each val row and step
    without_scale: int  # those that mase leaves out
    fallen_back: int | None  # None for another tool's predictions
    series: int  # with a val row
    beats_naive: int  # the series on which it errs less than both naive forecasts
    steps: tuple[StepScores, ...]
    largest: tuple[SeriesScores, ...]
    worst: tuple[SeriesScores, ...]


FORECAST_SCORES = ResultField("forecast", ForecastScores)
# Once the test set is opened: by naive forecast, its score on the test rows at each step.
NAIVE_TEST = ResultField("naive_test", dict[str, tuple[Score, ...]])
FIELDS = (FORECAST_SCORES, NAIVE_TEST)
