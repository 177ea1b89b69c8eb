"""The request for one fit, which each step of fitting hands on to the next."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from basefit.config.schema import Model
from basefit.data.kind import TABLE_KINDS, TaskKind
from basefit.data.outcome import Outcome
from basefit.data.samples import Samples
from basefit.models.fitted import Fitted
from basefit.models.statistic import MEAN, TargetStatistic


@dataclass(frozen=True)
class FitRequest:
    """A model, the rows to fit it to, and the run's settings that a fit needs."""

    spec: Model
    outcome: Outcome
    train: Samples
    seed: int
    statistic: TargetStatistic = MEAN  # that the run's metric rewards
    gap: int = 0  # time steps to leave out in an inner split
    val: Samples | None = None  # read under `early_stopping=val` alone
    threads: int = 1
    replica: int = 0  # which of `model.seeds`
    kind: TaskKind = TABLE_KINDS[0]

    @property
    def classes(self) -> bool:
        return self.outcome.has_classes

    def mapped(self, change: Callable[[Samples], Samples]) -> "FitRequest":
        """With the same change to its train and val rows."""
        return replace(self, train=change(self.train), val=None if self.val is None else change(self.val))

    def seed_from(self, given: object = None) -> int:
        """The seed for the estimator: the user's own if there is one, moved on for each replica."""
        return ((given if isinstance(given, int) else self.seed) + 7919 * self.replica) % 2**31


Fit = Callable[[FitRequest], Fitted]
