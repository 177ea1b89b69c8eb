"""Calibration and the decision threshold, as adjustments that cross-validation learns inside each fold.

The threshold is picked second, on the calibrated probabilities.
"""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import Any

from basefit.decisions.calibration import Calibrator, fit_calibrator
from basefit.decisions.threshold import ThresholdRule, threshold_rule
from basefit.errors import count
from basefit.evaluation.adjustments import Adjuster, Adjustment
from basefit.evaluation.metric import is_dotted_path
from basefit.evaluation.predictions import Predictions


class CalibrationAdjuster(Adjuster):
    """Calibrates the probabilities under `model.calibrate=true`."""

    @property
    def learns(self) -> bool:
        return self.model.calibrate and any(head.outcome.has_classes for head in self.setup.task.heads)

    def learn(self, held_out: Predictions) -> Adjustment:
        if not (self.learns and held_out.outcome.has_classes):
            return Adjustment()
        p = held_out
        return fit_calibrator(p.values, p.y, p.weight, p.outcome.classes) or Adjustment()

    def notes(self, by_fold: Sequence[Sequence[Adjustment]]) -> tuple[str, ...]:
        of_classes = [index for index, head in enumerate(self.setup.task.heads) if head.outcome.has_classes]
        missed = sum(any(not isinstance(fold[index], Calibrator) for index in of_classes) for fold in by_fold)
        if not (self.learns and missed):
            return ()
        return (f"Too few train rows to calibrate on: {count(missed, 'fold')} went without model.calibrate.",)

    def details(self, by_head: Sequence[Adjustment]) -> dict[str, Any]:
        if not self.learns:
            return {}
        return {"calibration": [asdict(step) if isinstance(step, Calibrator) else None for step in by_head]}

    def restore(self, details: Mapping[str, Any]) -> Sequence[Adjustment] | None:
        stored = details.get("calibration") or [None] * len(self.setup.task.heads)
        return [Calibrator(**numbers) if numbers else Adjustment() for numbers in stored]


@dataclass(frozen=True)
class Threshold(Adjustment):
    """The probability from which a row is called positive. None leaves the decision to the model."""

    threshold: float | None

    def adjust(self, predictions: Predictions) -> Predictions:
        return replace(predictions, threshold=self.threshold)


class ThresholdAdjuster(Adjuster):
    """Sets the threshold by `evaluation.threshold` or `evaluation.costs`."""

    @cached_property
    def rule(self) -> ThresholdRule:
        return threshold_rule(self.setup.config.evaluation, self.setup.task.heads[0].outcome)

    @property
    def learns(self) -> bool:
        return self.rule.metric is not None

    def learn(self, held_out: Predictions) -> Threshold:
        return Threshold(self.rule.pick(held_out))

    def learn_for_new_rows(self, out_of_fold: Predictions, scored: Predictions) -> Threshold:
        """The threshold for new rows, from the stored predictions unless a calibrator changes their scale."""
        return self.learn(out_of_fold if self.model.calibrate else scored)

    def check(self) -> None:
        for head in self.setup.task.heads:
            rows, metric = head.samples, threshold_rule(self.setup.config.evaluation, head.outcome).metric
            if metric and not is_dotted_path(metric.name):
                # A scorer refuses weights, for one, only when it is called.
                metric.score(Predictions(head.outcome, rows.row, rows.y, rows.y, rows.weight).flawless())


ADJUSTERS = (CalibrationAdjuster, ThresholdAdjuster)
