"""What fitting decided, as details for the run folder and as sentences for the user."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from basefit.config.schema import Model
from basefit.data.task import Task
from basefit.errors import count, listing
from basefit.evaluation.metric import Metric
from basefit.evaluation.predictions import Predictions
from basefit.findings import Finding, Level
from basefit.models.featureless import has_no_estimator, model_noun
from basefit.models.fitted import Fact, Facts
from basefit.models.fitting import Fitting
from basefit.models.generated.notes import generated_note, usual_features
from basefit.models.ignored import IgnoredSetting
from basefit.models.spec import stops_on_val


def gather(facts: Iterable[Fact]) -> Facts:
    """The values of these facts, by name."""
    values = defaultdict(list)
    for name, value in facts:
        values[name].append(value)
    return dict(values)


def details_of(facts: Facts) -> dict[str, Any]:
    """The facts that a result stores in `model_details`."""
    details: dict[str, Any] = {"boosting_rounds": facts["rounds"]} if "rounds" in facts else {}
    if "segment_model" in facts:
        details["segment_models"] = sorted(set(facts["segment_model"]))
    if usual := usual_features(facts.get("generated_in_fold", ())):
        details["generated_features"] = {name: share for (name, _, _), share in usual.items()}
    return details


def notes_of(model: Model, task: Task, fitting: Fitting, facts: Facts) -> tuple[str, ...]:
    """A sentence for each fact that the user should know."""
    notes = []
    if model.per_segment:
        segments = sorted(set(facts.get("segment_model", ())))
        notes.append(
            f"{count(len(segments), 'segment')} got a model each ({listing(segments)}); "
            "the others share a pooled one."
            if segments
            else "No segment has enough train rows for a model of its own, so one pooled model serves all."
        )
    if model.transformer and has_no_estimator(model):
        notes.append(
            f"{model_noun(model).capitalize()} looks at no feature, so it does without model.transformer."
        )
    if "infinite_output" in facts:
        names = listing(map(repr, dict.fromkeys(facts["infinite_output"])), 5)
        notes.append(f"model.transformer returned infinite values in {names}, treated as missing.")
    if usual := usual_features(facts.get("generated_in_fold", ())):
        # A transformer's outputs and a forecast's lags are no columns of the table.
        schema, derivable = task.schema, not (model.transformer or task.kind.needs_history)
        columns = [*schema.types, *schema.excluded, *(outcome.column for outcome in schema.outcomes)]
        notes.append(generated_note(list(usual), derivable, columns))
    notes += fitting.notes(facts)
    if "too_small_to_stop" in facts:
        rounds = count(max(facts["too_small_to_stop"]), "round")
        notes.append(f"Too few train rows to stop early on: the booster ran up to {rounds}.")
    if "cannot_stop" in facts:
        notes.append("DART rewrites its earlier trees, so it cannot stop early and ran every round.")
    if "unconverged" in facts and not model.members:
        limit = max(facts["unconverged"])
        notes.append(f"The solver stopped at its limit of {limit:,} steps; raise model.params.max_iter.")
    if "few_neighbours" in facts:
        rows = count(min(facts["few_neighbours"]), "train row")
        notes.append(f"n_neighbors exceeds a fold's {rows}, so all of them vote.")
    if "no_probabilities" in facts and not model.calibrate:
        source = (
            "its margins, uncalibrated" if "margins" in facts["no_probabilities"] else "its labels, 0 or 1"
        )
        notes.append(f"The estimator has no predict_proba, so its probabilities come from {source}.")
    return tuple(notes)


def ignored_finding(key: str, value: Any, reason: str, level: Level = "warning") -> Finding:
    """The finding for a key under `model` that has no effect."""
    return Finding("ignored_setting", level, (), f"model.{key} is set to {value}, and ignored: {reason}.")


def findings_of(model: Model, task: Task, facts: Facts) -> tuple[Finding, ...]:
    """The findings on settings that did nothing, or that make the val score optimistic."""
    outcome, ignored = task.heads[0].outcome, list[IgnoredSetting]()
    if model.calibrate and not outcome.has_classes:
        ignored.append(("calibrate", "true", f"{outcome.column!r} is a number, which has no probabilities"))
    if not any(facts.get("seeds_matter", [True])):
        ignored.append(("seeds", model.seeds, "every seed gives the same model"))
    findings = [ignored_finding(*entry) for entry in ignored]
    if stops_on_val(model):
        message = (
            "The booster stopped on the rows that it was then scored on, so the val score is optimistic."
        )
        findings.append(
            Finding("optimistic_stopping", "warning", (), message, ("model.early_stopping=inner",))
        )
    return tuple(findings)


def unscored_outputs(metric: Metric, folds: Sequence[Sequence[Predictions]]) -> tuple[Finding, ...]:
    """The binary outputs that some fold's mean leaves out."""
    if len(folds[0]) == 1 or not folds[0][0].outcome.has_classes:
        return ()
    findings = []
    for by_fold in zip(*folds, strict=True):
        if undefined := sum(np.isnan(metric.score(p)) for p in by_fold):
            column = by_fold[0].outcome.column
            message = (
                f"{metric.name} is undefined for {column!r} in {undefined} of {count(len(by_fold), 'fold')}, "
                "so the score there is the mean of the other outputs."
            )
            findings.append(Finding("undefined_output", "warning", (column,), message))
    return tuple(findings)
