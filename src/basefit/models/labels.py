"""Parameters that name classes. They are written in the user's labels, and estimators see codes."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from basefit.data.outcome import Outcome
from basefit.errors import BasefitError, listing, suggest

# scikit-learn's scorers that look at the class called 1.
SCORERS_OF_ONE = ("f1", "precision", "recall", "jaccard", "average_precision")


def weights_by_code(by_label: dict[Any, float], outcome: Outcome, present: np.ndarray) -> dict[int, float]:
    """A weight for each of the classes that a fit has; 1 for those that go unnamed."""
    weights = {}
    for label, weight in by_label.items():
        matches = [
            index
            for index, known in enumerate(outcome.classes)
            if label == known or str(label).casefold() == str(known).casefold()
        ]
        if not matches:
            raise BasefitError(
                f"model.params.class_weight names {label!r}, which is no class of {outcome.column!r}. "
                + suggest(str(label), outcome.names)
            )
        weights[matches[0]] = weight
    return {code: weights.get(index, 1.0) for code, index in enumerate(present.tolist())}


def labels_for(estimator: Any, outcome: Outcome, present: np.ndarray) -> np.ndarray:
    """What to call each class in fitting: its label if the estimator names one, or else its code.

    If the estimator scores by `f1` or the like and no label is 1, the positive class is coded as 1.
    """
    codes, settings = np.arange(len(present)), list(_settings("", estimator))
    if not outcome.has_classes:
        return codes
    named = [label for name, value in settings for label in _named_classes(name, value)]
    scores_one = outcome.is_binary and any(
        name == "scoring" and isinstance(value, str) and value in SCORERS_OF_ONE for name, value in settings
    )
    wanted = named + [1] * scores_one
    if wanted and all(label in outcome.classes for label in wanted):
        return np.array(outcome.classes)[present]
    # Codes stand for other labels only where they can be read one way.
    if named and (outcome.positive == 0 or not all(label in range(len(outcome.classes)) for label in named)):
        raise BasefitError(
            f"The estimator names the classes {listing(list(dict.fromkeys(map(repr, wanted))))}, and "
            f"{outcome.column!r} has {listing([repr(label) for label in outcome.classes])}. "
            "Write its class_weight and pos_label in these labels."
        )
    if named:
        return present
    return codes[::-1] if scores_one and outcome.positive == 0 else codes


def _settings(name: str, value: Any) -> Iterator[tuple[str, Any]]:
    """Every parameter at any depth, with those of a search's grid and of a scorer."""
    yield name, value
    if isinstance(value, list | tuple):
        for item in value:
            yield from _settings(name, item)
        return
    # A scorer has no public way to tell its pos_label.
    inner = value if isinstance(value, dict) else getattr(value, "_kwargs", {})
    if hasattr(value, "get_params") and not isinstance(value, type):
        inner = value.get_params(deep=False)
    for key, item in inner.items():
        yield from _settings(name if name == "scoring" and inner is value else str(key).split("__")[-1], item)


def _named_classes(name: str, value: Any) -> list[Any]:
    if name in ("class_weight", "class_weights") and isinstance(value, dict):
        return list(value)
    return [value] if name in ("pos_label", "constant") and isinstance(value, str | int | float) else []
