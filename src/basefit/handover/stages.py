"""Where a run predicts the rows of `dataset.predict_path`."""

from basefit.errors import BasefitError
from basefit.handover.predict import Prediction, write_predictions
from basefit.runs.stage import Contribution, FittedRun, RefittedRun, Stage


def predict_given_rows(run: FittedRun | RefittedRun) -> Contribution | None:
    """Rows that cannot be predicted do not cost the run its score."""
    if not (source := run.table.config.dataset.predict_path):
        return None
    prediction = Prediction(run.predictor, lambda: run.table)
    try:
        rows = write_predictions(prediction, source, run.folder.file("predictions.csv"))
    except BasefitError as refusal:
        return Contribution(file_notes=[f"No predictions.csv was written. {refusal}"])
    return Contribution(file_notes=[f"predictions.csv holds {rows:,} rows.", *prediction.warnings])


STAGES = (Stage("predict", FittedRun, predict_given_rows), Stage("predict", RefittedRun, predict_given_rows))
