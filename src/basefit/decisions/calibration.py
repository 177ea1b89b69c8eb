"""Calibration: mapping probabilities so that they match how often their class occurs."""

from dataclasses import dataclass, replace

import numpy as np

from basefit.data.outcome import Label, Outcome
from basefit.data.samples import Inputs
from basefit.evaluation.adjustments import Adjustment
from basefit.evaluation.predictions import Predictions
from basefit.models.fitted import Fitted, Wrapper

# Added before the logarithm. The larger ones suit a model that says 0 or 1 without cause, as a tree does.
FLOORS = (1e-6, 1e-3, 1e-2, 1e-1)
# What a larger floor must add to the log likelihood: the price of one more parameter.
MIN_FLOOR_GAIN = 1.0
# The standard deviations of a prior that favours changing nothing. It decides only where rows are few.
LOG_SLOPE_SD, OFFSET_SD = 1.0, 2.0
MAX_LOG_SLOPE = 7.0


@dataclass(frozen=True)
class Calibrator(Adjustment):
    """The map softmax(slope * log(p + floor) + offsets); for two classes, Platt scaling of the log odds."""

    slope: float  # above 0, so two classes' rows keep their order
    offsets: tuple[float, ...]  # one a class
    floor: float
    classes: tuple[Label, ...] = ()

    def apply(self, values: np.ndarray) -> np.ndarray:
        logs = np.log(np.maximum(values, 0, dtype=float) + self.floor)
        return np.asarray(np.exp(_log_softmax(self.slope * logs + self.offsets, axis=1)))

    def adjust(self, predictions: Predictions) -> Predictions:
        return replace(predictions, values=self.apply(predictions.values), decision=None)

    def adjust_model(self, model: Fitted, outcome: Outcome) -> Fitted:
        """The model, calibrated. A class that only a refit on more rows saw gets no offset."""
        known = dict(zip(self.classes, self.offsets, strict=True))
        offsets = tuple(known.get(label, 0.0) for label in outcome.classes)
        return Calibrated(model, self.slope, offsets, self.floor)


@dataclass(frozen=True)
class Calibrated(Wrapper):
    """A model whose probabilities are calibrated. It picks the likeliest class, however `inner` decides."""

    slope: float
    offsets: tuple[float, ...]
    floor: float

    @property
    def unadjusted(self) -> Fitted:
        return self.inner.unadjusted

    def predict(self, inputs: Inputs) -> np.ndarray:
        return Calibrator(self.slope, self.offsets, self.floor).apply(self.inner.predict(inputs))


def fit_calibrator(
    values: np.ndarray, y: np.ndarray, weight: np.ndarray | None, classes: tuple[Label, ...]
) -> Calibrator | None:
    """The calibrator with the least log loss on these held-out predictions. None if there are none."""
    weight = np.ones(len(y)) if weight is None else np.asarray(weight, float)
    if not weight.any():
        return None
    # Weights add up to Kish's effective rows, so that their unit does not change the pull of the prior.
    weight = weight / weight.max()
    weight = weight * weight.sum() / (weight**2).sum()
    by_class = np.ascontiguousarray(np.maximum(values, 0, dtype=float).T)
    fits = [_fit_at_floor(np.log(by_class + floor), y, weight) for floor in FLOORS]
    best_loss = min(loss for loss, _ in fits)
    floor, params = next(
        (floor, params)
        for floor, (loss, params) in zip(FLOORS, fits, strict=True)
        if loss <= best_loss + MIN_FLOOR_GAIN
    )
    return Calibrator(float(np.exp(params[0])), tuple(params[1:].tolist()), floor, classes)


def _fit_at_floor(logs: np.ndarray, y: np.ndarray, weight: np.ndarray) -> tuple[float, np.ndarray]:
    """The loss, and the slope's logarithm followed by the offsets. `logs` has a row for each class."""
    from scipy.optimize import minimize

    classes, rows, total = len(logs), np.arange(len(y)), weight.sum()
    precision = 1 / np.array([LOG_SLOPE_SD, *[OFFSET_SD] * classes]) ** 2

    def loss(point: np.ndarray) -> tuple[float, np.ndarray]:
        slope = np.exp(point[0])
        mapped = _log_softmax(slope * logs + point[1:, None], axis=0)
        errors = np.exp(mapped) * weight
        errors[y, rows] -= weight
        gradient = np.append(slope * (errors * logs).sum(), errors.sum(axis=1)) + precision * point
        return ((precision * point**2).sum() / 2 - (weight * mapped[y, rows]).sum()) / total, gradient / total

    optimum = minimize(
        loss,
        np.zeros(classes + 1),
        jac=True,
        method="L-BFGS-B",
        bounds=[(-MAX_LOG_SLOPE, MAX_LOG_SLOPE), *[(None, None)] * classes],
        options={"gtol": 1e-7, "maxiter": 200},
    )
    return float(optimum.fun * total), optimum.x


def _log_softmax(scores: np.ndarray, axis: int) -> np.ndarray:
    scores = scores - scores.max(axis=axis, keepdims=True)
    return np.asarray(scores - np.log(np.exp(scores).sum(axis=axis, keepdims=True)))
