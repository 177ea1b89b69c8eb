"""Early stopping, alike for every booster.

A library's module gives `ROUNDS`, `SEED`, `PATIENCE`, `canonical`, `known_names`, `can_stop`, `idle`
and `trainer`.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from basefit.errors import BasefitError, suggest
from basefit.models.dummy import ABSOLUTE
from basefit.models.estimators import shares_by_source, weights_by_code
from basefit.models.job import Job
from basefit.models.spec import task_defaults
from basefit.splitting.inner import inner_split

# Below this many rows the held ones are worth a second fit.
REFIT_BELOW = 5_000
MOST_HELD_ROWS = 20_000
# Rounds for a table too small to hold rows out of.
FALLBACK_ROUNDS = 100


@dataclass(frozen=True)
class Matrix:
    X: np.ndarray
    y: np.ndarray
    weight: np.ndarray | None
    categorical: list[int]
    sources: list[str]
    present: np.ndarray  # the classes; empty for numbers

    def take(self, rows: np.ndarray) -> "Matrix":
        weight = None if self.weight is None else self.weight[rows]
        return replace(self, X=self.X[rows], y=self.y[rows], weight=weight)


@dataclass(frozen=True)
class Stopping:
    """Stop on `held`, which are rows of the matrix (and then `fit` are the others) or rows apart."""

    held: Matrix
    fit: np.ndarray | None
    patience: int
    absolute: bool  # watch the absolute error, not the squared one


@dataclass(frozen=True)
class Boosted:
    model: Any  # has .predict(X), .gains() and .rounds
    facts: dict[str, Any]

    def predict(self, X: Any) -> np.ndarray:
        return self.model.predict(np.asarray(X))

    def shares(self, sources: Sequence[str]) -> dict[str, float] | None:
        return shares_by_source(self.model.gains(), sources)


def merged_parameters(canonical: Callable[[str], str], *layers: dict[str, Any]) -> dict[str, Any]:
    """Under the library's main names, so that a later alias replaces an earlier one; `null` unsets."""
    merged = {canonical(name): value for layer in layers for name, value in layer.items()}
    return {name: value for name, value in merged.items() if value is not None}


def fit_booster(library: Any, job: Job, matrix: Matrix, val: Matrix | None) -> Boosted:
    params = merged_parameters(library.canonical, task_defaults(job.spec, job.outcome), job.spec.params)
    params[library.SEED] = job.seed_from(params.get(library.SEED))
    ceiling = params.pop(library.ROUNDS, FALLBACK_ROUNDS)
    patience = params.pop(library.PATIENCE, None) or _patience(params.get("learning_rate", 0.1))
    matrix = _weighted(matrix, params.pop("class_weight", None), job)
    if "monotone_constraints" in params:
        params["monotone_constraints"] = _directions(params["monotone_constraints"], matrix, job)
    train = library.trainer(matrix, params, job.threads)
    if not job.spec.early_stopping or not library.can_stop(params):
        model = train(ceiling, None)
        return Boosted(model, {"rounds": model.rounds})
    stopping = _stopping(job, matrix, val, patience)
    if stopping is None:
        model = train(min(ceiling, FALLBACK_ROUNDS), None)
        return Boosted(model, {"rounds": model.rounds, "too_small_to_stop": model.rounds})
    model = train(ceiling, stopping)
    if stopping.fit is not None and (len(matrix.y) < REFIT_BELOW or job.train.time is not None):
        model = train(min(ceiling, round(model.rounds * len(matrix.y) / len(stopping.fit))), None)
    return Boosted(model, {"rounds": model.rounds})


def _patience(learning_rate: float) -> int:
    return int(np.clip(3 / learning_rate, 20, 200))


def _stopping(job: Job, matrix: Matrix, val: Matrix | None, patience: int) -> Stopping | None:
    absolute = job.metric in ABSOLUTE
    if val is not None:
        return Stopping(val, None, patience, absolute)
    rows = len(matrix.y)
    share = 0.2 if rows < REFIT_BELOW else min(0.1, MOST_HELD_ROWS / rows)
    split = inner_split(job.train, share, job.seed_from(), classes=job.classes, gap=job.gap)
    if split is None:
        return None
    fit, held = split
    if job.classes:
        # A class that stands among the held rows alone cannot be learned, so its rows go to the fit.
        lacking = ~np.isin(matrix.y[held], matrix.y[fit])
        fit, held = np.append(fit, held[lacking]), held[~lacking]
    weightless = matrix.weight is not None and not (matrix.weight[held].any() and matrix.weight[fit].any())
    if not len(held) or weightless or np.ptp(matrix.y[fit]) == 0:
        return None
    return Stopping(matrix.take(held), np.sort(fit), patience, absolute)


def _weighted(matrix: Matrix, class_weight: Any, job: Job) -> Matrix:
    weight = matrix.weight
    if class_weight is not None:
        from sklearn.utils.class_weight import compute_sample_weight

        if isinstance(class_weight, dict):
            class_weight = weights_by_code(class_weight, job.outcome, matrix.present)
        weight = compute_sample_weight(class_weight, matrix.y) * (1 if weight is None else weight)
    # Limits on a leaf are sums of weights, so the unit of the weights would otherwise matter.
    return matrix if weight is None else replace(matrix, weight=weight / weight.mean())


def _directions(by_column: dict[str, int], matrix: Matrix, job: Job) -> list[int]:
    numeric = [name for name, dtype in job.train.X.dtypes.items() if dtype.kind == "f"]
    for name in by_column:
        if name not in numeric:
            raise BasefitError(
                f"model.params.monotone_constraints names {name!r}, which is no numeric feature. "
                + suggest(str(name), numeric)
            )
    return [int(by_column.get(source, 0)) for source in matrix.sources]
