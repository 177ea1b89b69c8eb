"""A slice's score and its rates, with their intervals."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy import special

from basefit.evaluation.intervals import (
    CHUNK_CELLS,
    NAN,
    Interval,
    bootstrap_interval,
    t_interval,
    wilson_interval,
)
from basefit.evaluation.metric import Metric
from basefit.evaluation.metrics import find_metric
from basefit.evaluation.predictions import Predictions

# The jackknife leaves out one batch of units at a time: far fewer scores than a bootstrap needs.
BATCHES, BATCHES_IF_LARGE, LARGE = 50, 20, 20_000
Estimate = tuple[float, Interval]


def estimate(metric: Metric, heads: Sequence[Predictions]) -> Estimate:
    """The score and its 95% interval. A group, a block of time, or a row's repeats are left out together."""
    score = metric.over(heads)
    if np.isnan(score):
        return NAN, (NAN, NAN)
    if metric.is_share and score in (0, 1):
        return score, bootstrap_interval(metric, [p for p in heads if len(p.y)])
    scores = _leaving_out(metric, [p for p in heads if np.isfinite(metric.score(p))])
    if len(scores) < 2 or np.isnan(scores).any():
        return score, (NAN, NAN)
    low, high = t_interval(score, float(np.sqrt((len(scores) - 1) * scores.var())), len(scores) - 1)
    half = high - score
    if metric.is_share and half > 0:
        return score, wilson_interval(score, score * (1 - score) * (special.ndtri(0.975) / half) ** 2)
    if metric.perfect is None or not (error := abs(score - metric.perfect)):
        return score, (low, high)
    # An error cannot fall below nothing, and a few large misses skew it upward.
    ends = metric.perfect - metric.sign * error * np.exp(np.clip([-half / error, half / error], -5, 5))
    return score, (float(ends.min()), float(ends.max()))


def class_rates(p: Predictions, label: int) -> list[Estimate]:
    """How often a class is predicted: among all rows, its own rows, and the other rows."""
    share, chosen = find_metric("accuracy", p.outcome), replace(p, y=np.full(len(p.y), label))
    among = (np.ones(len(p.y), bool), p.y == label, p.y != label)
    return [estimate(share, [chosen.take(np.flatnonzero(rows))]) for rows in among]


def mean_target(p: Predictions) -> float | None:
    """Of a number, or the share of the positive class."""
    if p.outcome.is_multiclass or not p.weights.any():
        return None
    return float(np.average(p.y == p.outcome.positive if p.outcome.is_binary else p.y, weights=p.weight))


def _leaving_out(metric: Metric, heads: Sequence[Predictions]) -> np.ndarray:
    units, size = np.unique(np.concatenate([p.units for p in heads])), max(len(p.y) for p in heads)
    batches = min(len(units), BATCHES if size < LARGE else BATCHES_IF_LARGE)
    batch_of = np.random.default_rng(0).permutation(len(units)) % batches
    chunks = np.array_split(np.arange(batches), min(batches, 1 + batches * size // CHUNK_CELLS))
    scores = []
    for p in heads:
        batch = batch_of[np.searchsorted(units, p.units)]
        scores.append(
            np.concatenate([metric.resampled(p, (batch != c[:, None]).astype(int)) for c in chunks])
        )
    return np.asarray(np.mean(scores, axis=0))
