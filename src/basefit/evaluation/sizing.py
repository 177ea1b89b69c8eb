"""Sizing a blend for `model.time_limit`: which members join, and how many seeds each averages.

Each member is timed on growing samples of one fold's train rows. Members join in the order of the config
while they fit, and time that is left buys a finer Gaussian process, and then seeds.
"""

import math
import time
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from basefit.config.compose import model_option
from basefit.config.schema import Model
from basefit.errors import BasefitError
from basefit.evaluation.final_models import refits
from basefit.evaluation.fold_fit import fit_request
from basefit.evaluation.held_out import needs_inner_split
from basefit.evaluation.parallel import run_all
from basefit.evaluation.setup import Setup
from basefit.models.featureless import has_no_estimator
from basefit.models.fit import INNER_SHARE, fit_members, import_models
from basefit.models.spec import booster_of, for_task, members_of, with_members

# Of the time that is left, the share for the folds. The rest is for storing, the audit, and bad estimates.
FOLDS_SHARE = {"quick": 0.8, "standard": 0.8, "thorough": 0.5, "final": 0.75}
# Samples grow by this factor from at least so many rows, while the next takes at most this share of the time.
GROWTH, MIN_SAMPLE_ROWS, MAX_SAMPLE_SHARE = 4, 1_000, 0.015
# How a fit's time may grow with its rows, as a power. A small sample's time is partly overhead.
POWERS, USUAL_POWER = (0.6, 1.1), 0.75
SEEDS = (2, 4)
# How many times as long a Gaussian process takes from `fine_from` rows.
FINE_COST = 7
REPORT_SECONDS = 1.5
# A booster's parameters where not even the first member fits, and the share of its time that they take.
HURRIED, HURRIED_SHARE = {"n_estimators": 30, "learning_rate": 0.3}, 0.4
# Threads share the interpreter, so each one after the first adds less than a core.
THREAD_GAIN = 0.7


def sized_blend(setup: Setup, seconds: float) -> Model:
    """The blend whose cross-validation fits in what is left of the limit, which is `seconds`."""
    blend, end = setup.config.model, time.perf_counter() + seconds
    joining, outcome = _coarse(for_task(blend, setup.task)), setup.task.heads[0].outcome
    members, level = members_of(joining), setup.config.evaluation.level
    # A standard run also fits a booster as a reference, and draws its report.
    others = 0.0 if level == "quick" else REPORT_SECONDS + _seconds(setup, model_option("lightgbm"), seconds)

    def room(costs: Mapping[str, float]) -> float:
        return FOLDS_SHARE[level] * (end - time.perf_counter()) - others - sum(costs.values())

    costs: dict[str, float] = {}
    for name in members:
        if costs and room(costs) <= 0:
            break
        cost = _seconds(setup, with_members(joining, [name]), seconds)
        if not costs or cost <= room(costs):
            costs[name] = cost
    chosen: dict[str, Any] = {name: dict(joining.members[name]) for name in costs}
    first = next(iter(costs))
    if costs[first] > end - time.perf_counter() and booster_of(members[first], outcome):
        costs[first] *= HURRIED_SHARE
        chosen[first]["params"] = members[first].params | HURRIED
    if costs[first] > 2 * (end - time.perf_counter()):
        needed = math.ceil((blend.time_limit or 0) - seconds + 2 * costs[first])
        raise BasefitError(
            f"model.time_limit={blend.time_limit:g} is too short to read this table and fit {first} on its "
            f"folds. Set model.time_limit={needed}, or fit less with splitter=holdout or splitter.max_train."
        )
    for name in costs:
        fine_from = members_of(blend)[name].params.get("fine_from") or math.inf
        rows = max(len(fold.train) for fold in setup.folds)
        if rows >= fine_from and (FINE_COST - 1) * costs[name] <= room(costs):
            costs[name], chosen[name] = FINE_COST * costs[name], dict(blend.members[name])
    for seeds in SEEDS:
        for name in filter(lambda name: _gains_from_seeds(members[name]), costs):
            has = chosen[name].get("seeds", members[name].seeds)
            if has < seeds and (more := costs[name] * (seeds / has - 1)) <= room(costs):
                costs[name], chosen[name]["seeds"] = costs[name] + more, seeds
    return replace(blend, members=dict.fromkeys(blend.members) | chosen, sized_for=blend.time_limit)


def _coarse(blend: Model) -> Model:
    """Without `fine_from`, since no smaller sample shows what a Gaussian process costs from that size."""

    def coarse(keys: Any) -> Any:
        is_fine = keys and (keys.get("params") or {}).get("fine_from")
        return keys | {"params": keys["params"] | {"fine_from": None}} if is_fine else keys

    return replace(blend, members={name: coarse(keys) for name, keys in blend.members.items()})


def _gains_from_seeds(member: Model) -> bool:
    """A line is the same each time, and a forest is an average already, with a large file."""
    return not (has_no_estimator(member) or member.pick_penalty or member.tree_rows)


def _seconds(setup: Setup, model: Model, limit: float) -> float:
    """An estimate of the wall time that this model takes on all folds and heads."""
    head = setup.task.heads[0]
    train = head.samples.at(max(setup.folds, key=lambda fold: len(fold.train)).train)
    if train.time is None:
        order = np.random.default_rng(0).permutation(len(train))
    else:
        order = np.argsort(-train.time, kind="stable")
    import_models(model, [head.outcome])

    def timed(rows: int) -> float:
        sample, start = train.take(np.sort(order[:rows])), time.perf_counter()
        for member in fit_members(fit_request(setup, model, head, sample, 1)):
            member.predict(sample.inputs)
        return time.perf_counter() - start

    steps = max(0, int(math.log(max(len(train), 1) / MIN_SAMPLE_ROWS, GROWTH)))
    sizes, times = [len(train) // GROWTH**step for step in range(steps, -1, -1)], list[float]()
    for rows in sizes:
        if times and GROWTH * times[-1] > MAX_SAMPLE_SHARE * limit:
            break
        times += run_all([partial(timed, rows)], 1, lambda done: setup.progress("sizing", done, 1))
    power = np.clip(math.log(times[-1] / times[-2], GROWTH), *POWERS) if times[1:] else USUAL_POWER
    return float(times[-1] * GROWTH ** (power * (len(sizes) - len(times))) * _fits_in_a_row(setup))


def _fits_in_a_row(setup: Setup) -> float:
    """How many fits of the largest fold take as long as the run's, side by side on its workers."""
    largest = max(len(fold.train) for fold in setup.folds)
    folds = zip(setup.folds, needs_inner_split(setup), strict=True)
    work = sum(len(fold.train) / largest * (1 + inner * (1 - INNER_SHARE)) for fold, inner in folds)
    heads = len(setup.task.heads)

    def threads(fits: int) -> float:
        return 1 + THREAD_GAIN * (min(setup.workers, fits) - 1)

    refit = refits(setup) * len(setup.task.rows) / largest
    return heads * (work / threads(heads * len(setup.folds)) + refit / threads(heads))
