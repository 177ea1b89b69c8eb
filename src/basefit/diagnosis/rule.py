"""From evidence to a verdict. docs/diagnosis.md gives the rule in words."""

import math
from dataclasses import dataclass
from enum import Enum

from basefit.config.schema import Evaluation
from basefit.diagnosis.evidence import Evidence, Standing, confidence, upper_bound
from basefit.evaluation.intervals import Difference

# Finding no fault takes this many times the rows that finding one does.
NO_FAULT_ROWS_FACTOR = 3
# A skill or a lead of this size may not hide in the noise of a verdict that denies it.
HIDDEN_SKILL = 0.5
# Less skill than this is not worth telling from the dummy's.
SLIGHT_SKILL = 0.05


class Reason(Enum):
    """Why a verdict was given. Several reasons share a verdict."""

    FEW_ROWS = "few_rows"
    UNSURE_SIGNAL = "unsure_signal"
    UNSURE_LEAD = "unsure_lead"
    NO_REFERENCE = "no_reference"
    BLUNT_METRIC = "blunt_metric"
    NO_SCALE = "no_scale"
    NO_SIGNAL = "no_signal"
    BOTH = "both"
    OVERFIT = "overfit"
    UNDERFIT = "underfit"
    SHORT_OF_GOAL = "short_of_goal"
    GOOD = "good"


NOISY = (Reason.FEW_ROWS, Reason.UNSURE_SIGNAL, Reason.UNSURE_LEAD)


@dataclass(frozen=True)
class Ruling:
    reason: Reason
    advice: tuple[str, ...]
    rival: str | None = None  # the reference that the verdict rests on
    mended_by: str | None = None  # or else the kind of suggestion

    @property
    def is_fault(self) -> bool:
        return self.reason in (Reason.OVERFIT, Reason.UNDERFIT, Reason.BOTH)

    @property
    def verdict(self) -> str:
        if self.reason in (*NOISY, Reason.NO_REFERENCE, Reason.BLUNT_METRIC, Reason.NO_SCALE):
            return "inconclusive"
        return "underfit" if self.reason is Reason.SHORT_OF_GOAL else str(self.reason.value)


def decide(evidence: Evidence, limits: Evaluation, is_dummy: bool = False, advised: bool = False) -> Ruling:
    """`advised`: a change is known to help, so a lead within the noise need not hold up the verdict."""
    few = too_few(evidence.val_rows, evidence.rare_rows, limits)
    if math.isnan(evidence.dummy) and not few:
        return Ruling(Reason.NO_SCALE, ())
    if few or math.isnan(evidence.own.skill.mean):
        return Ruling(Reason.FEW_ROWS, ("more_rows",))
    decision = (
        _by_references(evidence, limits, advised)
        if evidence.references
        else _by_gap(evidence, limits, is_dummy)
    )
    finds_no_fault = decision.reason in (Reason.GOOD, Reason.NO_SIGNAL, Reason.SHORT_OF_GOAL)
    if finds_no_fault and evidence.val_rows < NO_FAULT_ROWS_FACTOR * limits.min_val_rows:
        return Ruling(Reason.FEW_ROWS, ("more_rows",))
    return decision


def too_few(rows: int, rare_rows: int | None, limits: Evaluation) -> bool:
    return rows < limits.min_val_rows or (rare_rows is not None and 2 * rare_rows < limits.min_val_rows)


def _by_references(evidence: Evidence, limits: Evaluation, advised: bool) -> Ruling:
    if not any(_beats_dummy(standing, limits) for standing in evidence.models.values()):
        return _without_signal(evidence, limits)
    references = evidence.references
    rivals = sorted(references, key=lambda name: -references[name].lead.mean)
    for name in rivals:
        if does_better(references[name].lead, evidence, limits):
            return _behind(evidence, name, limits)
    for name in rivals:
        lead = references[name].lead
        large = lead.mean >= 2 * limits.margin * evidence.error > 0
        unsettled = large and not advised and confidence(lead) < limits.lead_confidence
        # A reference that fails on a few rows, or on a forecast's early folds, is noisy and no rival.
        fails = lead.mean < (0 if evidence.forecast else -evidence.material(2 * limits.margin))
        if unsettled or (upper_bound(lead, limits.lead_confidence) > HIDDEN_SKILL and not fails):
            return Ruling(Reason.UNSURE_LEAD, ("more_rows",), name)
    return _level(evidence, limits, rivals[0])


def does_better(lead: Difference, evidence: Evidence, limits: Evaluation) -> bool:
    """Surely by the margin; or surely at all, and probably by twice the margin."""
    # Where little can be predicted, losing half of it is material too.
    half = evidence.models[evidence.best].skill.mean / 2
    margin, twice = (min(evidence.material(times * limits.margin), half) for times in (1, 2))
    least = 2 * lead.mean - upper_bound(lead, limits.lead_confidence)
    return least > 0 and (least >= margin or lead.mean >= twice)


def _by_gap(evidence: Evidence, limits: Evaluation, is_dummy: bool) -> Ruling:
    """The provisional rule, with the dummy as the only reference."""
    own = evidence.own
    if is_dummy:
        return Ruling(Reason.UNDERFIT, ("richer_model",))
    if own.gap >= limits.large_gap and loses_to_dummy(own, limits):
        return Ruling(Reason.OVERFIT, ("simpler_model", "more_rows"))
    # A forest's gap is always large. Only another model can show whether it costs anything.
    if own.gap >= limits.large_gap and _beats_dummy(own, limits):
        return Ruling(Reason.NO_REFERENCE, ())
    return _level(evidence, limits, None) if _beats_dummy(own, limits) else _without_signal(evidence, limits)


def _beats_dummy(standing: Standing, limits: Evaluation) -> bool:
    if confidence(standing.skill) >= limits.signal_confidence:
        return True
    # A few folds, or one outlier, make the first test weak. The ranks then vouch for a lead in score.
    return standing.ranks >= limits.signal_confidence and standing.skill.mean >= SLIGHT_SKILL / 2


def loses_to_dummy(standing: Standing, limits: Evaluation) -> bool:
    return 1 - confidence(standing.skill) >= limits.lead_confidence


def _without_signal(evidence: Evidence, limits: Evaluation) -> Ruling:
    best = evidence.models[evidence.best].skill
    # The doubt that a near miss leaves: 97.5% where 99% is asked for.
    nearly = 1 - 2.5 * (1 - limits.signal_confidence)
    if best.mean >= HIDDEN_SKILL or (best.mean >= SLIGHT_SKILL and confidence(best) >= nearly):
        return Ruling(Reason.UNSURE_SIGNAL, ("more_rows",), evidence.best)
    if any(standing.ranks >= limits.signal_confidence for standing in evidence.models.values()):
        return Ruling(Reason.BLUNT_METRIC, ("better_features", "more_rows"), evidence.best)
    return Ruling(Reason.NO_SIGNAL, ("better_features",), evidence.best)


def _behind(evidence: Evidence, rival: str, limits: Evaluation) -> Ruling:
    own = evidence.own
    above_train = evidence.ahead(evidence.models[rival].val, own.train)
    if own.gap >= limits.large_gap and above_train >= evidence.material(limits.margin):
        return Ruling(Reason.BOTH, ("richer_model", "more_rows"), rival)
    # A gap that accounts for the whole lead is large, whatever its size: the model fits its train rows well.
    if own.gap >= min(limits.large_gap, evidence.models[rival].lead.mean):
        return Ruling(Reason.OVERFIT, ("simpler_model", "more_rows"), rival)
    return Ruling(Reason.UNDERFIT, ("richer_model",), rival)


def _level(evidence: Evidence, limits: Evaluation, rival: str | None) -> Ruling:
    """No model does better, so what is left to gain lies in the data."""
    more_rows = ("more_rows",) if evidence.own.gap >= limits.large_gap else ()
    if limits.goal is not None and all(_misses_goal(evidence, s, limits) for s in evidence.models.values()):
        first = ("better_features",) if rival else ("richer_model", "better_features")
        return Ruling(Reason.SHORT_OF_GOAL, first + more_rows, rival)
    if more_rows and _still_learning(evidence, limits):
        return Ruling(Reason.GOOD, ("more_rows", "better_features"), rival)
    return Ruling(Reason.GOOD, ("better_features", *more_rows), rival)


def _misses_goal(evidence: Evidence, standing: Standing, limits: Evaluation) -> bool:
    assert limits.goal is not None
    return evidence.ahead(limits.goal, evidence.dummy) > upper_bound(standing.skill, limits.lead_confidence)


def _still_learning(evidence: Evidence, limits: Evaluation) -> bool:
    """A simple model that keeps up with no gap of its own shows that rows are not what is short."""
    simple = [own for name, own in evidence.references.items() if name == "linear" or own.classical]
    return all(
        own.gap >= limits.large_gap or own.lead.mean <= -evidence.material(limits.margin)
        for own in simple or [evidence.own]
    )
