"""A model's traits: its complexity and knobs, which ranking and advice read. They change no fit."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cache
from typing import Any

import yaml

from basefit.config.options import shipped_root
from basefit.config.schema import Model
from basefit.config.validate import build, plain

TRAITS = ("complexity", "knobs", "similar")
ESTIMATOR_KEYS = ("estimator", "classifier", "regressor")
# An estimator that is like no shipped model ranks after the boosters, and before a blend.
UNKNOWN_COMPLEXITY = 7


@cache
def shipped_models() -> dict[str, Model]:
    """basefit's models by name, whatever files of the user's replace them."""
    files = sorted((shipped_root() / "conf" / "model").glob("*.yaml"))
    return {path.stem: build(yaml.safe_load(path.read_bytes()), Model, "model.") for path in files}


def with_traits(model: Model) -> Model:
    """The model, with any traits that it lacks taken from the shipped model that has its estimator."""
    like = next((other for other in shipped_models().values() if _is_like(model, other)), Model())
    complexity = like.complexity if model.complexity is None else model.complexity
    return replace(model, complexity=complexity, knobs=model.knobs or like.knobs, similar=())


def complexity_of(model: Model) -> int:
    """The model's rank in complexity. An average ranks as the most complex of its models."""
    partners = [
        build(model.partners[name], Model) if name in model.partners else shipped_models().get(name, Model())
        for name in model.average_with
    ]
    levels = (with_traits(each).complexity for each in (model, *partners))
    return max(UNKNOWN_COMPLEXITY if level is None else level for level in levels)


def essential_keys(model: Mapping[str, Any]) -> dict[str, Any]:
    """A model's keys without its traits, and without what the others imply. They tell runs apart."""
    kept = {key: value for key, value in model.items() if key not in (*TRAITS, "method", "partners")}
    if model.get("method") not in (None, model.get("name")):
        kept["method"] = model["method"]
    partners = {name: essential_keys(keys) for name, keys in model.get("partners", {}).items()}
    edited = {
        name: keys
        for name, keys in partners.items()
        if keys != essential_keys(plain(shipped_models().get(name, Model())))
    }
    return kept | ({"partners": edited} if edited else {})


def _is_like(model: Model, shipped: Model) -> bool:
    if model.members:
        return bool(shipped.members)
    paths = [model.estimator] if model.estimator else list(filter(None, (model.classifier, model.regressor)))
    if not paths:
        return model.method is not None and model.method == shipped.method
    return any(
        path in (shipped.classifier, shipped.regressor) or path.startswith(shipped.similar) for path in paths
    )
