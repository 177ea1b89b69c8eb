"""A metric, built in or the user's own, and the traits that other code may ask of it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from basefit.errors import BasefitError
from basefit.evaluation.costs import Costs
from basefit.evaluation.predictions import Predictions
from basefit.evaluation.user_metric import UserFormula
from basefit.models.statistic import MEAN, TargetStatistic

Formula = Callable[[Predictions, np.ndarray], np.ndarray]
# A binary score from the true positives, false positives, false negatives and true negatives.
ByCounts = Callable[[np.ndarray, np.ndarray, np.ndarray, np.ndarray], np.ndarray]


def is_dotted_path(name: str) -> bool:
    """Whether a metric's name is that of the user's own function, which `pinball@0.9` is not."""
    return "." in name and "@" not in name


def require_targets(name: str, p: Predictions, above_zero: bool = False) -> None:
    """Refuses targets below 0, or also at 0."""
    lowest = p.y.min()
    if lowest < 0 or (above_zero and lowest == 0):
        raise BasefitError(
            f"{name} needs targets {'above 0' if above_zero else 'of 0 or more'}, and "
            f"{p.outcome.column!r} holds {lowest:g}. Choose another metric, such as rmse or mae."
        )


@dataclass(frozen=True)
class Metric:
    """A formula that scores predictions, with its traits."""

    name: str
    formula: Formula
    direction: bool | None  # None: a user's function, to be tried out
    perfect: float | None = None
    worst: float | None = None
    uses_threshold: bool = False
    statistic: TargetStatistic = MEAN  # the prediction of a number that scores best
    squared: bool = False  # its error is the square of one in the target's units
    by_counts: ByCounts | None = None  # lets a search for the threshold score every threshold at once
    # What limits the certainty of a perfect share: all rows, or those of a class.
    rests_on: Literal["rows", "rarest class", "positives", "predicted positives"] = "rarest class"
    builtin: bool = True  # its formula scores all resamples at once; any other is called for each
    rewards_noise: bool = False  # predictions that vary at random can score above constant ones
    ceiling: float | None = None  # a limit on the score, where the perfect one depends on the rows
    costs: Costs | None = None  # of the metric `cost`, whose scores compare only under the same ones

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
        if not self.builtin:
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
