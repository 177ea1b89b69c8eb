"""A model written in Hydra's style: `_target_` names the estimator, and the keys beside it are its params."""

from dataclasses import fields
from typing import Any

from basefit.config.schema import Model
from basefit.errors import BasefitError

# They tell Hydra how to make the call, which basefit makes itself for each fold.
INSTANTIATE_KEYS = ("_convert_", "_partial_", "_recursive_")
MODEL_KEYS = {entry.name for entry in fields(Model)} | {"_target_", *INSTANTIATE_KEYS}


def with_arguments_as_params(values: dict[str, Any]) -> dict[str, Any]:
    """The config with a `_target_`'s arguments under `model.params`. `${model.NAME}` still finds them."""
    model: Any = values.get("model")
    if not isinstance(model, dict) or "_target_" not in model:
        return values
    model = {"name": values["hydra"]["runtime"]["choices"].get("model") or Model.name, **model}
    arguments = {name: value for name, value in model.items() if name not in MODEL_KEYS}
    references = {name: f"${{oc.select:model.params.{name},null}}" for name in arguments}
    return values | {"model": model | references | {"params": (model.get("params") or {}) | arguments}}


def without_target(values: dict[str, Any]) -> dict[str, Any]:
    """The config with `_target_` as `model.estimator`, and only the model keys that the schema has."""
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
    keys = {name: value for name, value in model.items() if name in MODEL_KEYS and not name.startswith("_")}
    return values | {"model": keys | {"estimator": model.get("estimator") or model["_target_"]}}
