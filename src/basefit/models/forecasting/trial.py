"""Choosing between ways to fit a forecast."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from basefit.data.samples import Samples
from basefit.models.dummy import mean_error
from basefit.models.request import FitRequest
from basefit.models.scales import Fit
from basefit.splitting.inner import inner_split

TRIAL_ROWS = 20_000


def best_way(request: FitRequest, ways: Sequence[Fit]) -> Fit:
    """The one that does best on the latest train rows. Of equals, or with no rows to tell, the first."""
    train = request.train
    assert train.time is not None
    recent = train.take(np.sort(np.argsort(train.time, kind="stable")[-TRIAL_ROWS:]))
    split = inner_split(recent, 0.25, request.seed, classes=False, gap=request.gap) if ways[1:] else None
    if split is None:
        return ways[0]
    trial, held = replace(request, train=recent.take(split[0]), val=None), recent.take(split[1])
    return min(ways, key=lambda way: _error(held, way(trial).predict(held), request))


def _error(held: Samples, values: np.ndarray, request: FitRequest) -> float:
    if held.origins and held.origins.history.scaled:
        values = np.maximum(values, held.origins.floor)
    return mean_error(held, values, request.aim)
