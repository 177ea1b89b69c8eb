"""Ranks and Pearson's correlation, for arrays that may hold missing or huge values."""

import math

import numpy as np
import pandas as pd


def ranks(values: np.ndarray) -> np.ndarray:
    """Ranks from 1, with ties averaged. NaN stays NaN."""
    return pd.Series(values).rank().to_numpy()


def correlation(a: np.ndarray, b: np.ndarray) -> float:
    """Pearson's r over the rows that have both values; NaN where it is undefined."""
    both = np.isfinite(a) & np.isfinite(b)
    if not both.all():
        a, b = a[both], b[both]
    if len(a) < 3:
        return float("nan")
    a, b = _centred(a), _centred(b)
    scale = math.sqrt((a @ a) * (b @ b))
    return max(-1.0, min(float(a @ b) / scale, 1.0)) if scale else float("nan")


def standardised(values: np.ndarray) -> np.ndarray:
    """The values with mean 0 and variance 1. A constant becomes 0."""
    values = _centred(values)
    return values / (math.sqrt(values @ values / len(values)) or 1)


def _centred(values: np.ndarray) -> np.ndarray:
    # Scaling comes first so that squares of huge values stay finite, and a constant is exactly 0.
    scaled = values / (np.abs(values).max() or 1)
    return scaled - scaled.sum() / len(scaled)
