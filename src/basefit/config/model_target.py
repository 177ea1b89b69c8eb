"""A model written in Hydra's style: `_target_` names the estimator, and the keys beside it are its params."""

from dataclasses import fields
from typing import Any

from basefit.config.schema import Model
from basefit.errors import BasefitError

# They tell Hydra how to make the call, which basefit makes itself for each fold.
MANNERS = ("_convert_", "_partial_", "_recursive_")
MODEL_KEYS = {entry.name for entry in fields(Model)} | {"_target_", *MANNERS}
# The target of a file that holds basefit's own keys, such as `classifier`.
OWN_TARGET = "basefit.models.build_model"


def with_arguments_as_params(values: dict[str, Any]) -> dict[str, Any]:
    """Each argument stays as a reference to its param, for `${model.NAME}`."""
    model: Any = values.get("model")
    if not isinstance(model, dict) or "_target_" not in model:
        return values
    model = {"name": values["hydra"]["runtime"]["choices"].get("model") or Model.name, **model}
    if model["_target_"] == OWN_TARGET:
        return values | {"model": {name: value for name, value in model.items() if name != "_target_"}}
    arguments = {name: value for name, value in model.items() if name not in MODEL_KEYS}
    references = {name: f"${{oc.select:model.params.{name},null}}" for name in arguments}
    return values | {"model": model | references | {"params": (model.get("params") or {}) | arguments}}


def without_target(values: dict[str, Any]) -> dict[str, Any]:
    model: Any = values.get("model")
    if not isinstance(model, dict) or "_target_" not in repr(model):
        return values
    for name, value in model.items():
        if name in MODEL_KEYS and "'_target_':" in repr(value):
            raise BasefitError(
                f"model.{name} holds a nested _target_, which is not supported. Write a function that "
                "returns the whole estimator, and name that in model._target_."
            )
    if "_target_" not in model:
        return values
    own = {name: value for name, value in model.items() if name in MODEL_KEYS and not name.startswith("_")}
    return values | {"model": own | {"estimator": model.get("estimator") or model["_target_"]}}
