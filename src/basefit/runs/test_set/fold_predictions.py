"""Held-out rows as the fold models predict them, so that their score compares with val's."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from basefit.data.samples import Head
from basefit.evaluation.final_models import refits
from basefit.evaluation.gap_noise import ByFold
from basefit.evaluation.setup import Setup
from basefit.models.fitted import Average, Fitted
from basefit.runs.test_set.opening import predictions_of


def predict_by_fold(setup: Setup, heads: Sequence[Head], models: Sequence[Fitted], val: ByFold) -> ByFold:
    """Each fold model's predictions of the rows of `heads`, at that fold's threshold.

    The mean of the fold models is better than any of them, so its test score would beat val by design.
    A refit has no fold models, and stands in for them all.
    """
    by_head = []
    for head, model, folds in zip(heads, models, zip(*val, strict=True), strict=True):
        thresholds = [
            None if p.threshold is None or not len(p.y) else float(np.max(p.threshold)) for p in folds
        ]
        if isinstance(model, Average) and len(model.members) == len(val) > 1 and not refits(setup):
            predicted = [predictions_of(head, member, None) for member in model.members]
        else:
            predicted = [predictions_of(head, model, None)] * len(val)
        by_head.append(
            [replace(p, threshold=threshold) for p, threshold in zip(predicted, thresholds, strict=True)]
        )
    return list(zip(*by_head, strict=True))
