"""Which of the changes that were tried do help, and what is left when none does."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from basefit.config.schema import Evaluation
from basefit.diagnosis.attempts import Attempt, can_refit
from basefit.diagnosis.command import Command
from basefit.diagnosis.evidence import Evidence, confidence
from basefit.diagnosis.result import Suggestion, Tried
from basefit.diagnosis.rule import Ruling
from basefit.diagnosis.subsets import chosen_folds, refit, roles, share_of
from basefit.evaluation.crossval import CrossValidation
from basefit.evaluation.intervals import Difference, mean_defined, paired_difference
from basefit.evaluation.setup import Setup

# Shared out among the changes that were tried. The corrected error of repeated folds is cautious already:
# docs/benchmarks.md gives how often a suggestion then holds on other rows.
DOUBT = 0.5
SMALLEST_GAIN = 0.01


def suggestions(
    setup: Setup,
    cv: CrossValidation,
    dummy: CrossValidation,
    evidence: Evidence,
    decision: Ruling,
    tried: Sequence[Attempt],
) -> list[tuple[Attempt, Suggestion]]:
    """Those that remove some of the run's error beyond noise, best first."""
    error, limits, found = evidence.error * evidence.span, setup.config.evaluation, []

    def lead(first: CrossValidation, second: CrossValidation) -> Difference:
        own, other = ([fold.val for fold in run.folds] for run in (first, second))
        return paired_difference(setup.metric, own, other, setup.val_over_train)

    for attempt in tried:
        if not (attempt.cv and error > 0):
            continue
        ahead = lead(attempt.cv, cv)
        # A reference with a large lead is held to the verdict's own test, so that the two agree.
        decides = attempt.reference and (decision.is_fault or ahead.mean >= 2 * limits.margin * error)
        sure = limits.lead_confidence if decides else max(limits.lead_confidence, 1 - DOUBT / len(tried))
        # Without signal, any step towards the dummy removes error, and is still no advice.
        if (
            confidence(ahead) < sure
            or ahead.mean < SMALLEST_GAIN * error
            or not lead(attempt.cv, dummy).mean > 0
        ):
            continue
        low, high = ahead.interval(2 * sure - 1)
        val = mean_defined(attempt.cv.val_scores(setup.metric))
        gain = Suggestion(
            attempt.kind, attempt.overrides, val, ahead.mean / error, (low / error, min(high / error, 1))
        )
        found.append((attempt, gain))
    # Two changes that give the very same score are two ways to one model.
    distinct = {pair[1].val: pair for pair in reversed(found)}
    return sorted(distinct.values(), key=lambda pair: -pair[1].gain)


def unproven_lead(
    tried: Sequence[Tried], evidence: Evidence, limits: Evaluation, command: Command
) -> tuple[str, ...]:
    """The best change that leads by twice the margin, which few or uneven folds may fail to prove."""
    leads = {own.overrides: evidence.ahead(own.val, evidence.own.val) for own in tried if own.val is not None}
    large = [words for words, lead in leads.items() if lead >= 2 * limits.margin * evidence.error > 0]
    return next(filter(command.accepts, sorted(large, key=lambda words: -leads[words])), ())


def gain_of_rows(setup: Setup, cv: CrossValidation, evidence: Evidence) -> float | None:
    """The share of the error that the second half of the train rows removes. None if it is not measured."""
    if not can_refit(setup) or setup.config.tuning.method != "none" or evidence.own.classical:
        return None
    chosen, table = chosen_folds(setup), roles(setup)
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
