"""Parameters that the user set and that change no prediction. Only fitting with and without one shows it."""

import inspect
import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache, partial
from typing import Any

import numpy as np

from basefit.config.schema import Model
from basefit.evaluation.crossval import CrossValidation, cross_validate
from basefit.evaluation.fold_fit import fit_request
from basefit.evaluation.model_notes import ignored_finding
from basefit.evaluation.quiet import quiet
from basefit.evaluation.setup import Setup
from basefit.findings import Finding, Level
from basefit.models.featureless import has_no_estimator
from basefit.models.fit import fit_members
from basefit.models.ignored import ignored_settings, settings_of_absent, values_in_files
from basefit.models.spec import booster_of, estimator_path, import_estimator, members_of, parameters

# Most parameters show that they count in a small fit, which spares a second cross-validation.
PROBE_ROWS, PROBE_ROUNDS = 400, 12
# Parameters that are not meant to change a prediction, or that always do.
NOT_PROBED = re.compile(
    r"jobs|thread|verbos|cache|memory|pool_size|_wise|^(device|copy_|oob_|algorithm$|leaf_size$|seed$|random_)"
    r"|^(n_estimators|num_iterations|iterations)$"
)


def ignored_findings(setup: Setup, cv: CrossValidation, config_dir: str | None) -> tuple[Finding, ...]:
    """A finding for each setting that does not apply, or without which `cv` would be the same."""
    asked, task = setup.config.model, setup.task
    model = cv.model or asked  # less any members that sat out
    inapplicable = ignored_settings(model, task.heads[0].outcome, config_dir)
    inapplicable += settings_of_absent(asked, model, task.schema.kind.needs_history, config_dir)
    findings = [ignored_finding(*entry) for entry in inapplicable]

    def in_files(prefix: str, key: str) -> list[Any]:
        return values_in_files(model, prefix + key, config_dir)

    for member, spec in members_of(model).items() if model.members else [("", model)]:
        prefix = f"members.{member}." if member else ""
        for key, value, without in _suspects(setup, spec, partial(in_files, prefix)):
            if member:
                keys = model.members[member] | {layer: getattr(without, layer) for layer in _layers(setup)}
                without = replace(model, members=model.members | {member: keys})
            if _predicts_alike(setup, without, cv):
                # With no other value tried, it may simply be the library's default.
                level: Level = "warning" if _other_values(value) else "info"
                findings.append(ignored_finding(prefix + key, value, "the fit is the same without it", level))
    return tuple(findings)


def _layers(setup: Setup) -> tuple[str, str]:
    return "params", "classifier_params" if setup.task.heads[0].outcome.has_classes else "regressor_params"


def _suspects(
    setup: Setup, spec: Model, in_files_of: Callable[[str], list[Any]]
) -> Iterator[tuple[str, Any, Model]]:
    """The user's parameters that make no difference to a small fit: key, value, and the model without it."""
    outcome = setup.task.heads[0].outcome
    path, booster = estimator_path(spec, outcome) or "", booster_of(spec, outcome)
    # The user's own estimator may be slow, or have effects that no prediction shows.
    if has_no_estimator(spec) or not (booster or path.startswith(("sklearn.", "basefit."))):
        return
    canonical = booster.canonical if booster else str
    defaults = {} if booster else inspect.signature(import_estimator(path)).parameters
    as_set = cache(lambda: _probe(setup, spec))
    latest_aliases = {canonical(name): (name, value) for name, value in parameters(spec, outcome).items()}
    for name, value in latest_aliases.values():
        layer = _layers(setup)[name not in spec.params]
        in_files = in_files_of(f"{layer}.{name}")
        is_default = value in (None, *in_files) or (name in defaults and defaults[name].default == value)
        if is_default or NOT_PROBED.search(canonical(name).rpartition("__")[2]):
            continue
        if (fitted := as_set()) is None:
            return
        given = {key: other for key, other in getattr(spec, layer).items() if key != name}
        if written := [other for other in in_files if other is not None]:
            given[name] = written[0]
        without = replace(spec, **dict[str, Any]({layer: given}))
        others = (_with_parameter(setup, spec, name, other) for other in _other_values(value))
        fits = (_probe(setup, other) for other in (without, *others))
        if all(fit is None or np.array_equal(fit, fitted) for fit in fits):
            yield f"{layer}.{name}", value, without


def _other_values(value: Any) -> tuple[Any, ...]:
    """A limit that is not reached is no ignored one, so others are tried, within the usual ranges."""
    match value:
        case bool():
            return (not value,)
        case int() if value > 1:
            return 2, 1000
        case float():
            return (value / 100, 0.5) if value <= 1 else (1 + (value - 1) / 100,)
    return ()


def _with_parameter(setup: Setup, spec: Model, name: str, value: Any) -> Model:
    booster = booster_of(spec, setup.task.heads[0].outcome)
    canonical = booster.canonical if booster else str
    main_name = canonical(name)
    layers: dict[str, Any] = {
        layer: {key: given for key, given in getattr(spec, layer).items() if canonical(key) != main_name}
        for layer in _layers(setup)
    }
    layers["params"][name] = value
    return replace(spec, **layers)


def _probe(setup: Setup, spec: Model) -> np.ndarray | None:
    """The predictions of a small fit to the first fold, or None if the library refuses it."""
    head, fold = setup.task.heads[0], setup.folds[0]
    booster = booster_of(spec, head.outcome)
    if booster or "n_estimators" in parameters(spec, head.outcome):
        spec = _with_parameter(setup, spec, booster.ROUNDS if booster else "n_estimators", PROBE_ROUNDS)
    spec = replace(spec, average_with=(), seeds=1, per_segment=False)
    train, val = (head.samples.at(rows[:: len(rows) // PROBE_ROWS + 1]) for rows in (fold.train, fold.val))
    try:
        with quiet():
            (fitted,) = fit_members(replace(fit_request(setup, spec, head, train, 1), val=val))
            return fitted.predict(val.inputs)
    except Exception:
        return None


def _predicts_alike(setup: Setup, model: Model, cv: CrossValidation) -> bool:
    try:
        other = cross_validate(setup, model, train=False, stage="parameters")
    except Exception:  # the library needs it
        return False
    return all(
        np.array_equal(ours.values, theirs.values)
        for fold, other_fold in zip(cv.folds, other.folds, strict=True)
        for ours, theirs in zip(fold.val, other_fold.val, strict=True)
    )
