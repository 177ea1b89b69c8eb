"""The models that a run is measured against, on the same folds."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import replace

from basefit.config.compose import model_option
from basefit.config.model_traits import essential_keys, shipped_models
from basefit.config.schema import Config, Model
from basefit.evaluation.crossval import CrossValidation, cross_validate
from basefit.evaluation.setup import Setup


def simple_references(setup: Setup) -> tuple[str, ...]:
    return ("ets", "theta") if setup.task.is_forecast else ("linear",)


def reference_names(setup: Setup) -> tuple[str, ...]:
    return "dummy", *simple_references(setup), "lightgbm"


def fit_references(
    setup: Setup, names: Sequence[str] | None = None, option: Callable[[str], Model] = model_option
) -> dict[str, CrossValidation]:
    """Each reference that can be fitted. One that cannot warns and is left out; the dummy must work."""
    fitted = {}
    for name in reference_names(setup) if names is None else names:
        try:
            # No rule reads the train scores of the others, which are the slow ones to get.
            fitted[name] = cross_validate(
                setup,
                reference_model(name, option),
                train=name in ("dummy", "linear"),
                stage=f"{name} reference",
            )
        except Exception as error:
            if name == "dummy":
                raise
            warnings.warn(f"The {name} reference failed: {type(error).__name__}: {error}", stacklevel=1)
    return fitted


def reference_model(name: str, option: Callable[[str], Model]) -> Model:
    """No file of the user's replaces the dummy, which sets the scale of skill."""
    return shipped_models()["dummy"] if name == "dummy" else option(name)


def runs_model(config: Config, model: Model) -> bool:
    """Whether the config fits just this model, under whatever name, so that one fit serves for both."""
    first, second = (essential_keys(vars(replace(each, name="", space={}))) for each in (config.model, model))
    return config.tuning.method == "none" and first == second
