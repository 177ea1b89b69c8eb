"""A fold's blend weights, calibrator and threshold, picked without the targets of its val rows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from basefit.decisions.calibration import Calibrator, fit_calibrator
from basefit.decisions.threshold import ThresholdRule
from basefit.evaluation.predictions import Predictions
from basefit.models.blend import blend_weights, equal_weights, mix
from basefit.models.statistic import TargetStatistic


@dataclass(frozen=True)
class Choice:
    weights: tuple[float, ...]
    threshold: float | None = None
    calibrator: Calibrator | None = None


@dataclass(frozen=True)
class MemberPredictions:
    """Some rows, and each member's predictions of them. A model that is no blend is its one member."""

    truth: Predictions  # its values are the first member's
    members: tuple[np.ndarray, ...]

    def mixed(self, choice: Choice) -> Predictions:
        values = self.members[0] if len(self.members) == 1 else mix(self.members, choice.weights)
        mixed = replace(self.truth, values=values, threshold=choice.threshold)
        if choice.calibrator is None:
            return mixed
        return replace(mixed, values=choice.calibrator.apply(values), decision=None)

    def without(self, rows: np.ndarray) -> "MemberPredictions":
        kept = np.flatnonzero(~np.isin(self.truth.row, rows))
        return MemberPredictions(self.truth.take(kept), tuple(values[kept] for values in self.members))


def joined(parts: Sequence[MemberPredictions]) -> MemberPredictions:
    first = parts[0].truth
    members = tuple(np.concatenate(values) for values in zip(*(part.members for part in parts), strict=True))
    row, y = (np.concatenate([getattr(part.truth, name) for part in parts]) for name in ("row", "y"))
    weight, scale = (
        None
        if getattr(first, name) is None
        else np.concatenate([getattr(part.truth, name) for part in parts])
        for name in ("weight", "scale")
    )
    return MemberPredictions(Predictions(first.outcome, row, y, members[0], weight, scale=scale), members)


def choose(
    evidence: MemberPredictions | None,
    members: int,
    rule: ThresholdRule,
    aim: TargetStatistic,
    weighs: bool,
    least: float = 0.0,
    calibrates: bool = False,
) -> Choice:
    """The weights, a calibrator for the blend they give, and then the cut. A weight under `least` is 0."""
    if evidence is None or not len(evidence.truth.y):
        return Choice(equal_weights(members), rule.pick(None))
    truth = evidence.truth
    weights = (
        blend_weights(evidence.members, truth.y, truth.weight, aim, least, truth.scale)
        if weighs
        else equal_weights(members)
    )
    choice = Choice(weights)
    if calibrates and truth.outcome.has_classes:
        blend = evidence.mixed(choice).values
        choice = replace(
            choice, calibrator=fit_calibrator(blend, truth.y, truth.weight, truth.outcome.classes)
        )
    return replace(choice, threshold=rule.pick(evidence.mixed(choice)))
