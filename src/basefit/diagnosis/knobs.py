"""Simpler and richer values for a model's `knobs`, the parameters that set its capacity.

A model's file gives each knob a role, such as `leaf_size`, or its values, as in `{simpler: 2, richer: 6}`.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from basefit.config.schema import Model
from basefit.errors import BasefitError, suggest

Params = dict[str, Any]
# The simpler value and the richer one. None where that way is unlikely to help.
KnobValues = tuple[Any, Any]


@dataclass(frozen=True)
class KnobContext:
    """What a knob's new value depends on: the current parameters, and the size and noise of the table."""

    knobs: Mapping[str, Any]
    params: Params  # as the estimator gets them
    classes: bool
    rows: int  # in a train set
    best_skill: float  # of any model

    def value(self, role: str, default: float) -> float:
        """The current value of the parameter in this role."""
        value = next((self.params.get(name) for name, knob in self.knobs.items() if knob == role), None)
        return value if isinstance(value, int | float) and value > 0 else default

    @property
    def leaf_rows(self) -> int:
        """Rows to average over: more where there are many, and where they are noisy."""
        noise = 1 - min(max(self.best_skill, 0), 1)
        # A probability needs more rows behind it than a mean does.
        return max(2, round(self.rows**0.5 * (max(noise, 0.25) if self.classes else noise**2)))

    def could_fill_more(self, leaves: float) -> bool:
        """Whether the rows could fill more leaves than this."""
        return leaves < self.rows / (2 * self.leaf_rows)

    @property
    def stops_short(self) -> bool:
        """Whether boosting ends before its steps add up to much."""
        return self.value("rounds", 100) * self.value("learning_rate", 0.1) < 10


def turn_knobs(context: KnobContext, simpler: bool) -> Params:
    """New parameter values, or none where no parameter is likely to help."""
    turned = {}
    for name, knob in context.knobs.items():
        current = context.params.get(name)
        value = (ROLES[knob](context) if isinstance(knob, str) else _explicit_values(knob, current))[
            not simpler
        ]
        if value not in (None, current):
            turned[name] = value
    return turned


def check_knobs(model: Model) -> None:
    """Refuse an entry of `model.knobs` that is neither a role nor explicit values."""
    for name, knob in model.knobs.items():
        if not (knob in ROLES if isinstance(knob, str) else _is_explicit(knob)):
            raise BasefitError(
                f"model.knobs.{name}={knob} is neither a role nor values such as {{simpler:2,richer:6}}. "
                f"{suggest(str(knob), ROLES)}"
            )


def _is_explicit(knob: Any) -> bool:
    return knob is None or (isinstance(knob, dict) and set(knob) <= {"simpler", "richer"})


def _explicit_values(knob: Mapping[str, Any] | None, current: Any) -> KnobValues:
    values: KnobValues = (knob.get("simpler"), knob.get("richer")) if knob else (None, None)
    simpler, richer = values
    if not all(isinstance(value, int | float) for value in (simpler, richer, current)):
        return simpler, richer
    # A parameter that is past one of the two already is not turned back to it.
    direction = richer - simpler
    return simpler if (current - simpler) * direction > 0 else None, richer if (
        richer - current
    ) * direction > 0 else None


def _depth(context: KnobContext) -> KnobValues:
    depth = min(context.value("depth", 64), 64)
    return None, int(depth) + 2 if context.could_fill_more(2**depth) else None


def _leaves(context: KnobContext) -> KnobValues:
    leaves = context.value("leaves", context.rows)
    return None, int(leaves) * 4 if context.could_fill_more(leaves) else None


def _leaf_size(context: KnobContext) -> KnobValues:
    current, shallow = context.value("leaf_size", 1), _depth(context)[1]
    # Deeper splits must not end in leaves of a row or two.
    floor = context.leaf_rows if shallow or _leaves(context)[1] else None
    return context.leaf_rows if not shallow and context.leaf_rows >= 2 * current else None, _smaller_leaf(
        context, current
    ) or floor


def _forest_leaf_size(context: KnobContext) -> KnobValues:
    current = context.value("forest_leaf_size", 1)
    return context.leaf_rows // 3 if context.leaf_rows // 3 >= 2 * current else None, _smaller_leaf(
        context, current
    )


def _smaller_leaf(context: KnobContext, current: float) -> int | None:
    return max(context.leaf_rows, int(current) // 4) if current > 2 * context.leaf_rows else None


def _neighbours(context: KnobContext) -> KnobValues:
    current, suited = int(context.value("neighbours", 5)), max(context.leaf_rows, 5)
    more = min(suited, context.rows // 4)
    return more if more >= 2 * current else None, max(suited, current // 4) if current > 3 * suited else None


def _penalty(context: KnobContext) -> KnobValues:
    """Only a penalty strong enough to bind is lowered, since no value makes a line bend."""
    if "inverse_penalty" in context.knobs.values():  # an estimator may take both, which say the same
        return None, None
    current = context.value("penalty", 1)
    return float(f"{max(current * 10, context.rows / 10):.1g}"), 1.0 if current > 1 else None


def _inverse_penalty(context: KnobContext) -> KnobValues:
    current = context.value("inverse_penalty", 1)
    return float(f"{current / 10:.1g}"), 1.0 if current < 1 else None


def _rounds(context: KnobContext) -> KnobValues:
    return None, max(300, int(context.value("rounds", 100))) if context.stops_short else None


def _learning_rate(context: KnobContext) -> KnobValues:
    """Long steps chase the noise, or overshoot so far that even the train score suffers."""
    rate, short = context.value("learning_rate", 0.1), context.stops_short
    return 0.07 if rate > 0.2 and not short else None, 0.07 if short and rate < 0.03 else None


def _booster_leaves(context: KnobContext) -> KnobValues:
    given = context.value("booster_leaves", 31)
    finer = int(3 * context.value("booster_leaves", min(max(context.rows**0.5 // 4, 8), 63)))
    return 8 if given > 31 else None, 31 if given < 16 else None if _is_underpowered(context) else finer


def _booster_leaf_size(context: KnobContext) -> KnobValues:
    return None, 20 if _has_large_leaves(context) else None if _is_underpowered(context) else 3


def _has_large_leaves(context: KnobContext) -> bool:
    return context.value("booster_leaf_size", 20) > max(20, context.rows / 20)


def _is_underpowered(context: KnobContext) -> bool:
    """A booster that is set well below the usual gets the usual first, and nothing finer yet."""
    return context.stops_short or _has_large_leaves(context) or context.value("booster_leaves", 31) < 16


ROLES: dict[str, Callable[[KnobContext], KnobValues]] = {
    "depth": _depth,
    "leaves": _leaves,
    "leaf_size": _leaf_size,
    "forest_leaf_size": _forest_leaf_size,
    "neighbours": _neighbours,
    "penalty": _penalty,
    "inverse_penalty": _inverse_penalty,
    "rounds": _rounds,
    "learning_rate": _learning_rate,
    "booster_leaves": _booster_leaves,
    "booster_leaf_size": _booster_leaf_size,
}
