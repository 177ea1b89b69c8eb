"""Reference models, such as the dummy: those that a run is measured against, on the same folds."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

from basefit.config.compose import model_option
from basefit.config.model_traits import essential_keys, shipped_models
from basefit.config.schema import Config, Model
from basefit.errors import BasefitError
from basefit.evaluation.crossval import CrossValidation, cross_validate
from basefit.evaluation.setup import Setup
from basefit.runs.dry_run import DryRun
from basefit.runs.session import digest

References = dict[str, CrossValidation]  # by the name of the model's option


def shared_references(names: Sequence[str], setup: Setup, cv: CrossValidation, dry_run: DryRun) -> References:
    """The named references, fitted once for all jobs of a sweep.

    Where the run's own model is one of them, its cross-validation `cv` serves, and nothing is fitted.
    """

    def fitted(name: str, is_the_runs: bool) -> References:
        if is_the_runs:  # later jobs need its predictions, and not its models
            return {name: replace(cv, folds=tuple(replace(fold, models=()) for fold in cv.folds))}
        return fit_references(setup, (name,), dry_run.model_option)

    references: References = {}
    for name in names:
        try:
            model = _reference_model(name, dry_run.model_option)
        except BasefitError as error:
            warnings.warn(f"The {name} reference failed: {error}", stacklevel=1)
            continue
        is_the_runs, key = runs_model(setup.config, model), digest(dry_run.prepared.key, model)
        shared = dry_run.session.remember(name, key, partial(fitted, name, is_the_runs))
        references |= {name: cv} if is_the_runs else shared
    return references


def fit_references(
    setup: Setup, names: Sequence[str], option: Callable[[str], Model] = model_option, train: bool = True
) -> References:
    """Each reference that can be fitted. One that cannot warns and is left out; the dummy must work."""
    fitted = {}
    for name in names:
        try:
            # No rule reads the train scores of the others, which are the slow ones to get.
            fitted[name] = cross_validate(
                setup,
                _reference_model(name, option),
                train=train and name in ("dummy", "linear"),
                stage=f"{name} reference",
            )
        except Exception as error:
            if name == "dummy":
                raise
            warnings.warn(f"The {name} reference failed: {type(error).__name__}: {error}", stacklevel=1)
    return fitted


def _reference_model(name: str, option: Callable[[str], Model]) -> Model:
    """No file of the user's replaces the dummy, which sets the scale of skill."""
    return shipped_models()["dummy"] if name == "dummy" else option(name)


def runs_model(config: Config, model: Model) -> bool:
    """Whether the config fits just this model, under whatever name, so that one fit serves for both."""
    first, second = (essential_keys(vars(replace(each, name="", space={}))) for each in (config.model, model))
    return config.tuning.method == "none" and first == second
