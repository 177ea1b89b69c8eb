"""Choosing each trial's parameters: the defaults first, then seeded TPE, and never the same twice."""

import itertools
import math
from typing import Any

import numpy as np
from optuna import Study, Trial
from optuna.distributions import IntDistribution
from optuna.samplers import RandomSampler, TPESampler
from optuna.trial import FrozenTrial, TrialState

from basefit.tuning.space import Point, Space

# A space with no more points than this is listed, so that the search knows when it has tried them all.
MAX_GRID_POINTS = 10_000
REDRAWS = 5


class _FixedSampler(RandomSampler):
    """Hands a trial the values that were already drawn for it."""

    def __init__(self, point: Point) -> None:
        super().__init__(seed=0)
        self.point = point

    def sample_independent(
        self, study: Study, trial: FrozenTrial, param_name: str, param_distribution: Any
    ) -> Any:
        return self.point[param_name]


def next_trial(study: Study, space: Space, seed: int) -> Trial | None:
    """A started trial with its parameters set, or None once every point has been tried."""
    untried = _untried(study, space)
    if untried == []:
        return None
    trial = study.ask()
    # The storage gives out each number once, so exactly one process tries the defaults.
    first = not any(other.number < trial.number for other in _attempted(study))
    if first:
        trial.set_user_attr("defaults", True)
    point = space.defaults if first else _draw(study, space, trial.number, seed, untried)
    study.sampler = _FixedSampler(point)
    for name in point:
        dimension = space.dimensions[name]
        limits = dimension.distribution
        if dimension.choices:
            trial.suggest_categorical(name, limits.choices)
        else:
            suggest = trial.suggest_int if isinstance(limits, IntDistribution) else trial.suggest_float
            suggest(name, limits.low, limits.high, step=limits.step, log=limits.log)
    return trial


def is_defaults(trial: Trial | FrozenTrial) -> bool:
    """Whether the trial is the model as the user gave it."""
    return "defaults" in trial.user_attrs


def _attempted(study: Study) -> list[FrozenTrial]:
    """Every trial but those that Ctrl-C cut short."""
    trials = study.get_trials(deepcopy=False)
    return [trial for trial in trials if trial.state != TrialState.FAIL or "error" in trial.user_attrs]


def _draw(study: Study, space: Space, number: int, seed: int, untried: list[Point] | None) -> Point:
    """A new point from TPE, or a random one if TPE keeps repeating earlier trials."""
    # Seeded by the trial's number, so a resumed or shared study does not replay its draws.
    random = np.random.default_rng([seed, number])
    trials = _attempted(study)
    current = next(trial for trial in trials if trial.number == number)
    tried = [trial.params for trial in trials]
    trial_seed = int(random.integers(2**32))
    samplers = [TPESampler(seed=trial_seed, multivariate=False)] * REDRAWS + [
        RandomSampler(trial_seed)
    ] * REDRAWS
    for sampler in samplers:
        point = {
            name: dimension.rounded(sampler.sample_independent(study, current, name, dimension.distribution))
            for name, dimension in space.dimensions.items()
        }
        if point not in tried:
            return point
    return untried[random.integers(len(untried))] if untried else point


def _untried(study: Study, space: Space) -> list[Point] | None:
    """The points that no trial has had; None where they are too many to list."""
    grids = [grid for dimension in space.dimensions.values() if (grid := dimension.grid(MAX_GRID_POINTS))]
    if len(grids) < len(space.dimensions) or math.prod(map(len, grids)) > MAX_GRID_POINTS:
        return None
    complete = [t.params for t in _attempted(study) if len(t.params) == len(space.dimensions)]
    tried = {tuple(params[name] for name in space.dimensions) for params in complete}
    points = (values for values in itertools.product(*grids) if values not in tried)
    return [dict(zip(space.dimensions, values, strict=True)) for values in points]
