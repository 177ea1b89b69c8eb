"""What each outcome of a binary decision costs: the setting of the metric `cost`.

As a metric it ranks, tunes and compares like any other. Picking a threshold by it is a feature's work.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from basefit.errors import BasefitError, suggest
from basefit.evaluation.predictions import Predictions

COST = "cost"
OUTCOMES = ("fp", "fn", "tp", "tn")
EXAMPLE = "'evaluation.costs={fp:1,fn:5}'"
# Squares of costs are summed over rows, and must stay finite.
LARGEST = 1e100


@dataclass(frozen=True)
class Costs:
    """The cost of one row, for each outcome of its decision. A gain is a cost below 0."""

    fp: float = 0.0
    fn: float = 0.0
    tp: float = 0.0
    tn: float = 0.0

    @property
    def stake(self) -> float:
        """What a false alarm and a miss together cost more than the right answers."""
        return self.fp - self.tn + self.fn - self.tp

    @property
    def break_even(self) -> float:
        """The true probability from which acting on a row costs less than leaving it."""
        return (self.fp - self.tn) / self.stake

    def of_counts(self, tp: np.ndarray, fp: np.ndarray, fn: np.ndarray, tn: np.ndarray) -> np.ndarray:
        """The mean for a row."""
        return (self.tp * tp + self.fp * fp + self.fn * fn + self.tn * tn) / (tp + fp + fn + tn)

    def of_rows(self, p: Predictions) -> np.ndarray:
        actual, called = (labels == p.outcome.positive for labels in (p.y, p.decided))
        return np.where(called, np.where(actual, self.tp, self.fp), np.where(actual, self.fn, self.tn))


def read_costs(given: Mapping[str, Any]) -> Costs:
    """Reads `evaluation.costs`, and refuses costs under which no model could help."""
    if not given:
        raise BasefitError(
            f"The metric {COST} needs a run that says what each mistake costs, as with {EXAMPLE}."
        )
    costs = Costs(**{name: _amount(name, value) for name, value in given.items()})
    for wrong, right, always in (("fp", "tn", "every row"), ("fn", "tp", "no row")):
        if getattr(costs, wrong) <= getattr(costs, right):
            raise BasefitError(
                f"evaluation.costs has {wrong}={getattr(costs, wrong):g} and {right}="
                f"{getattr(costs, right):g}, so the mistake costs no more than the right answer, and acting "
                f"on {always} is safe. Set {wrong} above {right}, as in {EXAMPLE}. A gain is a cost below 0."
            )
    return costs


def _amount(name: str, value: Any) -> float:
    if name not in OUTCOMES:
        raise BasefitError(f"evaluation.costs.{name} is no outcome of a decision. {suggest(name, OUTCOMES)}")
    try:
        amount = math.nan if isinstance(value, bool) else float(value)
    except (TypeError, ValueError, OverflowError):
        amount = math.nan
    if not abs(amount) < LARGEST:
        raise BasefitError(
            f"evaluation.costs.{name}={value} must be one finite number for all rows, as in {EXAMPLE}."
        )
    return amount
