"""The `Setup` that a config asks for, which is the same for a new run and for a stored one."""

import joblib

from basefit.config.schema import Config
from basefit.data.task import Task
from basefit.errors import BasefitError
from basefit.evaluation.metric import Metric
from basefit.evaluation.metrics import find_metric
from basefit.evaluation.setup import Progress, Setup, silent
from basefit.splitting.fold import Fold


def make_setup(
    config: Config, task: Task, folds: tuple[Fold, ...], method: str, progress: Progress = silent
) -> Setup:
    """The task and folds with their metric. Refuses a goal or a `per_segment` that cannot work."""
    asked = config.evaluation
    metric = find_metric(asked.metric, task.heads[0].outcome, asked.greater_is_better, asked.costs)
    check_goal(asked.goal, metric)
    if config.model.per_segment and not config.dataset.segment:
        raise BasefitError("model.per_segment=true needs segments. Name their column with dataset.segment.")
    if config.routes_by((*config.dataset.drop, *config.dataset.without)):
        raise BasefitError(
            f"dataset.drop or dataset.without leaves out {config.dataset.segment!r}, but "
            "model.per_segment=true would still pick each row's model by it. "
            "Set model.per_segment=false, or keep the column."
        )
    return Setup(config, task, folds, method, metric, config.workers or joblib.cpu_count(), progress)


def check_goal(goal: float | None, metric: Metric) -> None:
    """Refuses a goal that the metric cannot take."""
    if goal is None or metric.perfect is None:
        return
    too_good = metric.sign * (goal - metric.perfect) > 0
    if too_good or (metric.worst is not None and metric.sign * (goal - metric.worst) < 0):
        end = f"best is {metric.perfect:g}" if too_good else f"worst is {metric.worst:g}"
        raise BasefitError(f"evaluation.goal={goal:g} is no possible {metric.name}: its {end}.")
