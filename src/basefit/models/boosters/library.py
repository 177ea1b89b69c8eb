"""What the module of a boosting library provides, and what it is given."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Protocol

import numpy as np


@dataclass(frozen=True)
class Matrix:
    """Encoded rows with their targets, as a booster takes them."""

    X: np.ndarray
    y: np.ndarray
    weight: np.ndarray | None
    categorical: list[int]
    sources: list[str]
    present: np.ndarray  # the classes; empty for numbers

    def take(self, rows: np.ndarray) -> "Matrix":
        weight = None if self.weight is None else self.weight[rows]
        return replace(self, X=self.X[rows], y=self.y[rows], weight=weight)

    def times(self, by_class: np.ndarray) -> "Matrix":
        """With each row's weight multiplied by that of its class."""
        return replace(self, weight=by_class[self.y] * (1.0 if self.weight is None else self.weight))


@dataclass(frozen=True)
class EarlyStopping:
    """Stop on `held`, which are rows of the matrix (and then `fit` are the others) or rows apart."""

    held: Matrix
    fit: np.ndarray | None
    patience: int
    absolute: bool  # watch the absolute error, not the squared one


class Trees(Protocol):
    """The fitted trees of one library."""

    @property
    def rounds(self) -> int: ...

    def predict(self, X: np.ndarray) -> np.ndarray:
        """Numbers, or a column of probabilities a class."""

    def contributions(self, X: np.ndarray) -> np.ndarray:
        """SHAP values by row and class: each column's, and then the base."""

    def gains(self) -> np.ndarray:
        """The importance of each column."""


# Grows trees for a number of rounds, or until they stop early.
Trainer = Callable[[int, EarlyStopping | None], Trees]


class BoosterLibrary(Protocol):
    """A module of this folder, such as `lightgbm`. Parameters go by the library's main names."""

    ROUNDS: str
    SEED: str
    PATIENCE: str
    CLASS_OBJECTIVES: Sequence[str]  # those that give probabilities; empty if the library checks that itself
    # The parameter for the fewest rows in a leaf, if a quantile needs it, and its value in the model's YAML.
    LEAF_SIZE: tuple[str, float | None] | None

    def canonical(self, name: str) -> str:
        """The main name of a parameter that has aliases."""

    def known_names(self) -> list[str]:
        """All parameters that a user may set, with their aliases."""

    def can_stop(self, params: dict[str, Any]) -> bool:
        """Whether early stopping works under these parameters."""

    def takes_quantile(self, params: dict[str, Any]) -> bool:
        """Whether its quantile loss works under these parameters."""

    def quantile_loss(self, quantile: float) -> dict[str, Any]:
        """The parameters that make it predict this quantile."""

    def trainer(self, matrix: Matrix, params: dict[str, Any], threads: int) -> Trainer:
        """Prepares the rows once, for stopping and for refitting."""
