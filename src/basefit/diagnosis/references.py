"""The models that a run is measured against, on the same folds."""

import warnings
from collections.abc import Sequence

from basefit.config.compose import model_option
from basefit.config.schema import Model
from basefit.evaluation.crossval import CrossValidation, cross_validate
from basefit.evaluation.setup import Setup
from basefit.models.featureless import CLASSICAL


def simple_references(setup: Setup) -> tuple[str, ...]:
    return CLASSICAL if setup.task.is_forecast else ("linear",)


def reference_names(setup: Setup) -> tuple[str, ...]:
    return "dummy", *simple_references(setup), "lightgbm"


def fit_references(setup: Setup, names: Sequence[str] | None = None) -> dict[str, CrossValidation]:
    """Each reference that can be fitted. One that cannot warns and is left out; the dummy must work."""
    fitted = {}
    for name in reference_names(setup) if names is None else names:
        try:
            # No rule reads the train scores of the others, which are the slow ones to get.
            fitted[name] = cross_validate(
                setup, reference_model(name), train=name in ("dummy", "linear"), stage=f"{name} reference"
            )
        except Exception as error:
            if name == "dummy":
                raise
            warnings.warn(f"The {name} reference failed: {type(error).__name__}: {error}", stacklevel=1)
    return fitted


def reference_model(name: str) -> Model:
    return Model(name="dummy") if name == "dummy" else model_option(name)


def same_model(setup: Setup, name: str) -> bool:
    """Whether the run's model is this reference, so that one fit serves for both."""
    config = setup.config
    return (
        config.model.name == name and config.tuning.method == "none" and config.model == reference_model(name)
    )
