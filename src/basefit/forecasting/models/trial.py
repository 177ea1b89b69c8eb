"""Choosing between ways to fit a forecast, by trying each on the latest train rows."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from basefit.data.samples import Samples
from basefit.forecasting.models.naive import mean_loss
from basefit.forecasting.origins import origins_of
from basefit.models.blend import blend_weights, equal_weights
from basefit.models.boosters.training import FALLBACK_ROUNDS
from basefit.models.fitted import Average, Fitted
from basefit.models.request import Fit, FitRequest
from basefit.models.spec import booster_of, booster_parameters
from basefit.splitting.inner import inner_split

TRIAL_ROWS = 20_000
MIN_WEIGHT = 0.15
# A booster's best number of rounds grows about as this power of its rows.
ROUNDS_GROWTH = 0.4
# Of rounds times learning rate. By then a thousandth is left of each pattern that the trees can follow.
ENOUGH_LEARNING = 7.0
# A candidate whose loss is over this many times the best one's is surely worse.
FAR_BEHIND = 2.0


def fit_best(request: FitRequest, candidates: Sequence[Fit]) -> Fitted:
    """Fits by the candidate that does best. Of equals, or with no rows to tell, by the first."""
    if (split := _trial_split(request)) is None:
        return candidates[0](request)
    trial, held = split
    losses = [mean_loss(held, fit(trial).predict(held), request.statistic) for fit in candidates]
    return candidates[int(np.argmin(losses))](request)


def fit_weighted_mean(request: FitRequest, candidates: Sequence[Fit]) -> Fitted:
    """Fits by each candidate, and weighs them as a blend's members are."""
    weights = equal_weights(len(candidates))
    if candidates[1:] and (split := _trial_split(request)):
        trial, held = split
        origins = origins_of(held)
        settled = _settle_rounds(request, trial, held, candidates) if origins.history.many_series else None
        request, tried = settled or (request, [fit(trial) for fit in candidates])
        values = [np.maximum(fitted.predict(held), origins.floor) for fitted in tried]
        errors = [(predicted - held.y) / origins.unit for predicted in values]
        weights = blend_weights(errors, np.zeros(len(held)), held.weight, request.statistic, MIN_WEIGHT)
        losses = [mean_loss(held, predicted, request.statistic) for predicted in values]
        if settled and max(losses) <= FAR_BEHIND * min(losses):
            # The held rows of many series span a short time, and equal weights often do better after it.
            weights = tuple((weight + 1 / len(weights)) / 2 for weight in weights)
    fits = tuple(fit(request) for fit, weight in zip(candidates, weights, strict=True) if weight)
    return Average(fits, tuple(filter(None, weights))) if fits[1:] else fits[0]


def _trial_split(request: FitRequest) -> tuple[FitRequest, Samples] | None:
    """The request for a fit to recent train rows, and the latest ones, which it is judged on."""
    train = request.train
    assert train.time is not None
    recent = train.take(np.sort(np.argsort(train.time, kind="stable")[-TRIAL_ROWS:]))
    split = inner_split(recent, 0.25, request.seed, classes=False, gap=request.gap)
    if split is None:
        return None
    return replace(request, train=recent.take(split[0]), val=None), recent.take(split[1])


def _settle_rounds(
    request: FitRequest, trial: FitRequest, held: Samples, candidates: Sequence[Fit]
) -> tuple[FitRequest, list[Fitted]] | None:
    """Stops a booster's trials on the held rows, so that each candidate is grown twice and not four times.

    Returns the request with its rounds fixed, and the trials. None if the model does not stop early.
    """
    spec, library = request.spec, booster_of(request.spec, request.outcome)
    if library is None or spec.early_stopping != "inner" or not (held.weight is None or held.weight.any()):
        return None
    params = booster_parameters(library, spec, request.outcome)
    if not library.can_stop(params):
        return None
    enough = math.ceil(ENOUGH_LEARNING / params.get("learning_rate", 0.1))
    ceiling = min(params.get(library.ROUNDS, FALLBACK_ROUNDS), enough)
    spec = replace(spec, early_stopping="val", params=params | {library.ROUNDS: ceiling}, regressor_params={})
    tried = [fit(replace(trial, spec=spec, val=held)) for fit in candidates]
    # The most of any, since one odd week among the held rows can stop a candidate at once.
    rounds = max(dict(fitted.facts()).get("rounds", 0) for fitted in tried)
    if not rounds:  # the trial's rows had nothing to teach, which the earlier ones may have
        return None
    rounds = min(ceiling, round(rounds * (len(request.train) / len(trial.train)) ** ROUNDS_GROWTH))
    spec = replace(spec, early_stopping=False, params=params | {library.ROUNDS: rounds})
    return replace(request, spec=spec), tried
