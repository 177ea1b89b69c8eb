"""One division of rows into train and val."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Fold:
    train: np.ndarray  # positions in the table, ascending
    val: np.ndarray
    repeat: int = 0  # folds of one repeat have disjoint val sets
    left_out: int = 0  # how many more train rows it would have without `splitter.max_train`
