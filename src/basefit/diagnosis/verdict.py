"""The diagnosis of one run."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

from basefit.config.schema import Evaluation
from basefit.diagnosis.attempts import Attempt, attempts, switch_to
from basefit.diagnosis.command import Command
from basefit.diagnosis.evidence import Evidence, confidence, gather
from basefit.diagnosis.explanation import explain, val_size
from basefit.diagnosis.next_step import sharper_metric, try_next
from basefit.diagnosis.references import reference_names
from basefit.diagnosis.result import Suggestion, Tried
from basefit.diagnosis.rule import (
    NO_FAULT_ROWS_FACTOR,
    NOISY,
    SLIGHT_SKILL,
    Reason,
    Ruling,
    decide,
    loses_to_dummy,
)
from basefit.diagnosis.suggestions import gain_of_rows, suggestions, unproven_lead
from basefit.diagnosis.switching import switch_model, wider_splitter
from basefit.errors import figure
from basefit.evaluation.crossval import CrossValidation
from basefit.evaluation.intervals import mean_defined
from basefit.evaluation.setup import Setup
from basefit.findings import Finding
from basefit.models.featureless import is_dummy

NOTHING_TO_IMPROVE = (Reason.NO_SIGNAL, Reason.UNSURE_SIGNAL, Reason.FEW_ROWS, Reason.NO_SCALE)


@dataclass(frozen=True)
class Diagnosis:
    verdict: str
    advice: tuple[str, ...]
    provisional: bool  # the dummy was the only reference
    explanation: str
    try_next: tuple[str, ...]
    headroom: dict[str, float]  # val scores of the references, then the goal
    findings: tuple[Finding, ...]
    suggestions: tuple[Suggestion, ...]
    tried: tuple[Tried, ...]
    gain_of_rows: float | None


def diagnose(
    setup: Setup,
    cv: CrossValidation,
    references: Mapping[str, CrossValidation],
    command: Command,
    calibrated: Suggestion | None = None,
) -> Diagnosis:
    """`calibrated` is the suggestion to calibrate, if that was measured to help."""
    limits = setup.config.evaluation
    evidence = gather(setup, cv, references)
    decision = decide(evidence, limits, is_dummy=is_dummy(setup.config.model))
    worth_trying = evidence.references and decision.reason not in NOTHING_TO_IMPROVE
    tried = list(attempts(setup, cv, references, evidence, command)) if worth_trying else []
    if evidence.forecast and decision.reason in (Reason.NO_SIGNAL, Reason.UNSURE_SIGNAL):
        # A naive forecast is hard to beat beyond noise, and a reference may still surely beat this model.
        ahead = (n for n, own in evidence.references.items() if own.lead.mean > 0)
        skilled = (name for name in ahead if evidence.models[name].skill.mean >= SLIGHT_SKILL)
        tried = [each for name in skilled for each in switch_to(name, setup, cv, references, command)]
    proven = suggestions(setup, cv, references["dummy"], evidence, decision, tried)
    helpful = [(attempt, found) for attempt, found in proven if command.accepts(found.overrides)]
    scored = tuple(
        Tried(own.kind, own.overrides, mean_defined(own.cv.val_scores(setup.metric)) if own.cv else None)
        for own in tried
    )
    if calibrated:
        scored += (Tried(calibrated.kind, calibrated.overrides, calibrated.val),)
        helpful.append((Attempt(calibrated.kind, calibrated.overrides, None), calibrated))
        helpful.sort(key=lambda pair: -pair[1].gain)
    step = next((found.overrides for _, found in helpful), ()) or unproven_lead(
        scored, evidence, limits, command
    )
    rows_gain = None
    if helpful:
        decision = _agreeing(decide(evidence, limits, advised=True), helpful, evidence, limits)
    elif decision.reason is Reason.GOOD and tried and not step:
        decision, rows_gain = _with_better_bet(decision, setup, cv, evidence)
    headroom = {"dummy": evidence.dummy} | {name: found.val for name, found in evidence.references.items()}
    return Diagnosis(
        verdict=decision.verdict,
        advice=decision.advice,
        provisional=not evidence.references,
        explanation=explain(evidence, decision, limits),
        try_next=step or try_next(setup, evidence, decision, command),
        suggestions=tuple(found for _, found in helpful),
        tried=scored,
        gain_of_rows=rows_gain,
        headroom=headroom | ({} if limits.goal is None else {"goal": limits.goal}),
        findings=(
            *_about_the_measure(setup, evidence, decision, command),
            *_about_the_model(setup, evidence, decision, command),
            *(_withheld(found, setup) for _, found in proven[:1] if not command.accepts(found.overrides)),
        ),
    )


def _with_better_bet(
    decision: Ruling, setup: Setup, cv: CrossValidation, evidence: Evidence
) -> tuple[Ruling, float | None]:
    if (gain := gain_of_rows(setup, cv, evidence)) is None:
        return decision, None
    bets, margin = ("more_rows", "better_features"), evidence.material(setup.config.evaluation.margin)
    return replace(decision, advice=bets if gain * evidence.error >= margin else bets[::-1]), gain


def _withheld(found: Suggestion, setup: Setup) -> Finding:
    message = (
        f"{found.overrides[0]} would give {setup.metric.name} {figure(found.val)}, but cannot be added "
        "to this command as it stands. Start again without the settings that belong to the present model."
    )
    return Finding("suggestion_withheld", "info", (), message)


def _agreeing(
    decision: Ruling, helpful: list[tuple[Attempt, Suggestion]], evidence: Evidence, limits: Evaluation
) -> Ruling:
    """A change that does materially better shows a fault, as a reference would.

    It is the best of several tries, so short of a sure margin its lead must be larger than a reference's.
    """
    goal = limits.goal
    if (
        decision.reason is Reason.SHORT_OF_GOAL
        and goal is not None
        and evidence.ahead(helpful[0][1].val, goal) >= 0
    ):
        decision = replace(decision, reason=Reason.GOOD)  # the features are not what is short
    for _, found in helpful:
        least, gain = found.interval[0] * evidence.error, found.gain * evidence.error
        material = least >= evidence.material(limits.margin) or gain >= evidence.material(3 * limits.margin)
        if material and decision.reason in (Reason.GOOD, Reason.UNSURE_LEAD):
            fault = Reason.OVERFIT if found.kind == "simpler_model" else Reason.UNDERFIT
            decision = Ruling(fault, (found.kind,), mended_by=found.kind)
    if decision.is_fault and decision.reason is not Reason.BOTH and not decision.mended_by:
        # Whichever kind of model the reference is, it mends the fault that was found.
        for attempt, found in helpful:
            found.kind = decision.advice[0] if attempt.reference else found.kind
    return replace(
        decision, advice=tuple(dict.fromkeys([*decision.advice, *(found.kind for _, found in helpful)]))
    )


def _about_the_measure(
    setup: Setup, evidence: Evidence, decision: Ruling, command: Command
) -> Iterator[Finding]:
    limits = setup.config.evaluation
    if decision.reason in NOISY or evidence.val_rows < NO_FAULT_ROWS_FACTOR * limits.min_val_rows:
        fix = wider_splitter(setup.config, setup.method, command)
        way_out = "Folds put more rows in val." if fix else "Only more rows can settle it."
        cause = "give no verdict" if decision.reason in NOISY else "show only gross faults"
        message = f"The scores of {val_size(evidence)} are too noisy: they {cause}. {way_out}"
        yield Finding(
            "small_validation",
            "warning" if fix or decision.reason is Reason.FEW_ROWS else "info",
            (),
            message,
            fix,
        )
    if decision.reason is Reason.BLUNT_METRIC and (fix := sharper_metric(setup)):
        message = f"The models find some signal, but {setup.metric.name} does not show it."
        yield Finding("blunt_metric", "info", (), message, fix)
    missing = [name for name in reference_names(setup)[1:] if name not in evidence.references]
    if missing and limits.level != "quick":
        message = (
            f"The verdict lacks {' and '.join(missing)} as a reference: it gave no score here. See run.log."
        )
        yield Finding("reference_failed", "info", (), message)


def _about_the_model(
    setup: Setup, evidence: Evidence, decision: Ruling, command: Command
) -> Iterator[Finding]:
    config, own, limits = setup.config, evidence.own, setup.config.evaluation
    if is_dummy(config.model):
        return
    sure = loses_to_dummy(own, limits)
    if own.skill.mean <= -SLIGHT_SKILL or (sure and own.skill.mean <= -SLIGHT_SKILL / 5):
        better = evidence.models[evidence.best].skill.mean > 0 and decision.reason is not Reason.NO_SIGNAL
        message = (
            f"The model's val {setup.metric.name} of {figure(own.val)} is worse than the dummy's "
            f"{figure(evidence.dummy)}{'' if sure else ', though within noise'}."
        )
        fix = switch_model(config, evidence.best, command) if better else ()
        yield Finding("below_dummy", "warning" if sure else "info", (), message, fix)
    linear = evidence.references.get("linear")
    if (
        linear
        and decision.is_fault
        and linear.lead.mean >= 2 * SLIGHT_SKILL
        and confidence(linear.lead) >= limits.signal_confidence
    ):
        message = (
            f"A plain linear model scores {figure(linear.val)} against this model's {figure(own.val)}. "
            "Check the pipeline: parameters, scaling and encoding."
        )
        yield Finding("check_pipeline", "info", (), message, switch_model(config, "linear", command))
