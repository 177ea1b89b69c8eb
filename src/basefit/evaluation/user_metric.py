"""A user's own metric: `function(y_true, y_pred)`, named by its dotted path."""

import inspect
from functools import cached_property
from typing import Any

import numpy as np

from basefit.config.user_code import import_object
from basefit.data.outcome import Outcome
from basefit.errors import BasefitError, RunFailed
from basefit.evaluation.predictions import Predictions


class UserFormula:
    """Calls the function as scikit-learn's own metrics are called. An error makes that score undefined."""

    def __init__(self, path: str, outcome: Outcome) -> None:
        self.path, self.outcome = path, outcome
        self.function = import_object(path, "The metric")
        self.parameters = list(inspect.signature(self.function).parameters) if callable(self.function) else []
        if len(self.parameters) < 2:
            raise BasefitError(f"The metric {path} must be a function of (y_true, y_pred).")
        self.takes_proba = any(word in self.parameters[1] for word in ("prob", "score"))
        self.takes_labels = outcome.has_classes and not self.takes_proba
        self.last_error: str | None = None
        self.wants_codes: dict[Outcome, bool] = {}

    def __call__(self, p: Predictions, counts: np.ndarray) -> np.ndarray:
        if p.weight is not None and "sample_weight" not in self.parameters:
            raise BasefitError(
                f"dataset.weight is set, so the metric {self.path} needs a sample_weight argument."
            )
        positions = np.arange(len(p.y))
        return np.array([self._score(p.take(np.repeat(positions, row.astype(int)))) for row in counts])

    @cached_property
    def greater_is_better(self) -> bool:
        """Whether right predictions score above wrong ones."""
        classes = len(self.outcome.classes)
        rows = np.arange(max(40, 4 * classes))
        y = rows % classes if classes else rows + 1.0
        right = np.eye(classes)[y.astype(int)] * 0.9 + 0.1 / classes if classes else y
        wrong = np.roll(right, 1, axis=1) if classes else y[::-1] * 2
        good, bad = (self._score(Predictions(self.outcome, rows, y, values)) for values in (right, wrong))
        if not abs(good - bad) > 0:
            cause = self.last_error or "it scores right and wrong predictions alike"
            raise RunFailed(
                f"The direction of the metric {self.path} cannot be told: {cause}. "
                "Set evaluation.greater_is_better to true or false."
            )
        return good > bad

    @cached_property
    def fingerprint(self) -> str:
        """Its score on fixed predictions: a change in what it computes shows, and no other does."""
        random, classes, rows = np.random.default_rng(0), len(self.outcome.classes), np.arange(200)
        y = rows % classes if classes else random.lognormal(2, 1, len(rows))
        values = (
            random.dirichlet(np.ones(classes), len(y)) if classes else y * random.lognormal(0, 0.5, len(y))
        )
        scores = {f"{self._score(Predictions(self.outcome, rows, y, values)):.8g}" for _ in range(2)}
        return scores.pop() if len(scores) == 1 else "random"

    def _score(self, p: Predictions) -> float:
        if p.outcome not in self.wants_codes:
            self.wants_codes[p.outcome] = self._find_spelling(p.outcome)
        return self._call(p, self.wants_codes[p.outcome])

    def _find_spelling(self, outcome: Outcome) -> bool:
        """Whether the function is written for codes: the usual spelling, unless it heeds the other alone."""
        usual = self.takes_proba and outcome.is_binary
        if not outcome.has_classes or (self.takes_labels and outcome.is_multiclass):
            return False
        random, classes = np.random.default_rng(0), len(outcome.classes)
        rows = np.arange(max(200, 4 * classes))
        values = random.dirichlet(np.ones(classes), len(rows))
        truths = (values.argmax(axis=1), values.argmin(axis=1), random.permutation(rows % classes))

        def heeds_truth(codes: bool) -> bool:
            scores = (self._call(Predictions(outcome, rows, y, values), codes) for y in truths)
            return len({score for score in scores if not np.isnan(score)}) > 1

        earlier = self.last_error
        switch = not heeds_truth(usual) and heeds_truth(not usual)
        self.last_error = earlier
        return usual != switch

    def _call(self, p: Predictions, codes: bool) -> float:
        arguments, options = self._arguments(p, codes)
        options = {name: value for name, value in options.items() if name in self.parameters}
        try:
            score = float(self.function(*arguments, **options))
        except Exception as error:
            self.last_error = f"{type(error).__name__}: {error}"
            return float("nan")
        return score if np.isfinite(score) else float("nan")

    def _arguments(self, p: Predictions, codes: bool) -> tuple[tuple[np.ndarray, np.ndarray], dict[str, Any]]:
        options: dict[str, Any] = {} if p.weight is None else {"sample_weight": p.weight}
        if not p.outcome.has_classes:
            return (p.y, p.values), options
        labels, positive = np.array(p.outcome.classes), p.outcome.positive
        if codes:
            labels = np.arange(len(labels))
            labels = labels if positive is None else (labels == positive).astype(int)
        options |= {} if positive is None else {"pos_label": labels[positive]}
        if self.takes_labels:
            return (labels[p.y], labels[p.decided]), options
        if positive is None:
            return (labels[p.y], p.values), options | {"labels": labels}
        return (labels[p.y], p.values[:, positive]), options
