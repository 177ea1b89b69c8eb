"""The verdict rule: from the evidence to good, overfit, underfit, both, no_signal or inconclusive.

The terms, with their keys under `evaluation`:
- A model *beats the dummy* in score with `signal_confidence`, or in the rank test with a little skill.
- The *margin* is the share `margin` of the model's error; of its square root for a squared error.
- A reference or a change *does better* if, with `lead_confidence`, it leads by the margin; or if it leads
  with that confidence and its mean lead is twice the margin. A reference needs at most half the best skill.
- The *gap* is train skill minus val skill, without any gap that the dummy has too. It is *large* from
  `large_gap`.

The first step that matches gives the verdict:
1. inconclusive: there are under `min_val_rows` val rows, or under half as many of the rarer class, or the
   dummy or the model has no score.
2. No model beats the dummy. There may still be a signal: the best one nearly does, the rank test sees one
   that the metric misses, a feature is related to the target, or the rows are too few to show one. That is
   inconclusive, or overfit if there is a sign of it and a reference does better than a model with a large
   gap. Otherwise no_signal.
3. A reference does better. both if the gap is large and the reference's val score leads even the model's
   train score by the margin and a third of its lead; overfit if the gap is large, or at least the lead;
   otherwise underfit.
4. inconclusive: a reference has a large but unproven lead and no suggestion helps, or its lead is so noisy
   that it could be very large. In a quick run, the margin is a large lead.
5. underfit: every model falls short of `goal` by more than noise.
6. good.

no_signal, and steps 5 and 6, need three times `min_val_rows`, and are inconclusive with fewer.

With the dummy as the only reference, nothing can show good or no_signal. A large gap is then overfit if the
model loses to the dummy. The dummy itself is underfit, and the rest is inconclusive.

Last, `verdict._reconcile` turns good, or step 4, into a fault if a suggestion does better. Where that is a
simpler or a richer setting of the model itself, it also says which fault, whatever the gap.
"""

import math
from dataclasses import dataclass
from enum import Enum

from basefit.config.schema import Evaluation
from basefit.diagnosis.evidence import Evidence, ModelScores, confidence, upper_bound

# Finding no fault takes this many times the rows that finding one does.
NO_FAULT_ROWS_FACTOR = 3
# Denying a signal takes this many times those rows. By default fewer would hide a correlation of 0.3.
NO_SIGNAL_ROWS_FACTOR = 10
# A skill or a lead of this size may not hide in the noise of a verdict that denies it.
MAX_HIDDEN_SKILL = 0.5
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
    """What the rule decided: the reason for the verdict, and the kinds of advice, best first."""

    reason: Reason
    advice: tuple[str, ...]
    rival: str | None = None  # the reference that the verdict rests on
    fixed_by: str | None = None  # or else the kind of suggestion

    @property
    def is_fault(self) -> bool:
        return self.reason in (Reason.OVERFIT, Reason.UNDERFIT, Reason.BOTH)

    @property
    def verdict(self) -> str:
        if self.reason in (*NOISY, Reason.NO_REFERENCE, Reason.BLUNT_METRIC, Reason.NO_SCALE):
            return "inconclusive"
        return "underfit" if self.reason is Reason.SHORT_OF_GOAL else str(self.reason.value)


def decide(
    evidence: Evidence, limits: Evaluation, is_dummy: bool = False, has_suggestion: bool = False
) -> Ruling:
    """Apply the rule. With `has_suggestion`, a lead within the noise does not hold up the verdict."""
    few = too_few(evidence.val_rows, evidence.rare_rows, limits)
    if math.isnan(evidence.dummy) and not few:
        return Ruling(Reason.NO_SCALE, ())
    if few or math.isnan(evidence.model.skill.mean):
        return Ruling(Reason.FEW_ROWS, ("more_rows",))
    ruling = (
        _by_references(evidence, limits, has_suggestion)
        if evidence.references
        else _by_gap(evidence, limits, is_dummy)
    )
    finds_no_fault = ruling.reason in (Reason.GOOD, Reason.NO_SIGNAL, Reason.SHORT_OF_GOAL)
    if finds_no_fault and evidence.val_rows < NO_FAULT_ROWS_FACTOR * limits.min_val_rows:
        return Ruling(Reason.FEW_ROWS, ("more_rows",))
    return ruling


def too_few(rows: int, rare_rows: int | None, limits: Evaluation) -> bool:
    """Whether the val rows are too few for any verdict."""
    return rows < limits.min_val_rows or (rare_rows is not None and 2 * rare_rows < limits.min_val_rows)


def _by_references(evidence: Evidence, limits: Evaluation, has_suggestion: bool) -> Ruling:
    references = evidence.references
    rivals = sorted(references, key=lambda name: -references[name].lead.mean)
    if not any(beats_dummy(scores, limits) for scores in evidence.models.values()):
        return _without_signal(evidence, limits, rivals[0])
    # Where little can be predicted, losing half of it is material too.
    half = evidence.models[evidence.best].skill.mean / 2
    for name in rivals:
        if _leads(name, evidence, limits, half):
            return _fault_against(evidence, name, limits)
    # No lead that could be a fault is left to good, so that a sweep's quick verdicts follow its ranking.
    small = min(evidence.material(limits.margin), half)
    for name in rivals:
        lead = references[name].lead
        large = lead.mean >= (small if evidence.quick else 2 * limits.margin * evidence.error) > 0
        unsettled = large and not has_suggestion
        # A reference that fails on a few rows, or on a forecast's early folds, is noisy and no rival.
        fails = lead.mean < (0 if evidence.forecast else -evidence.material(2 * limits.margin))
        if unsettled or (upper_bound(lead, limits.lead_confidence) > MAX_HIDDEN_SKILL and not fails):
            return Ruling(Reason.UNSURE_LEAD, ("more_rows",), name)
    return _no_model_better(evidence, limits, rivals[0])


def does_better(
    gain: float, lower_bound: float, evidence: Evidence, limits: Evaluation, enough: float = math.inf
) -> bool:
    """Whether a gain in skill is surely the margin; or sure, and probably twice the margin."""
    margin, twice = (min(evidence.material(times * limits.margin), enough) for times in (1, 2))
    return lower_bound > 0 and (lower_bound >= margin or gain >= twice)


def _leads(name: str, evidence: Evidence, limits: Evaluation, enough: float = math.inf) -> bool:
    lead = evidence.references[name].lead
    lower_bound = 2 * lead.mean - upper_bound(lead, limits.lead_confidence)
    return does_better(lead.mean, lower_bound, evidence, limits, enough)


def _by_gap(evidence: Evidence, limits: Evaluation, is_dummy: bool) -> Ruling:
    """The rule with the dummy as the only reference."""
    model = evidence.model
    if is_dummy:
        return Ruling(Reason.UNDERFIT, ("richer_model",))
    if model.gap >= limits.large_gap and loses_to_dummy(model, limits):
        return Ruling(Reason.OVERFIT, ("simpler_model", "more_rows"))
    # A forest's gap is always large, and a stump's small. Only another model can show what either costs.
    return Ruling(Reason.NO_REFERENCE, ())


def beats_dummy(scores: ModelScores, limits: Evaluation) -> bool:
    if confidence(scores.skill) >= limits.signal_confidence:
        return True
    # A few folds, or one outlier, make the first test weak. The ranks then vouch for a lead in score.
    return scores.rank_confidence >= limits.signal_confidence and scores.skill.mean >= SLIGHT_SKILL / 2


def loses_to_dummy(scores: ModelScores, limits: Evaluation) -> bool:
    return 1 - confidence(scores.skill) >= limits.lead_confidence


def near_confidence(limits: Evaluation) -> float:
    """The confidence of a near miss, which leaves a doubt: 97.5% where 99% is asked for."""
    return 1 - 2.5 * (1 - limits.signal_confidence)


def _without_signal(evidence: Evidence, limits: Evaluation, rival: str) -> Ruling:
    best, nearly = evidence.models[evidence.best].skill, near_confidence(limits)
    close = best.mean >= MAX_HIDDEN_SKILL or (best.mean >= SLIGHT_SKILL and confidence(best) >= nearly)
    ranks = any(scores.rank_confidence >= limits.signal_confidence for scores in evidence.models.values())
    related, is_table = evidence.association >= nearly, not evidence.forecast
    beaten = evidence.dummy != evidence.perfect and _leads(rival, evidence, limits)
    if (close or ranks or related) and is_table and beaten and evidence.model.gap >= limits.large_gap:
        return Ruling(Reason.OVERFIT, ("simpler_model", "more_rows"), rival)
    if ranks and not close:
        return Ruling(Reason.BLUNT_METRIC, ("better_features", "more_rows"), evidence.best)
    if close or related or (is_table and evidence.telling_rows < NO_SIGNAL_ROWS_FACTOR * limits.min_val_rows):
        return Ruling(Reason.UNSURE_SIGNAL, ("more_rows",), evidence.best)
    return Ruling(Reason.NO_SIGNAL, ("better_features",), evidence.best)


def _fault_against(evidence: Evidence, rival: str, limits: Evaluation) -> Ruling:
    model = evidence.model
    above_train = evidence.ahead(evidence.models[rival].val, model.train)
    lead = evidence.models[rival].lead.mean
    if model.gap >= limits.large_gap and above_train >= max(evidence.material(limits.margin), lead / 3):
        return Ruling(Reason.BOTH, ("richer_model", "more_rows"), rival)
    # A gap that accounts for the whole lead is large, whatever its size: the model fits its train rows well.
    if model.gap >= min(limits.large_gap, lead):
        return Ruling(Reason.OVERFIT, ("simpler_model", "more_rows"), rival)
    return Ruling(Reason.UNDERFIT, ("richer_model",), rival)


def _no_model_better(evidence: Evidence, limits: Evaluation, rival: str) -> Ruling:
    """The ruling where no model does better, so that what is left to gain lies in the data."""
    more_rows = ("more_rows",) if evidence.model.gap >= limits.large_gap else ()
    if limits.goal is not None and all(
        _misses_goal(evidence, scores, limits) for scores in evidence.models.values()
    ):
        first = ("richer_model", "better_features") if evidence.quick else ("better_features",)
        return Ruling(Reason.SHORT_OF_GOAL, first + more_rows, rival)
    if more_rows and _still_learning(evidence, limits):
        return Ruling(Reason.GOOD, ("more_rows", "better_features"), rival)
    return Ruling(Reason.GOOD, ("better_features", *more_rows), rival)


def _misses_goal(evidence: Evidence, scores: ModelScores, limits: Evaluation) -> bool:
    assert limits.goal is not None
    return evidence.ahead(limits.goal, evidence.dummy) > upper_bound(scores.skill, limits.lead_confidence)


def _still_learning(evidence: Evidence, limits: Evaluation) -> bool:
    """Whether more rows may help. A simple model that keeps up without a gap shows that they will not."""
    simple = [scores for name, scores in evidence.references.items() if name == "linear" or scores.classical]
    return all(
        scores.gap >= limits.large_gap or scores.lead.mean <= -evidence.material(limits.margin)
        for scores in simple or [evidence.model]
    )
