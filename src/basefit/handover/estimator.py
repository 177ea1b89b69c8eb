"""A run's models as one fitted scikit-learn estimator that takes the raw DataFrame."""

import warnings
from typing import Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin

from basefit.data.frames import TableLike, frame_or_path
from basefit.errors import BasefitError, printable
from basefit.handover.predict import Prediction
from basefit.runs.predictor import Predictor


def predict_frame(prediction: Prediction, rows: TableLike) -> pd.DataFrame:
    """All predictions as one table, with its warnings issued. It keeps the index of a DataFrame's rows."""
    frame = pd.concat(prediction.chunks(frame_or_path(rows, "The rows to predict")), ignore_index=True)
    predictor = prediction.predictor
    reshaped = predictor.schema.kind.needs_history or predictor.config.dataset.aggregate.functions
    if isinstance(rows, pd.DataFrame) and not reshaped and len(rows) == len(frame):
        frame = frame.set_axis(rows.index)
    for warning in prediction.warnings:
        warnings.warn(printable(warning), stacklevel=3)
    if prediction.notes:
        frame.attrs["notes"] = prediction.notes
    return frame


def answers(predictor: Predictor, frame: pd.DataFrame) -> np.ndarray:
    """The predicted values of such a table: one a row, or a column for each output."""
    columns = list(dict.fromkeys(outcome.column for outcome in predictor.schema.outcomes))
    return np.asarray(frame[columns[0] if len(columns) == 1 else columns])


class RunEstimator(BaseEstimator):
    """A run's fitted models. It refuses `fit`, so a cross-validation cannot mistake it for a fresh model."""

    def __init__(self, predictor: Predictor) -> None:
        self.predictor = predictor

    def __sklearn_is_fitted__(self) -> bool:
        return True

    def __sklearn_clone__(self) -> Self:
        return self

    def __repr__(self, N_CHAR_MAX: int = 700) -> str:
        return f"{type(self).__name__}(model={self.predictor.config.model.name!r})"

    def fit(self, X: object, y: object = None) -> Self:
        raise BasefitError(
            "A run's estimator is fitted already. To fit on other rows, call basefit.run(data=...)."
        )

    def predict(self, X: TableLike) -> np.ndarray:
        return answers(self.predictor, predict_frame(Prediction(self.predictor, with_id=False), X))


class RunRegressor(RegressorMixin, RunEstimator):
    """The estimator of a run that predicts numbers."""


class RunClassifier(ClassifierMixin, RunEstimator):
    """The estimator of a run with classes. They are sorted as by scikit-learn, so "10" is before "2"."""

    @property
    def classes_(self) -> np.ndarray | list[np.ndarray]:
        classes = [np.sort(outcome.classes) for outcome in self.predictor.schema.outcomes]
        return classes[0] if len(classes) == 1 else classes

    def predict_proba(self, X: TableLike) -> np.ndarray | list[np.ndarray]:
        frame = predict_frame(Prediction(self.predictor, proba=True, with_id=False), X)
        outcomes = self.predictor.schema.outcomes
        blocks = np.split(np.arange(frame.shape[1]), len(outcomes))
        shares = [
            frame.iloc[:, block[1:][np.argsort(outcome.classes)]].to_numpy(float)
            for block, outcome in zip(blocks, outcomes, strict=True)
        ]
        return shares[0] if len(shares) == 1 else shares


def estimator_for(predictor: Predictor) -> RunEstimator:
    return (RunClassifier if predictor.schema.outcomes[0].has_classes else RunRegressor)(predictor)
