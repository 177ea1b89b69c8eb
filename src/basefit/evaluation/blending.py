"""A blend's weights as an adjustment, and the pruning of members that earn little."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress
from typing import Any

import numpy as np

from basefit.config.schema import Model
from basefit.data.outcome import Outcome
from basefit.evaluation.adjustments import Adjuster, Adjustment, Adjustments
from basefit.evaluation.predictions import Predictions
from basefit.models.blend import blend_weights, mix
from basefit.models.fitted import Average, Fitted
from basefit.models.spec import for_kind, for_task, members_of, with_members


@dataclass(frozen=True)
class BlendWeights(Adjustment):
    """Each member's share of the prediction. They sum to one."""

    weights: tuple[float, ...]

    def adjust(self, predictions: Predictions) -> Predictions:
        if predictions.members is None:
            return predictions
        return replace(predictions, values=mix(predictions.by_member, self.weights), members=None)

    def adjust_model(self, model: Fitted, outcome: Outcome) -> Fitted:
        """The model of a pruned fold has fewer members, and keeps the weights that it has."""
        if isinstance(model, Average) and len(model.members) == len(self.weights) > 1:
            return replace(model, weights=self.weights)
        return model


@dataclass(frozen=True)
class BlendAdjuster(Adjuster):
    """Weighs the members of a blend. The models of `model.average_with` keep their equal shares."""

    min_weight: float = 0.0  # a member that earns less gets none

    @cached_property
    def names(self) -> list[str]:
        """The members that join on this task. Empty for a model that is no blend."""
        return list(members_of(for_task(self.model, self.setup.task))) if self.model.members else []

    @property
    def learns(self) -> bool:
        return len(self.names) > 1

    def learn(self, held_out: Predictions) -> BlendWeights:
        if held_out.members is None or not self.learns:
            count = len(held_out.by_member)
            return BlendWeights((1 / count,) * count)
        p, statistic = held_out, self.setup.metric.statistic
        return BlendWeights(blend_weights(p.by_member, p.y, p.weight, statistic, self.min_weight, p.scale))

    def details(self, by_head: Sequence[Adjustment]) -> dict[str, Any]:
        if not self.names:
            return {}
        weights = [blend.weights for blend in by_head if isinstance(blend, BlendWeights)]
        # A member that sits out for the table's size is listed, with no weight.
        listed = dict.fromkeys(
            members_of(for_kind(self.model, self.setup.task.schema.kind.needs_history)), 0.0
        )
        details: dict[str, Any] = {"blend_weights": listed | self._named(np.mean(weights, axis=0).tolist())}
        if len(weights) > 1:
            details["blend_weights_by_head"] = list(map(self._named, weights))
        return details

    def restore(self, details: Mapping[str, Any]) -> Sequence[Adjustment] | None:
        if not self.learns:
            return super().restore(details)
        by_head = details.get("blend_weights_by_head", [details["blend_weights"]])
        if len(by_head) != len(self.setup.task.heads):
            return None
        return [BlendWeights(tuple(weights[name] for name in self.names)) for weights in by_head]

    def _named(self, weights: Sequence[float]) -> dict[str, float]:
        return dict(zip(self.names, weights, strict=True))


def pruned(model: Model, adjustments: Adjustments) -> tuple[Model, Adjustments]:
    """The blend without the members that have no weight, and the adjustments for what is left of it."""
    blend, *later = adjustments
    assert isinstance(blend, BlendWeights)
    earning = list(compress(members_of(model), blend.weights))
    return with_members(model, earning), (BlendWeights(tuple(filter(None, blend.weights))), *later)
