"""Noticing that new rows hold a column in other units, such as 0.35 for 35%."""

import numpy as np
import pandas as pd

Sizes = dict[str, tuple[float, float, float]]
FACTOR = 30
# Chance alone makes a value or two very small.
FEWEST_SMALL = 4
MOST_ROWS = 5_000


def usual_sizes(typed: pd.DataFrame) -> Sizes:
    """Of each numeric column, without its zeros and signs: a small, the middle and a large value."""
    sample = typed.iloc[:: max(1, len(typed) // MOST_ROWS)]
    found = {name: np.sort(_sizes(values)) for name, values in sample.items() if values.dtype.kind == "f"}
    return {
        name: (float(own[len(own) // 20]), float(own[len(own) // 2]), float(own[-1 - len(own) // 20]))
        for name, own in found.items()
        if len(own)
    }


def rescaled(usual: Sizes, typed: pd.DataFrame, percents: set[str]) -> dict[str, int]:
    """The columns whose values are mostly far larger or smaller than usual, with their number of values.

    `percents` had a percent sign in training, and have none now.
    """
    found = {}
    for name, (small, middle, large) in usual.items():
        if name in typed and len(own := _sizes(typed[name])):
            median = np.median(own)
            # Where usual values keep well away from 0, even one that small is no chance.
            proven = len(own) >= FEWEST_SMALL or small > middle / 4 or (name in percents and median <= 1)
            if median > FACTOR * large or (proven and median < min(small, middle / FACTOR)):
                found[name] = len(own)
    return found


def _sizes(values: pd.Series) -> np.ndarray:
    sizes = np.abs(values.to_numpy())
    return np.asarray(sizes[sizes > 0])
