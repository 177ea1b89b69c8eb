"""What every fit of one run shares. It holds no test row."""

from collections.abc import Callable
from dataclasses import dataclass

from basefit.config.schema import Config
from basefit.data.task import Task
from basefit.evaluation.metric import Metric
from basefit.splitting.fold import Fold

# Called with a stage's name, the steps done and the steps in all; from any thread.
Progress = Callable[[str, int, int], None]


def silent(stage: str, done: int, total: int) -> None:
    """Show no progress."""


@dataclass(frozen=True)
class Setup:
    """A run's config, task, folds and metric: all that cross-validation needs."""

    config: Config  # with column names as the table spells them
    task: Task
    folds: tuple[Fold, ...]
    method: str  # the splitter, with `auto` resolved
    metric: Metric
    workers: int = 1
    progress: Progress = silent

    @property
    def val_over_train(self) -> float:
        """What the corrected standard error needs to know of the folds.

        It stands for how much the folds share, which `splitter.max_train` does not add to.
        """
        train = sum(len(fold.train) + fold.left_out for fold in self.folds)
        return sum(len(fold.val) for fold in self.folds) / train

    @property
    def clock(self) -> set[str]:
        """What differs between any earlier and later rows: the time, and a target whose past is a feature."""
        time = self.config.dataset.time
        followed = self.config.target.column if self.task.schema.kind.needs_history else ()
        return {time, *followed} if time else set()

    @property
    def time_ordered(self) -> bool:
        """Whether every fold trains on the past alone."""
        samples = self.task.heads[0].samples
        if samples.time is None:
            return False
        spans = [[samples.time[samples.positions(rows)] for rows in (f.train, f.val)] for f in self.folds]
        return all(train.max() < val.min() for train, val in spans if len(train) and len(val))
