"""Cheap changes to a run, each tried on the run's own folds."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from basefit.config.compose import model_option
from basefit.config.schema import Model
from basefit.config.words import override
from basefit.diagnosis.evidence import Evidence
from basefit.diagnosis.knobs import Situation, turn
from basefit.diagnosis.references import same_model, simple_references
from basefit.diagnosis.switching import switch_model
from basefit.evaluation.crossval import CrossValidation, cross_validate
from basefit.evaluation.intervals import mean_defined
from basefit.evaluation.setup import Setup, silent
from basefit.evaluation.threshold import threshold_rule
from basefit.models.blend import equal_weights, mix
from basefit.models.featureless import is_dummy
from basefit.models.spec import estimator_path, parameters

# A standard run makes more fits only while all folds together hold this many cells. Seconds would differ
# between machines, and the same config must give the same advice.
CHEAP_CELLS = 2_000_000
SKEWED = 1.0
THOROUGH_MODELS = ("extra_trees", "blend")


@dataclass(frozen=True)
class Attempt:
    kind: str  # simpler_model, richer_model, average, log_target or threshold
    overrides: tuple[str, ...]
    cv: CrossValidation | None  # None: given up after the first repeat, or it could not be fitted
    reference: str | None = None


def attempts(
    setup: Setup,
    cv: CrossValidation,
    references: Mapping[str, CrossValidation],
    evidence: Evidence,
    overrides: Sequence[str] | None,
) -> Iterator[Attempt]:
    """Given the command's `overrides`, a change of model undoes only what the user set."""
    config = setup.config
    others = [name for name in evidence.references if not same_model(setup, name)]
    yield from (switch_to(name, setup, references, overrides) for name in others)
    # A search would run again under any other change, and so give another score.
    if config.tuning.method != "none" or is_dummy(config.model):
        return
    partners = [name for name in others if name != config.model.name]
    if partners and not config.model.members and not config.model.average_with:
        partner = max(partners, key=lambda name: evidence.models[name].skill.mean)
        words, model = (
            (override("model.average_with", [partner]),),
            replace(config.model, average_with=(partner,)),
        )
        picks_cut = threshold_rule(config.evaluation, setup.task.heads[0].outcome).metric
        # The partner would get the run's transformer, which the reference was fitted without.
        refits = picks_cut or model.transformer or model.calibrate
        mean = _fitted(_with_model(setup, model), setup, cv) if refits else _averaged(cv, references[partner])
        yield Attempt("average", words, mean)
    changes = [*with_threshold(setup)]
    if can_refit(setup):
        changes += [*_with_log_target(setup), *_with_turned_knobs(setup, evidence)]
    if config.evaluation.level == "thorough":
        for name in THOROUGH_MODELS:
            if name != config.model.name:
                changed = _with_model(setup, model_option(name))
                changes.append(("richer_model", switch_model(config, name, overrides), changed))
    for done, (kind, own_words, changed) in enumerate(changes):
        setup.progress("trying changes", done, len(changes))
        yield Attempt(kind, own_words, _fitted(changed, setup, cv))


def switch_to(
    name: str, setup: Setup, references: Mapping[str, CrossValidation], overrides: Sequence[str] | None
) -> Attempt:
    simpler = name in simple_references(setup) and not is_dummy(setup.config.model)
    kind = "simpler_model" if simpler else "richer_model"
    return Attempt(kind, switch_model(setup.config, name, overrides), references[name], name)


def can_refit(setup: Setup) -> bool:
    cells = sum(len(fold.train) for fold in setup.folds) * sum(
        head.samples.X.shape[1] for head in setup.task.heads
    )
    return cells <= CHEAP_CELLS or setup.config.evaluation.level == "thorough"


Change = tuple[str, tuple[str, ...], Setup]


def with_threshold(setup: Setup) -> Iterator[Change]:
    metric, config = setup.metric, setup.config
    # Precision or recall alone is best at a cut that calls almost no row, or every row.
    suits = metric.uses_threshold and metric.name not in ("precision", "recall")
    # The user's own constraint or costs are never traded for a score.
    rule = threshold_rule(config.evaluation, setup.task.heads[0].outcome)
    suits = suits and not rule.constraint and not (rule.metric and rule.metric.costs)
    if suits and setup.task.heads[0].outcome.is_binary and config.evaluation.threshold != metric.name:
        changed = replace(config, evaluation=replace(config.evaluation, threshold=metric.name))
        yield "threshold", (override("evaluation.threshold", metric.name),), replace(setup, config=changed)


def _with_log_target(setup: Setup) -> Iterator[Change]:
    heads = setup.task.heads
    if heads[0].outcome.has_classes or heads[0].outcome.transform:
        return
    lowest = min(head.samples.y.min() for head in heads)
    on_logs = setup.metric.aim.kind == "log_mean"
    if lowest >= 0 and (on_logs or all(pd.Series(head.samples.y).skew() > SKEWED for head in heads)):
        transform = "log" if lowest > 0 and not on_logs else "log1p"
        logged = tuple(replace(head, outcome=replace(head.outcome, transform=transform)) for head in heads)
        changed = replace(setup, task=replace(setup.task, heads=logged))
        yield "log_target", (f"target.transform={transform}",), changed


def _with_turned_knobs(setup: Setup, evidence: Evidence) -> Iterator[Change]:
    model, outcome = setup.config.model, setup.task.heads[0].outcome
    reachable = evidence.models[evidence.best].skill.mean
    situation = Situation(
        parameters(model, outcome), outcome.has_classes, len(setup.folds[-1].train), reachable
    )
    for kind in ("simpler_model", "richer_model"):
        if params := turn(estimator_path(model, outcome) or "", situation, simpler=kind == "simpler_model"):
            words = tuple(override(f"model.params.{name}", value) for name, value in params.items())
            yield kind, words, _with_model(setup, replace(model, params=model.params | params))


def _with_model(setup: Setup, model: Model) -> Setup:
    return replace(setup, config=replace(setup.config, model=model))


def _averaged(first: CrossValidation, second: CrossValidation) -> CrossValidation:
    """What `model.average_with` would fit, from the predictions that are there."""
    folds = []
    for own, other in zip(first.folds, second.folds, strict=True):
        pairs = zip(own.val, other.val, strict=True)
        val = tuple(
            replace(p, values=mix([p.values, q.values], equal_weights(2)), decision=None) for p, q in pairs
        )
        folds.append(replace(own, train=(), val=val, models=()))
    return CrossValidation(tuple(folds))


def _fitted(changed: Setup, setup: Setup, cv: CrossValidation) -> CrossValidation | None:
    """No choice looks beyond its own repeat of the folds, so repeats can be fitted apart."""
    first = (
        sum(fold.repeat == 0 for fold in setup.folds)
        if setup.method == "repeated_kfold"
        else len(setup.folds)
    )
    try:
        found = cross_validate(replace(changed, folds=setup.folds[:first], progress=silent), train=False)
        if first == len(setup.folds):
            return found
        leads = setup.metric.sign * np.subtract(
            found.val_scores(setup.metric), cv.val_scores(setup.metric)[:first]
        )
        if not mean_defined(leads) > 0:
            return None
        rest = cross_validate(replace(changed, folds=setup.folds[first:], progress=silent), train=False)
    except Exception:  # estimators refuse a setting in ways of their own, and the run is sound without it
        return None
    return CrossValidation(found.folds + rest.folds)
