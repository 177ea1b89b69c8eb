"""Which of the changes that were tried do help, and what is left when none does."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from basefit.config.schema import Evaluation
from basefit.diagnosis.attempts import Attempt, can_refit
from basefit.diagnosis.command import Command
from basefit.diagnosis.evidence import Evidence, confidence
from basefit.diagnosis.racing import MIN_GAIN
from basefit.diagnosis.result import Suggestion, Tried
from basefit.diagnosis.rule import Ruling
from basefit.diagnosis.subsets import refit, row_roles, share_of, study_folds
from basefit.evaluation.crossval import CrossValidation
from basefit.evaluation.intervals import Difference, mean_defined, paired_difference
from basefit.evaluation.setup import Setup

# Divided among the changes tried (Bonferroni), so by default it widens the interval from six changes on. It
# is lax since the corrected error of repeated folds is cautious already: see docs/benchmarks.md#suggestions.
FAMILY_ALPHA = 0.5


def suggestions(
    setup: Setup,
    cv: CrossValidation,
    dummy: CrossValidation,
    evidence: Evidence,
    ruling: Ruling,
    tried: Sequence[Attempt],
) -> list[tuple[Attempt, Suggestion]]:
    """The attempts that remove some of the run's error beyond noise, best first."""
    error, limits, helpful = evidence.error * evidence.span, setup.config.evaluation, []

    def lead(first: CrossValidation, second: CrossValidation) -> Difference:
        first_val, second_val = ([fold.val for fold in run.folds] for run in (first, second))
        return paired_difference(setup.metric, first_val, second_val, setup.val_over_train)

    for attempt in tried:
        if not (attempt.cv and error > 0):
            continue
        ahead = lead(attempt.cv, cv)
        # A reference with a large lead is held to the verdict's own test, so that the two agree.
        decides = attempt.reference and (ruling.is_fault or ahead.mean >= 2 * limits.margin * error)
        level = (
            limits.lead_confidence if decides else max(limits.lead_confidence, 1 - FAMILY_ALPHA / len(tried))
        )
        # Without signal, any step towards the dummy removes error, and is still no advice.
        if confidence(ahead) < level or ahead.mean < MIN_GAIN * error or not lead(attempt.cv, dummy).mean > 0:
            continue
        low, high = ahead.interval(2 * level - 1)
        val = mean_defined(attempt.cv.val_scores(setup.metric))
        suggestion = Suggestion(
            attempt.kind,
            attempt.overrides,
            val,
            ahead.mean / error,
            (low / error, min(high / error, 1)),
            round(2 * level - 1, 4),
        )
        helpful.append((attempt, suggestion))
    # Two changes that give the very same score are two ways to one model.
    distinct = {pair[1].val: pair for pair in reversed(helpful)}
    return sorted(distinct.values(), key=lambda pair: -pair[1].gain)


def unproven_lead(
    tried: Sequence[Tried], evidence: Evidence, limits: Evaluation, command: Command
) -> tuple[str, ...]:
    """The best change that leads by twice the margin, which few or uneven folds may fail to prove."""
    leads = {
        attempt.overrides: evidence.ahead(attempt.val, evidence.model.val)
        for attempt in tried
        if attempt.val is not None
    }
    large = [overrides for overrides, lead in leads.items() if lead >= 2 * limits.margin * evidence.error > 0]
    return next(filter(command.accepts, sorted(large, key=lambda overrides: -leads[overrides])), ())


def gain_of_rows(setup: Setup, cv: CrossValidation, evidence: Evidence) -> float | None:
    """The share of the error that the second half of the train rows removes. None if it is not measured."""
    if not can_refit(setup) or setup.config.tuning.method != "none" or evidence.model.classical:
        return None
    chosen, table = study_folds(setup), row_roles(setup)
    halves = [
        replace(
            fold,
            train=share_of(table[table.index.isin(fold.train)], 0.5, setup.time_ordered, setup.config.seed),
        )
        for fold in setup.folds[chosen.start : chosen.stop]
    ]
    if not (half := refit(setup, halves, train=False)):
        return None
    lost = mean_defined(
        cv.val_scores(setup.metric)[chosen.start : chosen.stop] - half.val_scores(setup.metric)
    )
    lost *= setup.metric.sign / evidence.span
    return float(lost / (evidence.error + lost)) if np.isfinite(lost) and evidence.error + lost > 0 else None
