from .conformal import PredictionIntervals as PredictionIntervals
from .coverage import prediction_intervals as prediction_intervals
from .coverage import stored_intervals as stored_intervals
from .result import COVERAGE as COVERAGE
from .wording import shortfall as shortfall
