"""Storing the points of a forecast's charts, with a forecast from the end of the history that they show."""

from collections.abc import Callable, Iterator

import numpy as np
import pandas as pd

from basefit.data.table import Table
from basefit.forecasting.origins import origins_of
from basefit.forecasting.plan import forecast_plan
from basefit.forecasting.result import TRACES_FILE
from basefit.forecasting.traces import FORECAST, LEVEL, ChartedSeries, drawn_series, on_the_clock
from basefit.models.featureless import has_no_estimator
from basefit.models.spec import members_of
from basefit.runs.folder import RunFolder
from basefit.runs.predictor import Predictor
from basefit.runs.result import RunResult
from basefit.uncertainty import PredictionIntervals
from basefit.views.wording import shortened

# Fitted only if a forecast is drawn.
Intervals = Callable[[], tuple[PredictionIntervals, ...]]


def save_traces(
    result: RunResult, predictor: Predictor, intervals: Intervals, table: Table, folder: RunFolder
) -> list[str]:
    """Writes the charts' points. Returns a note if they have no forecast."""
    drawn = drawn_series(predictor.schema, table.frame, folder, result.learned_from_test_rows)
    try:
        forecasts, notes = list(_forecasts(predictor, intervals, drawn)), []
    except Exception as error:  # whatever an estimator makes of these rows, the run keeps its score
        forecasts = []
        notes = [f"The pictures have no forecast. {type(error).__name__}: {shortened(str(error))}"]
    folder.save_frame(TRACES_FILE, drawn.traces(*forecasts))
    return notes


def _forecasts(predictor: Predictor, intervals: Intervals, drawn: ChartedSeries) -> Iterator[pd.DataFrame]:
    """The points of each step. A value is blank where the model would lack the columns known ahead.

    They come from the rows that the chart shows, never from `dataset.predict_path`.
    """
    schema, plan = predictor.schema, forecast_plan(predictor.schema)
    coming, key = plan.next_rows(schema, drawn.rows, None), plan.timeline(schema, drawn.rows)[2]
    reads_features = not all(map(has_no_estimator, members_of(predictor.config.model).values()))
    needs_rows = reads_features and set(plan.known_ahead) & set(schema.types) - {plan.time, *plan.series}
    pictures, fitted = pd.Series(drawn.picture, key), None
    for index, (names, inputs) in enumerate(zip(coming.keys, coming.inputs, strict=True)):
        due, ahead = origins_of(inputs).key, plan.distances[index]
        given = np.isin(due, key) | (not needs_rows)
        values, lower, upper = np.full((3, len(due)), np.nan)
        if given.any():
            fitted, inputs = fitted or intervals(), inputs.take(np.flatnonzero(given))
            values[given] = predictor.models[index].predict(inputs)
            if fitted[index].reaches(LEVEL):
                lower[given], upper[given] = fitted[index].around(inputs, values[given], LEVEL)
        yield pd.DataFrame(
            {
                "picture": pictures[due - ahead].to_numpy(),
                "key": due,
                "time": on_the_clock(names[plan.time]),
                "line": FORECAST,
                "value": values,
                "ahead": ahead,
                "lower": lower,
                "upper": upper,
            }
        )
