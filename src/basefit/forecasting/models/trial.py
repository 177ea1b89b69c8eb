"""Choosing between ways to fit a forecast, by trying each on the latest train rows."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from basefit.data.samples import Samples
from basefit.forecasting.models.naive import mean_loss
from basefit.forecasting.origins import origins_of
from basefit.models.blend import blend_weights, equal_weights
from basefit.models.fitted import Average, Fitted
from basefit.models.request import Fit, FitRequest
from basefit.splitting.inner import inner_split

TRIAL_ROWS = 20_000
MIN_WEIGHT = 0.15


def fit_best(request: FitRequest, candidates: Sequence[Fit]) -> Fitted:
    """Fits by the candidate that does best. Of equals, or with no rows to tell, by the first."""
    if (tried := _tried(request, candidates)) is None:
        return candidates[0](request)
    held, values = tried
    losses = [mean_loss(held, predicted, request.statistic) for predicted in values]
    return candidates[int(np.argmin(losses))](request)


def fit_weighted_mean(request: FitRequest, candidates: Sequence[Fit]) -> Fitted:
    """Fits by each candidate, and weighs them as a blend's members are."""
    weights = equal_weights(len(candidates))
    if candidates[1:] and (tried := _tried(request, candidates)):
        held, values = tried
        origins = origins_of(held)
        errors = [(np.maximum(predicted, origins.floor) - held.y) / origins.unit for predicted in values]
        weights = blend_weights(errors, np.zeros(len(held)), held.weight, request.statistic, MIN_WEIGHT)
    fits = tuple(fit(request) for fit, weight in zip(candidates, weights, strict=True) if weight)
    return Average(fits, tuple(filter(None, weights))) if fits[1:] else fits[0]


def _tried(request: FitRequest, candidates: Sequence[Fit]) -> tuple[Samples, list[np.ndarray]] | None:
    train = request.train
    assert train.time is not None
    recent = train.take(np.sort(np.argsort(train.time, kind="stable")[-TRIAL_ROWS:]))
    split = inner_split(recent, 0.25, request.seed, classes=False, gap=request.gap)
    if split is None:
        return None
    trial, held = replace(request, train=recent.take(split[0]), val=None), recent.take(split[1])
    return held, [fit(trial).predict(held) for fit in candidates]
