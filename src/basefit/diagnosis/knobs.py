"""How far to turn each of a model's `knobs`, to make it simpler or richer.

A model's file gives each knob a role, such as `leaf_size`, or its values, as in `{simpler: 2, richer: 6}`.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from basefit.config.schema import Model
from basefit.errors import BasefitError, suggest

Params = dict[str, Any]
# The simpler value and the richer one. None where that way is unlikely to help.
Turns = tuple[Any, Any]


@dataclass(frozen=True)
class Situation:
    knobs: Mapping[str, Any]
    params: Params  # as the estimator gets them
    classes: bool
    rows: int  # in a train set
    reachable: float  # the best skill of any model

    def value(self, role: str, default: float) -> float:
        """Of the parameter in this role."""
        value = next((self.params.get(name) for name, knob in self.knobs.items() if knob == role), None)
        return value if isinstance(value, int | float) and value > 0 else default

    @property
    def leaf(self) -> int:
        """Rows to average over: more where there are many, and where they are noisy."""
        noise = 1 - min(max(self.reachable, 0), 1)
        # A probability needs more rows behind it than a mean does.
        return max(2, round(self.rows**0.5 * (max(noise, 0.25) if self.classes else noise**2)))

    def too_few(self, leaves: float) -> bool:
        """Whether the rows could fill more leaves than this."""
        return leaves < self.rows / (2 * self.leaf)

    @property
    def stops_short(self) -> bool:
        """Whether boosting ends before its steps add up to much."""
        return self.value("rounds", 100) * self.value("learning_rate", 0.1) < 10


def turn(situation: Situation, simpler: bool) -> Params:
    """New parameter values, or none where no parameter is likely to help."""
    turned = {}
    for name, knob in situation.knobs.items():
        now = situation.params.get(name)
        value = (ROLES[knob](situation) if isinstance(knob, str) else _given(knob, now))[not simpler]
        if value not in (None, now):
            turned[name] = value
    return turned


def check_knobs(model: Model) -> None:
    for name, knob in model.knobs.items():
        if not (knob in ROLES if isinstance(knob, str) else _is_given(knob)):
            raise BasefitError(
                f"model.knobs.{name}={knob} is neither a role nor values such as {{simpler:2,richer:6}}. "
                f"{suggest(str(knob), ROLES)}"
            )


def _is_given(knob: Any) -> bool:
    return knob is None or (isinstance(knob, dict) and set(knob) <= {"simpler", "richer"})


def _given(knob: Mapping[str, Any] | None, now: Any) -> Turns:
    values: Turns = (knob.get("simpler"), knob.get("richer")) if knob else (None, None)
    simpler, richer = values
    if not all(isinstance(value, int | float) for value in (simpler, richer, now)):
        return simpler, richer
    # A parameter that is past one of the two already is not turned back to it.
    way = richer - simpler
    return simpler if (now - simpler) * way > 0 else None, richer if (richer - now) * way > 0 else None


def _depth(s: Situation) -> Turns:
    depth = min(s.value("depth", 64), 64)
    return None, int(depth) + 2 if s.too_few(2**depth) else None


def _leaves(s: Situation) -> Turns:
    leaves = s.value("leaves", s.rows)
    return None, int(leaves) * 4 if s.too_few(leaves) else None


def _leaf_size(s: Situation) -> Turns:
    now, shallow = s.value("leaf_size", 1), _depth(s)[1]
    # Deeper splits must not end in leaves of a row or two.
    floor = s.leaf if shallow or _leaves(s)[1] else None
    return s.leaf if not shallow and s.leaf >= 2 * now else None, _smaller_leaf(s, now) or floor


def _forest_leaf_size(s: Situation) -> Turns:
    now = s.value("forest_leaf_size", 1)
    return s.leaf // 3 if s.leaf // 3 >= 2 * now else None, _smaller_leaf(s, now)


def _smaller_leaf(s: Situation, now: float) -> int | None:
    return max(s.leaf, int(now) // 4) if now > 2 * s.leaf else None


def _neighbours(s: Situation) -> Turns:
    now, suited = int(s.value("neighbours", 5)), max(s.leaf, 5)
    more = min(suited, s.rows // 4)
    return more if more >= 2 * now else None, max(suited, now // 4) if now > 3 * suited else None


def _penalty(s: Situation) -> Turns:
    """Only a penalty strong enough to bind is lowered, since no value makes a line bend."""
    if "inverse_penalty" in s.knobs.values():  # an estimator may take both, which say the same
        return None, None
    now = s.value("penalty", 1)
    return float(f"{max(now * 10, s.rows / 10):.1g}"), 1.0 if now > 1 else None


def _inverse_penalty(s: Situation) -> Turns:
    now = s.value("inverse_penalty", 1)
    return float(f"{now / 10:.1g}"), 1.0 if now < 1 else None


def _rounds(s: Situation) -> Turns:
    return None, max(300, int(s.value("rounds", 100))) if s.stops_short else None


def _learning_rate(s: Situation) -> Turns:
    return None, 0.07 if s.stops_short and s.value("learning_rate", 0.1) < 0.03 else None


def _booster_leaves(s: Situation) -> Turns:
    given = s.value("booster_leaves", 31)
    finer = int(3 * s.value("booster_leaves", min(max(s.rows**0.5 // 4, 8), 63)))
    return 8 if given > 31 else None, 31 if given < 16 else None if _held_back(s) else finer


def _booster_leaf_size(s: Situation) -> Turns:
    return None, 20 if _coarse(s) else None if _held_back(s) else 3


def _coarse(s: Situation) -> bool:
    return s.value("booster_leaf_size", 20) > max(20, s.rows / 20)


def _held_back(s: Situation) -> bool:
    """A booster that is set well below the usual gets the usual first, and nothing finer yet."""
    return s.stops_short or _coarse(s) or s.value("booster_leaves", 31) < 16


ROLES: dict[str, Callable[[Situation], Turns]] = {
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
