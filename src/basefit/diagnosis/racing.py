"""Racing: a change is scored fold by fold, and given up once it is unlikely to become a suggestion."""

from collections.abc import Sequence
from dataclasses import replace

from basefit.evaluation.crossval import CrossValidation, adjusters_for, cross_validate
from basefit.evaluation.intervals import mean_defined
from basefit.evaluation.setup import Setup

MIN_GAIN = 0.01  # of the run's error
# Of changes that only just prove their lead over five folds, one fold would lose a sixth, and two lose 5%.
MIN_FOLDS = 2


def race(setup: Setup, rival: CrossValidation) -> CrossValidation | None:
    """The cross-validation, or None if its lead over `rival` falls behind on the way to `MIN_GAIN`.

    Folds are fitted in batches. Each checkpoint is looked at in turn, so `workers` changes no result.
    """
    metric, total, cv = setup.metric, len(setup.folds), CrossValidation(())
    rival_scores, checkpoints = rival.val_scores(metric), _checkpoints(setup)
    error = 0.0 if metric.perfect is None else abs(metric.perfect - mean_defined(rival_scores))
    for seen in (*checkpoints, total):
        if (done := len(cv.folds)) < seen:
            end = next((end for end in checkpoints if end >= max(seen, done + setup.workers)), total)
            batch = cross_validate(replace(setup, folds=setup.folds[done:end]), train=False)
            cv = replace(batch, folds=cv.folds + batch.folds)
        lead = mean_defined(metric.sign * (cv.val_scores(metric)[:seen] - rival_scores[:seen]))
        if seen < total and not lead > MIN_GAIN * error * seen / total:
            return None
    return cv


def _checkpoints(setup: Setup) -> Sequence[int]:
    """The numbers of folds after which the rest can be fitted apart, and still score as in one run."""
    model, total = setup.config.model, len(setup.folds)
    first_repeat = sum(fold.repeat == 0 for fold in setup.folds)
    # A blend's first repeat decides on the members of the others.
    if setup.method == "repeated_kfold" and first_repeat < total:
        return () if model.members else (first_repeat,)
    # An adjustment is learned from the other folds. Early folds in time say little of the later ones.
    if setup.time_ordered or any(adjuster.learns for adjuster in adjusters_for(setup, model)):
        return ()
    return range(MIN_FOLDS, total)
