"""Adjustments: what is learned from a model's held-out predictions, and applied to its later ones.

A blend's weights are one. Features add others, such as calibration and the decision threshold, by listing
subclasses of `Adjuster` as `ADJUSTERS` in their `adjusters.py`. They are learned and applied in that order.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from basefit.config.schema import Model
from basefit.data.outcome import Outcome
from basefit.evaluation.predictions import Predictions
from basefit.evaluation.setup import Setup
from basefit.extensions import ExtensionPoint
from basefit.models.fitted import Fitted


class Adjustment:
    """A learned change to the predictions of one head. This base class changes nothing."""

    threshold: float | None = None  # a decision threshold is kept beside the model, and not inside it

    def adjust(self, predictions: Predictions) -> Predictions:
        return predictions

    def adjust_model(self, model: Fitted, outcome: Outcome) -> Fitted:
        """The model whose predictions are the adjusted ones."""
        return model


@dataclass(frozen=True)
class Adjuster:
    """Learns one kind of adjustment for one model. A subclass defines `learns` and `learn`."""

    setup: Setup
    model: Model  # as it was asked for, with the members that sit out on this task

    @property
    def learns(self) -> bool:
        """Whether the config gives it anything to learn. Held-out predictions can cost a fit a fold."""
        raise NotImplementedError

    def learn(self, held_out: Predictions) -> Adjustment:
        """From predictions that carry the earlier adjustments. With no rows, it returns its default."""
        raise NotImplementedError

    def learn_for_new_rows(self, out_of_fold: Predictions, scored: Predictions) -> Adjustment:
        """From the val rows of all folds.

        `out_of_fold` carries the earlier adjustments that new rows get, and `scored` each fold's.
        """
        return self.learn(out_of_fold)

    def check(self) -> None:
        """Refuses a config that cannot work on this task, before anything is fitted."""

    def notes(self, by_fold: Sequence[Sequence[Adjustment]]) -> tuple[str, ...]:
        """What the user should know of the adjustments that were learned, by fold and then by head."""
        return ()

    def details(self, by_head: Sequence[Adjustment]) -> dict[str, Any]:
        """The adjustments for new rows, as JSON for the result's `model_details`."""
        return {}

    def restore(self, details: Mapping[str, Any]) -> Sequence[Adjustment] | None:
        """What a refit needs of each head's adjustment, read back from `details`. None if it is not there."""
        return [Adjustment()] * len(self.setup.task.heads)


ADJUSTERS = ExtensionPoint[type[Adjuster]]("adjusters", "ADJUSTERS")
# Those of one head: one from each adjuster, in order.
Adjustments = tuple[Adjustment, ...]


def learn_adjustments(
    adjusters: Sequence[Adjuster], held_out: Predictions, scored: Predictions | None = None
) -> Adjustments:
    """Each adjuster learns from what those before it leave. With `scored`, they learn for new rows."""
    learned = []
    for adjuster in adjusters:
        step = adjuster.learn(held_out) if scored is None else adjuster.learn_for_new_rows(held_out, scored)
        learned.append(step)
        held_out = step.adjust(held_out)
    return tuple(learned)


def adjusted(predictions: Predictions, adjustments: Adjustments) -> Predictions:
    """The predictions after each adjustment in turn."""
    for adjustment in adjustments:
        predictions = adjustment.adjust(predictions)
    return predictions


def adjusted_model(model: Fitted, outcome: Outcome, adjustments: Adjustments) -> Fitted:
    """The model under these adjustments, in place of any that it had."""
    model = model.unadjusted
    for adjustment in adjustments:
        model = adjustment.adjust_model(model, outcome)
    return model


def threshold_of(adjustments: Adjustments) -> float | None:
    """The decision threshold that they set, if any."""
    return next((step.threshold for step in reversed(adjustments) if step.threshold is not None), None)
