"""Where forecasts add to a run: scores by step and by series, and the points of their charts."""

from functools import partial

from basefit.forecasting.kind import FORECAST
from basefit.forecasting.result import FORECAST_SCORES, SERIES_FILE
from basefit.forecasting.save_traces import save_traces
from basefit.forecasting.scores import forecast_scores
from basefit.runs.stage import Contribution, FittedRun, RefittedRun, ScoredRun, Stage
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


STAGES = (
    Stage("series", ScoredRun, scores),
    Stage("series", FittedRun, traces),
    Stage("series", RefittedRun, traces),
)
