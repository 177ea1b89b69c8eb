"""Tuning a run's model: on its folds, or inside each of them."""

import hashlib
import json
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import optuna

from basefit.config.schema import Model
from basefit.config.words import override
from basefit.errors import BasefitError
from basefit.evaluation.crossval import CrossValidation, cross_validate
from basefit.evaluation.intervals import mean_defined
from basefit.evaluation.selection import corrected_best
from basefit.evaluation.setup import Setup
from basefit.findings import Finding
from basefit.splitting.fold import Fold
from basefit.splitting.inner import inner_folds
from basefit.tuning.result import TuningFacts
from basefit.tuning.search import Search
from basefit.tuning.space import Space, search_space, with_params
from basefit.tuning.storage import check_storage, open_storage, quiet_optuna, shareable
from basefit.tuning.summary import describe, findings_of

INNER_FOLDS = 3


@dataclass(frozen=True)
class Tuned:
    """The best model of a study, with its cross-validation and the study's summary."""

    model: Model
    cv: CrossValidation
    val_corrected: float | None  # None when nested: val itself is then fair
    facts: TuningFacts
    findings: tuple[Finding, ...]


def check_tuning(setup: Setup) -> None:
    """Refuse a space, a storage or nested folds that cannot work. Nothing is fitted."""
    search_space(setup)
    if setup.config.tuning.storage:
        check_storage(setup.config.tuning.storage)
    if setup.config.tuning.nested:
        for fold in setup.folds:
            _inner_folds_of(setup, fold)


def tune(setup: Setup, study_key: str) -> Tuned:
    """Run or resume a study, and cross-validate its best parameters.

    `study_key` stands for the table, features, folds, model and metric, which trials must share.
    """
    config, space = setup.config, search_space(setup)
    name = _study_name(config.model, study_key, space)
    location = config.tuning.storage or str(Path(config.outputs, "studies", f"{name}.log"))
    nested, timeout = config.tuning.nested, config.tuning.timeout
    if nested and timeout:
        timeout /= len(setup.folds) + 1
    with quiet_optuna(), open_storage(location) as storage:
        direction = "maximize" if setup.metric.greater_is_better else "minimize"

        def study(suffix: str) -> optuna.Study:
            return optuna.create_study(
                storage=storage, study_name=name + suffix, direction=direction, load_if_exists=True
            )

        others = set(optuna.get_all_study_names(storage))
        search = Search(setup, space, study(""))
        added, ending = search.run(timeout)
        # One view of the study from here on: another process may still be adding to it.
        search.best()
        finished, trials = search.finished(), search.study.get_trials(deepcopy=False)
        model = search.model_of(finished[0])
        inner = _nested_params(setup, space, study, timeout) if nested else []
        cv = cross_validate(setup, model, keep_models=True)
        if nested:
            cv = _scored_by_fold(setup, cv, inner)
        val = mean_defined(cv.val_scores(setup.metric))
        corrected = None if nested else val + _selection_correction(finished, setup.metric.sign)
        place = shareable(location)
        facts = describe(
            *(search, finished, trials, cv, corrected),
            nested=nested,
            fold_params=tuple(inner),
            added=added,
            stopped_by=ending,
            study=name,
            storage=place,
            resume=override("tuning.storage", place) if place else None,
            new_study=bool(others) and name not in others,
        )
    return Tuned(model, cv, corrected, facts, findings_of(facts))


def _study_name(model: Model, study_key: str, space: Space) -> str:
    """A name that differs with the space, since one space's trials cannot be read in another."""
    identity = json.dumps([study_key, space.written], sort_keys=True)
    return f"{model.name}-{hashlib.sha256(identity.encode()).hexdigest()[:12]}"


def _selection_correction(finished: list[optuna.trial.FrozenTrial], sign: int) -> float:
    """What to add to the best trial's score to remove the bias of picking it.

    It is approximate, since the sampler has seen every fold.
    """
    resampled = [np.array(trial.user_attrs["resampled"], float) for trial in finished]
    values = [trial.value for trial in finished]
    return corrected_best(values, resampled, sign) - values[0] if len(values) > 1 else 0.0


def _nested_params(
    setup: Setup, space: Space, study: Callable[[str], optuna.Study], timeout: float | None
) -> list[dict[str, Any]]:
    """For each fold, the best parameters that its train rows alone can find."""
    best_params = []
    for number, fold in enumerate(setup.folds):
        stage = f"tuning inside fold {number + 1} of {len(setup.folds)}"
        inner = replace(setup, folds=_inner_folds_of(setup, fold))
        search = Search(inner, space, study(f"-fold-{number}"), correcting=False, stage=stage)
        search.run(timeout)
        best_params.append(search.params_of(search.best()))
    return best_params


def _scored_by_fold(setup: Setup, cv: CrossValidation, params: list[dict[str, Any]]) -> CrossValidation:
    """Each fold's predictions under its own parameters. New rows still get the models of `cv`."""
    folds = []
    for fold, fold_params, kept in zip(setup.folds, params, cv.folds, strict=True):
        alone = cross_validate(replace(setup, folds=(fold,)), with_params(setup.config.model, fold_params))
        folds.append(replace(alone.folds[0], models=kept.models))
    return replace(cv, folds=tuple(folds))


def _inner_folds_of(setup: Setup, fold: Fold) -> tuple[Fold, ...]:
    head = setup.task.heads[0]
    samples, classes = head.samples.at(fold.train), head.outcome.has_classes
    gap = setup.task.gap or setup.config.splitter.gap
    folds = inner_folds(samples, INNER_FOLDS, setup.config.seed, classes=classes, gap=gap)
    if not folds:
        raise BasefitError(
            f"tuning.nested=true splits each fold's train rows again, and {len(samples):,} are too few for "
            "that. Set tuning.nested=false."
        )
    return folds
