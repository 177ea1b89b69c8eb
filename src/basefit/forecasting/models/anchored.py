"""Forecasting by a step from a naive forecast, which a plan without series scales uses."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from basefit.data.samples import Inputs, Samples
from basefit.forecasting.models.naive import NAIVE_NAMES, best_naive
from basefit.models.fitted import Fact, Fitted, Wrapper
from basefit.models.request import Fit, FitRequest
from basefit.models.scales import Rows


@dataclass(frozen=True)
class Anchored(Wrapper):
    """Predicts the step from a naive forecast, so that trees can follow a series beyond its past range."""

    column: int
    relative: tuple[str, ...]

    def predict(self, inputs: Inputs) -> np.ndarray:
        assert inputs.naive is not None
        step = self.inner.predict(_from_anchor(inputs, self.column, self.relative))
        return inputs.naive[:, self.column] + step

    def facts(self) -> Iterator[Fact]:
        yield "anchor", NAIVE_NAMES[self.column]
        yield from self.inner.facts()


def _from_anchor(rows: Rows, column: int, relative: tuple[str, ...]) -> Rows:
    assert rows.naive is not None
    anchor, X = rows.naive[:, column], rows.X.copy(deep=False)
    for name in relative:
        X[name] = X[name].to_numpy() - anchor
    rows = replace(rows, X=X)
    return replace(rows, y=rows.y - anchor) if isinstance(rows, Samples) else rows


def fit_anchored(request: FitRequest, fit: Fit) -> Fitted:
    """Fits the step from the better naive forecast."""
    column = best_naive(request.train, request.statistic).column
    assert request.train.naive is not None
    numbers = request.train.X.select_dtypes("float")
    # Lags and rolling means move with the anchor. As steps from it they stay in range too.
    follows = numbers.sub(request.train.naive[:, column], axis=0).var() < 0.5 * numbers.var()
    relative = tuple(numbers.columns[follows.to_numpy()])
    return Anchored(fit(request.mapped(lambda rows: _from_anchor(rows, column, relative))), column, relative)
