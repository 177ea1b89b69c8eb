"""Metrics by name, with their natural signs."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from basefit.data.outcome import Outcome
from basefit.errors import BasefitError, suggest
from basefit.evaluation import formulas
from basefit.evaluation.predictions import Predictions
from basefit.evaluation.user_metric import UserFormula


@dataclass(frozen=True)
class Metric:
    name: str
    formula: formulas.Formula
    direction: bool | None  # None: a user's function, to be tried out
    perfect: float | None = None
    worst: float | None = None
    uses_threshold: bool = False

    @property
    def builtin(self) -> bool:
        return not isinstance(self.formula, UserFormula)

    @property
    def is_share(self) -> bool:
        return (self.worst, self.perfect) == (0, 1)

    @property
    def fingerprint(self) -> str | None:
        return self.formula.fingerprint if isinstance(self.formula, UserFormula) else None

    def check_unchanged(self, fingerprint: str | None, run: str) -> None:
        """Refuses to set new scores beside those that a stored run got from another function of this name."""
        if fingerprint not in (None, self.fingerprint):
            raise BasefitError(
                f"The metric {self.name} has changed since {run} was scored. "
                "Run it again, or restore the function."
            )

    @property
    def greater_is_better(self) -> bool:
        if self.direction is None and isinstance(self.formula, UserFormula):
            return self.formula.greater_is_better
        return bool(self.direction)

    @property
    def sign(self) -> int:
        return 1 if self.greater_is_better else -1

    def resampled(self, p: Predictions, counts: np.ndarray) -> np.ndarray:
        """One score for each row of `counts`, which says how often each prediction was drawn."""
        if not len(p.y):
            return np.full(len(counts), np.nan)
        if isinstance(self.formula, UserFormula):
            return self.formula(p, counts)
        weights = np.asarray(counts, float) if p.weight is None else counts * p.weight
        with np.errstate(all="ignore"):
            scores = self.formula(p, weights)
        return np.where(np.isfinite(scores), scores, np.nan)

    def score(self, p: Predictions) -> float:
        """NaN where the score is undefined."""
        return float(self.resampled(p, np.ones((1, len(p.y))))[0])

    def over(self, heads: Sequence[Predictions]) -> float:
        """The mean over heads. Of several binary outputs, those without a score are left out."""
        scores = np.array([self.score(p) for p in heads])
        # Errors have their outputs' units, so a mean over fewer of them would be another number.
        if heads and heads[0].outcome.has_classes:
            scores = scores[np.isfinite(scores)]
        return float(scores.mean()) if len(scores) else float("nan")


def _share(formula: formulas.Formula, uses_threshold: bool) -> Metric:
    return Metric(formula.__name__, formula, True, 1.0, 0.0, uses_threshold)


def _error(formula: formulas.Formula) -> Metric:
    return Metric(formula.__name__, formula, False, 0.0)


FOR_CLASSES = (
    _share(formulas.roc_auc, False),
    _error(formulas.log_loss),
    _share(formulas.accuracy, True),
    _share(formulas.balanced_accuracy, True),
    _share(formulas.precision, True),
    _share(formulas.recall, True),
    _share(formulas.f1, True),
    _share(formulas.f1_macro, True),
    _share(formulas.average_precision, False),
    _error(formulas.brier),
)
FOR_NUMBERS = (
    _error(formulas.rmse),
    _error(formulas.mse),
    _error(formulas.mae),
    _error(formulas.mape),
    Metric("r2", formulas.r2, True, 1.0),
)
DEFAULTS = {"binary": "roc_auc", "multiclass": "log_loss", "regression": "rmse"}


def metrics_for(outcome: Outcome) -> tuple[Metric, ...]:
    return FOR_CLASSES if outcome.has_classes else FOR_NUMBERS


def find_metric(name: str | None, outcome: Outcome, greater_is_better: bool | None = None) -> Metric:
    name = name or DEFAULTS[outcome.kind]
    if "." in name:
        formula = UserFormula(name, outcome)
        return Metric(name, formula, greater_is_better, uses_threshold=formula.takes_labels)
    fitting = {metric.name: metric for metric in metrics_for(outcome)}
    if name not in fitting:
        other = "numbers" if outcome.has_classes else "classes"
        misfit = any(metric.name == name for metric in FOR_CLASSES + FOR_NUMBERS)
        cause = f"does not suit a {outcome.kind} target (it is for {other})" if misfit else "is unknown"
        raise BasefitError(f"The metric {name!r} {cause}. {suggest(name, fitting)}")
    if greater_is_better not in (None, fitting[name].greater_is_better):
        raise BasefitError(f"evaluation.greater_is_better contradicts {name}. It is for your own metrics.")
    return fitting[name]
