"""A verdict in two or three plain sentences."""

from basefit.config.schema import Evaluation
from basefit.diagnosis.evidence import RUN_MODEL, Evidence
from basefit.diagnosis.rule import Reason, Ruling, beats_dummy, near_confidence
from basefit.errors import count, figure

# By the kind of suggestion that shows a fault.
FIXED_BY = {
    "simpler_model": "A simpler model or setting does better on val: this one learns noise.",
    "richer_model": "A richer model or setting does better on val: this one misses part of the pattern.",
    "average": "An average with another model does better on val: this one alone misses part of the pattern.",
    "log_target": "A log target does better on val: on this scale the model misses part of the pattern.",
    "threshold": "Another threshold does better on val: this one wastes part of what the model has learned.",
    "calibrate": "Calibrated probabilities do better on val: these waste part of what the model has learned.",
}
QUICK_NAMES = {"linear": "a linear model", "lightgbm": "a small booster"}


def explain(evidence: Evidence, ruling: Ruling, limits: Evaluation, has_gain: bool = False) -> str:
    """`has_gain` says that some change was measured to help."""
    model = evidence.model
    gap = evidence.sign * (model.train - model.val)
    scores = f"Train {figure(model.train)}, val {figure(model.val)}: a gap of {figure(gap)}."
    if model.classical:
        scores = f"Val {figure(model.val)}; train ({figure(model.train)}) is a forecast too."
    if ruling.fixed_by == "average" and ruling.reason is Reason.OVERFIT:
        return f"{scores} An average with another model does better on val: this one alone learns noise."
    if ruling.fixed_by:
        return f"{scores} {FIXED_BY[ruling.fixed_by]}"
    if has_gain and ruling.reason is Reason.GOOD:
        share = evidence.material(limits.margin) / (evidence.error or 1)
        harmless = "The large gap is mostly harmless. " * (model.gap >= limits.large_gap)
        slight = f"A change helps, but none is sure to remove {share:.0%} of the error."
        return f"{scores} {harmless}{slight}{_goal(evidence, limits)}"
    describe = _with_references if evidence.references else _without_references
    meaning = _inconclusive(evidence, ruling, limits) or _of_classical(evidence, ruling)
    return f"{scores} {meaning or describe(evidence, ruling, limits)}"


def val_size(evidence: Evidence) -> str:
    """The number of val rows in words, with that of the rarer class where it is rare."""
    rare = evidence.rare_rows
    few = rare is not None and 5 * rare < evidence.val_rows
    return count(evidence.val_rows, "val row") + (f", {rare:,} of the rarer class," if few else "")


def _with_score(evidence: Evidence, name: str | None) -> str:
    name = name or evidence.best
    if evidence.quick and name != RUN_MODEL:
        return f"{QUICK_NAMES[name]} (about {figure(evidence.models[name].val)})"
    return f"{'this model' if name == RUN_MODEL else name} ({figure(evidence.models[name].val)})"


def _inconclusive(evidence: Evidence, ruling: Ruling, limits: Evaluation) -> str | None:
    dummy, rival = f"the dummy ({figure(evidence.dummy)})", _with_score(evidence, ruling.rival)
    if evidence.association >= near_confidence(limits):
        unsure = (
            f"The features are related to the target, but the rows are too few to prove a lead over {dummy}."
        )
    elif evidence.models[evidence.best].skill.mean > 0:
        unsure = f"The lead of {rival} over {dummy} is within noise: too few rows to prove it or rule it out."
    else:
        unsure = f"Nothing beats {dummy}, but {val_size(evidence)} are too few to rule out a signal."
    return {
        Reason.FEW_ROWS: f"With {val_size(evidence)} neither that nor the lead over {dummy} can be trusted.",
        Reason.UNSURE_SIGNAL: unsure,
        Reason.UNSURE_LEAD: f"The val rows cannot show whether {rival} really does better.",
        Reason.NO_SCALE: "The dummy has no score on this metric, so there is nothing to judge that against. "
        "Another metric gives a verdict.",
        Reason.BLUNT_METRIC: f"On this metric even {rival} does not clearly beat {dummy}. Yet the "
        "predictions order the rows better than chance, so there is some signal.",
    }.get(ruling.reason)


def _of_classical(evidence: Evidence, ruling: Ruling) -> str | None:
    """The explanation where the model or its rival is ETS or Theta, which have no gap and read no feature."""
    model, rival = evidence.model, _with_score(evidence, ruling.rival)
    by_classical = ruling.rival is not None and evidence.models[ruling.rival].classical
    if ruling.is_fault and by_classical and not model.classical:
        fault = {Reason.OVERFIT: "learns noise", Reason.UNDERFIT: "misses part of the pattern"}
        return (
            f"On val, {rival} does better from each series' own past alone: this model "
            f"{fault.get(ruling.reason, 'learns noise and misses the pattern')}."
        )
    if not model.classical:
        return None
    if ruling.is_fault and ruling.rival:
        why = "it suits these series better" if by_classical else "it learns what this model cannot follow"
        return f"On val, {rival} does better: {why}."
    return None


def _with_references(evidence: Evidence, ruling: Ruling, limits: Evaluation) -> str:
    rival, large = _with_score(evidence, ruling.rival), evidence.model.gap >= limits.large_gap
    match ruling.reason:
        case Reason.NO_SIGNAL:
            meaning = "The gap is memorised noise." if large else "These features show no link to the target."
            meaning = "A naive forecast may be as good." if evidence.forecast else meaning
            return (
                f"Nothing beats the dummy ({figure(evidence.dummy)}) beyond noise, not even {rival}. "
                f"{meaning}"
            )
        case Reason.BOTH:
            return (
                f"On val, {rival} beats even that train score. "
                "This model learns noise and misses the pattern: try another kind."
            )
        case Reason.OVERFIT:
            return f"On val, {rival} does better, so the gap does harm: this model learns noise."
        case Reason.UNDERFIT:
            return f"The gap is small, yet {rival} does better on val: this model misses part of the pattern."
        case Reason.SHORT_OF_GOAL if evidence.quick:
            return f"It stops short of the goal ({figure(limits.goal)}), as the small references do."
        case Reason.SHORT_OF_GOAL:
            return (
                f"Every model stops short of the goal ({figure(limits.goal)}), "
                f"even {_with_score(evidence, None)}. "
                "The features lack the information."
            )
    if evidence.quick:
        names = [QUICK_NAMES[name] for name in evidence.references]
        subject = (
            f"Neither {' nor '.join(names)} does" if names[1:] else f"{names[0].capitalize()} does not do"
        )
        return f"{subject} clearly better.{_goal(evidence, limits)}"
    others = [
        _with_score(evidence, n)
        for n, reference in evidence.references.items()
        if reference is not evidence.model
    ]
    subject = f"Neither {' nor '.join(others)} does" if len(others) > 1 else "No reference does"
    named = f"; the other is {others[0]}" if len(others) == 1 else ""
    harmless = ", so the large gap is harmless" if large else ""
    return f"{subject} clearly better{harmless}{named}.{_goal(evidence, limits)}"


def _without_references(evidence: Evidence, ruling: Ruling, limits: Evaluation) -> str:
    dummy = f"the dummy ({figure(evidence.dummy)})"
    match ruling.reason:
        case Reason.OVERFIT:
            return f"The gap is large, and on val the model loses to {dummy}."
        case Reason.UNDERFIT:
            return "The dummy ignores the features."
    lead = f"beats {dummy}" if beats_dummy(evidence.model, limits) else f"does not beat {dummy} beyond noise"
    return f"It {lead}. Only reference models can show if more is to be had."


def _goal(evidence: Evidence, limits: Evaluation) -> str:
    if limits.goal is None:
        return ""
    met = evidence.ahead(evidence.model.val, limits.goal) >= 0
    return f" The goal ({figure(limits.goal)}) is {'met' if met else 'not met, but within reach'}."
