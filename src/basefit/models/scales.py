"""Models fitted on another scale of the target: its logarithm, or its step from a naive forecast."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any, TypeVar

import numpy as np

from basefit.data.samples import Inputs, Samples
from basefit.models.dummy import NAIVE_NAMES, best_naive, mean_error
from basefit.models.fitted import Fitted, FittedBase
from basefit.models.job import Job
from basefit.splitting.inner import inner_split

Rows = TypeVar("Rows", bound=Inputs)
Fit = Callable[[Job], Fitted]
TRANSFORMS = {"log": (np.log, np.exp), "log1p": (np.log1p, np.expm1)}
# The exponential of more than this, squared, is no longer a finite error.
LARGEST_LOG = 300.0
TRIAL_ROWS = 20_000


@dataclass(frozen=True)
class Wrapper(FittedBase):
    inner: Fitted

    def importance(self) -> dict[str, float] | None:
        return self.inner.importance()

    def unseen_rows(self, inputs: Inputs) -> dict[str, np.ndarray]:
        return self.inner.unseen_rows(inputs)

    def facts(self) -> Iterator[tuple[str, Any]]:
        return self.inner.facts()


@dataclass(frozen=True)
class Transformed(Wrapper):
    transform: str
    lowest: float  # of the train targets: stands in for a naive value that has no logarithm

    def predict(self, inputs: Inputs) -> np.ndarray:
        values = self.inner.predict(_on_scale(inputs, self.transform, self.lowest))
        return TRANSFORMS[self.transform][1](np.minimum(values, LARGEST_LOG))


def _on_scale(rows: Rows, transform: str, lowest: float) -> Rows:
    forward = TRANSFORMS[transform][0]
    if rows.naive is not None:
        defined = rows.naive > (0 if transform == "log" else -1)
        rows = replace(rows, naive=forward(np.where(defined, rows.naive, lowest)))
    return replace(rows, y=forward(rows.y)) if isinstance(rows, Samples) else rows


def fit_transformed(job: Job, fit: Fit) -> Fitted:
    transform = job.outcome.transform
    if transform is None or job.classes:
        return fit(job)
    lowest = float(job.train.y.min())
    val = None if job.val is None else _on_scale(job.val, transform, lowest)
    return Transformed(
        fit(replace(job, train=_on_scale(job.train, transform, lowest), val=val)), transform, lowest
    )


@dataclass(frozen=True)
class Anchored(Wrapper):
    """Predicts the step from a naive forecast, so that trees can follow a series beyond its past range."""

    column: int
    relative: tuple[str, ...]

    def predict(self, inputs: Inputs) -> np.ndarray:
        assert inputs.naive is not None
        return inputs.naive[:, self.column] + self.inner.predict(
            _from_anchor(inputs, self.column, self.relative)
        )

    def facts(self) -> Iterator[tuple[str, Any]]:
        yield "anchor", NAIVE_NAMES[self.column]
        yield from self.inner.facts()


def _from_anchor(rows: Rows, column: int, relative: tuple[str, ...]) -> Rows:
    assert rows.naive is not None
    anchor, X = rows.naive[:, column], rows.X.copy(deep=False)
    for name in relative:
        X[name] = X[name].to_numpy() - anchor
    rows = replace(rows, X=X)
    return replace(rows, y=rows.y - anchor) if isinstance(rows, Samples) else rows


def _fit_anchored(job: Job, fit: Fit) -> Fitted:
    column = best_naive(job.train, job.metric).column
    assert job.train.naive is not None
    numbers = job.train.X.select_dtypes("float")
    # Lags and rolling means move with the anchor. As steps from it they stay in range too.
    follows = numbers.sub(job.train.naive[:, column], axis=0).var() < 0.5 * numbers.var()
    relative = tuple(numbers.columns[follows.to_numpy()])
    val = None if job.val is None else _from_anchor(job.val, column, relative)
    return Anchored(
        fit(replace(job, train=_from_anchor(job.train, column, relative), val=val)), column, relative
    )


def fit_forecast(job: Job, fit: Fit) -> Fitted:
    """Directly or from an anchor, whichever does better on the latest train rows."""
    train = job.train
    # The user's own estimator gets the target as it is.
    if train.naive is None or train.time is None or job.classes or job.spec.estimator:
        return fit(job)
    recent = train.take(np.sort(np.argsort(train.time, kind="stable")[-TRIAL_ROWS:]))
    split = inner_split(recent, 0.25, job.seed, classes=False, gap=job.gap)
    if split is not None:
        trial, held = replace(job, train=recent.take(split[0]), val=None), recent.take(split[1])
        direct, anchored = (
            mean_error(held, model.predict(held), job.metric)
            for model in (fit(trial), _fit_anchored(trial, fit))
        )
        if direct < anchored:
            return fit(job)
    return _fit_anchored(job, fit)
