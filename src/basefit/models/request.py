"""One fit, as asked for."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from basefit.config.schema import Model
from basefit.data.outcome import Outcome
from basefit.data.samples import Samples
from basefit.models.statistic import MEAN, TargetStatistic


@dataclass(frozen=True)
class FitRequest:
    spec: Model
    outcome: Outcome
    train: Samples
    seed: int
    aim: TargetStatistic = MEAN  # of the run's metric
    gap: int = 0
    val: Samples | None = None  # read under `early_stopping=val` alone
    threads: int = 1
    replica: int = 0  # which of `model.seeds`

    @property
    def classes(self) -> bool:
        return self.outcome.has_classes

    def mapped(self, change: Callable[[Samples], Samples]) -> "FitRequest":
        """With the same change to its train and val rows."""
        return replace(self, train=change(self.train), val=None if self.val is None else change(self.val))

    def seed_from(self, own: object = None) -> int:
        """The seed for the estimator: the user's own if there is one, moved on for each replica."""
        return ((own if isinstance(own, int) else self.seed) + 7919 * self.replica) % 2**31
