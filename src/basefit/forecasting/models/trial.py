"""Choosing between ways to fit a forecast."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from basefit.data.samples import Samples
from basefit.forecasting.models.naive import mean_loss
from basefit.models.blend import blend_weights, equal_weights
from basefit.models.fitted import Average, Fitted
from basefit.models.request import Fit, FitRequest
from basefit.splitting.inner import inner_split

TRIAL_ROWS = 20_000
MIN_WEIGHT = 0.15


def best_way(request: FitRequest, ways: Sequence[Fit]) -> Fitted:
    """By the one that does best on the latest train rows. Of equals, or with no rows to tell, the first."""
    if (tried := _tried(request, ways)) is None:
        return ways[0](request)
    held, values = tried
    return ways[int(np.argmin([mean_loss(held, own, request.statistic) for own in values]))](request)


def weighed_ways(request: FitRequest, ways: Sequence[Fit]) -> Fitted:
    """By each, weighted as a blend's members are, on the latest train rows."""
    weights = equal_weights(len(ways))
    if ways[1:] and (tried := _tried(request, ways)):
        held, values = tried
        assert held.origins
        errors = [(np.maximum(own, held.origins.floor) - held.y) / held.origins.unit for own in values]
        weights = blend_weights(errors, np.zeros(len(held)), held.weight, request.statistic, MIN_WEIGHT)
    fits = tuple(way(request) for way, weight in zip(ways, weights, strict=True) if weight)
    return Average(fits, tuple(filter(None, weights))) if fits[1:] else fits[0]


def _tried(request: FitRequest, ways: Sequence[Fit]) -> tuple[Samples, list[np.ndarray]] | None:
    train = request.train
    assert train.time is not None
    recent = train.take(np.sort(np.argsort(train.time, kind="stable")[-TRIAL_ROWS:]))
    split = inner_split(recent, 0.25, request.seed, classes=False, gap=request.gap)
    if split is None:
        return None
    trial, held = replace(request, train=recent.take(split[0]), val=None), recent.take(split[1])
    return held, [way(trial).predict(held) for way in ways]
