"""Fitting a booster with early stopping, alike for every library.

The defaults in the boosters' YAMLs start from those of Holzmüller et al. 2024, "Better by Default".
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from basefit.data.outcome import Outcome
from basefit.models.boosters.library import BoosterLibrary, EarlyStopping, Matrix, Trees
from basefit.models.estimators import shares_by_source
from basefit.models.labels import weights_by_code
from basefit.models.monotone import directions
from basefit.models.request import FitRequest
from basefit.models.spec import booster_parameters, loss_name
from basefit.splitting.inner import inner_split

# Below this many rows the held ones are worth a second fit.
REFIT_BELOW = 5_000
MAX_HELD_ROWS = 20_000
# Rounds for a table too small to hold rows out of.
FALLBACK_ROUNDS = 100
ONE_VS_REST = ("multiclassova", "multiclass_ova", "ova", "ovr", "multiclassonevsall")


@dataclass(frozen=True)
class FittedBooster:
    """A fitted booster of any library."""

    model: Trees
    facts: dict[str, Any]
    one_vs_rest: bool  # each class has a probability of its own, and they need not sum to one

    def predict(self, X: Any) -> np.ndarray:
        values = self.model.predict(np.asarray(X))
        return values / values.sum(axis=1, keepdims=True) if self.one_vs_rest else values

    def shares(self, sources: Sequence[str]) -> dict[str, float] | None:
        return shares_by_source(self.model.gains(), sources)


def fit_booster(
    library: BoosterLibrary, request: FitRequest, matrix: Matrix, val: Matrix | None
) -> FittedBooster:
    """Grows trees until they stop early on `val`, or else on an inner split of the train rows.

    After an inner split it is refitted on all train rows, if they are few or follow a time.
    """
    params = booster_parameters(library, request.spec, request.outcome)
    params[library.SEED] = request.seed_from(params.get(library.SEED))
    ceiling = params.pop(library.ROUNDS, FALLBACK_ROUNDS)
    patience = params.pop(library.PATIENCE, None) or _patience(params.get("learning_rate", 0.1))
    if "class_weights" in params:
        params["class_weights"] = listed_weights(params["class_weights"], request.outcome, matrix.present)
    if "monotone_constraints" in params:
        params["monotone_constraints"] = directions(
            "monotone_constraints", params["monotone_constraints"], request.train.X, matrix.sources
        )
    by_class = _class_weights(params.pop("class_weight", None), matrix, request)
    matrix, val = _weighted(matrix, by_class), val and _weighted(val, by_class)
    train, loss = library.trainer(matrix, params, request.threads), loss_name(params)

    def boosted(model: Trees, **facts: bool | int) -> FittedBooster:
        return FittedBooster(
            model, {"rounds": model.rounds, **facts}, request.classes and loss in ONE_VS_REST
        )

    if not request.spec.early_stopping:
        return boosted(train(ceiling, None))
    if not library.can_stop(params):
        return boosted(train(ceiling, None), cannot_stop=True)
    stopping = _stopping(request, matrix, val, patience, loss)
    if stopping is None:
        model = train(min(ceiling, FALLBACK_ROUNDS), None)
        return boosted(model, too_small_to_stop=model.rounds)
    model = train(ceiling, stopping)
    if stopping.fit is not None and (len(matrix.y) < REFIT_BELOW or request.train.time is not None):
        model = train(min(ceiling, round(model.rounds * len(matrix.y) / len(stopping.fit))), None)
    return boosted(model)


def _patience(learning_rate: float) -> int:
    return int(np.clip(3 / learning_rate, 20, 200))


def _stopping(
    request: FitRequest, matrix: Matrix, val: Matrix | None, patience: int, loss: str
) -> EarlyStopping | None:
    # The absolute error would stop a high or low quantile on its way there.
    absolute = request.statistic.kind == "median" and "quantile" not in loss and loss != "expectile"
    if val is not None:
        return EarlyStopping(val, None, patience, absolute)
    rows = len(matrix.y)
    share = 0.2 if rows < REFIT_BELOW else min(0.1, MAX_HELD_ROWS / rows)
    split = inner_split(request.train, share, request.seed_from(), classes=request.classes, gap=request.gap)
    if split is None:
        return None
    fit, held = split
    if request.classes:
        # A class that stands among the held rows alone cannot be learned, so its rows go to the fit.
        lacking = ~np.isin(matrix.y[held], matrix.y[fit])
        fit, held = np.append(fit, held[lacking]), held[~lacking]
    weightless = matrix.weight is not None and not (matrix.weight[held].any() and matrix.weight[fit].any())
    if not len(held) or weightless or np.ptp(matrix.y[fit]) == 0:
        return None
    return EarlyStopping(matrix.take(held), np.sort(fit), patience, absolute)


def listed_weights(given: Any, outcome: Outcome, present: np.ndarray) -> list[float]:
    """CatBoost's `class_weights`, by label or in the labels' sorted order, in the order of the codes."""
    by_label = given if isinstance(given, dict) else dict(zip(outcome.classes, given, strict=True))
    return list(weights_by_code(by_label, outcome, present).values())


def _class_weights(class_weight: Any, matrix: Matrix, request: FitRequest) -> np.ndarray | None:
    if class_weight == "balanced":
        return len(matrix.y) / len(matrix.present) / np.bincount(matrix.y)
    return np.array(listed_weights(class_weight, request.outcome, matrix.present)) if class_weight else None


def _weighted(matrix: Matrix, by_class: np.ndarray | None) -> Matrix:
    if matrix.weight is not None and matrix.weight.any():
        # Limits on a leaf are sums of weights, so the unit of the weights would otherwise matter.
        matrix = replace(matrix, weight=matrix.weight / matrix.weight.mean())
    return matrix if by_class is None else matrix.times(by_class)
