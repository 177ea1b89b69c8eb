"""Fitted models, and the ways of putting several together."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from basefit.data.samples import Inputs

# Something that a fit decided or met, such as its boosting rounds: a name and a value.
Fact = tuple[str, Any]
# Those of many fits: by name, all the values.
Facts = dict[str, list[Any]]


class Fitted:
    """A picklable model of one head. The defaults are the answers of one that looks at no feature."""

    def predict(self, inputs: Inputs) -> np.ndarray:
        """Numbers in the target's units, or one column of probabilities for each of its classes."""
        raise NotImplementedError

    @property
    def decides(self) -> bool:
        """Whether it has its own way to pick a class, which need not be the likeliest one."""
        return False

    @property
    def unadjusted(self) -> "Fitted":
        """The model without the wrappers that adjustments have put around it."""
        return self

    def votes(self, inputs: Inputs) -> np.ndarray:
        """A column for each class, of which the largest is its pick. They can be averaged."""
        return self.predict(inputs)

    def falls_back(self, inputs: Inputs) -> np.ndarray:
        """For each row, whether it has too little to go on, and gets a simpler prediction."""
        return np.zeros(len(inputs), bool)

    def importance(self) -> dict[str, float] | None:
        """Shares by column of X, if the model has any to give."""
        return None

    def unseen(self, inputs: Inputs) -> dict[str, int]:
        """By column of X, the rows with a category that the model never saw."""
        return {name: int(rows.sum()) for name, rows in self.unseen_rows(inputs).items() if rows.any()}

    def unseen_rows(self, inputs: Inputs) -> dict[str, np.ndarray]:
        return {}

    def facts(self) -> Iterator[Fact]:
        """What fitting decided, such as boosting rounds, as names and JSON values."""
        return iter(())


@dataclass(frozen=True)
class Wrapper(Fitted):
    """A model that changes what another is asked, or what it answers."""

    inner: Fitted

    def importance(self) -> dict[str, float] | None:
        return self.inner.importance()

    def unseen_rows(self, inputs: Inputs) -> dict[str, np.ndarray]:
        return self.inner.unseen_rows(inputs)

    def facts(self) -> Iterator[Fact]:
        return self.inner.facts()


def voted_class(model: Fitted, inputs: Inputs) -> np.ndarray | None:
    """Each row's class, if the model picks one by another rule than the highest probability."""
    return model.votes(inputs).argmax(axis=1) if model.decides else None


def mean_importance(models: Sequence[Fitted], weights: Sequence[float]) -> dict[str, float] | None:
    """The weighted mean of the models' importance, as shares."""
    totals: dict[str, float] = {}
    for model, weight in zip(models, weights, strict=True):
        for name, share in (model.importance() or {}).items():
            totals[name] = totals.get(name, 0) + weight * share
    total = sum(totals.values())
    return {name: value / total for name, value in totals.items()} if total > 0 else None


@dataclass(frozen=True)
class Average(Fitted):
    """The weighted mean of several models: seeds, folds, or a blend's members."""

    members: tuple[Fitted, ...]
    weights: tuple[float, ...]
    alike: bool = False  # fits of one model, which decide as it does; a blend goes by its probabilities

    @staticmethod
    def of(members: Sequence[Fitted]) -> Fitted:
        if len(members) == 1:
            return members[0]
        return Average(tuple(members), (1 / len(members),) * len(members), alike=True)

    @property
    def decides(self) -> bool:
        return self.alike and any(member.decides for member in self.members)

    def votes(self, inputs: Inputs) -> np.ndarray:
        if not self.decides:
            return self.predict(inputs)
        return np.mean([member.votes(inputs) for member in self.members], axis=0)

    def predict(self, inputs: Inputs) -> np.ndarray:
        pairs = zip(self.members, self.weights, strict=True)
        return np.sum([weight * member.predict(inputs) for member, weight in pairs if weight], axis=0)

    def falls_back(self, inputs: Inputs) -> np.ndarray:
        pairs = zip(self.members, self.weights, strict=True)
        return np.any([member.falls_back(inputs) for member, weight in pairs if weight], axis=0)

    def importance(self) -> dict[str, float] | None:
        return mean_importance(self.members, self.weights)

    def unseen_rows(self, inputs: Inputs) -> dict[str, np.ndarray]:
        """A category is unseen only if no member saw it."""
        unseen: dict[str, np.ndarray] = {}
        for member in self.members:
            for name, rows in member.unseen_rows(inputs).items():
                unseen[name] = unseen.get(name, rows) & rows
        return unseen

    def facts(self) -> Iterator[Fact]:
        for member in self.members:
            yield from member.facts()


@dataclass(frozen=True)
class PerSegment(Fitted):
    """A model for each large segment, and a pooled one for all others, new ones too."""

    own: dict[str, Fitted]  # by segment; stored models know it by this name
    pooled: Fitted
    rows: tuple[int, ...]  # train rows served: by each segment's model, then by the pooled one

    def routes(self, inputs: Inputs) -> Iterator[tuple[Fitted, np.ndarray]]:
        rest = np.ones(len(inputs), bool)
        for segment, model in self.own.items():
            inside = np.zeros(len(inputs), bool) if inputs.segment is None else inputs.segment == segment
            rest &= ~inside
            if inside.any():
                yield model, np.flatnonzero(inside)
        if rest.any() or not len(inputs):
            yield self.pooled, np.flatnonzero(rest)

    def predict(self, inputs: Inputs) -> np.ndarray:
        return self._routed(inputs, lambda model, rows: model.predict(rows))

    @property
    def decides(self) -> bool:
        return any(model.decides for model in (*self.own.values(), self.pooled))

    def votes(self, inputs: Inputs) -> np.ndarray:
        return self._routed(inputs, lambda model, rows: model.votes(rows))

    def falls_back(self, inputs: Inputs) -> np.ndarray:
        return self._routed(inputs, lambda model, rows: model.falls_back(rows))

    def _routed(self, inputs: Inputs, ask: Callable[[Fitted, Inputs], np.ndarray]) -> np.ndarray:
        routes = list(self.routes(inputs))
        values = np.concatenate([ask(model, inputs.take(rows)) for model, rows in routes])
        return values[np.argsort(np.concatenate([rows for _, rows in routes]))]

    def importance(self) -> dict[str, float] | None:
        return mean_importance([*self.own.values(), self.pooled], self.rows)

    def unseen_rows(self, inputs: Inputs) -> dict[str, np.ndarray]:
        unseen: dict[str, np.ndarray] = {}
        for model, rows in self.routes(inputs):
            for name, new in model.unseen_rows(inputs.take(rows)).items():
                unseen.setdefault(name, np.zeros(len(inputs), bool))[rows] = new
        return unseen

    def facts(self) -> Iterator[Fact]:
        yield from (("segment_model", segment) for segment in self.own)
        for model in (*self.own.values(), self.pooled):
            yield from model.facts()
