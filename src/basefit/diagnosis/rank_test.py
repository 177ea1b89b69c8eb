"""A rank-correlation test for signal, which no metric, threshold, miscalibration or outlier can blunt."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy import special

from basefit.evaluation.predictions import Predictions

Folds = Sequence[Sequence[Predictions]]


def rank_confidence(model: Folds, dummy: Folds, val_over_train: float) -> float:
    """How sure it is that the model departs from the dummy in the direction of the truth."""
    by_fold = [
        (float(np.mean([_correlation(p, base) for p, base in zip(heads, bases, strict=True)])), units)
        for heads, bases in zip(model, dummy, strict=True)
        if (units := min(map(_units, heads))) > 2
    ]
    if not by_fold:
        return 0.5
    correlations, sizes = np.array(by_fold).T
    # The spread by chance is known, so a few folds that happen to agree cannot shrink it.
    variance = np.mean(1 / (sizes - 1))
    if len(by_fold) > 1:
        variance = max(variance, correlations.var(ddof=1)) * (1 / len(by_fold) + val_over_train)
    return float(special.stdtr(sizes.sum() - 1, correlations.mean() / np.sqrt(variance)))


def _units(p: Predictions) -> int:
    return len(np.unique(p.row if p.unit is None else p.unit))


def _correlation(p: Predictions, base: Predictions) -> float:
    """Spearman's correlation of prediction and truth, averaged over the classes; 0 if nothing varies."""
    truth = np.eye(len(p.outcome.classes))[p.y] if p.outcome.has_classes else p.y - base.values
    predicted = p.values - base.values
    ranks = [pd.DataFrame(values).rank().to_numpy() for values in (truth, predicted)]
    first, second = (values - values.mean(axis=0) for values in ranks)
    scale = np.sqrt((first**2).sum(axis=0) * (second**2).sum(axis=0))
    return float(np.mean((first * second).sum(axis=0) / np.where(scale > 0, scale, np.inf)))
