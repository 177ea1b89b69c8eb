"""Overrides that change the model or the splitter, and stay valid after the user's own."""

from collections.abc import Iterable, Iterator
from dataclasses import fields

from basefit.config.model_traits import TRAITS
from basefit.config.schema import Config, Model
from basefit.config.words import override
from basefit.diagnosis.command import Command

# The keys that decide what an untuned model fits, and what it is called. `partners` follows `average_with`.
SETTINGS = [key.name for key in fields(Model) if key.name not in (*TRAITS, "partners", "space")]


def switch_model(config: Config, name: str, command: Command) -> tuple[str, ...]:
    """`model=NAME`, and the undoing of what the user set for the present model, which would outlive it."""
    overrides = (f"model={name}", *without_search(config, command))
    # Traits follow the estimator, so only those that are left after the rest is undone were the user's.
    for keys in (SETTINGS, ("complexity", "knobs")):
        if switched := command.config(overrides):
            overrides += tuple(_undoing(switched.model, command.model_option(name), keys))
    return overrides


def _undoing(model: Model, wanted: Model, keys: Iterable[str]) -> Iterator[str]:
    """The overrides that reset these keys of `model` to their values in `wanted`."""
    for key in keys:
        current, target = getattr(model, key), getattr(wanted, key)
        if isinstance(current, dict):
            for name in current | target:
                if current.get(name, ...) != target.get(name, ...):
                    plain = name in target and not isinstance(target[name], dict)
                    yield override(f"model.{key}.{name}", target[name]) if plain else f"~model.{key}.{name}"
        elif current != target:
            yield override(f"model.{key}", target)


def without_search(config: Config, command: Command) -> tuple[str, ...]:
    """The overrides that turn tuning off."""
    overrides = command.as_overrides(["tuning=none"]) if config.tuning.method != "none" else ()
    return (*overrides, *(["~tuning.space"] if config.tuning.space else []))


def wider_splitter(config: Config, method: str, command: Command) -> tuple[str, ...]:
    """The splitter that puts more rows in val, or nothing if there is none that the table can fill."""
    if method in ("kfold", "repeated_kfold", "time_series"):
        return ()
    overrides = command.as_overrides(
        ["splitter=time_series" if config.dataset.in_time else "splitter=repeated_kfold"]
    )
    if column := config.splitter.column:
        overrides += ("splitter.column=null", override("dataset.drop", [*config.dataset.drop, column]))
    # Few groups or times may not fill five folds.
    current = config.splitter.folds
    options = (
        (*overrides, *[f"splitter.folds={folds}"] * (folds != current)) for folds in (max(current, 5), 3, 2)
    )
    return next(filter(command.accepts, options), ())
