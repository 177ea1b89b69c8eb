"""Where forecasts add to a run: scores by step and by series, and the points of their charts."""

from functools import partial

from basefit.evaluation.predictions import Predictions
from basefit.forecasting.kind import FORECAST
from basefit.forecasting.result import FORECAST_SCORES, NAIVE_TEST, SERIES_FILE
from basefit.forecasting.save_traces import save_traces
from basefit.forecasting.scores import forecast_scores
from basefit.models.fitting import fitting_of
from basefit.runs.stage import Contribution, FittedRun, OpenedRun, RefittedRun, ScoredRun, Stage
from basefit.uncertainty import prediction_intervals, stored_intervals


def scores(run: ScoredRun) -> Contribution | None:
    if run.result.kind is not FORECAST:
        return None
    return Contribution({FORECAST_SCORES: forecast_scores(run.table, run.setup, run.cv, run.folder)})


def traces(run: FittedRun | RefittedRun) -> Contribution | None:
    if run.result.kind is not FORECAST:
        return None
    if isinstance(run, FittedRun):
        intervals = partial(prediction_intervals, run.setup, [fold.val for fold in run.cv.folds])
    else:
        run.folder.copy_from(run.parent.folder, SERIES_FILE)
        intervals = partial(stored_intervals, run.parent)
    return Contribution(file_notes=save_traces(run.result, run.predictor, intervals, run.table, run.folder))


def naive_on_test(run: OpenedRun) -> Contribution | None:
    if run.result.kind is not FORECAST:
        return None
    by_name: dict[str, tuple[float, ...]] = {}
    for head in run.test:
        rows = head.samples
        for name, values in fitting_of(FORECAST).naive_predictions(rows).items():
            predicted = Predictions(head.outcome, rows.row, rows.y, values, rows.weight, scale=rows.scale)
            by_name[name] = (*by_name.get(name, ()), run.setup.metric.score(predicted))
    return Contribution({NAIVE_TEST: by_name})


STAGES = (
    Stage("naive", OpenedRun, naive_on_test),
    Stage("series", ScoredRun, scores),
    Stage("series", FittedRun, traces),
    Stage("series", RefittedRun, traces),
)
