"""The score against the number of train rows, and what twice as many would give."""

from dataclasses import replace

import numpy as np

from basefit.diagnosis.evidence import Evidence
from basefit.diagnosis.result import CurvePoint, Doubled, LearningCurve
from basefit.diagnosis.subsets import refit, row_roles, share_of, study_folds
from basefit.evaluation.crossval import CrossValidation
from basefit.evaluation.intervals import mean_defined, spread
from basefit.evaluation.metric import Metric
from basefit.evaluation.setup import Setup

SHARES = (0.125, 0.25, 0.5, 0.75)
# Errors fall as rows ** -exponent: by 1 for a model of fixed size, more slowly for a flexible one.
EXPONENTS = np.linspace(0.25, 1, 16)


def learning_curve(setup: Setup, cv: CrossValidation, evidence: Evidence) -> LearningCurve:
    """Refit on shares of each fold's train rows, and extrapolate to twice the rows by a power law."""
    metric, chosen, table, latest = setup.metric, study_folds(setup), row_roles(setup), setup.time_ordered
    folds = [setup.folds[number] for number in chosen]
    trains = [table[table.index.isin(fold.train)] for fold in folds]
    whole = _point(metric, replace(cv, folds=cv.folds[chosen.start : chosen.stop]), [len(t) for t in trains])
    points = []
    for step, share in enumerate(SHARES):
        setup.progress("learning curve", step, len(SHARES))
        smaller = [
            replace(fold, train=share_of(train, share, latest, setup.config.seed + number))
            for number, (fold, train) in enumerate(zip(folds, trains, strict=True))
        ]
        if fitted := refit(setup, smaller, train=True):
            points.append(_point(metric, fitted, [len(fold.train) for fold in smaller]))
    setup.progress("learning curve", len(SHARES), len(SHARES))
    # With few groups, two shares can hold the same rows.
    defined = {point.rows: point for point in (*points, whole) if point.val is not None}
    curve = LearningCurve(metric.name, tuple(defined.values()), None)
    if len(defined) >= 3 and whole.val is not None:
        gain = doubling_gain(list(defined), [metric.sign * (point.val or 0) for point in curve.points])
        if metric.perfect is not None:
            # No error falls faster than in proportion to the rows.
            gain = min(gain, abs(metric.perfect - whole.val) / 2)
        helps = gain / evidence.span >= evidence.material(setup.config.evaluation.margin) / 2
        curve.doubled = Doubled(2 * whole.rows, whole.val + metric.sign * gain, gain, bool(helps))
    return curve


def doubling_gain(rows: list[int], scores: list[float]) -> float:
    """The rise of the best-fitting power law from the last size to twice that. Higher scores are better."""
    sizes, values = np.array(rows) / rows[-1], np.array(scores)
    fits = []
    for exponent in EXPONENTS:
        # Small samples give noisy scores and follow the law least, so they weigh least.
        (slope, _), misfit, *_ = np.polyfit(sizes**-exponent, values, 1, w=sizes, full=True)
        fits.append((float(np.sum(misfit)), float(slope * (2**-exponent - 1))))
    return max(0.0, min(fits)[1])


def _point(metric: Metric, cv: CrossValidation, sizes: list[int]) -> CurvePoint:
    val = cv.val_scores(metric)
    scores = (mean_defined(cv.train_scores(metric)), mean_defined(val), spread(val))
    return CurvePoint(round(np.mean(sizes)), *(None if np.isnan(score) else score for score in scores))
