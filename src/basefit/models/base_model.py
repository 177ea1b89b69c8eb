"""One preprocessor and one estimator, fitted together."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any, Protocol

import numpy as np
import pandas as pd

from basefit.data.outcome import Outcome
from basefit.data.samples import Inputs, Samples
from basefit.models.boosters.library import Matrix
from basefit.models.boosters.training import fit_booster
from basefit.models.dummy import fit_constant
from basefit.models.estimators import FittedEstimator, build_estimator, fit_estimator, takes_sparse
from basefit.models.features.block import TrainTargets
from basefit.models.features.preprocessor import Preprocessor
from basefit.models.fitted import Fact, Fitted
from basefit.models.monotone import directions
from basefit.models.penalty import fit_with_picked_penalty
from basefit.models.request import FitRequest
from basefit.models.spec import booster_of, parameters
from basefit.models.typical import typical_row

# Rows are predicted in chunks, so that the matrix of a large table is never whole in memory twice.
CHUNK_ROWS = 100_000
# Estimators whose reasons need no typical row, which spares their fits a sort. Any other gets one.
SELF_EXPLAINED = ("LogisticRegression", "Ridge", "DecisionTree", "RandomForest", "ExtraTrees", "GP")


class MatrixModel(Protocol):
    """A fitted model of the preprocessor's matrix: an estimator, a booster or a clipped linear model."""

    @property
    def facts(self) -> dict[str, Any]: ...

    def predict(self, X: Any) -> np.ndarray:
        """Numbers, or a column of probabilities for each class that it saw."""

    def shares(self, sources: list[str]) -> dict[str, float] | None:
        """Its importance by the table's column, given the one behind each column of the matrix."""


@dataclass(frozen=True)
class FittedPipeline(Fitted):
    """A fitted preprocessor and the model of its matrix. Every model with an estimator has one inside."""

    outcome: Outcome
    preprocessor: Preprocessor
    learner: MatrixModel
    present: np.ndarray  # the outcome's class behind each of the learner's
    typical: pd.DataFrame | None = None  # for reasons, where the estimator may be of any kind

    def predict(self, inputs: Inputs) -> np.ndarray:
        return self._in_chunks(self.learner.predict, inputs)

    @property
    def decides(self) -> bool:
        return isinstance(self.learner, FittedEstimator) and self.learner.decides

    def votes(self, inputs: Inputs) -> np.ndarray:
        if isinstance(self.learner, FittedEstimator) and self.learner.decides:
            return self._in_chunks(self.learner.votes, inputs)
        return self.predict(inputs)

    def _in_chunks(self, predict: Callable[[Any], np.ndarray], inputs: Inputs) -> np.ndarray:
        classes = self.outcome.has_classes
        values = np.zeros((len(inputs), len(self.outcome.classes)) if classes else len(inputs))
        for start in range(0, len(inputs), CHUNK_ROWS):
            rows = slice(start, start + CHUNK_ROWS)
            predicted = predict(self.preprocessor.transform(inputs.X.iloc[rows]))
            if classes:
                values[rows, self.present] = predicted
            else:
                values[rows] = np.ravel(predicted)
        return values

    def importance(self) -> dict[str, float] | None:
        return self.learner.shares(self.preprocessor.sources_)

    def unseen_rows(self, inputs: Inputs) -> dict[str, np.ndarray]:
        return self.preprocessor.unseen(inputs.X)

    def facts(self) -> Iterator[Fact]:
        return iter(self.learner.facts.items())


def fit_pipeline(request: FitRequest, encode: Callable[[bool], tuple[Any, Any]] | None = None) -> Fitted:
    """Fits the preprocessor and the estimator; or a constant, if the rows have nothing to teach.

    `encode` gives another preprocessor and its train matrix, told whether that may be sparse.
    """
    spec, outcome, train = request.spec, request.outcome, request.train
    counted = train.y if train.weight is None else train.y[train.weight > 0]
    booster = booster_of(spec, outcome)
    if (request.classes or booster) and counted.min() == counted.max():
        return fit_constant(outcome, train, request.statistic)
    present = np.unique(train.y) if request.classes else np.zeros(0, int)
    if booster and outcome.positive == 0:
        # Parameters such as scale_pos_weight take the last class for the positive one.
        present = present[::-1]
    sparse = not booster and takes_sparse(build_estimator(request, present).estimator)
    preprocessor, X = encode(sparse) if encode else _preprocessed(request, sparse)
    if not X.shape[1] or (booster and not _varies(X)):
        return fit_constant(outcome, train, request.statistic)
    y = _recoded(train, present, outcome)
    if spec.pick_penalty:
        return FittedPipeline(outcome, preprocessor, fit_with_picked_penalty(request, X, y, present), present)
    if not booster:
        unfitted = build_estimator(_with_directions(request, preprocessor.sources_), present)
        known = not spec.estimator and type(unfitted.estimator).__name__.startswith(SELF_EXPLAINED)
        typical = None if encode or (known and spec.preprocessing != "raw") else typical_row(train.X)
        return FittedPipeline(outcome, preprocessor, fit_estimator(unfitted, request, X, y), present, typical)
    matrix = Matrix(np.asarray(X), y, train.weight, preprocessor.categorical_, preprocessor.sources_, present)
    val = _val_matrix(request, preprocessor, matrix)
    return FittedPipeline(outcome, preprocessor, fit_booster(booster, request, matrix, val), present)


def _preprocessed(request: FitRequest, sparse: bool) -> tuple[Preprocessor, Any]:
    preprocessor = Preprocessor(request.spec.preprocessing, allow_sparse=sparse)
    supervision = TrainTargets(request.train, request.outcome, request.seed_from(), request.gap)
    return preprocessor, preprocessor.fit_transform(request.train.X, supervision)


def _with_directions(request: FitRequest, sources: list[str]) -> FitRequest:
    """The request with scikit-learn's `monotonic_cst` as a list over the matrix's columns.

    With two classes its direction is that of the label that sorts last, as in scikit-learn. That of a
    booster's `monotone_constraints` is the positive class's.
    """
    given, columns = parameters(request.spec, request.outcome).get("monotonic_cst"), list(request.train.X)
    if isinstance(given, list) and len(given) == len(columns):
        given = {name: direction for name, direction in zip(columns, given, strict=True) if direction}
    if not isinstance(given, dict):
        return request
    listed = directions("monotonic_cst", given, request.train.X, sources)
    return replace(
        request, spec=replace(request.spec, params=request.spec.params | {"monotonic_cst": listed})
    )


def _varies(X: Any) -> bool:
    return any(len(np.unique(column)) > 1 for rows in (100, None) for column in np.asarray(X)[:rows].T)


def _recoded(samples: Samples, present: np.ndarray, outcome: Outcome) -> np.ndarray:
    """Classes numbered without holes, as estimators want them; -1 for one that train lacks."""
    if not outcome.has_classes:
        return samples.y
    codes = np.full(len(outcome.classes), -1)
    codes[present] = np.arange(len(present))
    return codes[samples.y]


def _val_matrix(request: FitRequest, preprocessor: Preprocessor, train: Matrix) -> Matrix | None:
    if request.val is None or request.spec.early_stopping != "val":
        return None
    y = _recoded(request.val, train.present, request.outcome)
    val = replace(train, X=np.asarray(preprocessor.transform(request.val.X)), y=y, weight=request.val.weight)
    val = val.take(np.flatnonzero(y >= 0)) if request.classes else val
    return val if len(val.y) else None
