"""The search space: the `space` in the model's file, as `tuning.space` changes it."""

import inspect
import json
import math
from dataclasses import dataclass, replace
from typing import Any

from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution, IntDistribution

from basefit.config.schema import Model
from basefit.data.outcome import Outcome
from basefit.errors import BasefitError, suggest
from basefit.evaluation.setup import Setup
from basefit.models.checks import check_model
from basefit.models.featureless import has_no_estimator
from basefit.models.spec import import_estimator, parameters

RANGE_KEYS = ("low", "high", "log", "step")
Point = dict[str, Any]  # a value for each parameter, as Optuna stores it


@dataclass(frozen=True)
class Dimension:
    """One parameter's range or choices."""

    distribution: BaseDistribution
    choices: tuple[Any, ...] = ()  # as the estimator takes them

    def value(self, stored: Any) -> Any:
        """The value for the estimator, from the one that Optuna stores."""
        return self.choices[self.distribution.choices.index(stored)] if self.choices else stored

    def ends(self) -> tuple[Any, ...]:
        """The values to validate: every choice, or both ends of the range."""
        return self.choices or (self.distribution.low, self.distribution.high)

    def contains(self, value: Any) -> bool:
        if self.choices:
            return _storable(value) in self.distribution.choices
        if type(value) not in (int, float) or not self.distribution.low <= value <= self.distribution.high:
            return False
        steps = (value - self.distribution.low) / self.distribution.step if self.distribution.step else 0
        return math.isclose(steps, round(steps))

    def grid(self, limit: int) -> list[Any] | None:
        """Every value, if there are no more than `limit`."""
        if self.choices or self.distribution.single():
            return list(self.distribution.choices) if self.choices else [self.distribution.low]
        low, high, step = self.distribution.low, self.distribution.high, self.distribution.step
        if not step or (high - low) / step >= limit:
            return None
        return [self.rounded(low + i * step) for i in range(round((high - low) / step) + 1)]

    def rounded(self, stored: Any) -> Any:
        """The value rounded to few enough digits to paste. The rounded value is what is fitted."""
        if not isinstance(self.distribution, FloatDistribution):
            return stored
        low, high = self.distribution.low, self.distribution.high
        narrow = high - low < 0.1 * max(abs(low), abs(high))
        return min(max(float(f"{stored:.{12 if narrow or self.distribution.step else 4}g}"), low), high)


@dataclass(frozen=True)
class Space:
    """The parameters to search, by name."""

    dimensions: dict[str, Dimension]
    written: dict[str, Any]  # as in the config
    defaults: Point  # those of the model's own values that lie in the space

    def params(self, point: Point) -> dict[str, Any]:
        return {name: self.dimensions[name].value(stored) for name, stored in point.items()}


def with_params(model: Model, params: dict[str, Any]) -> Model:
    return replace(model, params=model.params | params)


def search_space(setup: Setup) -> Space:
    """The run's search space. An entry of the user's that the estimator cannot take is refused."""
    model, asked = setup.config.model, setup.config.tuning.space
    outcome = setup.task.heads[0].outcome
    current = _current_values(model, outcome)
    for name, entry in asked.items():
        if entry is None and name not in model.space:
            raise BasefitError(
                f"tuning.space.{name}=null removes nothing from {model.name}'s space. "
                f"{suggest(name, model.space)}"
            )
    # An estimator may take the other one's parameter too, as LogisticRegression takes alpha beside C.
    of_other_task = {*model.classifier_params, *model.regressor_params} - set(parameters(model, outcome))
    dimensions, written = {}, {}
    for name, entry in (model.space | asked).items():
        if entry is None or (name in of_other_task and name not in asked):
            continue
        if (
            isinstance(entry, dict)
            and isinstance(model.space.get(name), dict)
            and not {"low", "high"} <= set(entry)
        ):
            entry = model.space[name] | entry
        dimension = _dimension(name, entry, current.get(name))
        try:
            for value in dimension.ends():
                check_model(with_params(model, {name: value}), outcome)
        except BasefitError as refusal:
            # A model's own space serves both of its estimators, which differ in their parameters.
            if name in asked:
                raise BasefitError(f"tuning.space.{name} cannot be searched. {refusal}") from None
            continue
        dimensions[name], written[name] = dimension, entry
    if not dimensions and has_no_estimator(model):
        raise BasefitError(f"model={model.name} has no parameter to tune. Set tuning=none.")
    if not dimensions:
        raise BasefitError(
            f"model={model.name} has no parameter to tune. Name one, as in "
            "'tuning.space.NAME={low:1,high:9}' or 'tuning.space.NAME=[a,b]', or set tuning=none."
        )
    inside = [name for name in dimensions if name in current and dimensions[name].contains(current[name])]
    return Space(dimensions, written, {name: _storable(current[name]) for name in inside})


def _current_values(model: Model, outcome: Outcome) -> dict[str, Any]:
    """The parameters as they stand: the config's, over the estimator's own defaults."""
    regression = not outcome.has_classes
    values = {}
    if path := model.estimator or (model.regressor if regression else model.classifier):
        accepted = inspect.signature(import_estimator(path)).parameters
        values = {
            name: parameter.default
            for name, parameter in accepted.items()
            if parameter.default is not parameter.empty
        }
    return values | (model.regressor_params if regression else model.classifier_params) | model.params


def _dimension(name: str, entry: Any, current: Any) -> Dimension:
    def refusal(cause: str) -> BasefitError:
        return BasefitError(
            f"tuning.space.{name}={entry!r} {cause}. Write a range such as {{low:1,high:9,log:true}}, "
            "a list such as [a,b], or null."
        )

    if isinstance(entry, list) and entry:
        distinct = {_storable(choice): choice for choice in entry}
        return Dimension(CategoricalDistribution(tuple(distinct)), tuple(distinct.values()))
    if not isinstance(entry, dict):
        raise refusal("is not a range or a list of choices")
    if unknown := [key for key in entry if key not in RANGE_KEYS]:
        raise refusal(f"has the key {unknown[0]!r}, which is none of {', '.join(RANGE_KEYS)}")
    low, high, step, log = entry.get("low"), entry.get("high"), entry.get("step"), entry.get("log", False)
    numbers = (low, high) if step is None else (low, high, step)
    if not all(type(number) in (int, float) and math.isfinite(number or 0) for number in numbers):
        raise refusal("needs numbers for low, high and any step")
    if not isinstance(log, bool):
        raise refusal("needs true or false for log")
    # `{low:0,high:1}` for a share means every value between, not two.
    whole = all(isinstance(number, int) for number in numbers) and not isinstance(current, float)
    try:
        if whole:
            return Dimension(IntDistribution(low, high, log=log, step=1 if step is None else step))
        return Dimension(FloatDistribution(low, high, log=log, step=step))
    except ValueError as error:
        raise refusal(f"is not a range ({str(error).rstrip('.')})") from None


def _storable(value: Any) -> Any:
    """The value as Optuna can store it: plain, or else as JSON."""
    if value is None or isinstance(value, bool | int | float | str):
        return value
    return json.dumps(value, default=repr)
