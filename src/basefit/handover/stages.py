"""The stage in which a run predicts the rows of `dataset.predict_path`."""

from basefit.data.writing import write_table
from basefit.errors import BasefitError
from basefit.handover.predict import Prediction
from basefit.runs.stage import Contribution, FittedRun, RefittedRun, Stage


def predict_given_rows(run: FittedRun | RefittedRun) -> Contribution | None:
    """Writes `predictions.csv`. Rows that cannot be predicted give a note, and the run keeps its score."""
    if not (source := run.table.config.dataset.predict_path):
        return None
    prediction = Prediction(run.predictor, lambda: run.table)
    try:
        rows = write_table(prediction.chunks(source), run.folder.file("predictions.csv"))
    except BasefitError as refusal:
        return Contribution(file_notes=[f"No predictions.csv was written. {refusal}"])
    return Contribution(file_notes=[f"predictions.csv holds {rows:,} rows.", *prediction.warnings])


STAGES = (Stage("predict", FittedRun, predict_given_rows), Stage("predict", RefittedRun, predict_given_rows))
