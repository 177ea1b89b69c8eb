"""A model that sees generated features beside the user's columns."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np
import pandas as pd

from basefit.data.samples import Inputs
from basefit.models.features.block import TrainTargets
from basefit.models.features.categories import Codes
from basefit.models.fitted import Fact, Fitted, Wrapper
from basefit.models.generated.features import Arithmetic, GeneratedFeature, values_of
from basefit.models.generated.search import search_features
from basefit.models.request import Fit, FitRequest

Rows = TypeVar("Rows", bound=Inputs)


@dataclass(frozen=True)
class WithGenerated(Wrapper):
    """Adds the generated columns, and asks the model that was fitted with them."""

    features: tuple[GeneratedFeature, ...]
    categories: tuple[Codes, ...]
    sources: dict[str, tuple[str, str]]  # the two columns behind each added one, in order

    def extended(self, rows: Rows) -> Rows:
        encoders = {encoder.name: encoder for encoder in self.categories}
        numbers = {name for pair in self.sources.values() for name in pair if name not in encoders}
        values = values_of(rows.X, numbers, encoders)
        return _with_columns(rows, list(self.sources), [each.transform(values) for each in self.features])

    def predict(self, inputs: Inputs) -> np.ndarray:
        return self.inner.predict(self.extended(inputs))

    @property
    def decides(self) -> bool:
        return self.inner.decides

    def votes(self, inputs: Inputs) -> np.ndarray:
        return self.inner.votes(self.extended(inputs))

    def importance(self) -> dict[str, float] | None:
        """A generated column's share goes in halves to its two columns."""
        shares = dict(self.inner.importance() or {})
        for added, pair in self.sources.items():
            share = shares.pop(added, 0.0)
            shares |= {name: shares.get(name, 0.0) + share / 2 for name in pair if share}
        return shares or None

    def facts(self) -> Iterator[Fact]:
        yield from self.inner.facts()
        yield (
            "generated",
            [(f.name, f.columns, f.sign if isinstance(f, Arithmetic) else None) for f in self.features],
        )


def fit_with_generated(request: FitRequest, fit: Fit) -> Fitted:
    """Fits with the features that the train rows give evidence for, or as it is if there are none."""
    targets = TrainTargets(request.train, request.outcome, request.seed_from(), request.gap)
    picked = search_features(targets, strict=request.spec.generate_features == "auto")
    if not picked.features:
        return fit(request)
    sources: dict[str, tuple[str, str]] = {}
    for feature, block in zip(picked.features, picked.blocks, strict=True):
        for _ in range(block.shape[1]):
            name = feature.name
            while name in sources or name in request.train.X:
                name += "'"
            sources[name] = feature.columns
    model = WithGenerated(Fitted(), picked.features, picked.categories, sources)
    train = _with_columns(request.train, list(sources), picked.blocks)
    return replace(
        model, inner=fit(replace(request, train=train, val=request.val and model.extended(request.val)))
    )


def _with_columns(rows: Rows, names: list[str], blocks: Sequence[np.ndarray]) -> Rows:
    added = pd.DataFrame(np.hstack(blocks), rows.X.index, names, copy=False)
    return replace(rows, X=pd.concat([rows.X, added], axis=1))
