"""Cheap changes to a run, scored on its folds as candidates for a suggestion.

Each is composed onto the run's command, and that config is what is scored, so the user gets the same score.
"""

import warnings
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from basefit.config.overrides import key_of
from basefit.config.schema import Model
from basefit.config.validate import plain
from basefit.config.words import override
from basefit.decisions import threshold_rule
from basefit.diagnosis.command import Command
from basefit.diagnosis.evidence import Evidence
from basefit.diagnosis.knobs import KnobContext, turn_knobs
from basefit.diagnosis.racing import race
from basefit.diagnosis.switching import switch_model
from basefit.errors import BasefitError
from basefit.evaluation.crossval import CrossValidation
from basefit.evaluation.setup import Setup, silent
from basefit.models.blend import equal_weights, mix
from basefit.models.featureless import is_dummy
from basefit.models.spec import booster_of, estimator_path, import_estimator, parameters
from basefit.runs.references import runs_model

# A standard run makes more fits only while all folds together hold this many cells. Seconds would differ
# between machines, and the same config must give the same advice.
CHEAP_CELLS = 2_000_000
MIN_SKEW_FOR_LOG = 1.0
THOROUGH_MODELS = ("extra_trees", "blend")


# A kind of change, and its overrides.
ProposedChange = tuple[str, tuple[str, ...]]


@dataclass(frozen=True)
class Attempt:
    """A change that was tried, with its cross-validation."""

    kind: str  # simpler_model, richer_model, average, log_target or threshold
    overrides: tuple[str, ...]
    cv: CrossValidation | None  # None: given up early
    reference: str | None = None  # the reference model that it switches to
    one_way: bool = False  # it makes the run's own model simpler, or richer, and nothing else


def attempts(
    setup: Setup,
    cv: CrossValidation,
    references: Mapping[str, CrossValidation],
    evidence: Evidence,
    command: Command,
) -> Iterator[Attempt]:
    """Try the references, an average, a threshold, a log target and other parameter values.

    A change that the command would refuse, or that cannot be fitted, is left out.
    """
    config = setup.config
    others = [name for name in evidence.references if not runs_model(config, command.model_option(name))]
    for name in others:
        yield from switch_to(name, setup, cv, references, command)
    # A search would run again under any other change, and so give another score.
    if config.tuning.method != "none" or is_dummy(config.model):
        return
    partners = [name for name in others if not _is_same_estimator(setup, command.model_option(name))]
    if partners and not config.model.members and not config.model.average_with:
        partner = max(partners, key=lambda name: evidence.models[name].skill.mean)
        yield from _average_with(partner, setup, cv, references[partner], command)
    changes = [*with_threshold(setup)]
    if can_refit(setup):
        changes += [*_with_log_target(setup), *_with_turned_knobs(setup, evidence)]
    for name in THOROUGH_MODELS if config.evaluation.level == "thorough" else ():
        with suppress(BasefitError):  # the user's own file of that name may not compose
            if not _is_same_estimator(setup, command.model_option(name)):
                changes.append(("richer_model", switch_model(config, name, command)))
    for done, change in enumerate(changes):
        setup.progress("trying changes", done, len(changes))
        yield from _fit_change(change, setup, cv, command)


def switch_to(
    name: str, setup: Setup, cv: CrossValidation, references: Mapping[str, CrossValidation], command: Command
) -> Iterator[Attempt]:
    """The attempt that switches to a reference model, reusing its fits where they are the same."""
    simpler = name in setup.task.kind.simple_references and not is_dummy(setup.config.model)
    kind, overrides = (
        "simpler_model" if simpler else "richer_model",
        switch_model(setup.config, name, command),
    )
    # One that the command cannot take is still reported, as withheld.
    if not command.config(overrides) or _changes_only_to(command.model_option(name), overrides, command):
        yield Attempt(kind, overrides, references[name], name)
    else:
        yield from _fit_change((kind, overrides), setup, cv, command)


def _average_with(
    name: str, setup: Setup, cv: CrossValidation, partner: CrossValidation, command: Command
) -> Iterator[Attempt]:
    """The attempt that averages the run's model with a reference."""
    config, overrides = setup.config, (override("model.average_with", [name]),)
    other = command.model_option(name)
    average = replace(config.model, average_with=(name,), partners={name: plain(other)})
    picks_threshold = threshold_rule(config.evaluation, setup.task.heads[0].outcome).metric
    # The partner would get the run's transformer, which the reference was fitted without.
    refits = picks_threshold or average.transformer or average.calibrate or other.members
    if not refits and _changes_only_to(average, overrides, command):
        yield Attempt("average", overrides, _averaged(cv, partner))
    else:
        yield from _fit_change(("average", overrides), setup, cv, command)


def _changes_only_to(model: Model, overrides: tuple[str, ...], command: Command) -> bool:
    """Whether the changed command fits this model, and scores it as the run was scored."""
    before, after = command.config(()), command.config(overrides)
    rest = ("seed", "dataset", "target", "splitter", "evaluation")
    same = all(getattr(before, part, None) == getattr(after, part, None) for part in rest)
    return after is not None and same and runs_model(after, model)


def _is_same_estimator(setup: Setup, other: Model) -> bool:
    """Whether the run's model is the other one, but for its settings."""
    outcome = setup.task.heads[0].outcome
    kinds = {(estimator_path(m, outcome) or m.method, bool(m.members)) for m in (setup.config.model, other)}
    return len(kinds) == 1


def can_refit(setup: Setup) -> bool:
    """Whether the run may afford more fits: its table is small, or it is thorough."""
    cells = sum(len(fold.train) for fold in setup.folds) * sum(
        head.samples.X.shape[1] for head in setup.task.heads
    )
    return cells <= CHEAP_CELLS or setup.config.evaluation.level == "thorough"


def with_threshold(setup: Setup) -> Iterator[ProposedChange]:
    """The change that picks a decision threshold for the metric, where that makes sense."""
    metric, config = setup.metric, setup.config
    # Precision or recall alone is best at a threshold that calls almost no row, or every row.
    suits = metric.uses_threshold and metric.name not in ("precision", "recall")
    # The user's own constraint or costs are never traded for a score.
    rule = threshold_rule(config.evaluation, setup.task.heads[0].outcome)
    suits = suits and not rule.constraint and not (rule.metric and rule.metric.costs)
    if suits and setup.task.heads[0].outcome.is_binary and config.evaluation.threshold != metric.name:
        yield "threshold", (override("evaluation.threshold", metric.name),)


def _with_log_target(setup: Setup) -> Iterator[ProposedChange]:
    heads = setup.task.heads
    if heads[0].outcome.has_classes or heads[0].outcome.transform:
        return
    lowest = min(head.samples.y.min() for head in heads)
    on_logs = setup.metric.statistic.kind == "log_mean"
    if lowest >= 0 and (
        on_logs or all(pd.Series(head.samples.y).skew() > MIN_SKEW_FOR_LOG for head in heads)
    ):
        yield "log_target", (f"target.transform={'log' if lowest > 0 and not on_logs else 'log1p'}",)


def _with_turned_knobs(setup: Setup, evidence: Evidence) -> Iterator[ProposedChange]:
    from basefit.models.estimators import accepted_names

    model, outcome = setup.config.model, setup.task.heads[0].outcome
    if not model.knobs or not (path := estimator_path(model, outcome)):
        return
    # A model's knobs serve both of its estimators, which differ in their parameters.
    names, takes_any = ([], True) if booster_of(model, outcome) else accepted_names(import_estimator(path))
    knobs = {name: knob for name, knob in model.knobs.items() if takes_any or name in names or "__" in name}
    rows, best_skill = len(setup.folds[-1].train), evidence.models[evidence.best].skill.mean
    context = KnobContext(knobs, parameters(model, outcome), outcome.has_classes, rows, best_skill)
    for kind in ("simpler_model", "richer_model"):
        if params := turn_knobs(context, simpler=kind == "simpler_model"):
            yield kind, tuple(override(f"model.params.{name}", value) for name, value in params.items())


def _averaged(first: CrossValidation, second: CrossValidation) -> CrossValidation:
    """What `model.average_with` would fit, from the predictions that are there."""
    folds = []
    for fold, other in zip(first.folds, second.folds, strict=True):
        pairs = zip(fold.val, other.val, strict=True)
        val = tuple(
            replace(p, values=mix([p.values, q.values], equal_weights(2)), decision=None) for p, q in pairs
        )
        folds.append(replace(fold, train=(), val=val, models=()))
    return CrossValidation(tuple(folds))


def _fit_change(
    change: ProposedChange, setup: Setup, cv: CrossValidation, command: Command
) -> Iterator[Attempt]:
    kind, overrides = change
    changed = command.setup(overrides)
    if changed is None or not _same_folds(changed, setup):
        return
    try:
        changed_cv = race(replace(changed, progress=silent), cv)
    except Exception as error:  # estimators refuse a setting in ways of their own, and the run is sound
        warnings.warn(
            f"{' '.join(overrides)} was tried, and failed: {type(error).__name__}: {error}", stacklevel=1
        )
    else:
        yield Attempt(kind, overrides, changed_cv, one_way=_is_one_way(change, setup.config.model))


def _is_one_way(change: ProposedChange, model: Model) -> bool:
    """A deeper tree also gets larger leaves, so its gain may come from either."""
    kind, overrides = change
    roles = [model.knobs.get(key_of(text).removeprefix("model.params.")) for text in overrides]
    return all(roles) and (kind == "simpler_model" or "leaf_size" not in roles)


def _same_folds(first: Setup, second: Setup) -> bool:
    pairs = zip(first.folds, second.folds, strict=False)
    return len(first.folds) == len(second.folds) and all(np.array_equal(a.val, b.val) for a, b in pairs)
