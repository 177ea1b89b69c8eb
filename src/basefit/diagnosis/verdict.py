"""The diagnosis of one run."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

from basefit.config.schema import Evaluation
from basefit.diagnosis.association import association_confidence
from basefit.diagnosis.attempts import Attempt, attempts, switch_to
from basefit.diagnosis.command import Command
from basefit.diagnosis.evidence import Evidence, confidence, gather_evidence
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
    does_better,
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
    """A run's verdict, with its explanation, findings and suggestions."""

    verdict: str
    advice: tuple[str, ...]
    provisional: bool  # the references were small ones, or the dummy alone
    explanation: str
    try_next: tuple[str, ...]
    headroom: dict[str, float]  # val scores of the references, then the goal
    findings: tuple[Finding, ...]
    suggestions: tuple[Suggestion, ...]
    tried: tuple[Tried, ...]
    gain_of_rows: float | None

    @property
    def replaces_model(self) -> bool:
        """Whether the model has a fault, and the change that helps most is more than calibrating it."""
        is_fault = self.verdict in ("overfit", "underfit", "both")
        return is_fault and bool(self.suggestions) and self.suggestions[0].kind != "calibrate"


def first_ruling(
    setup: Setup, cv: CrossValidation, references: Mapping[str, CrossValidation]
) -> tuple[Evidence, Ruling]:
    """The evidence, and the ruling before any change is tried."""
    limits, evidence = setup.config.evaluation, gather_evidence(setup, cv, references)
    ruling = decide(evidence, limits, is_dummy=is_dummy(setup.config.model))
    if ruling.reason in (Reason.NO_SIGNAL, Reason.UNSURE_SIGNAL) and not evidence.forecast:
        evidence = replace(evidence, association=association_confidence(setup))
        ruling = decide(evidence, limits)
    return evidence, ruling


def diagnose(
    setup: Setup,
    cv: CrossValidation,
    references: Mapping[str, CrossValidation],
    command: Command,
    calibrated: Suggestion | None = None,
) -> Diagnosis:
    """Give the verdict, and try the changes that might help.

    `calibrated` is the suggestion to calibrate, if that was measured to help.
    """
    limits = setup.config.evaluation
    evidence, ruling = first_ruling(setup, cv, references)
    provisional = evidence.quick or not evidence.references
    worth_trying = not provisional and ruling.reason not in NOTHING_TO_IMPROVE
    tried = list(attempts(setup, cv, references, evidence, command)) if worth_trying else []
    if evidence.forecast and ruling.reason in (Reason.NO_SIGNAL, Reason.UNSURE_SIGNAL):
        # A naive forecast is hard to beat beyond noise, and a reference may still surely beat this model.
        ahead = (name for name, scores in evidence.references.items() if scores.lead.mean > 0)
        skilled = (name for name in ahead if evidence.models[name].skill.mean >= SLIGHT_SKILL)
        tried = [each for name in skilled for each in switch_to(name, setup, cv, references, command)]
    proven = suggestions(setup, cv, references["dummy"], evidence, ruling, tried)
    scored = tuple(
        Tried(
            attempt.kind,
            attempt.overrides,
            mean_defined(attempt.cv.val_scores(setup.metric)) if attempt.cv else None,
        )
        for attempt in tried
    )
    if calibrated:
        scored += (Tried(calibrated.kind, calibrated.overrides, calibrated.val),)
        proven.append((Attempt(calibrated.kind, calibrated.overrides, None), calibrated))
        proven.sort(key=lambda pair: -pair[1].gain)
    helpful = [pair for pair in proven if command.accepts(pair[1].overrides)]
    step = next((suggestion.overrides for _, suggestion in helpful), ()) or unproven_lead(
        scored, evidence, limits, command
    )
    rows_gain = None
    if proven:
        if ruling.reason is Reason.UNSURE_LEAD and not provisional:
            ruling = decide(evidence, limits, has_suggestion=True)
        ruling = _reconcile(ruling, proven, evidence, limits)
    elif ruling.reason is Reason.GOOD and tried and not step:
        ruling, rows_gain = _rows_or_features(ruling, setup, cv, evidence)
    headroom = {"dummy": evidence.dummy}
    if not provisional:  # no run would give the score of a small reference
        headroom |= {name: scores.val for name, scores in evidence.references.items()}
    step = step or try_next(setup, evidence, ruling, command)
    return Diagnosis(
        verdict=ruling.verdict,
        advice=ruling.advice,
        provisional=provisional,
        explanation=explain(evidence, ruling, limits, has_gain=bool(proven)),
        try_next=step,
        suggestions=tuple(suggestion for _, suggestion in helpful),
        tried=scored,
        gain_of_rows=rows_gain,
        headroom=headroom | ({} if limits.goal is None else {"goal": limits.goal}),
        findings=(
            *_measurement_findings(setup, evidence, ruling, command),
            *_model_findings(setup, evidence, ruling, command, step if helpful else ()),
            *(
                _withheld(suggestion, setup)
                for _, suggestion in proven[:1]
                if not command.accepts(suggestion.overrides)
            ),
        ),
    )


def _rows_or_features(
    ruling: Ruling, setup: Setup, cv: CrossValidation, evidence: Evidence
) -> tuple[Ruling, float | None]:
    """Order the advice: more rows come first if the second half of the train rows removed the margin."""
    if (gain := gain_of_rows(setup, cv, evidence)) is None:
        return ruling, None
    bets, margin = ("more_rows", "better_features"), evidence.material(setup.config.evaluation.margin)
    return replace(ruling, advice=bets if gain * evidence.error >= margin else bets[::-1]), gain


def _withheld(suggestion: Suggestion, setup: Setup) -> Finding:
    message = (
        f"{suggestion.overrides[0]} would give {setup.metric.name} {figure(suggestion.val)}, but "
        "cannot be added to this command as it stands. "
        "Start again without the settings that belong to the present model."
    )
    return Finding("suggestion_withheld", "info", (), message)


def _reconcile(
    ruling: Ruling, helpful: list[tuple[Attempt, Suggestion]], evidence: Evidence, limits: Evaluation
) -> Ruling:
    """Bring the ruling in line with the suggestions.

    A change that does better shows a fault, by the same test as a reference.
    """
    goal = limits.goal
    if (
        ruling.reason is Reason.SHORT_OF_GOAL
        and goal is not None
        and evidence.ahead(helpful[0][1].val, goal) >= 0
    ):
        ruling = replace(ruling, reason=Reason.GOOD)  # the features are not what is short
    better = [
        (attempt, found)
        for attempt, found in helpful
        if does_better(found.gain * evidence.error, found.interval[0] * evidence.error, evidence, limits)
    ]
    if better and ruling.reason in (Reason.GOOD, Reason.UNSURE_LEAD):
        ruling = _shown_by(better[0][1])
        # An average mends either fault, so the gap must tell which.
        if ruling.fixed_by == "average" and evidence.model.gap >= limits.large_gap:
            ruling = replace(ruling, reason=Reason.OVERFIT)
    margin = evidence.material(limits.margin)
    setting = next(
        (s for attempt, s in helpful if attempt.one_way and s.gain * evidence.error >= margin), None
    )
    if setting and ruling.is_fault and ruling.reason is not _shown_by(setting).reason:
        # Both faults stand while the setting leaves most of the reference's lead.
        lead = evidence.models[ruling.rival].lead.mean if ruling.rival and ruling.reason is Reason.BOTH else 0
        ruling = _shown_by(setting) if setting.gain * evidence.error >= lead / 2 else ruling
    if ruling.is_fault and ruling.reason is not Reason.BOTH and not ruling.fixed_by:
        # Whichever kind of model the reference is, it fixes the fault that was found.
        for attempt, suggestion in helpful:
            suggestion.kind = ruling.advice[0] if attempt.reference else suggestion.kind
    return replace(
        ruling, advice=tuple(dict.fromkeys([*ruling.advice, *(suggestion.kind for _, suggestion in helpful)]))
    )


def _shown_by(suggestion: Suggestion) -> Ruling:
    fault = Reason.OVERFIT if suggestion.kind == "simpler_model" else Reason.UNDERFIT
    return Ruling(fault, (suggestion.kind,), fixed_by=suggestion.kind)


def _measurement_findings(
    setup: Setup, evidence: Evidence, ruling: Ruling, command: Command
) -> Iterator[Finding]:
    limits = setup.config.evaluation
    if ruling.reason in NOISY or evidence.val_rows < NO_FAULT_ROWS_FACTOR * limits.min_val_rows:
        fix = wider_splitter(setup.config, setup.method, command)
        way_out = "Folds put more rows in val." if fix else "Only more rows can settle it."
        cause = "give no verdict" if ruling.reason in NOISY else "show only gross faults"
        message = f"The scores of {val_size(evidence)} are too noisy: they {cause}. {way_out}"
        yield Finding(
            "small_validation",
            "warning" if fix or ruling.reason is Reason.FEW_ROWS else "info",
            (),
            message,
            fix,
        )
    if ruling.reason is Reason.BLUNT_METRIC and (fix := sharper_metric(setup)):
        message = f"The models find some signal, but {setup.metric.name} does not show it."
        yield Finding("blunt_metric", "info", (), message, fix)
    missing = [name for name in reference_names(setup)[1:] if name not in evidence.references]
    if missing and limits.level != "quick":
        message = (
            f"The verdict lacks {' and '.join(missing)} as a reference: it gave no score here. See run.log."
        )
        yield Finding("reference_failed", "info", (), message)


def _model_findings(
    setup: Setup, evidence: Evidence, ruling: Ruling, command: Command, suggested: tuple[str, ...]
) -> Iterator[Finding]:
    config, model, limits = setup.config, evidence.model, setup.config.evaluation
    if is_dummy(config.model):
        return
    sure = loses_to_dummy(model, limits)
    if model.skill.mean <= -SLIGHT_SKILL or (sure and model.skill.mean <= -SLIGHT_SKILL / 5):
        better = evidence.models[evidence.best].skill.mean > 0 and ruling.reason is not Reason.NO_SIGNAL
        message = (
            f"The model's val {setup.metric.name} of {figure(model.val)} is worse than the dummy's "
            f"{figure(evidence.dummy)}{'' if sure else ', though within noise'}."
        )
        fix = (
            (suggested or switch_model(config, evidence.best, command))
            if better and not evidence.quick
            else ()
        )
        yield Finding("below_dummy", "warning" if sure else "info", (), message, fix)
    linear = evidence.references.get("linear")
    if (
        linear
        and not evidence.quick
        and ruling.is_fault
        and linear.lead.mean >= 2 * SLIGHT_SKILL
        and confidence(linear.lead) >= limits.signal_confidence
    ):
        message = (
            f"A plain linear model scores {figure(linear.val)} against this model's {figure(model.val)}. "
            "Check the pipeline: parameters, scaling and encoding."
        )
        yield Finding("check_pipeline", "info", (), message, switch_model(config, "linear", command))
