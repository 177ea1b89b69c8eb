"""Which parameter of a model to turn, and how far, to make it simpler or richer."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

Params = dict[str, Any]


@dataclass(frozen=True)
class Situation:
    params: Params  # as the estimator gets them
    classes: bool
    rows: int  # in a train set
    reachable: float  # the best skill of any model

    def number(self, name: str, default: float) -> float:
        value = self.params.get(name)
        return value if isinstance(value, int | float) and value > 0 else default

    @property
    def leaf(self) -> int:
        """Rows to average over: more where there are many, and where they are noisy."""
        noise = 1 - min(max(self.reachable, 0), 1)
        # A probability needs more rows behind it than a mean does.
        return max(2, round(self.rows**0.5 * (max(noise, 0.25) if self.classes else noise**2)))


def turn(estimator: str, situation: Situation, simpler: bool) -> Params:
    """New parameter values, or none where no parameter is likely to help."""
    for word, pair in KNOBS.items():
        if word in estimator.rpartition(".")[2]:
            changes = pair[not simpler](situation)
            return {name: value for name, value in changes.items() if situation.params.get(name) != value}
    return {}


def _larger_leaves(s: Situation) -> Params:
    grown = 2 ** s.number("max_depth", 64) > s.rows / (2 * s.leaf)
    return {"min_samples_leaf": s.leaf} if grown and s.leaf >= 2 * s.number("min_samples_leaf", 1) else {}


def _larger_forest_leaves(s: Situation) -> Params:
    leaf = s.leaf // 3
    return {"min_samples_leaf": leaf} if leaf >= 2 * s.number("min_samples_leaf", 1) else {}


def _deeper(s: Situation) -> Params:
    changes: Params = {}
    if 2 ** (depth := s.number("max_depth", 64)) < s.rows / (2 * s.leaf):
        changes["max_depth"] = int(depth) + 2
    if 0 < (leaves := s.number("max_leaf_nodes", 0)) < s.rows / (2 * s.leaf):
        changes["max_leaf_nodes"] = int(leaves) * 4
    if (leaf := s.number("min_samples_leaf", 1)) > 2 * s.leaf:
        changes["min_samples_leaf"] = max(s.leaf, int(leaf) // 4)
    return changes


def _deeper_tree(s: Situation) -> Params:
    changes = _deeper(s)
    # Deeper cuts must not end in leaves of a row or two.
    return changes | {"min_samples_leaf": changes.get("min_samples_leaf", s.leaf)} if changes else {}


def _more_neighbours(s: Situation) -> Params:
    now = int(s.number("n_neighbors", 5))
    wanted = min(max(s.leaf, 5), s.rows // 4)
    return {"n_neighbors": wanted} if wanted >= 2 * now else {}


def _fewer_neighbours(s: Situation) -> Params:
    now = int(s.number("n_neighbors", 5))
    return {"n_neighbors": max(s.leaf, 5, now // 4)} if now > 3 * max(s.leaf, 5) else {}


def _more_penalty(s: Situation) -> Params:
    if s.classes:
        return {"C": _rounded(s.number("C", 1) / 10)}
    return {"alpha": _rounded(max(s.number("alpha", 1) * 10, s.rows / 10))}


def _less_penalty(s: Situation) -> Params:
    """Only a penalty strong enough to bind; no value makes a line bend."""
    name = "C" if s.classes else "alpha"
    strength = s.number(name, 1) ** (-1 if s.classes else 1)
    return {name: 1.0} if strength > 1 else {}


def _smaller_trees(name: str, default: int, small: int) -> Callable[[Situation], Params]:
    return lambda s: {name: small} if s.number(name, default) > small else {}


def _random_cuts(s: Situation) -> Params:
    """On real tables, cuts at random smooth a booster more usefully than smaller trees do."""
    return {"extra_trees": True} | ({"num_leaves": 8} if s.number("num_leaves", 0) > 31 else {})


def _finer_leaves(s: Situation) -> Params:
    return {
        "num_leaves": int(3 * s.number("num_leaves", min(max(s.rows**0.5 // 4, 8), 63))),
        "min_child_samples": 3,
    }


def _longer_boosting(rounds: str, size: str, usual: int) -> Callable[[Situation], Params]:
    def changes(s: Situation) -> Params:
        found: Params = {}
        if s.number(rounds, 100) * s.number("learning_rate", 0.1) < 10:
            found |= {rounds: max(300, int(s.number(rounds, 100)))}
            found |= {"learning_rate": 0.07} if s.number("learning_rate", 0.1) < 0.03 else {}
        if s.number(size, usual) < usual / 2:
            found[size] = usual
        if s.number("min_child_samples", 20) > max(20, s.rows / 20):
            found["min_child_samples"] = 20
        return found

    return changes


def _rounded(value: float) -> float:
    return float(f"{value:.1g}")


# A word in the estimator's class name: how to make it simpler, and how richer.
KNOBS: dict[str, tuple[Callable[[Situation], Params], Callable[[Situation], Params]]] = {
    "DecisionTree": (_larger_leaves, _deeper_tree),
    "RandomForest": (_larger_forest_leaves, _deeper),
    "ExtraTrees": (_larger_forest_leaves, _deeper),
    "Neighbours": (_more_neighbours, _fewer_neighbours),
    "KNeighbors": (_more_neighbours, _fewer_neighbours),
    "LogisticRegression": (_more_penalty, _less_penalty),
    "Ridge": (_more_penalty, _less_penalty),
    "LGBM": (
        _random_cuts,
        lambda s: _longer_boosting("n_estimators", "num_leaves", 31)(s) or _finer_leaves(s),
    ),
    "XGB": (_smaller_trees("max_depth", 6, 2), _longer_boosting("n_estimators", "max_depth", 6)),
    "CatBoost": (_smaller_trees("depth", 6, 3), _longer_boosting("iterations", "depth", 6)),
}
