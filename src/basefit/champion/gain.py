"""One model's gain over another on the same folds, with its uncertainty.

This is the corrected t-test, whose weakness is that five folds say little about their own spread. Much of
that spread is the luck of the val rows, which a paired bootstrap measures closely. So the spread is never
taken to be less than that, and only the rest of it is as uncertain as the folds are few (Satterthwaite).
"""

from collections.abc import Sequence

import numpy as np

from basefit.evaluation.intervals import (
    Difference,
    bootstrap_scores,
    mean_defined,
    paired_difference,
    spread,
)
from basefit.evaluation.metric import Metric
from basefit.evaluation.predictions import Predictions

Folds = Sequence[Sequence[Predictions]]
DRAWS, MAX_RESAMPLED_FOLDS = 100, 5
# Scores this close, relative to their size, differ by rounding alone.
TOLERANCE = 1e-9


def paired_gain(metric: Metric, ours: Folds, theirs: Folds, val_over_train: float) -> Difference:
    """Positive when `ours` is better."""
    scores = np.array([[metric.over(heads) for heads in folds] for folds in (ours, theirs)])
    leads = metric.sign * (scores[0] - scores[1])
    scored = np.flatnonzero(np.isfinite(leads))
    if len(scored) and np.allclose(scores[0, scored], scores[1, scored], rtol=TOLERANCE, atol=0):
        return Difference(0.0, 0.0, np.inf)
    by_folds = paired_difference(metric, ours, theirs, val_over_train)
    if len(scored) < 2:
        return by_folds
    resampled = scored[:MAX_RESAMPLED_FOLDS]
    draws = (bootstrap_scores(metric, ours[at], theirs[at], draws=DRAWS) for at in resampled)
    of_rows = mean_defined([spread(first - second) ** 2 for first, second in draws])
    units = sum(
        len(np.unique(p.row if p.unit is None else p.unit)) - 1 for p in (ours[at][0] for at in resampled)
    )
    if not of_rows > 0 or not units:
        return by_folds
    variance = max(spread(leads) ** 2, of_rows)
    df = variance**2 / ((variance - of_rows) ** 2 / by_folds.df + of_rows**2 / units)
    return Difference(by_folds.mean, float(np.sqrt(variance * (1 / len(scored) + val_over_train))), df)
