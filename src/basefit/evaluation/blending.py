"""A fold's blend weights and threshold, picked without the targets of its val rows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from basefit.evaluation.predictions import Predictions
from basefit.evaluation.threshold import ThresholdRule
from basefit.models.aim import Aim
from basefit.models.blend import blend_weights, equal_weights, mix


@dataclass(frozen=True)
class MemberPredictions:
    """Some rows, and each member's predictions of them. A model that is no blend is its one member."""

    truth: Predictions  # its values are the first member's
    members: tuple[np.ndarray, ...]

    def mixed(self, weights: Sequence[float], threshold: float | None = None) -> Predictions:
        values = self.members[0] if len(self.members) == 1 else mix(self.members, weights)
        return replace(self.truth, values=values, threshold=threshold)

    def without(self, rows: np.ndarray) -> "MemberPredictions":
        kept = np.flatnonzero(~np.isin(self.truth.row, rows))
        return MemberPredictions(self.truth.take(kept), tuple(values[kept] for values in self.members))


@dataclass(frozen=True)
class Choice:
    weights: tuple[float, ...]
    threshold: float | None


def joined(parts: Sequence[MemberPredictions]) -> MemberPredictions:
    first = parts[0].truth
    members = tuple(np.concatenate(values) for values in zip(*(part.members for part in parts), strict=True))
    row, y = (np.concatenate([getattr(part.truth, name) for part in parts]) for name in ("row", "y"))
    weights = [part.truth.weight for part in parts if part.truth.weight is not None]
    return MemberPredictions(
        Predictions(first.outcome, row, y, members[0], np.concatenate(weights) if weights else None), members
    )


def choose(
    evidence: MemberPredictions | None,
    members: int,
    rule: ThresholdRule,
    aim: Aim,
    weighs: bool,
    least: float = 0.0,
) -> Choice:
    """The weights, and then the cut for the blend that they give. A weight under `least` becomes 0."""
    if evidence is None or not len(evidence.truth.y):
        return Choice(equal_weights(members), rule.pick(None))
    truth = evidence.truth
    weights = (
        blend_weights(evidence.members, truth.y, truth.weight, aim, least)
        if weighs
        else equal_weights(members)
    )
    return Choice(weights, rule.pick(evidence.mixed(weights)))
